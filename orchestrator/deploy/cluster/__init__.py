"""Hosts on the workers of a Dask cluster, each of which counts as a machine.

Dask starts an `Agent` on each worker, and is not used again until the run ends. The launcher
holds a `Machine` for each agent, and `Cluster` makes one `Deployment` of them.
"""
