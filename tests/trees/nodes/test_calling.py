"""Skills that mean to fail, in ways that would otherwise count as success."""

import pytest

from sapwood.core.problems import InvalidInput
from support.runs import simulate

HEAD = """
from py_trees.common import Status
from pydantic import Field
from sapwood.skills.api import Failure, next_tick, skill

@skill
"""
ALONE = "plugins: [plugin.py]\ntree: {probe: , optional: true}"


@pytest.mark.parametrize("kind", ["def probe():", "async def probe():\n    await next_tick()"])
@pytest.mark.parametrize("value", ["False", "Status.FAILURE", "Status.RUNNING", "Failure('no')"])
def test_returning_a_failure_is_an_error(tmp_path, kind, value):
    trial = simulate(tmp_path, ALONE, plugin=f"{HEAD}{kind}\n    return {value}")
    assert trial.outcome == "error"
    assert "raise Failure" in trial.reason


def test_false_is_a_result_like_any_other_when_it_is_stored(tmp_path):
    mission = "plugins: [plugin.py]\ntree: [{probe: , as: seen}, {check: not seen}]"
    assert simulate(tmp_path, mission, plugin=f"{HEAD}def probe(): return False").passed


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("def probe():\n    if True: Failure('no')", "raise Failure"),
        ("def probe(n: int = Field(3, ge=1)): pass", "Annotated"),
    ],
)
def test_a_slip_in_a_skill_is_found_by_the_check(tmp_path, source, words):
    with pytest.raises(InvalidInput, match=words):
        simulate(tmp_path, ALONE, plugin=HEAD + source)


def test_a_bad_expression_is_explained_without_a_class_name(tmp_path):
    trial = simulate(tmp_path, "tree: [{set: {n: 0}}, {check: 1 / n > 0}]")
    assert "in `1 / n > 0`" in trial.reason
    assert "Error" not in trial.reason


def test_an_enum_is_compared_as_its_value(tmp_path):
    plugin = """
    from enum import Enum
    from sapwood.skills.api import skill

    class Grade(Enum):
        GOOD, BAD = "good", "bad"

    @skill
    def inspect_part() -> Grade:
        return Grade.BAD
    """
    mission = """
    plugins: [plugin.py]
    tree:
      - {inspect_part: , as: grade}
      - {switch: =grade, cases: {good: fail, bad: {log: scrap}}}
      - check: grade in ["bad"]
      - check: grade != "bad"
    """
    trial = simulate(tmp_path, mission, plugin=plugin)
    assert (trial.outcome, trial.log) == ("failure", ["scrap"])
    assert '`grade != "bad"` is false' in trial.reason
