"""A mission that retries does not do so after it has bumped into something."""

import pytest

from sapwood.runtime import api
from support.runs import write

TEST = """
mission: {mission}
others: succeed
stubs: {stubs}
readings: {readings}
tests:
  stops: {{stubs: {{{step}: {bump}}}, expect: {{code: force_limit, calls: {{{step}: {calls}}}}}}}
"""
BUMP = "{code: force_limit}"
SPOT = "{find_spot: {result: {point: [0.5, 0, 0.3], view: 0}}}"
HOLDING = "{gripper.holding: true}"


@pytest.mark.parametrize(
    ("mission", "step", "stubs", "readings", "earlier"),
    [
        ("open_cabinet", "look_closely", SPOT, "{}", "unreachable"),
        ("close_cabinet", "look_closely", SPOT, "{}", "unreachable"),
        ("approach_object", "search", "{}", "{}", "lost"),
        ("track_object", "search", "{}", "{}", "lost"),
        ("fetch_object", "search", "{}", "{}", "lost"),
        ("tidy_kitchen", "search", "{}", "{}", "lost"),
        ("hang_mug", "transfer_placement", "{scan_table: succeed}", HOLDING, None),
        ("stack_bowl", "transfer_placement", "{scan_table: succeed}", HOLDING, None),
        ("box_bottle", "transfer_placement", "{scan_table: succeed}", HOLDING, None),
    ],
)
def test_a_bump_ends_the_mission_even_after_another_failure(
    tmp_path, mission, step, stubs, readings, earlier
):
    bump, calls = (f"[{{code: {earlier}}}, {BUMP}]", 2) if earlier else (BUMP, 1)
    text = TEST.format(
        mission=mission, step=step, stubs=stubs, readings=readings, bump=bump, calls=calls
    )
    (result,) = api.test(write(tmp_path, mission=text), out=tmp_path).tests
    assert result.passed, [*map(str, result.problems)]
