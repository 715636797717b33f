from dataclasses import replace

import numpy as np
import pytest

from sapwood.core.geometry import Pose
from sapwood.training.warp.placement_test import (
    ORIENTATIONS,
    attempt,
    judge,
    lay_out,
    scripted_demonstration,
)
from sapwood.training.warp.tasks import TASKS
from sapwood.training.warp.train import GENERATORS


def scripted(task):
    rng = np.random.default_rng(3)
    child, parent = GENERATORS[TASKS[task].child](rng), GENERATORS[TASKS[task].parent](rng)
    return child, parent, TASKS[task].script(child, parent).release


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("orientation", ORIENTATIONS)
def test_one_demonstration_places_unseen_objects(task, orientation):
    assert attempt(task, scripted_demonstration(task), lay_out(task, orientation, 2003)) is None


@pytest.mark.parametrize("task", TASKS)
def test_the_judge_passes_the_scripted_pose_and_fails_misses(task):
    child, parent, release = scripted(task)
    assert judge(task, child, parent, release) is None
    assert judge(task, child, parent, release.shifted((0, 0.3, 0))) == "it fell off"
    assert judge(task, child, parent, release.shifted((0, 0, -0.014))) is not None


def test_the_judge_fails_a_lying_bottle_and_a_mug_on_the_racks_foot():
    bottle, box, _ = scripted("bottle_in_box")
    lying = Pose.from_xyz_rpy((-0.07, 0, 0.18), (0, np.pi / 2, 0))
    assert judge("bottle_in_box", bottle, box, lying) is not None
    mug, rack, _ = scripted("mug_on_rack")
    foot = rack.convex_parts[0] * [3, 3, 1]
    rack = replace(rack, convex_parts=(foot, *rack.convex_parts[1:]))
    assert "foot" in judge("mug_on_rack", mug, rack, Pose.from_xyz_rpy((0.09, 0, 0.03)))
