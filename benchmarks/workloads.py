"""Vicinal's side of each benchmark, on the public interface. Prints one JSON line.

Arguments: a function's name, and its keyword arguments as JSON.
"""

import json
import sys
import threading
import time

import psutil

import vicinal

MODULUS = 1000003


async def flood_sum(node, rounds):
    x = node.id
    for _ in range(rounds):
        inbox = await node.exchange(x)
        x = (x + sum(inbox.values()) + 1) % MODULUS
    return x


def checksum(run):
    return sum((label + 1) * x for label, x in run.results.items()) % MODULUS


def memory(processes):
    """Proportional set size, which counts shared pages once."""
    total = 0
    for process in processes:
        try:
            total += process.memory_full_info().pss
        except psutil.Error:
            continue
    return total


def family():
    return [psutil.Process(), *psutil.Process().children(recursive=True)]


def flood(side, rounds, **options):
    run = vicinal.run(f"torus:{side}x{side}", flood_sum, params={"rounds": rounds}, **options)
    return {"rate": run.stats["sent"] / run.stats["run_s"], "checksum": checksum(run)}


def launch(side):
    """From the call, in a fresh Python, so all imports count."""
    called = time.perf_counter()
    topology = f"torus:{side}x{side}"
    with vicinal.Network(topology, flood_sum, params={"rounds": 10}, mode="process") as net:
        launch_s = time.perf_counter() - called
        net.step(5)
        each = memory([psutil.Process(net.pid(v)) for v in range(side * side)]) / side**2
        return {"launch_s": launch_s, "megabytes": each / 1e6, "checksum": checksum(net.finish())}


def watched(work):
    """Its result, and its seconds with the peak memory of all processes, read now and then."""
    readings, over = [0], threading.Event()

    def watch():
        while not over.wait(min(0.05 * len(readings), 1)):
            readings.append(memory(family()))

    threading.Thread(target=watch, daemon=True).start()
    called = time.perf_counter()
    result = work()
    seconds = time.perf_counter() - called
    over.set()
    return result, {"seconds": seconds, "gigabytes": max(readings) / 1e9}


def whole(side, rounds):
    topology = f"torus:{side}x{side}"
    run, cost = watched(lambda: vicinal.run(topology, flood_sum, params={"rounds": rounds}))
    return cost | {"checksum": checksum(run)}


def warm():
    whole(4, 20)
    return whole(4, 20)


def model_of(model, side):
    if model == "ising":
        return vicinal.models.ising(f"torus:{side}x{side}", 0.3)
    if model == "potts":
        return vicinal.models.potts(f"torus:{side}x{side}", 16, -2)
    import networkx as nx

    n, tails, heads, couplings = instance(model, side)
    graph = nx.empty_graph(n)
    graph.add_weighted_edges_from(zip(tails.tolist(), heads.tolist(), couplings, strict=True))
    return vicinal.models.ising(graph, "weight")


def instance(model, side):
    from peers import instances  # here, so that other workloads count numpy's import

    return instances.instance(model, side)


def gibbs(model, chains, sweeps, side=16):
    from vicinal.topologies.structure import class_count

    built = model_of(model, side)
    rounds = sweeps * class_count(built.topology)
    result = vicinal.sample(built, "chromatic", chains=chains, rounds=rounds)
    rate = side**2 * chains * sweeps / result.stats["run_s"]
    return {"rate": rate, "agreement": instance(model, side).agreement(result.samples)}


def million():
    def work():
        return vicinal.sample(model_of("ising", 1000), "chromatic", chains=1, rounds=200)

    result, cost = watched(work)
    return cost | {"agreement": instance("ising", 1000).agreement(result.samples)}


def independent(model, algorithm, chains):
    """Samples a second from call to result, with the default stopping rule."""
    called = time.perf_counter()
    result = vicinal.sample(model_of(model, 16), algorithm, chains=chains)
    rate = chains / (time.perf_counter() - called)
    agreement = instance(model, 16).agreement(result.samples)
    return {"rate": rate, "rounds": result.rounds, "agreement": agreement}


def by_default(graph, beta):
    result, cost = watched(lambda: vicinal.sample(vicinal.models.ising(graph, beta)))
    return cost | {"rounds": result.rounds}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](**json.loads(sys.argv[2]))))
