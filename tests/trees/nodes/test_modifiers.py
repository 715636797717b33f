import pytest


@pytest.mark.parametrize(
    ("node", "outcome", "logs"),
    [
        ("{log: a, if: now() == 0}", "success", ["a"]),
        ("{fail: a, if: now() > 0}", "success", []),
        ("{log: a, if: now() > 0, else: [{log: b}, {fail: b}]}", "failure", ["b"]),
        ("{sequence: [{wait: 30 ms}, {log: a}], if: now() == 0}", "success", ["a"]),
        ("{fail: a, optional: true}", "success", []),
        ("{fail: a, invert: true}", "success", []),
        ("{log: a, invert: true}", "failure", ["a"]),
        ("{log: a, finally: {fail: b}}", "failure", ["a"]),
        ("{fail: a, finally: {log: b}}", "failure", ["b"]),
        ("{log: a, while: now() > 0}", "failure", []),
        ("{wait: 20 ms, timeout: 30 ms}", "success", []),
        # Each pair of neighbours, in their order from the outside in.
        ("{log: a, if: now() > 0, invert: true, finally: {log: b}}", "success", []),
        ("{log: a, finally: {fail: b}, optional: true}", "success", ["a"]),
        ("{log: a, while: now() > 0, finally: {log: b}}", "failure", ["b"]),
        ("{wait: 20 ms, repeat: 5, while: now() < 50 ms, finally: {log: b}}", "failure", ["b"]),
        ("{wait: 1 s, while: now() < 20 ms, retry: 3, recover: {log: b}}", "failure", []),
        ("{wait: 20 ms, timeout: 30 ms, repeat: 3}", "success", []),
        ("{wait: 1 s, timeout: 20 ms, retry: 2, recover: {log: b}}", "failure", ["b", "b"]),
    ],
)
def test_modifiers_apply_in_their_order(missions, node, outcome, logs):
    run = missions.run(f"tree: {node}")
    assert (run.result.outcome, run.logs) == (outcome, logs)


def test_each_pass_has_its_own_retries(missions):
    run = missions.run("""
        tree:
          - set: {n: 0}
          - sequence: [{set: {n: =n + 1}}, {check: n % 2 == 0}]
            retry: 1
            repeat: 3
          - metric: {tries: =n}
    """)
    assert run.context.metrics == {"tries": 6}


@pytest.mark.parametrize(
    ("modifier", "code"), [("timeout: 30 ms", "timeout"), ("while: now() < 25 ms", "guard")]
)
def test_a_modifier_ends_only_when_its_child_is_at_rest(missions, modifier, code):
    text = f"tree: {{move: {{axis: arm, tag: far, ticks: 99}}, {modifier}}}"
    run = missions.run(text, braking=5)
    assert (run.result.code, len(run.moves), run.ticks) == (code, 3, 9)


def test_a_timeout_is_on_the_mission_s_clock(missions):
    run = missions.run("tree: {wait: 100 s, timeout: 30 s}")
    assert (run.result.reason, run.ticks) == ("it timed out after 30 s", 3001)


def test_a_stop_waits_for_a_running_finally(missions):
    run = missions.run("""
        tree:
          sequence: [{log: work, finally: {move: {axis: arm, tag: tidy, ticks: 8}}}]
          timeout: 20 ms
    """)
    assert (run.result.code, len(run.moves)) == ("timeout", 8)


def test_a_finally_has_a_deadline_unless_it_sets_its_own(missions):
    run = missions.run("tree: {log: work, finally: {wait: 70 s}}")
    assert (run.result.outcome, run.result.code, run.ticks) == ("error", "finally_deadline", 6001)
    run = missions.run("tree: {log: work, finally: {wait: 70 s, timeout: 80 s}}")
    assert run.result.outcome == "success"


@pytest.mark.parametrize(
    ("second", "left"),
    [
        ("{work: {value: 2}", {"x": 2}),
        ("{work: {ok: false}", {}),
        ("{work: {ticks: 9}, timeout: 20 ms", {}),
        ("{work: {ticks: 9}, while: now() < 20 ms", {}),
        ("{work: {value: 2}, finally: {fail: mess}", {}),
        ("{work: {ok: false}, every: 10 ms, while: now() < 50 ms", {"x": 1}),
    ],
)
def test_as_stores_on_success_and_unsets_on_failure(missions, second, left):
    run = missions.run(f"tree: [{{work: {{value: 1}}, as: x}}, {second}, as: x}}]")
    assert run.engine.variables == left


def test_a_subtree_has_its_own_variables_and_gives_a_result(missions):
    run = missions.run("""
        params:
          n: {type: number, default: 5}
        trees:
          doubled:
            params:
              n: {type: number}
            tree: {set: {x: =2 * n}}
            result: =x
        tree:
          - set: {x: 1}
          - doubled: {n: =n + 1}
            as: y
    """)
    assert run.engine.variables == {"n": 5, "x": 1, "y": 12}


def test_a_live_input_follows_its_variable_through_a_subtree(missions):
    run = missions.run("""
        trees:
          follow:
            params:
              target: {type: number, live: true}
            tree: {watch: {value: =target * 10}}
        tree:
          - set: {x: 0}
          - race:
              - {set: {x: =x + 1}, every: 10 ms}
              - follow: {target: =x}
    """)
    assert run.logs == ["10", "20", "30"]
