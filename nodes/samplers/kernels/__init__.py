"""Compiled loops over the chain axis.

Importing a module here compiles its kernels, or loads them from numba's cache. Each draw is a hash
of a key and the chain's number, so that two runs with one seed are coupled chain by chain.
"""
