from pathlib import Path

import pytest

import support.missions
from sapwood.core.problems import Position
from sapwood.trees import plan
from support.bench import Axis, Bench

AWKWARD = """
    from sapwood.core import tasks
    from sapwood.trees.signature import skill
    from support.bench import Axis

    @skill
    async def linger(axis: Axis, seconds: float) -> None:
        try:
            axis.drive("linger")
            await tasks.sleep(1)
        finally:
            await tasks.sleep(seconds)
            tasks.log("tidied")

    @skill
    async def deaf(axis: Axis) -> None:
        while True:
            try:
                await tasks.next_tick()
                axis.drive("deaf")
            except BaseException as error:
                if isinstance(error, GeneratorExit):
                    raise

    @skill
    def forgetful() -> None:
        return tasks.sleep(1)

    @skill
    def greedy(items: list[int]) -> None:
        tasks.log(str(items.pop()))
"""


def test_a_skill_may_await_in_its_own_finally(missions):
    text = "tree: {linger: {axis: arm, seconds: 0.5}, timeout: 20 ms}"
    run = missions.run(text, plugin=AWKWARD)
    assert (run.result.code, run.logs, run.ticks) == ("timeout", ["tidied"], 53)


def test_a_skill_that_swallows_its_cancellation_moves_nothing_and_is_an_error(missions):
    run = missions.run("tree: {deaf: {axis: arm}, timeout: 30 ms, optional: true}", plugin=AWKWARD)
    assert (run.result.outcome, run.result.code, len(run.moves)) == ("error", "stop_deadline", 2)
    assert len(run.logs) == 1


def test_a_device_that_does_not_come_to_rest_is_an_error(missions):
    run = missions.run("tree: {move: {axis: arm, tag: on}, retry: 3}", braking=10_000)
    assert run.result.reason == "arm did not come to rest within 5 s of being told to stop"


@pytest.mark.parametrize(
    ("error", "words", "source"),
    [
        ("value", "ValueError: boom", "raise errors"),
        ("exit", "SystemExit: boom", "raise errors"),
        ("cancelled", "Cancelled: boom", "raise errors"),
        ("asyncio", "cannot await asyncio", "await asyncio"),
    ],
)
def test_an_exception_is_an_error_that_nothing_hides(missions, error, words, source):
    run = missions.run(f"""
        tree:
          fallback:
            - explode: {{error: {error}}}
              retry: 3
              recover: {{log: hidden}}
            - log: hidden
          optional: true
    """)
    assert (run.result.outcome, run.logs, run.result.position.line) == ("error", [], 3)
    assert words in run.result.reason
    file = Path(support.missions.__file__)
    line = next(n for n, text in enumerate(file.read_text().splitlines(), 1) if source in text)
    assert run.result.reason.endswith(f"(at {file}:{line})")


def test_a_keyboard_interrupt_in_a_skill_is_the_operator_s_stop(missions):
    run = missions.run("tree: {explode: {error: keyboard}, retry: 3, finally: {log: bye}}")
    assert (run.result.outcome, run.logs) == ("stopped", ["bye"])


def test_an_exception_on_a_parallel_s_first_tick_leaves_nothing_running(missions):
    run = missions.run("tree: {parallel: [{move: {axis: arm, tag: a}}, explode, {log: late}]}")
    assert (run.result.outcome, run.moves, run.logs, run.ticks) == ("error", [], [], 1)
    assert "RUNNING" not in {node.status.name for node in run.engine.root.iterate()}


def test_a_call_that_was_not_awaited_is_not_a_success(missions):
    run = missions.run("tree: forgetful", plugin=AWKWARD)
    assert "returned sleep(...) without awaiting it" in run.result.reason


def test_a_skill_cannot_edit_the_plan(missions):
    shared = missions.plan("tree: {greedy: {items: [1, 2]}, repeat: 2}", AWKWARD)
    assert [Bench(shared).finish().logs for _ in range(2)] == [["2", "2"]] * 2


def test_a_skill_that_ends_leaves_a_shared_device_to_the_others():
    def user(me, ticks):
        inputs = {"tag": plan.Input(plan.Constant(me)), "ticks": plan.Input(plan.Constant(ticks))}
        call = plan.Skill(support.missions.move, inputs, {"axis": plan.Binding("io", moves=True)})
        return plan.Node(me, "move", Position("shared"), call)

    both = plan.Node(0, "both", Position("shared"), plan.Parallel((user(1, 4), user(2, 1))))
    assert len(Bench(plan.Plan(both), [Axis("io")]).finish().moves) == 4
