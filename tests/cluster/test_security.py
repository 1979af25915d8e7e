"""Where a run listens, whom it admits, and what its links carry."""

import select
import socket
import ssl
from contextlib import suppress

import psutil
import pytest
from cluster.harness import wait_until
from support import flood_sum

import vicinal
from vicinal.orchestrator.deploy.cluster import protocol
from vicinal.orchestrator.deploy.cluster.dask_worker import new_identity
from vicinal.transport.codec import encode
from vicinal.transport.frames import frame
from vicinal.transport.handshake import Credentials

RESETS = {"params": {"rounds": 4}, "faults": ["reset:p=1"], "seed": 1}


def listening(*processes):
    sockets = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):  # the fork server of an earlier run
            sockets += process.net_connections("inet")
    return {tuple(found.laddr) for found in sockets if found.status == psutil.CONN_LISTEN}


def family(worker):
    return [process := psutil.Process(worker.pid), *process.children(recursive=True)]


def opened_by_a_run(dask, net):
    """Launches it. For each worker, the addresses that are listened on because of that."""
    before = {at: listening(*family(worker)) for at, worker in dask.processes.items()}
    net.__enter__()
    return {at: listening(*family(worker)) - before[at] for at, worker in dask.processes.items()}


def answer(sock, data):
    """All that comes back before the other end hangs up."""
    received = b""
    with sock, suppress(ConnectionError, ssl.SSLError):
        sock.sendall(data)
        while piece := sock.recv(4096):
            received += piece
    return received


@pytest.fixture
def parked(dask):
    net = vicinal.Network("ring:4", flood_sum, mode="process", cluster=dask.client, **RESETS)
    own = listening(psutil.Process())
    opened = opened_by_a_run(dask, net)
    assert listening(psutil.Process()) == own
    yield net, opened
    net.stop()


def test_only_the_workers_own_addresses_are_listened_on(parked):
    for worker, addresses in parked[1].items():
        assert len(addresses) == 3  # the agent and two hosts
        assert {f"tcp://{host}" for host, _ in addresses} == {worker.rpartition(":")[0]}


def test_strangers_get_no_answer_and_disturb_nothing(parked):
    net, opened = parked
    hosts = listening(*(psutil.Process(net.pid(vertex)) for vertex in range(4)))
    greeting = frame(encode([protocol.CALLS, None]))
    nameless = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    stranger = new_identity()
    for agent in set().union(*opened.values()) - hosts:
        assert frame(encode(None)) not in answer(socket.create_connection(agent, 30), greeting)
        for context in nameless, stranger.context(stranger.authority, accepting=False):
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
            assert answer(context.wrap_socket(socket.create_connection(agent, 30)), greeting) == b""
    callers = [socket.create_connection(host, 30) for host in hosts]
    for caller in callers:
        caller.sendall(Credentials(b"another run's secret").hello((0, 1, 0)))
    run = net.finish()
    assert [answer(caller, b"") for caller in callers] == [b""] * 4
    assert run.results == vicinal.run("ring:4", flood_sum, workers=0, **RESETS).results


def test_links_are_encrypted_between_workers_and_plain_within(dask, tmp_path):
    looking = tmp_path / "looking"

    async def peek(node):
        """Vertex 1 looks below TLS at its sockets, where its neighbours' next frames arrive."""
        await node.exchange()
        if node.id == 1:
            looking.touch()
        wait_until(looking.exists)  # or its host might read both rounds' frames at once
        seen = []
        for found in psutil.Process().net_connections("tcp") if node.id == 1 else ():
            if found.raddr:
                with socket.fromfd(found.fd, found.family, found.type) as sock:
                    select.select([sock], [], [], 30)
                    seen.append(sock.recv(4096, socket.MSG_PEEK))
        return sorted(seen), dict(await node.exchange("a private matter"))

    run = vicinal.run("path:4", peek, mode="process", cluster=dask.client)
    (within, between), inbox = run.results[1]
    assert inbox == {0: "a private matter", 2: "a private matter"}
    assert b"a private matter" in within
    assert between.startswith(b"\x17\x03\x03") and b"private" not in between  # a TLS record
