import threading

import pytest

from support.bench import Bench

PLUGIN = """
    import py_trees
    from py_trees.common import Status

    from sapwood.core.tasks import log
    from sapwood.trees.signature import behaviour_leaf

    class Noisy(py_trees.behaviour.Behaviour):
        def __init__(self, name: str, ticks: int = 1, end: str = "SUCCESS", raises: str = ""):
            super().__init__(name)
            self.ticks, self.end, self.raises = ticks, end, raises

        def tell(self, what, more=""):
            log(what + more)
            if what == self.raises:
                raise ValueError(what)

        def setup(self, **kwargs):
            self.tell("setup")

        def initialise(self):
            self.left = self.ticks
            self.tell("initialise")

        def update(self):
            self.tell("update")
            self.left -= 1
            self.feedback_message = "out of paper"
            return Status.RUNNING if self.left else getattr(Status, self.end, None)

        def terminate(self, new_status):
            self.tell("terminate", f" {new_status.name}")

        def shutdown(self):
            self.tell("shutdown")

    class Pair(py_trees.composites.Sequence):
        def __init__(self, name: str):
            super().__init__(name, True, [Noisy("a"), Noisy("b", 2)])

    noisy = behaviour_leaf("noisy", Noisy)
    pair = behaviour_leaf("pair", Pair)
"""
ONCE = ["initialise", "update"]


@pytest.mark.parametrize(
    ("node", "outcome", "calls"),
    [
        ("{noisy: {ticks: 2}}", "success", [*ONCE, "update", "terminate SUCCESS"]),
        ("{noisy: {end: FAILURE}, retry: 1}", "failure", [*ONCE, "terminate FAILURE"] * 2),
        ("{noisy: {ticks: 9}, timeout: 10 ms}", "failure", [*ONCE, "terminate INVALID"]),
        ("[{work: {ok: false}}, noisy]", "failure", []),
        ("{noisy: {end: nothing}, retry: 3}", "error", [*ONCE, "terminate INVALID"]),
        ("{noisy: {raises: update}}", "error", [*ONCE, "terminate INVALID"]),
        ("{noisy: {raises: terminate}}", "error", [*ONCE, "terminate SUCCESS"]),
    ],
)
def test_each_method_is_called_exactly_once(missions, node, outcome, calls):
    run = missions.run(f"tree: {node}", plugin=PLUGIN)
    assert (run.result.outcome, run.logs) == (outcome, ["setup", *calls, "shutdown"])


def test_its_feedback_is_the_reason_for_its_failure(missions):
    run = missions.run("tree: {noisy: {end: FAILURE}}", plugin=PLUGIN)
    assert run.result.reason == "out of paper"


def test_stopping_goes_on_after_an_exception_in_terminate(missions):
    text = "tree: {race: [{noisy: {ticks: 9, raises: terminate}}, {noisy: {ticks: 9}}, succeed]}"
    run = missions.run(text, plugin=PLUGIN)
    assert (run.result.outcome, run.logs.count("terminate INVALID")) == ("error", 2)


def test_a_failed_setup_is_an_error_before_anything_moves(missions):
    text = "tree: [{move: {axis: arm, tag: early}}, {noisy: {raises: setup}}]"
    run = missions.run(text, plugin=PLUGIN)
    assert (run.result.outcome, run.result.node, run.moves) == ("error", "noisy", [])


def test_setup_works_on_any_thread(missions):
    plan, results = missions.plan("tree: noisy", PLUGIN), []
    thread = threading.Thread(target=lambda: results.append(Bench(plan).finish().result.outcome))
    thread.start()
    thread.join()
    assert results == ["success"]


def test_a_stock_composite_is_a_leaf_too(missions):
    run = missions.run("tree: pair", plugin=PLUGIN)
    assert (run.result.outcome, run.logs.count("setup"), run.ticks) == ("success", 2, 2)
