"""Picks the deployment that a run's options ask for, and places the graph on it."""

from collections.abc import Callable
from contextlib import ExitStack

from vicinal.nodes.process.coverage import current_instrument
from vicinal.nodes.protocol import Job
from vicinal.orchestrator.deploy.base import Deployment
from vicinal.orchestrator.deploy.local import LocalDeployment, local_setup
from vicinal.orchestrator.deploy.pickling import ship
from vicinal.orchestrator.deploy.placement import Placement, place
from vicinal.orchestrator.options import Options
from vicinal.topologies.graph import Topology


def deploy(
    topology: Topology,
    job: Job,
    options: Options,
    checkpoint: Callable[[], None],
    cleanup: ExitStack,
) -> tuple[Placement, Deployment]:
    """No host is started yet. What must be undone is pushed onto `cleanup`."""
    if options.cluster is not None:
        from vicinal.orchestrator.deploy.cluster.deployment import deploy_on_cluster

        return deploy_on_cluster(topology, job, options, checkpoint, cleanup)
    if options.workers == 0:
        from vicinal.orchestrator.deploy.thread import ThreadDeployment

        thread = ThreadDeployment(job)
        cleanup.callback(thread.close)
        return place(topology, options), thread
    shipped = ship(job, "the program, or something that it refers to,")
    processes = LocalDeployment(options.preload, checkpoint)
    cleanup.callback(processes.close)
    placement = place(topology, options)
    files = placement.files_per_host
    processes.load(local_setup(shipped, placement.hosts, files, instrument=current_instrument()))
    return placement, processes
