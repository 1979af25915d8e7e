"""Picks the deployment that a run's options ask for, and places the graph on it."""

from collections.abc import Callable
from contextlib import ExitStack

from vicinal.nodes.process.coverage import instrument
from vicinal.orchestrator.deploy.base import Deployment
from vicinal.orchestrator.deploy.local import LocalDeployment
from vicinal.orchestrator.deploy.pickling import ship
from vicinal.orchestrator.deploy.placement import Placement, place
from vicinal.orchestrator.spec import RunSpec


def deploy(
    spec: RunSpec, checkpoint: Callable[[], None], cleanup: ExitStack
) -> tuple[Placement, Deployment]:
    """No host is started yet. What must be undone is pushed onto `cleanup`."""
    topology, job, options = spec.topology, spec.job, spec.options
    if options.cluster is not None:
        from vicinal.orchestrator.deploy.cluster.deployment import deploy_on_cluster

        return deploy_on_cluster(spec, checkpoint, cleanup)
    if options.workers == 0:
        from vicinal.orchestrator.deploy.thread import ThreadDeployment

        thread = ThreadDeployment(job)
        cleanup.callback(thread.close)
        return place(topology, options), thread
    shipped = ship(job, "the program, or something that it refers to,")
    processes = LocalDeployment(options.preload, checkpoint)
    cleanup.callback(processes.close)
    placement = place(topology, options)
    processes.load(shipped, placement.hosts, placement.files_per_host, instrument=instrument())
    return placement, processes
