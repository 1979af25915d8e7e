"""Flood-sum in SimPy, with no sockets and no barrier. Arguments: side, rounds."""

import json
import sys
import time

import simpy

MODULUS = 1000003
side, rounds = map(int, sys.argv[1:])
world = simpy.Environment()
# A neighbour is at most one round ahead, so two stores per vertex keep the rounds apart.
stores = [[simpy.Store(world), simpy.Store(world)] for _ in range(side * side)]


def vertex(label):
    row, column = divmod(label, side)
    steps = [(-1, 0), (1, 0), (0, -1), (0, 1)]
    outgoing = [stores[(row + a) % side * side + (column + b) % side] for a, b in steps]
    x = label
    for round in range(rounds):
        parity = round & 1
        for pair in outgoing:
            pair[parity].put(x)
        incoming = stores[label][parity]
        for _ in outgoing:
            x += yield incoming.get()
        x = (x + 1) % MODULUS
    return x


vertices = [world.process(vertex(label)) for label in range(side * side)]
started = time.perf_counter()
world.run()
rate = 4 * side * side * rounds / (time.perf_counter() - started)
checksum = sum(k * process.value for k, process in enumerate(vertices, 1)) % MODULUS
print(json.dumps({"rate": rate, "checksum": checksum}))
