from sapwood.trees.run_state import Limits

PREEMPTION = """
    tree:
      reactive_fallback:
        - - check: now() > 25 ms
          - move: {{axis: base, tag: escape}}
            finally: {{move: {{axis: base, tag: park}}}}
        - move: {{axis: arm, tag: work, ticks: 30}}
          finally: {{move: {{axis: arm, tag: retract, ok: {ok}}}}}
"""


def test_a_false_condition_stops_the_later_child(missions):
    run = missions.run("""
        tree:
          reactive_sequence:
            - check: now() < 25 ms
            - move: {axis: arm, tag: work, ticks: 30}
    """)
    assert (len(run.moves), run.result.reason) == (3, "`now() < 25 ms` is false")


def test_nothing_moves_until_the_displaced_branch_and_its_finally_are_at_rest(missions):
    run = missions.run(PREEMPTION.format(ok="true"), braking=5)
    assert run.movers == ["work", "retract", "escape", "park"]
    first = {who: tick for tick, _, who in reversed(run.moves)}
    assert first == {"work": 0, "retract": 8, "escape": 16, "park": 19}


def test_even_the_finally_of_a_preempting_branch_waits(missions):
    text = """
        tree:
          reactive_fallback:
            - - check: now() > 25 ms
              - move: {axis: base, tag: escape}
                timeout: 10 ms
                finally: {move: {axis: base, tag: park}}
                optional: true
            - move: {axis: arm, tag: work, ticks: 30}
              finally: {move: {axis: arm, tag: retract}}
    """
    assert missions.run(text, braking=5).movers == ["work", "retract", "park"]


def test_a_stop_is_not_taken_back_when_its_cause_goes_away(missions):
    text = """
        tree:
          reactive_sequence:
            - wait_until: now() < 25 ms or now() > 35 ms
            - move: {axis: arm, tag: work, ticks: 10}
              finally: {move: {axis: arm, tag: retract}}
    """
    run = missions.run(text, braking=5)
    assert run.movers == ["work", "retract", "work", "retract"]
    assert [who for _, _, who in run.moves].count("work") == 3 + 10


def test_a_failed_finally_in_the_displaced_branch_fails_the_node_before_it_moves(missions):
    run = missions.run(PREEMPTION.format(ok="false"))
    assert (run.result.outcome, run.result.reason) == ("failure", "retract slipped")
    assert "escape" not in run.movers


def test_endless_preemption_is_an_error(missions):
    run = missions.run("""
        tree:
          reactive_sequence:
            - work: {ticks: 2}
            - wait: 1 s
    """)
    assert (run.result.outcome, run.result.code) == ("error", "endless_preemption")
    assert run.result.position.line == 4


def test_a_long_job_may_be_interrupted_any_number_of_times(missions):
    text = """
        tree:
          reactive_sequence:
            - wait_until: now() % 100 ms < 75 ms
            - wait: 1000 s
    """
    run = missions.start(text, limits=Limits(preemptions=3, progress=0.05)).tick(200)
    assert not run.engine.aborted


def test_an_error_in_the_preempting_branch_never_becomes_a_failure(missions):
    run = missions.run("""
        tree:
          fallback:
            - reactive_fallback:
                - [{check: now() > 25 ms}, explode]
                - {wait: 1 s, finally: {fail: mess}}
            - log: hidden
    """)
    assert (run.result.outcome, run.logs) == ("error", [])


def test_a_failed_finally_is_not_lost_when_its_stopper_is_stopped(missions):
    run = missions.run("""
        tree:
          race:
            - reactive_fallback:
                - [{check: now() > 25 ms}, {wait: 1 s, finally: {wait: 100 ms}}]
                - {wait: 1 s, finally: {fail: mess}}
            - wait: 50 ms
    """)
    assert run.result.reason == "mess"
