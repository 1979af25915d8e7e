"""Builds the `Run` from all that the fleet has gathered."""

from vicinal.orchestrator.deploy.placement import Placement
from vicinal.orchestrator.options import Options
from vicinal.orchestrator.results.run import Run
from vicinal.orchestrator.rounds.fleet import Fleet


def summarize(
    fleet: Fleet, placement: Placement, options: Options, seconds: dict[str, float]
) -> Run:
    topology, roster, collector = placement.topology, fleet.roster, fleet.collector
    labels = topology.labels
    collector.publish_events()
    collector.count_in_flight()
    stats = {
        "rounds": fleet.round,
        **collector.counters.total,
        "faults": collector.counters.faults,
        "vertices": topology.n,
        "edges": topology.edge_count,
        "mode": placement.mode,
        "workers": 0 if placement.in_process else placement.hosts,
        "links": placement.links,
        "tcp_connections": placement.connections,
        **seconds,
    }
    everyone_returned = len(roster.results) == topology.n
    running = () if everyone_returned else filter(roster.is_running, range(topology.n))
    return Run(
        topology=topology,
        seed=options.seed,
        results={labels[vertex]: roster.results[vertex] for vertex in sorted(roster.results)},
        crashed=[labels[vertex] for vertex in sorted(roster.crashed)],
        unfinished=[labels[vertex] for vertex in running],
        events=collector.events,
        latest=collector.latest,
        coins=collector.coins.edges(),
        counters=collector.counters,
        stats=stats,
        changes=roster.changes,
        failures={labels[vertex]: text for vertex, text in sorted(fleet.survived.items())},
        output=collector.output,
        energy=dict(zip(labels, collector.spent.tolist(), strict=True)) if options.energy else {},
    )
