"""Faults on the wire change the time, never the result. Times are checked only from below."""

import threading

import psutil
import pytest
from support import flood_sum

import vicinal

FLOOD = {"program": flood_sum, "params": {"rounds": 8}, "seed": 1}
SEEN = ["drop:p=0.2", "delay:p=0.2,by=2", "crash:nodes=4,at=2,restart=4"]
WIRE = {
    "latency:ms=3,jitter=2": "held",
    "bandwidth:kbps=250": "paced",
    "fragment:bytes=3": "fragments",
    "reset:p=0.4": "resets",
    "stall:nodes=3,at=2,ms=30": "stalls",
}


@pytest.mark.parametrize(
    "options", [{"workers": 2}, {"workers": 3, "links": "trunk"}, {"mode": "process"}]
)
def test_all_wire_faults_at_once_change_no_result(options):
    calm = vicinal.run("torus:3x3", **FLOOD, faults=SEEN, workers=0)
    rough = vicinal.run("torus:3x3", **FLOOD, faults=[*SEEN, *WIRE], **options)
    assert rough.results == calm.results
    assert dict(rough.counters.links) == dict(calm.counters.links)
    for spec, counter in WIRE.items():
        assert rough.counters.faults[spec][counter] > 0


@pytest.mark.parametrize(
    "spec, seconds",
    [("latency:ms=50", 0.1), ("bandwidth:kbps=800", 0.2), ("stall:nodes=0,at=1,ms=150", 0.15)],
)
def test_they_take_their_time(spec, seconds):
    async def program(node):
        for _ in range(2):
            await node.exchange(bytes(10_000))

    assert vicinal.run("path:2", program, faults=[spec]).stats["run_s"] >= seconds


def test_a_reset_replaces_the_connection_and_loses_no_large_message():
    async def program(node):
        return [len((await node.exchange(bytes(4 << 20)))[1 - node.id]) for _ in range(3)]

    def connections():
        found = psutil.Process(net.pid(0)).net_connections("tcp")
        return {(c.laddr, c.raddr) for c in found if c.status == "ESTABLISHED"}

    with vicinal.Network("path:2", program, mode="process") as net:
        before = connections()
        net.step()
        assert connections() == before
        net.inject("reset:p=1")
        net.step()
        assert len(connections()) == 1
        assert connections() != before
        assert net.finish().results == {0: [4 << 20] * 3, 1: [4 << 20] * 3}


def test_a_stall_really_stops_the_process():
    with vicinal.Network("path:2", **FLOOD, faults=["stall:nodes=1,at=0,ms=500"]) as net:
        process, states = psutil.Process(net.pid(1)), set()
        stepping = threading.Thread(target=net.step)
        stepping.start()
        while stepping.is_alive():
            states.add(process.status())
            stepping.join(0.005)
    assert psutil.STATUS_STOPPED in states
