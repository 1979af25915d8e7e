"""What we assume of other libraries' private parts. Raise a version bound only if these pass."""

import asyncio
import enum
import inspect
import math
import pickle
import random
import selectors
import socket
from contextlib import closing
from datetime import date

import coverage
import numpy as np
import pytest
import trio
from distributed import Client
from hypothesis import given, settings
from hypothesis.strategies import none

from vicinal.nodes.asyncio_programs import asyncio_internals, cpython_internals
from vicinal.nodes.host import trio_internals
from vicinal.nodes.state import randomness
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
            token.run_sync_soon(trio_internals.rescheduler(), task, trio_internals.GO_ON)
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


def test_trio_lets_us_order_its_tasks_and_see_their_scopes():
    async def child(k):
        ran.append(k)

    async def main():
        task = trio.lowlevel.current_task()
        assert not trio_internals.may_be_cancelled(task)
        with trio.move_on_after(0.001) as scope:
            assert trio_internals.may_be_cancelled(task)
            assert next(trio_internals.scopes_around(task)) is scope
            await trio.sleep_forever()
        assert trio_internals.timed_out(scope)
        async with trio.open_nursery() as nursery:
            for k in range(20):
                nursery.start_soon(child, k)

    ran = []
    trio_internals.order_tasks(lambda ready: ready[1::2] + ready[::2])
    try:
        trio.run(main)
    finally:
        trio_internals.order_tasks(None)
    assert ran == [*range(1, 20, 2), *range(0, 20, 2)]


def test_random_and_numpy_draw_through_what_we_replace():
    def draws(key):
        token = randomness.drawer.set(randomness.Drawer((key,)))
        found = [random.randrange(10**9), random.uniform(0, 1), np.random.gamma(2)]
        np.random.seed(3)
        assert np.random.rand() == np.random.RandomState(3).rand()
        randomness.drawer.reset(token)
        return found

    with randomness.seeded_globals():
        assert draws(1) == draws(1) != draws(2)


def test_asyncio_keeps_what_a_stepped_loop_uses():
    loop, order = asyncio_internals.SteppedLoop(selectors.SelectSelector(), {}), []
    loop.call_later(2, order.append, "later")
    loop.call_later(1, order.append, "cancelled").cancel()
    with closing(loop_socket := socket.socket(type=socket.SOCK_DGRAM)):
        loop.add_reader(loop_socket, order.append, "read")
        loop.read_now(loop._selector.get_key(loop_socket))
        loop.remove_reader(loop_socket)
    assert loop.next_timer() == 2
    loop.release_first_timers()
    loop.poll()
    loop.run_ready()
    assert order == ["read", "later"] and loop.is_running()
    (future := loop.create_future()).set_exception(error := KeyError())
    assert asyncio_internals.exception_of(future) is error
    assert asyncio_internals.is_unretrieved(future)
    assert future.exception() and not asyncio_internals.is_unretrieved(future)
    loop.end()
    assert loop.is_closed()


def test_asyncio_keeps_what_we_replace_and_silence():
    assert all(inspect.isfunction(vars(o)[name]) for o, name in asyncio_internals.FATAL_ERRORS)
    assert "_log_destroy_pending" in vars(asyncio.Task)


def test_enum_keeps_members_and_combinations_where_we_look():
    kind = enum.Flag("kind", {"a": 1, "b": 2, "alias": 1})
    assert kind._member_map_ == {"a": kind.a, "b": kind.b, "alias": kind.a}
    assert (kind.b._name_, kind.b._value_) == ("b", 2) and 3 not in kind._value2member_map_
    both = vars(enum.Flag)["_missing_"].__func__(kind, 3)
    assert both is kind.a | kind.b is kind._value2member_map_[3]


def test_a_built_in_type_can_be_changed_and_its_bound_methods_found():
    usual, held = vars(date)["today"], date.today
    assert any(found is held for found in cpython_internals.methods_bound_to(date))
    cpython_internals.set_on_builtin_type(date, "today", classmethod(lambda kind: "ours"))
    try:
        assert date.today() == "ours"
    finally:
        cpython_internals.set_on_builtin_type(date, "today", usual)
    assert type(date.today()) is date


def test_a_python_function_can_be_redirected_and_put_back():
    def scaled(x, y=1, *, z=1):
        return factor * x * y * z

    factor = 2
    redirection = cpython_internals.CodeRedirection(scaled, lambda real: lambda x: -real(x))
    redirection.apply()
    assert {scaled(4) for _ in range(100)} == {-8}
    with pytest.raises(TypeError) as raised:
        scaled(None)
    assert raised.tb.tb_next.tb_frame.f_locals["arguments"] == (None,)  # as a debugger reads them
    redirection.undo()
    assert scaled(4, z=2) == 16


def test_a_built_in_function_can_be_redirected_and_put_back():
    held = math.sqrt
    redirection = cpython_internals.Redirection(math.sqrt, lambda real: lambda x: -real(x))
    redirection.apply()
    try:
        assert {held(4) for _ in range(100)} == {-2}  # also once the call is specialised
        assert pickle.loads(pickle.dumps(held)) is held
    finally:
        redirection.undo()
    assert held(4) == 2 and held.__self__ is math
