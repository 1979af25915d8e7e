"""Other people's libraries, unmodified."""

import asyncio
import ssl

import aiohttp
import httpx
import networkx as nx
import pytest
import trustme
import websockets
from aiohttp import web
from kademlia.network import Server
from support import PLACEMENTS

import vicinal
from vicinal.nodes.asyncio_programs import tls

QUICK = ("in-process", "process")


def placements(quick=QUICK):
    marks = {name: () if name in quick else pytest.mark.slow for name in PLACEMENTS}
    return [
        pytest.param(options, id=name, marks=marks[name]) for name, options in PLACEMENTS.items()
    ]


def outcome(run):
    return run.results, run.events, run.unfinished, run.stats["rounds"], run.stats["sent"]


async def dht(node):
    server = Server(ksize=8)
    await server.listen(8468)
    await asyncio.sleep(0.1 * node.id)
    while node.id and not await server.bootstrap([(node.address(0), 8468)]):
        await asyncio.sleep(1)
    await asyncio.sleep(60 - asyncio.get_running_loop().time())
    while not node.restarts and not await server.set(f"key {node.id}", f"value {node.id}"):
        pass
    await asyncio.sleep(200 - asyncio.get_running_loop().time())
    found = await server.get(f"key {(node.id + 7) % node.n}")
    await asyncio.sleep(300 - asyncio.get_running_loop().time())
    return found, server.node.id.hex(), node.restarts


def run_dht(**options):
    faults = ["drop:p=0.05", "crash:nodes=3,at=12000,restart=14000"]
    return vicinal.run("complete:20", vicinal.on_asyncio(dht), faults=faults, seed=1, **options)


@pytest.fixture(scope="module")
def dht_run(tmp_path_factory):
    return run_dht(workers=1, trace=True, out=tmp_path_factory.mktemp("dht") / "run")


def test_kademlia_finds_every_value_under_loss_and_a_restart(dht_run):
    found = {v: value for v, (value, _, _) in dht_run.results.items()}
    assert found == {v: f"value {(v + 7) % 20}" for v in range(20)}
    assert dht_run.results[3][2] == 1
    assert dht_run.stats["dropped"] / dht_run.stats["sent"] == pytest.approx(0.05, abs=0.02)


@pytest.mark.parametrize("placement", placements(["in-process"]))
def test_kademlia_has_one_result(dht_run, placement):
    assert outcome(run_dht(**placement)) == outcome(dht_run)


@pytest.mark.parametrize("node", [pytest.param(None, marks=pytest.mark.slow), 3])
def test_kademlia_replays(dht_run, node):
    assert vicinal.replay(dht_run.folder, node=node).difference is None


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("tls"), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("web").private_key_and_cert_chain_pem.write_to_path(folder / "web.pem")
    return str(folder)


async def http(node, folder):
    if node.id == "web":

        async def reverse(request):
            body = await request.read()
            port = request.transport.get_extra_info("peername")[1]
            node.emit(scheme=request.scheme, client=request.remote, port=port)
            return web.Response(body=body[::-1])

        application = web.Application()
        application.router.add_post("/", reverse)
        await (runner := web.AppRunner(application)).setup()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(f"{folder}/web.pem")
        await web.TCPSite(runner, port=80).start()
        await web.TCPSite(runner, port=443, ssl_context=context).start()
        await asyncio.Event().wait()
    context = ssl.create_default_context(cafile=f"{folder}/ca.pem")
    body, answers = node.rng.bytes(400_000), []
    urls = ["http://web/", "https://web/"] * 2
    if node.id == "aiohttp":
        async with aiohttp.ClientSession() as session:
            for url in urls:
                async with session.post(url, data=body, ssl=context) as response:
                    answers.append((await response.read() == body[::-1], response.headers["Date"]))
    else:
        async with httpx.AsyncClient(verify=context, trust_env=False) as client:
            for url in urls:
                response = await client.post(url, content=body)
                answers.append((response.content == body[::-1], response.headers["Date"]))
    return answers


def run_http(folder, **options):
    graph = nx.star_graph(["web", "aiohttp", "httpx"])
    options |= {"params": {"folder": folder}, "faults": ["drop:p=0.1"], "seed": 2}
    return vicinal.run(graph, vicinal.on_asyncio(http), **options)


@pytest.fixture(scope="module")
def http_run(certificates):
    return run_http(certificates, workers=0, trace=True)


def test_an_aiohttp_server_answers_aiohttp_and_httpx_over_tls_too(http_run):
    assert http_run.unfinished == ["web"]
    for client in ("aiohttp", "httpx"):
        assert [right for right, _ in http_run.results[client]] == [True] * 4
        assert http_run.results[client][0][1] == "Wed, 01 Jan 2025 00:00:00 GMT"
    requests = [tuple(event.values.values()) for event in http_run.events]
    assert sorted(scheme for scheme, _, _ in requests) == ["http"] * 4 + ["https"] * 4
    assert len(set(requests)) == 4, "each client keeps its two connections"


@pytest.mark.parametrize("placement", placements(["process"]))
def test_http_has_one_result(http_run, certificates, placement):
    assert outcome(run_http(certificates, **placement)) == outcome(http_run)


@pytest.mark.skipif(not tls.CAN_SEED, reason="this Python hides OpenSSL's functions")
@pytest.mark.parametrize(
    "options", [{"mode": "process", "workers": None}, {"node": "web"}, {"node": "httpx"}]
)
def test_tls_replays_byte_for_byte(http_run, options):
    assert vicinal.replay(http_run, **options).difference is None


async def chat(node):
    async def echo(connection):
        try:
            async for message in connection:
                await connection.send(message.upper())
        except websockets.ConnectionClosed:
            node.emit(lost=True)

    if node.id == 0:
        async with websockets.serve(echo, port=80) as server:
            await server.serve_forever()
    heard = []
    try:
        async with websockets.connect(f"ws://{node.address(0)}", proxy=None) as connection:
            for word in ("one", "two", "three"):
                await connection.send(word)
                heard.append((await connection.recv(), round(asyncio.get_running_loop().time())))
                await asyncio.sleep(2)
    except websockets.ConnectionClosed as closed:
        return heard, closed.sent.reason
    return heard, "done"


@pytest.mark.parametrize("placement", placements(["in-process"]))
def test_a_websocket_survives_a_partition_that_heals_and_times_out_over_another(placement):
    def run(partition):
        return vicinal.run("path:2", vicinal.on_asyncio(chat), faults=[partition], **placement)

    healed = run("partition:nodes=0,rounds=100..1500")
    assert healed.results == {1: ([("ONE", 0), ("TWO", 16), ("THREE", 18)], "done")}
    cut = run("partition:nodes=0,rounds=100..")
    assert cut.results == {1: ([("ONE", 0)], "keepalive ping timeout")}
    assert cut.latest == {0: {"lost": True}}
