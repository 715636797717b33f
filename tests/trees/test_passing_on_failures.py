import pytest

from sapwood.core.problems import InvalidInput
from sapwood.runtime.api import check, sim

MISSION = """
tree:
  - set: {first: none}
  - fallback:
      - fail: it is jammed
        code: jammed
        retry: 1
        recover: {set: {first: =failure.code}}
      - {fail: passed on, code: =first}
"""


def test_a_fail_node_can_pass_on_the_code_of_an_earlier_failure(tmp_path):
    (tmp_path / "mission.yaml").write_text(MISSION)
    trial = sim(tmp_path / "mission.yaml", out=tmp_path).trials[0]
    assert (trial.outcome, trial.code) == ("failure", "jammed")
    assert "passed on" in trial.reason


@pytest.mark.parametrize(
    ("code", "ending"),
    [("no_path", ("success", None)), ("force_limit", ("failure", "force_limit"))],
)
def test_optional_with_codes_excuses_those_failures_alone(tmp_path, code, ending):
    path = tmp_path / "mission.yaml"
    path.write_text(f"tree: {{fail: no, code: {code}, optional: [unreachable, no_path]}}")
    trial = sim(path, out=tmp_path).trials[0]
    assert (trial.outcome, trial.code) == ending


def test_the_checker_knows_that_such_a_node_can_still_fail(tmp_path):
    path = tmp_path / "mission.yaml"
    path.write_text(
        "tree: [fallback: [[{check: now() > 1 s, optional: [no_path]}, {set: {n: 1}}], succeed],"
        " {log: '{n}'}]"
    )
    with pytest.raises(InvalidInput, match="'n'"):
        check(path)
    path.write_text(path.read_text().replace("[no_path]", "true"))
    assert check(path)
