"""The pytest plugin: options and hooks. The runtime is imported once a test asks for `network`."""

import sys
from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from vicinal.testing.networks import Networks

_NETWORKS = pytest.StashKey["Networks"]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("vicinal", "networks of the `network` fixture")
    group.addoption(
        "--vicinal-mode",
        choices=["task", "process"],
        help="the mode of networks whose test does not choose one (default: task)",
    )
    group.addoption(
        "--vicinal-seed",
        type=int,
        metavar="SEED",
        help="the seed of networks whose test does not give one (default: fresh)",
    )


def pytest_configure(config: pytest.Config) -> None:
    seed = config.getoption("vicinal_seed")
    if seed is not None and not 0 <= seed <= 2**128:
        raise pytest.UsageError(f"--vicinal-seed must be from 0 to 2**128, got {seed}")


# Hypothesis refuses fixtures of a narrower scope, so the hooks below do what is due per test.
@pytest.fixture(scope="session")
def network(pytestconfig: pytest.Config) -> Iterator["Networks"]:
    """Runs Vicinal networks: `network.run(...)`, and `[async] with network.launch(...)`."""
    from vicinal.testing.networks import Networks

    networks = Networks(*map(pytestconfig.getoption, ["vicinal_mode", "vicinal_seed"]))
    pytestconfig.stash[_NETWORKS] = networks
    yield networks
    del pytestconfig.stash[_NETWORKS]
    networks.close()


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None, None, None]:
    if networks := item.config.stash.get(_NETWORKS, None):
        networks.forget_ended()
    concerns_us = "vicinal.strategies" in sys.modules or "network" in getattr(
        item, "fixturenames", ()
    )
    if concerns_us and hasattr(getattr(item, "obj", None), "hypothesis"):
        from vicinal.testing.hypothesis_internals import suit_to_networks

        suit_to_networks(item)
    return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    __tracebackhide__ = True
    networks = item.config.stash.get(_NETWORKS, None)
    of_fixtures = networks.running() if networks else []
    try:
        return (yield)
    finally:
        if networks := item.config.stash.get(_NETWORKS, None):
            networks.take_down(sparing=of_fixtures)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    networks = item.config.stash.get(_NETWORKS, None)
    if report.failed and networks and networks.launched:
        from vicinal.testing.postmortem import postmortem

        text = postmortem(item, networks)
        if add_section := getattr(report.longrepr, "addsection", None):
            add_section("vicinal", text)  # there it also reaches JUnit files
        else:
            report.sections.append(("vicinal", text))
    return report
