"""Each scenario runs on asyncio's own loop, over loopback, and on a vertex's."""

import asyncio
import errno
import select
import socket
import ssl
import struct
from contextlib import asynccontextmanager

import pytest
import trustme

import vicinal

HOST = "127.0.0.1"
SCENARIOS = []


def scenario(function):
    SCENARIOS.append(function)
    return function


@asynccontextmanager
async def connected(server_ssl=None, **options):
    """The client's reader and writer, and the server's."""
    accepted = asyncio.Queue()
    server = await asyncio.start_server(
        lambda *ends: accepted.put_nowait(ends), HOST, 0, ssl=server_ssl
    )
    ends = await asyncio.open_connection(*server.sockets[0].getsockname(), **options)
    ends += await accepted.get()
    try:
        yield ends
    finally:
        for writer in ends[1::2]:
            if not writer.is_closing():
                writer.transport.abort()
        server.close()
        await server.wait_closed()


def contexts():
    authority = trustme.CA()
    server, client = (
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER),
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
    )
    authority.issue_cert(HOST).configure_cert(server)
    authority.configure_trust(client)
    return server, client


class Ear(asyncio.DatagramProtocol):
    def __init__(self):
        self.heard = asyncio.Queue()

    def datagram_received(self, data, address):
        self.heard.put_nowait((data, address))

    def error_received(self, error):
        self.heard.put_nowait(error.errno)

    def connection_lost(self, error):
        self.heard.put_nowait("lost")


def endpoint(**options):
    return asyncio.get_running_loop().create_datagram_endpoint(Ear, local_addr=(HOST, 0), **options)


@scenario
async def ends_know_each_other():
    async with connected() as (_, client, _, server):
        assert client.get_extra_info("peername") == server.get_extra_info("sockname")
        assert client.get_extra_info("sockname") == server.get_extra_info("peername")
        assert client.get_extra_info("socket").getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


@scenario
async def half_close():
    async with connected() as (answers, client, requests, server):
        client.writelines([b"a", bytearray(b"b"), memoryview(b"c")])
        client.write_eof()
        server.write((await requests.read()).upper())
        server.close()
        assert await answers.read() == b"ABC"


@scenario
async def close_delivers_what_is_buffered():
    async with connected() as (_, client, requests, _):
        client.write(data := bytes(range(256)) * 8000)
        client.close()
        assert await requests.read() == data
        await client.wait_closed()


@scenario
async def back_pressure():
    async with connected() as (_, client, requests, _):
        client.write(bytes(size := 16 << 20))
        drained = asyncio.ensure_future(client.drain())
        await requests.readexactly(1)
        assert not drained.done() and client.transport.get_write_buffer_size()
        await requests.readexactly(size - 1)
        await drained


@scenario
async def writing_to_a_closed_peer_fails():
    async with connected() as (answers, client, _, server):
        server.close()
        assert await answers.read() == b""
        with pytest.raises(ConnectionError):
            while True:
                client.write(b"x")
                await client.drain()


@scenario
async def an_upload_fails_if_the_peer_stops_reading():
    async with connected() as (_, client, requests, server):
        client.write(bytes(20_000_000))
        await requests.readexactly(10)
        server.close()
        with pytest.raises(ConnectionError):
            await client.drain()
            client.close()
            await client.wait_closed()


@scenario
async def closing_with_unread_data_resets():
    async with connected() as (answers, client, _, server):
        server.transport.pause_reading()
        client.write(b"unread")
        (poll := select.poll()).register(server.get_extra_info("socket"), select.POLLIN)
        while not poll.poll(0):
            await asyncio.sleep(0.001)
        server.close()
        with pytest.raises(ConnectionResetError):
            await answers.read()


@scenario
async def closing_without_lingering_resets():
    async with connected() as (answers, _, _, server):
        option = socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
        server.get_extra_info("socket").setsockopt(*option)
        server.transport.abort()
        with pytest.raises(ConnectionResetError):
            await answers.read()


@scenario
async def timers_that_are_due_come_after_callbacks_and_by_time():
    loop, order = asyncio.get_running_loop(), asyncio.Queue()
    loop.call_later(0, order.put_nowait, 3)
    loop.call_at(loop.time() - 1, order.put_nowait, 2)
    loop.call_at(loop.time() - 2, order.put_nowait, 1)
    loop.call_soon(order.put_nowait, 0)
    assert [await order.get() for _ in range(4)] == [0, 1, 2, 3]


@scenario
async def a_dropped_generator_is_closed():
    async def numbers():
        try:
            yield 1
        finally:
            closed.set()

    closed = asyncio.Event()
    assert await anext(numbers()) == 1
    await closed.wait()


