"""The rules of execution on random trees. Set SAPWOOD_RANDOM_TREES to try more of them."""

import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from sapwood.core.events import Kind
from support.random_trees import RandomRun, random_plan
from support.rule_checks import Referee

COUNT = int(os.environ.get("SAPWOOD_RANDOM_TREES", "1200"))
SITUATIONS = (
    *("success", "failure", "error", "stopped", "cancelled", "pre-empting motion", "spoiled"),
    *("protective_stop", "skipped", "full tick", "exception", "device_fault", "device_conflict"),
    *("stop_deadline", "finally_deadline", "endless_preemption"),
)


def story(run):
    """What happened, on the mission's clock."""
    return [
        (event.kind, round(event.time, 6), event.node, event.cause, event.text, event.value)
        for event in run.events
        if event.kind not in (Kind.HELD, Kind.RESUMED)
    ], run.result


def test_every_rule_holds():
    seen = Counter()
    for seed in range(COUNT):
        try:
            seen += Referee(RandomRun(random_plan(seed), seed).finish()).check()
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise
    assert [situation for situation in SITUATIONS if not seen[situation]] == []


def test_a_pause_changes_nothing_but_the_time_of_day():
    for seed in range(COUNT // 8):
        plan = random_plan(seed)
        paused, plain = RandomRun(plan, seed), RandomRun(plan, seed, pauses=False)
        assert story(paused.finish()) == story(plain.finish()), f"seed {seed}"


def test_runs_of_one_plan_that_take_turns_do_not_touch_each_other():
    differs = 0
    for seed in range(COUNT // 12):
        plan = random_plan(seed)
        runs = [RandomRun(plan, seed), RandomRun(plan, seed + 1), RandomRun(plan, seed)]
        while unfinished := [run for run in runs if run.result is None]:
            for run in unfinished:
                run.play()
        alone = story(RandomRun(plan, seed).finish())
        assert story(runs[0]) == alone == story(runs[2]), f"seed {seed}"
        differs += story(runs[1]) != alone
    assert differs


def test_runs_on_threads_are_the_same_as_runs_in_turn():
    plans = [random_plan(seed) for seed in range(COUNT // 24)]

    def run_all(seed):
        return [story(RandomRun(plan, seed).finish()) for plan in plans]

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(run_all, [1, 2])) == [run_all(1), run_all(2)]
