from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy.spatial import KDTree

from sapwood.core.errors import Failure
from sapwood.perception.warp.placement_goals import yaw_matters
from sapwood.perception.warp.placement_transfer import best_demonstration, transfer_placement
from sapwood.training.warp.placement_test import judge, scripted_demonstration
from sapwood.training.warp.tasks import TASKS
from support.warping import fitted, skin


def truly(layout, child, pose):
    """The true `parent_from_child` when the fitted child is at `pose`."""
    return (
        layout.world_from_parent.inverse() @ pose @ child.pose.inverse() @ layout.world_from_child
    )


@pytest.mark.parametrize("task", TASKS)
def test_a_demonstration_replays_itself(task):
    shown = scripted_demonstration(task)
    placement = transfer_placement(shown, shown.child.fit, shown.parent.fit, limit=1)[0]
    held = shown.child.fit.pose.inverse() @ shown.grasp
    distance, angle = placement.tool_path(held)[-1].distance_to(shown.release)
    assert distance < 0.006
    assert angle < 0.03


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("seed", [2001, 2002])
def test_the_true_objects_never_touch_on_the_way_in_and_twins_work_too(task, seed):
    layout, child, parent = fitted(task, seed)
    placements = transfer_placement(scripted_demonstration(task), child, parent, limit=4)
    points, obstacle = skin(layout.child.mesh, 8000), KDTree(skin(layout.parent.mesh, 30_000))
    assert len(placements) == 4
    for placement in placements[1::2]:
        path = [truly(layout, child, pose) for pose in placement.path]
        steps = (
            a.shifted(share * (b.position - a.position))
            for a, b in pairwise(path)
            for share in np.linspace(0, 1, 6)
        )
        gaps = [obstacle.query(p.apply(points), distance_upper_bound=0.009)[0].min() for p in steps]
        assert gaps[0] > 0.009
        assert min(gaps) > 0.0015
        assert judge(task, layout.child, layout.parent, path[-1]) is None


def test_the_twin_of_a_hung_mug_faces_the_other_way():
    _, mug, rack = fitted("mug_on_rack", 2001)
    first, twin = transfer_placement(scripted_demonstration("mug_on_rack"), mug, rack, limit=2)
    assert first.pose.rotation[:, 2] @ twin.pose.rotation[:, 2] < -0.95


def test_a_peg_too_thick_for_the_handle_is_a_failure():
    _, mug, rack = fitted("mug_on_rack", 2001)
    small = replace(mug, scales=mug.scales * 0.3)
    with pytest.raises(Failure) as caught:
        transfer_placement(scripted_demonstration("mug_on_rack"), small, rack)
    assert caught.value.code == "no_placement"


def test_a_mugs_yaw_matters_on_a_rack_but_not_under_a_bowl():
    assert not yaw_matters(scripted_demonstration("bowl_on_mug"), "parent")
    _, mug, rack = fitted("mug_on_rack", 2001)
    with pytest.raises(Failure, match="which way the mug faces"):
        transfer_placement(
            scripted_demonstration("mug_on_rack"), replace(mug, yaw_known=False), rack
        )


def test_a_release_in_mid_air_is_refused():
    shown = scripted_demonstration("bowl_on_mug")
    lofty = replace(shown, release=shown.release.shifted((0, 0, 0.2)))
    with pytest.raises(Failure, match=r"released 2\d cm from the mug"):
        transfer_placement(lofty, shown.child.fit, shown.parent.fit)


def test_a_sloppy_demonstration_is_not_chosen():
    good = [scripted_demonstration("bowl_on_mug", seed) for seed in (2001, 2002)]
    sloppy = replace(good[0], release=good[0].release.shifted((0.025, 0, 0.02)))
    assert best_demonstration([sloppy, *good]) in good
