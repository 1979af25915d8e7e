"""Fits Hypothesis to tests that run networks. The one place that uses its private parts.

A test's settings, strategies, seed and current example have no public accessors, so this reads
what Hypothesis's own pytest plugin does.
"""

from datetime import timedelta
from typing import Any

from hypothesis import Phase, currently_in_test_context, settings
from hypothesis.control import current_build_context

from vicinal.strategies import is_ours

_SETTINGS = "_hypothesis_internal_use_settings"
_DEFAULT_DEADLINE = timedelta(milliseconds=200)


def suit_to_networks(item: Any) -> None:
    """Lift the default deadline, which a busy machine would miss in starting processes.

    The explain phase goes too: it costs hundreds of runs, and cannot see into those processes.
    """
    test = getattr(item.obj, "__func__", item.obj)
    current = getattr(test, _SETTINGS, None)
    strategies = getattr(test.hypothesis, "_given_kwargs", {}).values()
    if current and ("network" in item.fixturenames or any(map(is_ours, strategies))):
        deadline = None if current.deadline == _DEFAULT_DEADLINE else current.deadline
        phases = [phase for phase in current.phases if phase is not Phase.explain]
        setattr(test, _SETTINGS, settings(current, deadline=deadline, phases=phases))


def current_example() -> object:
    """Something that differs from one example to the next."""
    return current_build_context() if currently_in_test_context() else None


def repeating_options(item: Any) -> list[str]:
    """What makes Hypothesis find the same example again, where its database would not."""
    options = []
    profile = settings.get_current_profile_name()
    if profile in ("ci", item.config.getoption("--hypothesis-profile", None)):
        options.append(f"--hypothesis-profile={profile}")
    seed = item.config.getoption("--hypothesis-seed", None)
    if seed is None and getattr(item.obj, _SETTINGS, settings()).database is None:
        seed = getattr(item.obj, "_hypothesis_internal_use_generated_seed", None)
    return options if seed is None else [*options, f"--hypothesis-seed={seed}"]
