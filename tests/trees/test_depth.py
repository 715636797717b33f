from sapwood.core.problems import Position
from sapwood.trees import plan
from sapwood.trees.depth import too_deep
from support.bench import Bench

ONE, TRUE = plan.Constant(1), plan.Condition("true", plan.Constant(True))
LAYERED = plan.Modifiers(
    if_=TRUE, optional=True, while_=TRUE, repeat=ONE, retry=ONE, timeout=ONE, as_="x"
)


def nested(levels):
    node = plan.Node(0, "wait", Position("deep"), plan.Wait(ONE))
    for level in range(1, levels + 1):
        node = plan.Node(level, "level", Position("deep"), plan.Sequence((node,), True), LAYERED)
    return node


def test_the_deepest_tree_that_is_allowed_runs_and_stops():
    assert "deeper than the limit" in too_deep(nested(25))[0].cause
    assert too_deep(nested(24)) == []
    run = Bench(plan.Plan(nested(24))).tick(2)
    run.engine.stop()
    assert run.finish().result.outcome == "stopped"
