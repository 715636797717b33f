from sapwood.runtime.api import sim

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
