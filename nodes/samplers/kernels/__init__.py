"""Compiled loops over the chain axis.

Importing a module here compiles its kernels, or loads them from numba's cache. Each draw is a hash
of the vertex's secret, the round and the chain's number, so it does not depend on the placement.
"""
