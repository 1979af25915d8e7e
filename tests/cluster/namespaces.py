"""Network namespaces on a bridge, made for one test session. Needs root, iproute2 and nftables."""

import ctypes
import os
import secrets
import subprocess
from contextlib import contextmanager

HUB = "10.77.0.1"
MACHINES = ["10.77.0.2", "10.77.0.3", "10.77.0.4"]
BRIDGE = "switch"


class Namespaces:
    """The calling thread moves into the hub, with the threads and processes that it starts."""

    def __init__(self, cleanup):
        unique = f"vicinal-{secrets.token_hex(4)}"
        self._names = {host: f"{unique}-{at}" for at, host in enumerate([HUB, *MACHINES])}
        for host, name in self._names.items():
            _run("ip", "netns", "add", name)
            cleanup.callback(_run, "ip", "netns", "delete", name)
            self._ip(host, "link set lo up")
        self._ip(HUB, f"link add {BRIDGE} type bridge")
        self._address(HUB, BRIDGE)
        for at, host in enumerate(MACHINES):
            self._ip(HUB, f"link add port{at} type veth peer name eth0 netns {self._names[host]}")
            self._ip(HUB, f"link set port{at} master {BRIDGE} up")
            self._address(host, "eth0")
        home = cleanup.enter_context(open("/proc/thread-self/ns/net"))  # noqa: SIM115
        cleanup.callback(_enter, home)
        with open(f"/run/netns/{self._names[HUB]}") as hub:
            _enter(hub)

    def inside(self, host):
        """What to put before a command."""
        return "ip", "netns", "exec", self._names[host]

    @contextmanager
    def dropping(self, *matches):
        """The bridge silently drops these packets, so neither end's kernel is told."""
        rules = "".join(f"{match} drop; " for match in matches)
        chains = "".join(
            f"chain {hook} {{ type filter hook {hook} priority 0; {rules}}}; "
            for hook in ("input", "forward", "output")
        )
        _run(*self.inside(HUB), "nft", f"table bridge cut {{ {chains}}}")
        try:
            yield
        finally:
            _run(*self.inside(HUB), "nft", "delete table bridge cut")

    def partition(self, host, others):
        rest = "{ " + ", ".join(others) + " }"
        return self.dropping(f"ip saddr {host} ip daddr {rest}", f"ip saddr {rest} ip daddr {host}")

    def _address(self, host, device):
        self._ip(host, f"address add {host}/24 dev {device}")
        self._ip(host, f"link set {device} up")

    def _ip(self, host, command):
        _run("ip", "-n", self._names[host], *command.split())


def _run(*command):
    subprocess.run(command, check=True, timeout=60)


def _enter(namespace):
    if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), 0):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
