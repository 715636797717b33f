import pytest

from sapwood.core.problems import InvalidInput
from support.missions import Missions

COUNTING = "{{race: [{{set: {{t: =t + 1}}, every: 10 ms}}, {call}]}}"
WATCH = "{watch: {value: =x}}"


def mission(body, tree, live=""):
    return (
        f"trees:\n  inner:\n    params:\n      x: {{type: any{live}}}\n    tree: {body}\n"
        "  outer: {params: {y: {type: any, live: true}}, tree: {inner: {x: =y}}}\n"
        f"tree: [{{set: {{t: 0}}}}, {tree}]"
    )


@pytest.mark.parametrize(
    ("body", "tree"),
    [
        (WATCH, COUNTING.format(call="{inner: {x: =t}}")),
        (WATCH, "{reactive_sequence: [{set: {t: =t + 1}}, {inner: {x: =t * 2}}]}"),
        (WATCH, "{inner: {x: =now() / 1 s}}"),
        (WATCH, "{outer: {y: =t}}"),
        ("{wait: 1 s, while: x < 3}", COUNTING.format(call="{inner: {x: =t}}")),
        ("{wait_until: x > 3}", COUNTING.format(call="{inner: {x: =t}}")),
    ],
)
def test_a_changing_value_is_never_frozen_silently(tmp_path, body, tree):
    with pytest.raises(InvalidInput) as caught:
        Missions(tmp_path).plan(mission(body, tree))
    (problem,) = caught.value.problems
    assert (problem.position.line, problem.position.column) == (4, 7)
    assert "live: true" in problem.suggestion
    for live in ("true", "false"):
        assert Missions(tmp_path).plan(mission(body, tree, f", live: {live}")).root


@pytest.mark.parametrize(
    ("body", "tree"),
    [
        (WATCH, "{inner: {x: =t}}"),
        (WATCH, "{race: [{wait: 1 s}, [{set: {t: 2}}, {inner: {x: =t}}]]}"),
        ("{work: {value: =x}}", COUNTING.format(call="{inner: {x: =t}}")),
        ("{wait_until: now() > x + 1 s}", "{inner: {x: =now()}}"),
    ],
)
def test_a_steady_value_or_a_first_reading_is_fine(tmp_path, body, tree):
    assert Missions(tmp_path).plan(mission(body, tree)).root
