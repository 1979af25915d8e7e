"""Expands an experiment into its points. A point and a seed make a cell."""

import itertools
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from vicinal.orchestrator.experiments.experiment import PARAM, PLACEHOLDER, Experiment, column_of


@dataclass(frozen=True)
class Point:
    settings: dict[str, Any]  # with the variables filled in; those that are "" are left out
    params: dict[str, Any]
    columns: dict[str, Any]  # how the tables show it
    place: dict[str, Any]  # its value on each axis, before variables are filled in

    def __str__(self) -> str:
        return ", ".join(f"{axis} = {value}" for axis, value in self.place.items())


def points(experiment: Experiment) -> Iterator[Point]:
    given, axes = experiment.settings | experiment.variables, experiment.axes
    # Graphs and models change slowest, so that each is loaded as seldom as can be.
    order = sorted(given, key=lambda key: key not in ("topology", "radius", "radio", "model"))
    for values in itertools.product(*(given[key] for key in order)):
        chosen = dict(zip(order, values, strict=True))
        variables = {name: chosen[name] for name in experiment.variables}
        filled = {key: _filled(chosen[key], variables) for key in experiment.settings}
        yield Point(
            settings={k: v for k, v in filled.items() if not k.startswith(PARAM) and v != ""},
            params={k.removeprefix(PARAM): v for k, v in filled.items() if k.startswith(PARAM)},
            columns={column_of(k): _shown(k, v) for k, v in (filled | variables).items()},
            place={column_of(k): _shown(k, v) for k, v in chosen.items() if column_of(k) in axes},
        )


def _filled(value: Any, variables: dict[str, Any]) -> Any:
    if isinstance(value, list):
        return [_filled(item, variables) for item in value]
    if isinstance(value, dict):
        return {key: _filled(item, variables) for key, item in value.items()}
    if not isinstance(value, str):
        return value
    if whole := PLACEHOLDER.fullmatch(value):
        return variables.get(whole[1], value)  # with its type
    return PLACEHOLDER.sub(lambda match: str(variables.get(match[1], match[0])), value)


def _shown(key: str, value: Any) -> Any:
    if key == "faults" and isinstance(value, list | str):
        return (value if isinstance(value, str) else "; ".join(map(str, value))) or "none"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value
