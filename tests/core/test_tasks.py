import asyncio

import numpy as np
import pytest

from sapwood.core import tasks
from sapwood.core.errors import Failure
from sapwood.core.tasks import Cancelled, RunContext, Task
from support.bench import Axis


def finish(coroutine, context=None, held=()):
    task = Task(coroutine, context or RunContext(), held)
    clock = task.context.clock
    while not task.step():
        clock.advance(clock.stamp + clock.period)
    return task.result


def test_sleep_takes_whole_ticks_whatever_the_rounding():
    async def nap(seconds):
        await tasks.sleep(seconds)
        return tasks.now()

    for ticks in range(40):
        assert finish(nap(ticks / 100)) == pytest.approx(ticks / 100)


def test_an_offloaded_result_or_failure_comes_after_its_latency():
    def miss():
        raise Failure("nothing there", "empty")

    async def work():
        total = await tasks.offload(sum, [1, 2], start=3, latency=0.2)
        try:
            await tasks.offload(miss, latency=0.1)
        except Failure as failure:
            return total, failure.code, tasks.now()

    assert finish(work()) == (6, "empty", pytest.approx(0.3))


def test_each_job_has_its_own_seeded_generator():
    async def draws(wasted):
        first = await tasks.offload(lambda: tasks.rng().random(wasted)[0])
        return first, await tasks.offload(lambda: tasks.rng().random()), tasks.rng().random()

    once = finish(draws(1), RunContext(seed=4))
    assert len(set(once)) == 3
    assert finish(draws(50), RunContext(seed=4)) == once
    assert set(finish(draws(1), RunContext(seed=5))).isdisjoint(once)


def test_a_job_cannot_command_a_device():
    axis = Axis("axis")
    with pytest.raises(RuntimeError, match="not in a function given to `offload`"):
        finish(tasks.offload(axis.drive, "job"), held=[axis])
    assert axis.command is None


def test_a_device_that_is_not_held_cannot_be_commanded():
    async def meddle():
        Axis("axis").drive("me")

    with pytest.raises(RuntimeError, match="commands axis without holding it"):
        finish(meddle())


def test_cancelling_revokes_devices_even_if_it_is_swallowed():
    axis = Axis("axis")

    async def stubborn():
        try:
            await tasks.sleep(1)
        except Cancelled:
            await tasks.next_tick()
        axis.drive("me")

    task = Task(stubborn(), RunContext(), [axis])
    task.step()
    task.cancel()
    assert [task.step(), task.step(), axis.command] == [False, True, None]
    assert "may not command axis" in task.context.logs[0]


@pytest.mark.parametrize("seconds", [0, 1])
@pytest.mark.parametrize("inside_a_loop", [False, True])
def test_awaiting_asyncio_is_a_clear_error(seconds, inside_a_loop):
    async def foreign():
        await asyncio.sleep(seconds)

    async def notebook():
        finish(foreign())

    with pytest.raises(TypeError, match="cannot await asyncio"):
        asyncio.run(notebook()) if inside_a_loop else finish(foreign())


def test_metrics_are_plain_values():
    async def measure():
        tasks.metric("gap", np.float32(0.5))
        tasks.metric("place", np.zeros(2))

    finish(measure(), context := RunContext())
    assert repr(context.metrics) == "{'gap': 0.5, 'place': [0.0, 0.0]}"
