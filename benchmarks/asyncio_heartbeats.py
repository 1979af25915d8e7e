"""The same asyncio heartbeats on Vicinal and on simloop, in messages a second.

Run it with Python 3.12 or later, after `pip install simloop`. Vicinal's time is the whole call of
`run`, with the launch, once a first run has started the fork server. Each figure is a median.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from importlib.util import find_spec

import networkx as nx
from peers import heartbeats

import vicinal

BEATS = {5: 3000, 64: 500, 1000: 50}
PLACEMENTS = {
    "trunk": {"links": "trunk"},
    "trunk-1": {"links": "trunk", "workers": 1},
    "trunk-2": {"links": "trunk", "workers": 2},
    "edge": {"links": "edge"},
    "process": {"mode": "process"},
}


async def main(node, beats):
    return await heartbeats.heartbeat([node.address(u) for u in node.neighbors], beats)


def on_vicinal(hosts, beats, placement):
    graph, program = nx.circulant_graph(hosts, [1, 2]), vicinal.on_asyncio(main)
    options = {"params": {"beats": beats}, "round_s": heartbeats.LATENCY_S, "seed": 1}
    started = time.perf_counter()
    run = vicinal.run(graph, program, **options, **PLACEMENTS[placement])
    return sum(run.results.values()), time.perf_counter() - started


def on_simloop(hosts, beats, placement):
    command = [sys.executable, heartbeats.__file__, str(hosts), str(beats)]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout).values()


def rate(hosts, placement):
    runner = on_simloop if placement == "simloop" else on_vicinal
    messages, seconds = runner(hosts, BEATS[hosts], placement)
    assert messages == len(heartbeats.REACH) * hosts * BEATS[hosts]
    return messages / seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, nargs="+", choices=BEATS, default=list(BEATS))
    parser.add_argument("--on", nargs="+", choices=PLACEMENTS, default=["trunk", "edge", "process"])
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    on_vicinal(5, 1, "trunk")
    names = ["simloop"] * bool(find_spec("simloop")) + arguments.on
    for hosts in arguments.hosts:
        turns = [[rate(hosts, name) for name in names] for _ in range(arguments.repeats)]
        medians = map(statistics.median, zip(*turns, strict=True))
        print(json.dumps({"hosts": hosts} | dict(zip(names, map(round, medians), strict=True))))
