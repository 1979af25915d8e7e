"""The report, as a browser shows it."""

import json
import os
import shutil
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from support import cli

import vicinal

HOSTILE = "</script><b>"
QUIET = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]

# The page's coordinates of the pixels of a canvas that have one of the style sheet's colours.
PIXELS = """([id, name]) => {
  const canvas = byId(id), box = canvas.getBoundingClientRect();
  const wanted = [1, 3, 5].map((i) => parseInt(ink(name).slice(i, i + 2), 16));
  const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const found = [];
  for (let i = 0; i < data.length; i += 4) {
    if (data[i + 3] > 99 && wanted.every((part, k) => Math.abs(data[i + k] - part) < 40)) {
      found.push([box.x + ((i / 4) % width), box.y + Math.floor(i / 4 / width)]);
    }
  }
  return found;
}"""


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("needs Chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def show(browser):
    """Opens a report. No script may fail, and the page may ask for nothing but itself."""
    page = browser.new_page(viewport={"width": 1280, "height": 1400})
    errors, requests, opened = [], [], []
    page.on("pageerror", lambda error: errors.append(error.stack))
    page.on("console", lambda line: line.type == "error" and errors.append(line.text))
    page.on("request", lambda request: requests.append(request.url))

    def open_report(path):
        opened.append(Path(path).resolve().as_uri())
        page.goto(opened[-1])
        return page

    yield open_report
    page.close()
    assert errors == [] and requests == opened


def inspect(page, vertex):
    page.fill("#find", str(vertex))
    rows = page.locator("#inspector tr").all_inner_texts()
    return dict(row.split("\t") for row in rows)


def hover(page, canvas, colour):
    pixels = page.evaluate(PIXELS, [canvas, colour])
    page.mouse.move(*pixels[len(pixels) // 2])
    return page.inner_text("#tip")


async def largest(node, rounds=6):
    best = node.id
    for _ in range(rounds):
        node.emit(best=best)
        best = max([best, *(await node.exchange(best)).values()])
    return best


def test_the_slider_shows_values_crashes_and_losses(show):
    faults = ["drop:p=1,from=3,to=2,rounds=1", "crash:nodes=0,at=3,restart=5"]
    options = {"faults": faults, "energy": True, "workers": 0, "rounds": 6}
    run = vicinal.run("path:5", largest, out="a", trace=True, **options)
    assert cli("report", "a").stdout == "a/report.html\n"
    page = show("a/report.html")
    assert page.inner_text("#status") == "done"
    assert inspect(page, 2)["result"] == "4"
    assert float(inspect(page, 2)["energy (J), in all"]) == pytest.approx(run.energy[2], rel=1e-5)
    for round in (4, 0, 2, 1, 3, 5):
        page.fill("#slider", str(round))
        [emitted] = [e.values for e in run.events if (e.round, e.vertex) == (round, 2)]
        assert inspect(page, 2)["best"] == str(emitted["best"])
        assert page.inner_text("#down") == f"down (×{int(round in (3, 4))})"
        lost = len(run.trace.messages(round=round, fate="dropped"))
        assert f" {lost} lost" in page.inner_text("#readout")
        assert bool(page.evaluate(PIXELS, ["network", "lost"])) == (round in (1, 3, 4))
    assert hover(page, "spacetime", "lost").splitlines() == [
        "3 → 2, sent in round 1",
        "dropped in round 1 (drop:p=1,from=3,to=2,rounds=1)",
        "4",
    ]
    assert all(word in page.inner_text("#cards") for word in [*faults, "Energy spent", "restart"])


def test_vertices_are_at_their_positions_and_can_be_clicked(show):
    graph = nx.path_graph(["west", "north", "east"])
    nx.set_node_attributes(graph, {"west": (0, 0), "north": (5, 4), "east": (10, 0)}, "pos")
    page = show(vicinal.report(vicinal.run(graph, largest, workers=0), "page.html"))
    box = page.locator("#network").bounding_box()
    page.click(
        "#network",
        position={"x": box["width"] / 2, "y": box["height"] / 2 - 6 - 0.2 * (box["width"] - 70)},
    )
    assert page.inner_text("#inspector h3") == "Vertex north"
    assert page.locator("#traffic, #spacetime").count() == 0


def test_users_text_stays_text(show):
    async def program(node, note):
        node.emit(**{HOSTILE: "<!--<script>"})
        await node.exchange(HOSTILE)
        await node.exchange()
        if node.id == HOSTILE:
            raise ValueError("<img src=x onerror=alert(1)>{{ 7 * 7 }}")

    program.__name__ = HOSTILE
    graph = nx.path_graph([HOSTILE, "=1+1", "\udc80"])
    options = {"params": {"note": HOSTILE}, "faults": [vicinal.faults.Drop(1, sender=HOSTILE)]}
    with pytest.raises(vicinal.NodeFailed):
        vicinal.run(graph, program, out="a", trace=True, workers=0, **options)
    page = show(vicinal.report("a"))
    assert page.inner_text("#inspector h3") == f"Vertex {HOSTILE}"
    assert inspect(page, "=1+1")[HOSTILE] == "<!--<script>"
    assert "<img src=x onerror=alert(1)>{{ 7 * 7 }}" in page.inner_text("#explanation")
    assert hover(page, "spacetime", "lost").startswith(f"{HOSTILE} → =1+1")
    assert page.title().startswith(HOSTILE)
    assert page.locator("img, b:not(.keys > b)").count() == 0
    assert page.locator("script").count() == 2


def test_totals_include_a_process_that_died(show):
    async def program(node):
        await largest(node, 3)
        if node.id == 0:
            os._exit(1)

    with pytest.raises(vicinal.NodeFailed):
        vicinal.run("ring:4", program, workers=1, trace=True, out="a")
    assert "messages\n24\n" in show(vicinal.report("a")).inner_text("#tiles")


def test_odd_values_on_one_vertex_and_no_rounds(show):
    async def program(node):
        node.emit(big=2**70 + 1, huge=10**5000, nan=float("nan"), array=np.eye(2), most=1.7e308)

    page = show(vicinal.report(vicinal.run("path:1", program, workers=0, trace=True), "page.html"))
    values = inspect(page, 0)
    assert (values["big"], values["nan"], values["result"]) == (str(2**70 + 1), "nan", "None")


def test_a_long_run_is_thinned_and_says_so(show):
    async def count(node):
        while True:
            node.emit(round=node.round)
            await node.exchange(0)

    vicinal.run("path:2", count, rounds=1001, workers=0, out="a")
    page = show(vicinal.report("a"))
    assert "2 rounds at a time" in page.inner_text("#notes")
    assert inspect(page, 0)["round"] == "1001"
    page.fill("#slider", "7")
    assert (page.inner_text("#position"), inspect(page, 0)["round"]) == ("round 14 of 1001", "14")
    assert page.inner_text("#readout") == "rounds 13 to 14: 4 sent, 0 lost, 4 bytes"


def test_ten_thousand_vertices(show):
    options = {"params": {"rounds": 3}, "faults": ["drop:p=0.1"], "links": "trunk", "seed": 1}
    run = vicinal.run("torus:100x100", largest, trace=True, workers=0, **options)
    path = vicinal.report(run, "page.html", vertex=5050, rounds="1..2")
    assert path.stat().st_size < 3_000_000
    page = show(path)
    assert "nearest 5050" in page.inner_text("#window")
    assert inspect(page, 7777)["result"] == f"{run.results[7777]}"
    page.fill("#slider", "1")
    assert f"{len(run.trace.messages(round=1, fate='dropped'))} lost" in page.inner_text("#readout")


def test_samples_are_shown_and_replayed(show):
    model = vicinal.models.hardcore("ring:5", 0.5)
    options = {"chains": 50, "rounds": 6, "seed": 1, "workers": 0}
    result = vicinal.sample(model, "local-metropolis", out="a", **options)
    page = show(vicinal.report("a"))
    assert page.inner_text("#status") == result.verdict
    for chain in (0, int(result.samples[:, 3].argmax())):
        page.fill("#slider", str(chain))
        shown = inspect(page, 3)
        assert shown["sample"] == str(result.samples[chain, 3])
    assert shown["P(value = 1)"].startswith(f"{result.marginals[3][1]:.4f} ± ")
    flips, passes = result.coins[3, 4]
    assert float(shown["pass rate with 4"][:-1]) == pytest.approx(100 * passes / flips, abs=0.06)
    page.select_option("#layer", label="P(value = 1)")
    assert f"{max(m[1] for m in result.marginals.values()):g}" in page.inner_text("#legend")


def test_samples_replay():
    model = vicinal.models.hardcore("ring:5", 0.5)
    vicinal.sample(model, "local-metropolis", chains=20, rounds=6, workers=0, out="a")
    assert vicinal.replay("a").identical
    manifest = json.loads(Path("a/run.json").read_text())
    manifest["network"]["seed"] += 1
    Path("a/run.json").write_text(json.dumps(manifest))
    assert vicinal.replay("a").difference.what.startswith("its value in chain")


def test_a_report_replaces_only_a_report():
    run = vicinal.run("path:2", largest, workers=0, out="a")
    assert vicinal.report(run) == vicinal.report("a") == Path("a/report.html")
    for path, message in {"a/run.json": "is not a report", "a/run.json/x": "cannot write"}.items():
        with pytest.raises(vicinal.InputError, match=message):
            vicinal.report("a", path)
    assert vicinal.load_run("a").results == run.results
