"""Compiled loops over a block's vertices and chains.

Importing a module with a kernel compiles it, or loads it from numba's cache. Each draw is a hash of
the vertex's secret, the round and the chain's number, so it does not depend on the placement.
"""
