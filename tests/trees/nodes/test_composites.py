import pytest


def test_a_sequence_resumes_at_its_running_child_and_ends_at_a_failure(missions):
    run = missions.run("""
        tree:
          - log: one
          - work: {ticks: 3}
          - log: two
          - work: {ok: false}
            name: the weak link
          - log: three
    """)
    assert run.logs == ["one", "two"]
    assert (run.result.outcome, run.result.code) == ("failure", "no_luck")
    assert run.result.explanation == f"{missions.path}:5:5: the weak link: it did not work"


def test_a_fallback_ends_at_the_first_success(missions):
    run = missions.run("""
        tree:
          fallback:
            - [{log: one}, {fail: no good}]
            - [{work: {ticks: 2}}, {log: two}]
            - log: three
    """)
    assert (run.logs, run.result.outcome) == (["one", "two"], "success")


@pytest.mark.parametrize(
    ("need", "outcome", "ticks"), [(1, "success", 3), (2, "success", 7), (3, "failure", 5)]
)
def test_a_parallel_ends_as_soon_as_its_outcome_is_known(missions, need, outcome, ticks):
    run = missions.run(f"""
        tree:
          parallel: [{{work: {{ticks: 2}}}}, {{work: {{ticks: 4, ok: false}}}}, {{wait: 60 ms}}]
          need: {need}
    """)
    assert (run.result.outcome, run.ticks) == (outcome, ticks)


def test_a_parallel_starts_no_motion_after_a_sibling_has_failed(missions):
    run = missions.run("tree: {parallel: [{work: {ok: false}}, {move: {axis: arm, tag: late}}]}")
    assert (run.result.outcome, run.moves) == ("failure", [])


@pytest.mark.parametrize(("ok", "outcome"), [("true", "success"), ("false", "failure")])
def test_a_race_is_decided_by_the_first_to_end_and_waits_for_the_rest(missions, ok, outcome):
    text = f"""
        tree:
          race:
            - move: {{axis: arm, tag: long, ticks: 99}}
            - work: {{ticks: 2, ok: {ok}}}
    """
    run = missions.run(text, braking=4)
    assert (run.result.outcome, len(run.moves), run.ticks) == (outcome, 2, 7)


def test_a_failed_finally_in_the_loser_fails_the_race(missions):
    run = missions.run("""
        tree:
          race:
            - wait: 1 s
              finally: {fail: left a mess}
              optional: true
            - wait: 20 ms
    """)
    assert (run.result.outcome, run.result.reason) == ("failure", "left a mess")


@pytest.mark.parametrize(("colour", "logs"), [("red", ["stop"]), ("pink", ["ask"])])
def test_a_switch_chooses_on_entry(missions, colour, logs):
    run = missions.run(f"""
        tree:
          - set: {{colour: {colour}}}
          - switch: =colour
            cases:
              red: [{{set: {{colour: green}}}}, {{wait: 20 ms}}, {{log: stop}}]
              green: {{log: go}}
            default: {{log: ask}}
    """)
    assert run.logs == logs


def test_a_switch_with_no_match_fails(missions):
    run = missions.run("tree: [{set: {n: 3}}, {switch: =n, cases: {1: succeed}}]")
    assert run.result.reason == "no case matches 3, and there is no default"