@scenario
async def a_closed_port_refuses_and_a_used_one_is_taken():
    server = await asyncio.start_server(print, HOST, 0)
    address = server.sockets[0].getsockname()
    with pytest.raises(OSError) as taken:
        await asyncio.start_server(print, *address)
    assert taken.value.errno == errno.EADDRINUSE
    server.close()
    with pytest.raises(ConnectionRefusedError):
        await asyncio.open_connection(*address)


@scenario
async def tls():
    server_context, client_context = contexts()
    async with connected(server_context, ssl=client_context) as (_, client, requests, _):
        client.write(b"secret" * 100_000)
        assert await requests.readexactly(600_000) == b"secret" * 100_000
        assert client.get_extra_info("peercert")["subjectAltName"] == (("IP Address", HOST),)


@scenario
async def an_unknown_certificate_is_refused():
    server = await asyncio.start_server(print, HOST, 0, ssl=contexts()[0])
    with pytest.raises(ssl.SSLCertVerificationError):
        await asyncio.open_connection(*server.sockets[0].getsockname(), ssl=contexts()[1])
    server.close()


@scenario
async def start_tls():
    server_context, client_context = contexts()
    async with connected() as (answers, client, requests, server):
        client.write(b"STARTTLS\n")
        await requests.readline()
        await asyncio.gather(
            server.start_tls(server_context), client.start_tls(client_context, server_hostname=HOST)
        )
        server.write(b"secret\n")
        assert await answers.readline() == b"secret\n" and client.get_extra_info("cipher")


@scenario
async def sock_calls_on_streams():
    loop = asyncio.get_running_loop()
    with socket.create_server((HOST, 0)) as listener, socket.socket() as client:
        listener.setblocking(False)
        client.setblocking(False)
        await loop.sock_connect(client, listener.getsockname())
        server, address = await loop.sock_accept(listener)
        assert address == client.getsockname()
        await loop.sock_sendall(client, b"abc")
        assert await loop.sock_recv(server, 1) == b"a"
        assert await loop.sock_recv_into(server, buffer := bytearray(2)) == 2 and buffer == b"bc"
        server.close()
        assert await loop.sock_recv(client, 1) == b""


@scenario
async def sock_calls_on_datagrams():
    loop = asyncio.get_running_loop()
    with socket.socket(type=socket.SOCK_DGRAM) as sock:
        sock.setblocking(False)
        sock.bind((HOST, 0))
        await loop.sock_sendto(sock, b"abc", sock.getsockname())
        assert await loop.sock_recvfrom(sock, 2) == (b"ab", sock.getsockname())


@scenario
async def datagrams_keep_their_bounds_and_sender():
    (one, _), (other, ear) = await endpoint(), await endpoint()
    for data in (b"a", bytearray(b"bc")):
        one.sendto(data, other.get_extra_info("sockname"))
    sender = one.get_extra_info("sockname")
    assert [await ear.heard.get() for _ in range(2)] == [(b"a", sender), (b"bc", sender)]
    other.sendto(bytes(70_000), sender)
    assert await ear.heard.get() == errno.EMSGSIZE
    one.close(), other.close()
    assert await ear.heard.get() == "lost"


@scenario
async def a_connected_endpoint_hears_only_its_peer():
    (peer, _), (stranger, _) = await endpoint(), await endpoint()
    own, ear = await endpoint(remote_addr=peer.get_extra_info("sockname"))
    stranger.sendto(b"stranger", own.get_extra_info("sockname"))
    peer.sendto(b"peer", own.get_extra_info("sockname"))
    assert (await ear.heard.get())[0] == b"peer"
    own.close(), peer.close(), stranger.close()


@scenario
async def callbacks_timers_and_executors():
    loop, order = asyncio.get_running_loop(), []
    loop.call_later(0.002, order.append, "later")
    loop.call_later(0.001, order.append, "cancelled").cancel()
    loop.call_soon(order.append, "soon")
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(asyncio.Event().wait(), 0.003)
    assert order == ["soon", "later"]
    assert await asyncio.to_thread(sum, [1, 2]) == 3
    with pytest.raises(ZeroDivisionError):
        await loop.run_in_executor(None, divmod, 1, 0)


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_on_asyncios_own_loop(scenario):
    asyncio.run(scenario())


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_on_a_vertex(scenario):
    program = vicinal.on_asyncio(lambda node: scenario())
    assert vicinal.run("path:1", program, workers=0, allow_shared=True).results == {0: None}
