"""Seeded runs with random faults and kills from outside: no hang, no leak, no unexplained result.

A run in which no kill struck must equal the same seed's run in this process. In the others, every
message heard must be one that its sender emitted in that round, and every vertex without a result
must have been crashed by the plan or by a kill. The counters of every link must add up.
"""

import argparse
import faulthandler
import json
import random
import signal
import threading
import time
from collections import Counter
from contextlib import suppress

import psutil

import vicinal

ROUNDS = 12
HANG_S = 120
TOPOLOGIES = ["ring:7", "torus:3x3", "star:8", "complete:5", "regular:n=10,d=3", "tree:n=9"]
PLACEMENTS = [{"mode": "process"}] * 2 + [{"workers": 3, "links": k} for k in ("edge", "trunk")]


async def gossip(node):
    while node.round < ROUNDS:
        word = int(node.rng.integers(1 << 30))
        node.emit(said=word)
        inbox = await node.exchange((word, bytes(300_000 if word % 61 == 0 else 0)))
        heard = [(sender, sent, message[0]) for sender, sent, message in inbox.deliveries]
        node.store["heard"] = [*node.store.get("heard", ()), *heard]
    return node.store.get("heard", [])


def random_faults(rng):
    at, vertex = rng.randrange(ROUNDS), rng.randrange(5)
    seen = [
        f"drop:p={rng.choice([0.1, 0.4])}",
        "drop:p=0.2,burst=3",
        f"delay:p=0.3,by={rng.randint(1, 4)}",
        "duplicate:p=0.2",
        f"partition:nodes=0+{vertex},rounds={at}..{at + 3}",
        f"crash:nodes={vertex},at={at},restart={at + rng.randint(1, 4)}",
        f"crash:fraction=0.2,at={rng.randrange(ROUNDS)}",
        "sleep:p=0.2",
    ]
    wire = [
        "latency:ms=1,jitter=1",
        "bandwidth:kbps=500000",
        "fragment:bytes=5000",
        "reset:p=0.2",
        f"stall:nodes={vertex},at={at},ms=10",
    ]
    return [[fault for fault in kinds if rng.random() < 0.35] for kinds in (seen, wire)]


def kill(process):
    with suppress(psutil.NoSuchProcess):
        process.send_signal(signal.SIGKILL)


def check_killed_run(run, doomed):
    said = {(v, round): values["said"] for round, v, values in run.events}
    for vertex, heard in run.results.items():
        for sender, sent, word in heard:
            assert said[sender, sent] == word, f"{vertex} heard what {sender} never said"
    assert not run.unfinished
    assert sorted([*run.results, *run.crashed]) == list(run.topology.labels)
    assert set(run.failures) <= doomed, f"died unasked: {run.failures}"
    assert all("SIGKILL" in reason for reason in run.failures.values()), run.failures


def soak_once(seed, tally):
    rng = random.Random(seed)
    topology, placement = rng.choice(TOPOLOGIES), rng.choice(PLACEMENTS)
    seen, wire = random_faults(rng)
    options = {"faults": seen + wire, "seed": seed, "on_failure": "continue", **placement}
    with vicinal.Network(topology, gossip, **options) as net:
        pids = {v: net.pid(v) for v in net.topology.labels if v not in net.crashed}
        hosts = [psutil.Process(pid) for pid in dict.fromkeys(pids.values())]
        victims = rng.sample(hosts, rng.choice([0, 0, 1, 2]))
        killers = [threading.Timer(rng.uniform(0, 0.04), kill, [victim]) for victim in victims]
        for killer in killers:
            killer.start()
        run = net.finish()
    for killer in killers:
        killer.join()
    assert not any(host.is_running() for host in hosts), "a host is left"
    for row in [run.stats, *run.counters.links.values()]:
        assert (
            row["sent"] + row["duplicated"] == row["delivered"] + row["dropped"] + row["in_flight"]
        )
    if victims:
        dead = {victim.pid for victim in victims}
        check_killed_run(run, {v for v in run.topology.labels if pids.get(v) in {None, *dead}})
    if not run.failures:
        calm = vicinal.run(topology, gossip, faults=seen, seed=seed, workers=0, links="trunk")
        assert (run.results, run.events, run.crashed) == (calm.results, calm.events, calm.crashed)
    tally.update(runs=1, kills=len(victims), messages=run.stats["sent"])
    tally.update(runs_with_deaths=bool(run.failures), runs_compared=not run.failures)
    for did in run.counters.faults.values():
        tally.update({name: did.get(name, 0) for name in ("resets", "crashes", "restarts")})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--first-seed", type=int, default=0)
    given = parser.parse_args()
    tally, launcher, started = Counter(), psutil.Process(), time.perf_counter()
    descriptors = launcher.num_fds()
    for seed in range(given.first_seed, given.first_seed + given.runs):
        faulthandler.dump_traceback_later(HANG_S, exit=True)
        try:
            soak_once(seed, tally)
        except BaseException as error:
            error.add_note(f"Repeat it with --first-seed {seed} --runs 1")
            raise
    _, left = psutil.wait_procs(launcher.children(recursive=True), timeout=3)
    tally.update(processes_left=len(left), descriptors_left=launcher.num_fds() - descriptors)
    print(json.dumps({**tally, "seconds": round(time.perf_counter() - started)}))
    assert not tally["processes_left"] and not tally["descriptors_left"]


if __name__ == "__main__":
    main()
