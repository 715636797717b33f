import pytest

from sapwood.core.events import Kind


def test_for_each_runs_once_an_item(missions):
    run = missions.run("""
        tree:
          for_each: {item: n, in: [1, 2, 3, 4]}
          do: [{wait: 10 ms}, {log: "{n}"}, {check: n < 3}]
    """)
    assert (run.logs, run.result.outcome) == (["1", "2", "3"], "failure")


@pytest.mark.parametrize(
    "node", ["{for_each: {item: n, in: []}, do: {log: pass}}", "{log: pass, repeat: =0}"]
)
def test_an_empty_loop_succeeds_with_no_pass(missions, node):
    run = missions.run(f"tree: {node}")
    assert (run.logs, run.result.outcome) == ([], "success")


@pytest.mark.parametrize(
    ("modifiers", "passes", "outcome"),
    [
        ("repeat: 3", 3, "success"),
        ("until: iteration == 1", 2, "success"),
        ("repeat: 3, until: iteration == 2", 3, "success"),
        ("repeat: 3, until: iteration == 3", 3, "failure"),
    ],
)
def test_repeat_and_until(missions, modifiers, passes, outcome):
    run = missions.run(f'tree: {{log: "{{iteration}}", {modifiers}}}')
    assert (run.logs, run.result.outcome) == ([str(n) for n in range(passes)], outcome)


def test_parallel_loops_count_apart(missions):
    run = missions.run("""
        tree:
          parallel:
            - {sequence: [{wait: 30 ms}, {log: "slow {iteration}"}], repeat: 2}
            - {wait: 10 ms, repeat: 9}
    """)
    assert run.logs == ["slow 0", "slow 1"]


def test_loops_yield_after_a_hundred_passes_however_they_nest(missions):
    run = missions.start("""
        tree:
          sequence: [{sequence: [{log: pass, repeat: 90}], repeat: 90}]
          until: now() > 1000 s
    """)
    assert [len(run.tick().logs) for _ in range(3)] == [100, 200, 300]


def test_every_keeps_its_period_whatever_the_outcome(missions):
    run = missions.start("tree: {work: {ticks: 2, ok: false}, every: 50 ms}").tick(21)
    starts = [event.time for event in run.events if event.inner and event.kind is Kind.STARTED]
    assert starts == pytest.approx([0, 0.05, 0.1, 0.15, 0.2])
    assert run.result is None


def test_every_does_not_make_up_for_an_overrun(missions):
    run = missions.start("""
        tree:
          sequence: [{log: pass}, {wait: 120 ms, if: iteration == 0}]
          every: 50 ms
    """)
    assert [len(run.tick(ticks).logs) for ticks in (12, 1, 4, 1)] == [1, 2, 2, 3]


def test_recover_runs_between_attempts_and_sees_the_failure(missions):
    run = missions.run("""
        tree:
          sequence: [{log: try}, {work: {ok: false}}]
          retry: 2
          recover: {log: "{attempt} {failure.code}"}
    """)
    assert run.logs == ["try", "1 no_luck", "try", "2 no_luck", "try"]
    assert run.result.outcome == "failure"


def test_a_failed_recover_ends_the_retries(missions):
    run = missions.run("tree: {work: {ok: false}, retry: 5, recover: [{log: once}, {fail: stuck}]}")
    assert run.logs == ["once"]
    assert run.result.reason == "it did not work; then its `recover` failed: stuck"


def test_a_recover_that_passes_the_failure_on_does_not_repeat_it(missions):
    run = missions.run('tree: {work: {ok: false}, retry: 1, recover: {fail: "{failure.reason}"}}')
    assert run.result.reason == "it did not work"
