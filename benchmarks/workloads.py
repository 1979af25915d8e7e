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


def whole(side, rounds):
    """From call to result, with the peak memory of all processes, read once a second."""
    readings, over = [0], threading.Event()

    def watch():
        while not over.wait(1):
            readings.append(memory(family()))

    threading.Thread(target=watch, daemon=True).start()
    called = time.perf_counter()
    run = vicinal.run(f"torus:{side}x{side}", flood_sum, params={"rounds": rounds})
    seconds = time.perf_counter() - called
    over.set()
    return {"seconds": seconds, "gigabytes": max(readings) / 1e9, "checksum": checksum(run)}


def warm():
    whole(4, 20)
    return whole(4, 20)


def torus_model(model):
    if model == "ising":
        return vicinal.models.ising("torus:16x16", 0.3)
    return vicinal.models.potts("torus:16x16", 16, -2)


def agreement(result):
    grid = result.samples[:4096].reshape(-1, 16, 16)
    return (
        float((grid[:, 1:] == grid[:, :-1]).mean() + (grid[..., 1:] == grid[..., :-1]).mean()) / 2
    )


def gibbs(model, chains, sweeps):
    result = vicinal.sample(torus_model(model), "chromatic", chains=chains, rounds=2 * sweeps)
    assert result.stats["links"] == "edge"
    return {"rate": 256 * chains * sweeps / result.stats["run_s"], "agreement": agreement(result)}


def independent(model, algorithm, chains):
    """Samples a second from call to result, with the default stopping rule."""
    called = time.perf_counter()
    result = vicinal.sample(torus_model(model), algorithm, chains=chains)
    rate = chains / (time.perf_counter() - called)
    return {"rate": rate, "rounds": result.rounds, "agreement": agreement(result)}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](**json.loads(sys.argv[2]))))
