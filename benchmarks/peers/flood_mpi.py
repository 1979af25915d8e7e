"""Flood-sum with a rank per vertex, raw buffers, persistent requests and no barrier per round.

Arguments: side, rounds, and the time at which mpiexec was called.
"""

import json
import os
import sys
import time
from array import array

from mpi4py import MPI

MODULUS = 1000003
side, rounds, called = int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])
world = MPI.COMM_WORLD
row, column = divmod(world.rank, side)
steps = [(-1, 0), (1, 0), (0, -1), (0, 1)]
neighbors = [(row + down) % side * side + (column + right) % side for down, right in steps]
own, heard = array("q", [world.rank]), [array("q", [0]) for _ in neighbors]
requests = [world.Recv_init(buffer, u) for buffer, u in zip(heard, neighbors, strict=True)]
requests += [world.Send_init(own, u) for u in neighbors]


def complete(request):
    while not request.Test():
        os.sched_yield()


def exchange():
    MPI.Prequest.Startall(requests)
    MPI.Request.Waitall(requests)


exchange()  # connections open on first use, which belongs to the launch
complete(world.Ibarrier())
started = time.time()
for _ in range(rounds):
    exchange()
    own[0] = (own[0] + sum(buffer[0] for buffer in heard) + 1) % MODULUS
complete(world.Ibarrier())
seconds = time.time() - started
total, part = array("q", [0]), array("q", [(world.rank + 1) * own[0]])
complete(world.Ireduce(part, total))
if world.rank == 0:
    rate = 4 * world.size * rounds / seconds
    print(json.dumps({"rate": rate, "launch_s": started - called, "checksum": total[0] % MODULUS}))
for request in requests:
    request.Free()
