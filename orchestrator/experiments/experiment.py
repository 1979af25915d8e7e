"""An experiment file, and the grid that it spans. A point of the grid and a seed make a cell."""

import itertools
import json
import math
import os
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from vicinal import faults, specs
from vicinal.errors import InputError, unknown
from vicinal.orchestrator.experiments import keys
from vicinal.orchestrator.experiments.measures import RESERVED, STANDARD
from vicinal.topologies.text import read_text

VERSION = 1
MAX_CELLS = 100_000
DEFAULT_SEEDS = 5
PARAM = "params."
PLACEHOLDER = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class Experiment:
    path: Path
    kind: str  # "program" or "model"
    settings: dict[str, list[Any]]  # each one's values; a parameter is `params.NAME`
    variables: dict[str, list[Any]]
    seeds: list[int]
    metrics: str | None
    plot: dict[str, Any]

    @property
    def axes(self) -> list[str]:
        """The columns of what varies."""
        given = self.settings | self.variables
        return [column_of(key) for key, values in given.items() if len(values) > 1]

    @property
    def size(self) -> int:
        return math.prod(map(len, [*self.settings.values(), *self.variables.values(), self.seeds]))


def column_of(key: str) -> str:
    return "rounds_given" if key == "rounds" else key  # `rounds` is what was measured


def read_experiment(path: str | os.PathLike[str]) -> Experiment:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"an experiment is the path of a TOML file, got {type(path).__name__}")
    text = read_text(path)
    try:
        return _checked(Path(path).expanduser(), tomllib.loads(text))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _checked(path: Path, given: dict[str, Any]) -> Experiment:
    version = given.get("version", 1)
    keys.require_kind("version", version, (int,))
    if version != VERSION:
        raise InputError(f"it has format version {version}, and this Vicinal reads {VERSION}")
    keys.require_top_level(given)
    for table in ("params", "variables", "plot"):
        keys.require_kind(table, given.get(table, {}), (dict,))
    keys.require_kind("metrics", given.get("metrics", ""), (str,))
    settings = {key: value for key, value in given.items() if key in keys.SETTINGS}
    settings |= {PARAM + name: value for name, value in given.get("params", {}).items()}
    experiment = Experiment(
        path=path,
        kind=_kind(given),
        settings={key: _values(key, value) for key, value in settings.items()},
        variables={key: _values(key, value) for key, value in given.get("variables", {}).items()},
        seeds=_seeds(given.get("seeds", DEFAULT_SEEDS)),
        metrics=given.get("metrics") or None,
        plot=given.get("plot", {}),
    )
    if experiment.size > MAX_CELLS:
        raise InputError(f"the grid has {experiment.size:,} cells, and the limit is {MAX_CELLS:,}")
    _check_variables(experiment)
    _check_plot(experiment)
    return experiment


def _kind(given: dict[str, Any]) -> str:
    if ("program" in given) == ("model" in given):
        raise InputError("give either program or model, above the first [table]")
    kind, other = ("program", "model") if "program" in given else ("model", "program")
    for key in given:
        if key in keys.OWN[other] or (key == "params" and kind == "model"):
            raise InputError(f"{key} goes with a {other}, and this experiment has a {kind}")
    return kind


def _values(key: str, value: Any) -> list[Any]:
    values = value if isinstance(value, list) and key != "allow_shared" else [value]
    if key == "faults":  # the tables show no faults as "none"
        values = [[] if plan == "none" else plan for plan in values] or [[]]
    if not values:
        raise InputError(f"{key} is an empty list, so the grid has no cells")
    seen = set()
    for item in values:
        try:
            text = json.dumps(item, sort_keys=True)
        except TypeError:
            raise InputError(f"{key}: put a date or time in quotes, got {item}") from None
        if (identity := item if type(item) in (int, float) else text) in seen:
            raise InputError(f"{key} lists {item!r} twice")
        seen.add(identity)
    return values


def _seeds(value: Any) -> list[int]:
    if type(value) is int and 1 <= value <= MAX_CELLS:
        return list(range(value))
    if isinstance(value, list) and all(type(seed) is int and 0 <= seed < 2**128 for seed in value):
        return _values("seeds", value)
    raise InputError(
        f"seeds must be a count from 1 to {MAX_CELLS:,}, or a list such as [7, 42], got {value!r}"
    )


def _check_variables(experiment: Experiment) -> None:
    used = json.dumps(experiment.settings)
    for name in experiment.variables:
        if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
            raise InputError(f"variable {name!r}: a name is a letter, then letters, digits and _")
        if name in (*keys.SETTINGS, *keys.OTHERS):
            raise InputError(f"{name} cannot be a variable; move it above the first [table]")
        if name in (*RESERVED, *STANDARD[experiment.kind]):
            raise InputError(f"variable {name!r} has the name of a column; choose another")
        if f"{{{name}}}" not in used:
            raise InputError(f"variable {name!r} is never used; write {{{name}}} in a setting")


def _check_plot(experiment: Experiment) -> None:
    plot = experiment.plot
    keys.require_known("plot key", plot, keys.PLOT)
    for key, value in plot.items():
        keys.require_kind(f"plot.{key}", value, keys.PLOT[key])
    if "x" in plot:
        columns = [c for c in (column_of(plot["x"]), PARAM + plot["x"]) if c in experiment.axes]
        if not columns:
            raise unknown("axis for plot.x", plot["x"], experiment.axes)
        plot["x"] = columns[0]
    if isinstance(plot.get("y"), str):
        plot["y"] = [plot["y"]]
    for name in plot.get("y", ()):
        keys.require_kind("each of plot.y", name, (str,))
    if not experiment.metrics:  # or else the names are known only after a run
        keys.require_known("metric for plot.y", plot.get("y", ()), STANDARD[experiment.kind])


@dataclass(frozen=True)
class Point:
    settings: dict[str, Any]  # with the variables filled in; those that are "" are left out
    params: dict[str, Any]
    columns: dict[str, Any]  # how the tables show it
    place: dict[str, Any]  # its value on each axis, before variables are filled in

    def __str__(self) -> str:
        return ", ".join(f"{axis} = {value}" for axis, value in self.place.items())

    @property
    def asks_for_radio(self) -> bool:
        """Whether it gives a link model, or names the `radio` fault."""
        plan = self.settings.get("faults", [])
        kinds = [specs.split(str(f))[0] for f in (plan if isinstance(plan, list) else [plan])]
        return "radio" in kinds or self.settings.get("radio", faults.NO_RADIO) != faults.NO_RADIO


def points(experiment: Experiment) -> list[Point]:
    """If only some ask for the radio, and none turns it off, the others are to run without it."""
    grid = list(_grid(experiment))
    says_off = any(faults.radio_switch(point.settings.get("radio")) for point in grid)
    if says_off or not any(point.asks_for_radio for point in grid):
        return grid
    off = {"radio": faults.NO_RADIO}
    return [p if p.asks_for_radio else replace(p, settings=p.settings | off) for p in grid]


def _grid(experiment: Experiment) -> Iterator[Point]:
    given, axes = experiment.settings | experiment.variables, experiment.axes
    # Graphs and models change slowest, so that each is loaded as seldom as can be.
    order = sorted(given, key=lambda key: key not in ("topology", *keys.LOADING, "model"))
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
