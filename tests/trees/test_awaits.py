from sapwood.core import tasks
from sapwood.core.tasks import next_tick, sleep
from sapwood.trees.awaits import forgotten_awaits
from sapwood.trees.signature import skill
from support.bench import Axis


class Hand(Axis):
    async def close(self) -> bool:
        return True


@skill
async def careful(hand: Hand, sleep: float) -> None:
    closing = hand.close()
    await closing
    if not await hand.close():
        hand.halt()
    await tasks.sleep(sleep)


@skill
async def careless(hand: Hand) -> bool:
    hand.close()
    if not hand.close():
        sleep(1)
    tasks.offload(print)
    careful(hand, 1)
    next_tick()
    closed = hand.close()
    return bool(closed)


def test_awaited_calls_and_plain_ones_are_fine():
    assert forgotten_awaits(careful) == []


def test_each_forgotten_await_is_found_on_its_line():
    problems = forgotten_awaits(careless)
    first = careless.function.__code__.co_firstlineno + 2
    assert sorted(problem.position.line for problem in problems) == list(range(first, first + 7))
    assert (problems[0].position.column, problems[0].suggestion) == (
        5,
        "Write `await hand.close(...)`.",
    )
