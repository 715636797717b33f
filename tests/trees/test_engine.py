import py_trees
import pytest
from py_trees.common import Status

from sapwood.core.errors import DeviceFault
from sapwood.core.events import Kind
from support.bench import Bench
from support.missions import Missions

TIDY = """
    tree:
      move: {axis: arm, tag: work, ticks: 10}
      timeout: 150 ms
      finally:
        - log: tidying
        - fallback:
            - move: {axis: arm, tag: retract, ticks: 5}
            - log: could not retract
"""
TRACKER = """
    from dataclasses import dataclass

    from sapwood.core import tasks
    from sapwood.core.errors import Failure
    from sapwood.core.units import Length
    from sapwood.trees.signature import skill
    from support.bench import Axis

    @dataclass(frozen=True)
    class Sighting:
        stamp: float

    @skill
    async def search(object: str) -> Sighting:
        tasks.log("searching")
        while 1 < tasks.now() < 2.5:
            await tasks.next_tick()
        return Sighting(tasks.stamp())

    @skill
    async def estimate_pose(object: str) -> Sighting:
        if 1 < tasks.now() < 2.5:
            raise Failure("hidden")
        return await tasks.offload(Sighting, tasks.stamp())

    @skill
    async def pbvs_approach(base: Axis, target: tasks.Live[Sighting], standoff: Length) -> None:
        while tasks.now() < 4:
            tasks.metric("age", tasks.stamp() - target.value.stamp)
            base.drive("approach")
            await tasks.next_tick()
"""


@pytest.fixture
def missions(tmp_path):
    return Missions(tmp_path)


def test_a_tracker_that_loses_its_target_stops_searches_and_goes_on(missions):
    text = """
        tree:
          sequence:
            - search: {object: drill}
              as: target
            - race:
                - estimate_pose: {object: drill}
                  as: target
                  every: 100 ms
                - pbvs_approach: {base: base, target: =target, standoff: 30 cm}
                  while: age(target) < 800 ms
          retry: 5
    """
    run = missions.run(text, plugin=TRACKER)
    assert (run.result.outcome, run.logs) == ("success", ["searching"] * 2)
    assert {tick for tick, _, _ in run.moves} == {*range(180), *range(250, 400)}
    assert run.context.metrics["age"] < 0.15


def test_a_pause_keeps_the_place_and_freezes_timeouts(missions):
    run = missions.start(TIDY).tick(4)
    run.engine.hold("door open")
    assert len(run.tick(500).moves) == 4
    run.engine.resume()
    assert (run.finish().result.outcome, len(run.moves)) == ("success", 15)


def test_a_protective_stop_fails_the_skill_only_after_the_acknowledgement(missions):
    run = missions.start(TIDY).tick(4)
    run.engine.hold("protective stop of arm", [run.devices["arm"]])
    assert (run.tick(900).logs, len(run.moves), run.result) == ([], 4, None)
    run.engine.resume()
    assert (run.finish().result.code, run.movers) == ("protective_stop", ["work", "retract"])


@pytest.mark.parametrize("ticks", [4, 12], ids=["before the finally", "during it"])
@pytest.mark.parametrize("held", [False, True])
@pytest.mark.parametrize("outcome", ["stopped", "error"])
def test_after_a_stop_or_an_error_moving_steps_are_skipped(missions, outcome, held, ticks):
    run = missions.start(TIDY).tick(ticks)
    if held:
        run.engine.hold("door open")
    run.engine.stop() if outcome == "stopped" else run.engine.abort(DeviceFault("arm", "gone"))
    run.finish()
    assert (run.result.outcome, len(run.moves)) == (outcome, ticks)
    assert run.logs == ["tidying", "could not retract"]
    assert run.result.skipped == (f"move ({missions.path}:7:11)",)


def test_a_finally_that_fails_after_a_stop_is_reported(missions):
    run = missions.start("tree: {wait: 1 s, finally: {fail: no room}}").tick()
    run.engine.stop("enough")
    assert run.finish().result.reason.startswith("enough; then a `finally` failed at")
    assert run.result.reason.endswith("no room")


def test_a_faulted_device_is_not_waited_for(missions):
    run = missions.start(TIDY, braking=10_000).tick(4)
    run.engine.abort(DeviceFault("arm", "no reply"))
    assert run.tick().result.explanation == f"{missions.path}:2:3: move: arm: no reply"


def test_a_stopped_mission_stays_stopped(missions):
    run = missions.start("tree: {move: {axis: arm, tag: work}, every: 10 ms}").tick(2)
    run.engine.stop()
    run.tick().engine.resume()
    assert (run.tick(20).result.outcome, len(run.moves)) == ("stopped", 2)


def test_events_have_what_a_replay_needs(missions):
    run = missions.run("""
        tree:
          - {work: {ticks: 1, ok: false}, retry: 1, optional: true}
          - work: {value: 7}
    """)
    attempts = [(e.kind, e.time, e.cause and e.cause.code) for e in run.events if e.inner]
    assert attempts == [
        (Kind.STARTED, 0, None),
        (Kind.FAILED, 0.01, "no_luck"),
        (Kind.STARTED, 0.01, None),
        (Kind.FAILED, 0.02, "no_luck"),
    ]
    assert [event.value for event in run.events if event.kind is Kind.RETURNED] == [7]


def test_a_new_pass_clears_what_the_last_one_showed(missions):
    plan = missions.plan("tree: {sequence: [{wait: 20 ms}, {log: done}], repeat: 2}")
    run = Bench(plan).tick(3)
    statuses = [run.engine.status(node.id) for node in plan.root.walk()]
    assert statuses == [Status.RUNNING, Status.RUNNING, Status.INVALID]


def test_py_trees_can_tick_visit_and_draw_a_mission(missions):
    run = missions.start("""
        tree:
          - log: hello
          - parallel:
              - reactive_fallback: [{check: now() > 1 s}, {wait: 2 s}]
              - {work: {ticks: 9}, retry: 1}
    """)
    tree, snapshot = (
        py_trees.trees.BehaviourTree(run.engine.root),
        py_trees.visitors.SnapshotVisitor(),
    )
    tree.add_visitor(snapshot)
    tree.tick()
    first = len(snapshot.visited)
    tree.tick()
    assert (run.logs, first, len(snapshot.visited), tree.tip().name) == (["hello"], 9, 8, "work")
    assert py_trees.display.ascii_tree(tree.root, show_status=True).count("*") >= 7
    assert "`now() > 1 s` is false" in py_trees.display.unicode_tree(tree.root, show_status=True)
    assert "parallelogram" in py_trees.display.dot_tree(tree.root).to_string()


def test_variables_belong_to_the_run_and_not_to_py_trees(missions):
    plan = missions.plan("tree: [{set: {n: 0}}, {set: {n: =n + 1}, every: 10 ms}]")
    first, second = Bench(plan).tick(5), Bench(plan).tick(2)
    assert (first.engine.variables, second.engine.variables) == ({"n": 5}, {"n": 2})
    assert py_trees.blackboard.Blackboard.storage == {}


def test_an_interrupt_inside_the_engine_still_brakes_and_ends_the_run(missions, monkeypatch):
    def interrupted():
        raise KeyboardInterrupt

    run = missions.start(TIDY).tick(2)
    run.devices["arm"].command = "stale"
    monkeypatch.setattr(run.engine.root.children[0], "step", interrupted)
    assert (run.tick().result.outcome, len(run.moves)) == ("stopped", 2)
    assert Status.RUNNING not in {node.status for node in run.engine.root.iterate()}
