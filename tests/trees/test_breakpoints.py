"""The rules of execution, with a breakpoint on every node of random trees."""

from collections import Counter

from support.random_trees import RandomRun, random_plan
from support.rule_checks import Referee


def run_with_breakpoints(seed, stop_at):
    plan = random_plan(seed)
    run, reached = RandomRun(plan, seed), []

    def wait(node):
        reached.append(node)
        if len(reached) == stop_at:
            run.engine.stop()
            run.engine.heed_stop()

    run.engine.breakpoints.wait = wait
    run.engine.breakpoints.set([node.id for node in plan.root.walk()])
    return run.finish(), reached


def test_every_rule_holds_when_the_run_is_stopped_at_any_breakpoint():
    stopped = Counter()
    for seed in range(200):
        run, reached = run_with_breakpoints(seed, stop_at=1 + seed % 12)
        Referee(run).check()
        stopped[len(reached) == 1 + seed % 12 and run.result.outcome == "stopped"] += 1
    assert stopped[True] > 50
