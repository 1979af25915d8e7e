"""Network namespaces on a bridge, made for one test session. Needs root, iproute2 and nftables."""

import ctypes
import os
import secrets
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

HUB = "10.77.0.1"
MACHINES = ["10.77.0.2", "10.77.0.3", "10.77.0.4"]
BRIDGE = "switch"

needs_namespaces = pytest.mark.skipif(
    os.environ.get("VICINAL_NAMESPACES") != "1", reason="needs root; set VICINAL_NAMESPACES=1"
)


class Namespaces:
    """The calling thread moves into the hub, with the threads and processes that it starts."""

    def __init__(self, cleanup):
        unique = f"vicinal-{secrets.token_hex(4)}"
        self._names = {host: f"{unique}-{at}" for at, host in enumerate([HUB, *MACHINES])}
        for name in self._names.values():
            _add(name, cleanup)
        self._ip(HUB, f"link add {BRIDGE} type bridge")
        self._address(HUB, BRIDGE)
        for at, host in enumerate(MACHINES):
            self._ip(HUB, f"link add port{at} type veth peer name eth0 netns {self._names[host]}")
            self._ip(HUB, f"link set port{at} master {BRIDGE} up")
            self._address(host, "eth0")
        _move_into(self._names[HUB], cleanup)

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


@contextmanager
def few_ports(count):
    """The calling thread, and what it starts, get a loopback with so many ephemeral ports."""
    name = f"vicinal-{secrets.token_hex(4)}"
    with ExitStack() as cleanup:
        _add(name, cleanup)
        _move_into(name, cleanup)
        Path("/proc/sys/net/ipv4/ip_local_port_range").write_text(f"50000 {50000 + count - 1}")
        yield


def _add(name, cleanup):
    _run("ip", "netns", "add", name)
    cleanup.callback(_run, "ip", "netns", "delete", name)
    _run("ip", "-n", name, "link", "set", "lo", "up")


def _move_into(name, cleanup):
    home = cleanup.enter_context(open("/proc/thread-self/ns/net"))  # noqa: SIM115
    cleanup.callback(_enter, home)
    with open(f"/run/netns/{name}") as namespace:
        _enter(namespace)


def _run(*command):
    subprocess.run(command, check=True, timeout=60)


def _enter(namespace):
    if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), 0):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
