from dataclasses import replace

import numpy as np
import pytest

from sapwood.core.errors import Failure
from sapwood.perception.warp.grasp_transfer import Jaws, transfer_grasp
from sapwood.training.warp.placement_test import scripted_demonstration
from sapwood.training.warp.tasks import TASKS
from support.warping import fitted, skin


@pytest.mark.parametrize("task", TASKS)
def test_a_demonstration_replays_its_own_grasp(task):
    shown = scripted_demonstration(task)
    distance, angle = transfer_grasp(shown, shown.child.fit)[0].pose.distance_to(shown.grasp)
    assert distance < 0.004
    assert angle < 0.1


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("seed", [2001, 2002])
def test_every_grasp_puts_the_true_object_between_the_open_fingers(task, seed):
    layout, child, _ = fitted(task, seed)
    points, jaws = layout.world_from_child.apply(skin(layout.child.mesh)), Jaws()
    grasps = transfer_grasp(scripted_demonstration(task), child)
    assert len(grasps) >= 8
    for grasp in grasps:
        x, y, z = np.abs(local := grasp.pose.inverse().apply(points)).T
        swept = y[(x < jaws.finger_width / 2) & (local[:, 2] < jaws.tip) & (z < -jaws.palm)]
        assert (swept < grasp.opening / 2).any()
        assert not (np.abs(swept - (grasp.opening + jaws.finger_thickness) / 2) < 0.005).any()


def test_a_bowl_can_be_taken_from_every_side():
    _, bowl, _ = fitted("bowl_on_mug", 2001)
    places = [
        g.child_from_tool.position
        for g in transfer_grasp(scripted_demonstration("bowl_on_mug"), bowl)
    ]
    assert len({(x > 0, y > 0) for x, y, _ in places}) == 4


def test_what_cannot_work_is_a_failure():
    shown, (_, bottle, box) = scripted_demonstration("bottle_in_box"), fitted("bottle_in_box", 2001)
    with pytest.raises(Failure, match="open beyond 1 cm"):
        transfer_grasp(shown, bottle, Jaws(stroke=0.01))
    with pytest.raises(Failure, match="another category model"):
        transfer_grasp(shown, box)
    mug = replace(fitted("mug_on_rack", 2001)[1], yaw_known=False)
    with pytest.raises(Failure, match="which way the mug faces"):
        transfer_grasp(scripted_demonstration("mug_on_rack"), mug)
