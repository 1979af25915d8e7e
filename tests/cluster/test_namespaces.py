"""Three workers in network namespaces of their own, and packets that are really dropped.

`round_timeout` is far beyond each test's own limit, so it is never what ends a wait.
"""

import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest
from cluster.harness import Dask
from cluster.namespaces import HUB, MACHINES, Namespaces, needs_namespaces
from support import flood_sum, survivors

import vicinal

pytestmark = needs_namespaces

OPTIONS = {"params": {"rounds": 6}, "seed": 1, "round_timeout": 3000}
SPREADS = [{"links": "edge"}, {"links": "trunk"}, {"mode": "process"}]
SO_RCVBUFFORCE, ALL_PROTOCOLS = 33, 3


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with ExitStack() as cleanup:
        namespaces = Namespaces(cleanup)
        dask = Dask(tmp_path_factory.mktemp("dask"), cleanup, HUB)
        for host in MACHINES:
            dask.start_worker(host, "--no-nanny", prefix=namespaces.inside(host))
        yield namespaces, dask.ready()


@pytest.fixture
def park(site):
    """Launches a ring with two vertices on each worker, and parks it in round 2."""
    with ExitStack() as networks:

        def park(program=flood_sum, **options):
            options = OPTIONS | options
            net = vicinal.Network("ring:6", program, cluster=site[1].client, **options)
            networks.enter_context(net).step(2)
            return net

        yield park


def finish_together(*networks):
    """For each, its run or its error."""
    with ThreadPoolExecutor(len(networks)) as threads:
        ends = [threads.submit(net.finish) for net in networks]
        return [end.exception() or end.result() for end in ends]


def with_crashes(vertices):
    fault = vicinal.faults.Crash(nodes=vertices, at=2)
    return vicinal.run("ring:6", flood_sum, workers=0, faults=[fault], **OPTIONS).results


def link_to_first_worker(namespaces, net, vertex):
    """The two ports of that connection of a vertex on the second worker."""
    command = [*namespaces.inside(MACHINES[1]), "ss", "-Htnp", "dst", MACHINES[0]]
    lines = subprocess.check_output(command, text=True).splitlines()
    [line] = [line for line in lines if f"pid={net.pid(vertex)}," in line]
    return [address.rpartition(":")[2] for address in line.split()[3:5]]


def control_link(net, host):
    sock = net._fleet.alive[host]
    return sock.getsockname()[1], sock.getpeername()[1]


@pytest.mark.parametrize("spread", SPREADS, ids=str)
def test_results_are_those_of_one_machine(site, spread):
    options = OPTIONS | {"faults": ["drop:p=0.2", "reset:p=0.2", "crash:nodes=5,at=2,restart=4"]}
    run = vicinal.run("torus:4x4", flood_sum, cluster=site[1].client, **options, **spread)
    assert run.results == vicinal.run("torus:4x4", flood_sum, workers=0, **options).results


def test_neither_program_nor_messages_nor_keys_can_be_read_on_the_wire(site):
    async def gossip(node, word):
        return list((await node.exchange(word)).values())

    packets = []
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(ALL_PROTOCOLS)) as tap:
        tap.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 64 << 20)
        run = vicinal.run("ring:6", gossip, params={"word": "rosebud"}, cluster=site[1].client)
        with suppress(BlockingIOError):
            while True:
                packets.append(tap.recv(1 << 17, socket.MSG_DONTWAIT))
    wire = b"".join(packets)
    assert run.results[0] == ["rosebud"] * 2
    assert b"".join(map(socket.inet_aton, MACHINES[:2])) in wire  # the tap hears two workers talk
    assert b"BEGIN CERTIFICATE" in wire  # and can read Dask's own traffic
    assert [word for word in (b"rosebud", b"gossip", b"PRIVATE KEY") if word in wire] == []


@pytest.mark.parametrize(
    ("others", "fate"),
    [
        (MACHINES[1:], "was cut off from tcp://10.77.0.3"),
        ([HUB], "was cut off from the launcher"),
        ([HUB, *MACHINES[1:]], "was cut off from the launcher"),
    ],
    ids=["from the workers", "from the launcher", "from all"],
)
def test_a_partition_takes_out_only_the_worker_that_is_cut_off(site, park, others, fate):
    namespaces, dask = site
    networks = [park(), *(park(on_failure="continue", **spread) for spread in SPREADS)]
    stranded = [net.pid(vertex) for net in networks for vertex in (0, 1)]
    with namespaces.partition(MACHINES[0], others):
        error, *runs = finish_together(*networks)
        assert not survivors(stranded, 15)
    assert isinstance(error, vicinal.NodeFailed)
    assert f"on {next(iter(dask.processes))} {fate}" in str(error)
    assert "vertices 0, 1" in str(error)
    for run in runs:
        assert (run.crashed, run.results) == ([0, 1], with_crashes([0, 1]))


def test_one_dropped_connection_is_noticed_and_a_stalled_host_is_not(site, park):
    async def bulky(node, rounds):
        for round in range(rounds):  # enough to close the stalled host's TCP window
            inbox = await node.exchange(bytes(8_000_000 if round == 2 else 1))
        return len(inbox)

    namespaces, _ = site
    stalled = park(bulky, faults=["stall:nodes=2,at=2,ms=18000"])
    strict, lenient = park(mode="process"), park(mode="process", on_failure="continue")
    headless = park()
    links = [link_to_first_worker(namespaces, net, 2) for net in (strict, lenient)]
    links.append(control_link(headless, 0))
    flows = [f"tcp sport {a} tcp dport {b}" for ports in links for a, b in (ports, ports[::-1])]
    with namespaces.dropping(*flows):
        slow, error, run, other = finish_together(stalled, strict, lenient, headless)
    assert slow.results == dict.fromkeys(range(6), 2)
    assert "the connection broke between" in str(error) and "vertex 2 on tcp://" in str(error)
    assert run.crashed in ([1], [2])
    assert "lost its connection to the launcher; it hosted vertices 0, 1" in str(other)
