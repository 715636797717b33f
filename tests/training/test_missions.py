import os

import pytest

from sapwood.core.problems import InvalidInput
from sapwood.runtime.checked import check_mission
from sapwood.training.missions import run_missions


def test_a_run_whose_process_dies_counts_as_an_error(tmp_path):
    (tmp_path / "mission.yaml").write_text("tree: {wait: 1 s}")
    parent = os.getpid()

    def prepare(case):
        if case == "fatal" and os.getpid() != parent:
            os._exit(1)
        return check_mission(tmp_path / "mission.yaml")

    done = dict(run_missions(prepare, [("fatal", 0), ("fine", 1)], 5, jobs=2))
    assert (done["fatal"].reason, done["fatal"].speed) == ("its process died", 0)
    assert (done["fine"].reason, done["fine"].trial.seed) == (None, 1)


def test_a_bad_case_is_refused_before_any_is_run():
    with pytest.raises(InvalidInput, match="no_such_mission"):
        run_missions(check_mission, [("pick_and_place", 0), ("no_such_mission", 0)], 5, jobs=1)
