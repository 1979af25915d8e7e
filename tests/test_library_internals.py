"""What we assume of other libraries' private parts. Raise a version bound only if these pass."""

import coverage
import trio
from distributed import Client
from hypothesis import given, settings
from hypothesis.strategies import none

from vicinal.nodes.host import trio_internals
from vicinal.testing import hypothesis_internals


async def test_trio_takes_one_request_and_one_outcome_again_and_again():
    cancellations = []
    request = trio_internals.parking_request(
        lambda _: cancellations.append(1) or trio.lowlevel.Abort.FAILED
    )
    task, token = trio.lowlevel.current_task(), trio.lowlevel.current_trio_token()
    with trio.CancelScope() as scope:
        scope.cancel()
        for _ in range(3):
            token.run_sync_soon(trio.lowlevel.reschedule, task, trio_internals.GO_ON)
            await trio_internals.park(request)
    assert (len(cancellations), scope.cancelled_caught) == (3, False)


def test_hypothesis_keeps_a_tests_settings_strategies_and_seed_where_we_look():
    examples, strategy = [], none()

    @settings(database=None, derandomize=False, max_examples=1)
    @given(value=strategy)
    def test(value):
        examples.append(hypothesis_internals.current_example())

    test()
    assert test._hypothesis_internal_use_settings.max_examples == 1
    assert test.hypothesis._given_kwargs == {"value": strategy}
    assert isinstance(test._hypothesis_internal_use_generated_seed, int)
    assert examples[0] is not None and hypothesis_internals.current_example() is None


def test_coverage_keeps_its_data_where_we_add_to_it():
    measuring = coverage.Coverage(data_file=None, config_file=False)
    assert measuring.get_data() is measuring._data


def test_a_dask_client_has_a_loop_runner_to_stop():
    assert "_loop_runner" in Client.__init__.__code__.co_names
