"""What 1,000 local faults add to 20 rounds on torus:100x100, in time and memory."""

import resource
import time
from concurrent.futures import ProcessPoolExecutor

import vicinal

PLANS = {
    "none": [],
    "drop": [f"drop:p=0.5,nodes={7 * k}" for k in range(1000)],
    "crash": [f"crash:nodes={7 * k},at={k % 20}" for k in range(1000)],
}


async def chatter(node: vicinal.Node) -> None:
    for _ in range(20):
        await node.exchange(node.id)


def measure(name: str) -> str:
    started = time.process_time()
    vicinal.run("torus:100x100", chatter, faults=PLANS[name], workers=0, links="trunk", seed=1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024  # Linux counts in KiB
    return f"{name}: {time.process_time() - started:.1f} CPU seconds, {peak:,.0f} MiB"


if __name__ == "__main__":
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        print(*pool.map(measure, PLANS), sep="\n")
