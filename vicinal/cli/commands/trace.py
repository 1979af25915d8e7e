"""`vicinal trace`: the messages of a recorded run."""

import os
import sys
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from vicinal.cli.labels import typed_label
from vicinal.cli.output import print_json
from vicinal.errors import InputError

if TYPE_CHECKING:
    from vicinal.orchestrator.traces import Message, Trace


def command(
    run: Annotated[Path, Argument(metavar="RUN", help="A folder that --out or --trace wrote.")],
    vertex: Annotated[str | None, Option(metavar="V", help="Messages from or to V.")] = None,
    link: Annotated[
        tuple[str, str] | None, Option(metavar="U V", help="Both directions of this edge.")
    ] = None,
    sender: Annotated[str | None, Option("--from", metavar="V", help="Messages from V.")] = None,
    receiver: Annotated[str | None, Option("--to", metavar="V", help="Messages to V.")] = None,
    round: Annotated[str | None, Option(help="A round such as 5, or a range: 5..9, 5..")] = None,
    fate: Annotated[
        str | None, Option(help="delivered, dropped, delayed, duplicated or tampered.")
    ] = None,
    limit: Annotated[int | None, Option(min=0, help="At most so many. [default: all]")] = None,
    csv: Annotated[bool, Option("--csv", help="Print CSV, with whole values.")] = False,
    json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """List the messages of a recorded run, with their fates."""
    from vicinal.orchestrator.traces import read_trace

    if csv and json:
        raise InputError("give --csv or --json, not both")
    trace = read_trace(run)
    graph = trace.topology
    found = trace.scan(
        vertex=typed_label(graph, vertex),
        link=link and (typed_label(graph, link[0]), typed_label(graph, link[1])),
        sender=typed_label(graph, sender),
        receiver=typed_label(graph, receiver),
        round=round,
        fate=fate,
    )
    messages = islice(found, limit)
    if trace.status == "running":
        print(f"the run has not ended; it has {trace.rounds:,} whole rounds", file=sys.stderr)
    try:
        if json:
            rows = [message._asdict() for message in messages]
            print_json({"status": trace.status, "rounds": trace.rounds, "messages": rows})
        elif csv:
            _print_csv(messages)
        else:
            _print_table(trace, messages)
        sys.stdout.flush()
    except BrokenPipeError:  # as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _print_csv(messages: Iterable["Message"]) -> None:
    import csv
    import json

    from vicinal.orchestrator.traces import Message
    from vicinal.plain import cell, plain

    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(Message._fields)
    for *fields, value in messages:
        readable = plain(value)
        nested = isinstance(readable, list | dict)
        writer.writerow(map(cell, [*fields, json.dumps(readable) if nested else readable]))


def _print_table(trace: "Trace", messages: Iterable["Message"]) -> None:
    from vicinal.orchestrator.records.differences import shown

    width = min(max(4, *(len(repr(label)) for label in trace.topology.labels)), 24)
    print(f"round  {'from':{width}}  {'to':{width}}  {'fate':10}  message")
    for round, sender, receiver, fate, cause, sent_round, value in messages:
        text = " ".join(shown(value).splitlines()) if trace.traced else "-"
        asides = [f"sent in round {sent_round}"] * (sent_round != round) + [cause] * bool(cause)
        text += f"  ({'; '.join(asides)})" if asides else ""
        print(f"{round:5}  {sender!r:{width}}  {receiver!r:{width}}  {fate:10}  {text}")
