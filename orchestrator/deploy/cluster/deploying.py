"""Sets a run up on a Dask cluster."""

from collections.abc import Callable
from contextlib import ExitStack

from vicinal.errors import InputError
from vicinal.nodes.protocol import Job
from vicinal.orchestrator.deploy.base import Deployment
from vicinal.orchestrator.deploy.cluster.deployment import Cluster
from vicinal.orchestrator.deploy.cluster.layout import lay_out
from vicinal.orchestrator.deploy.pickling import ship
from vicinal.orchestrator.deploy.placement import Placement
from vicinal.orchestrator.options import Options
from vicinal.topologies.graph import Topology


def deploy_on_cluster(
    topology: Topology,
    job: Job,
    options: Options,
    checkpoint: Callable[[], None],
    cleanup: ExitStack,
) -> tuple[Placement, Deployment]:
    try:
        from vicinal.orchestrator.deploy.cluster.certificates import new_identity
        from vicinal.orchestrator.deploy.cluster.scheduler import Scheduler
    except ImportError as error:
        raise InputError(
            f"a cluster needs Vicinal's extra: pip install '.[cluster]' in its folder ({error})"
        ) from None
    shipped = ship(job, "the program, or something that it refers to,", remote=True)
    scheduler = Scheduler(options.cluster, cleanup)
    layout = lay_out(topology, options, scheduler.workers())
    identity = new_identity()
    contacts = scheduler.start_agents(list(layout.hosts), identity.authority)
    cluster = Cluster(layout, contacts, identity, options, checkpoint)
    cleanup.callback(cluster.close)
    cluster.load(shipped)
    return layout.placement, cluster
