"""The authors' placement test, with our objects, simulator and depth noise.

Four cameras see an unseen child and parent. The child is put at the predicted pose and settles
for two seconds. It must touch the parent, a bottle must be within 15 degrees of upright, and with
the pair turned over it must fall free. We also fail a child that starts inside the parent, a mug
that lies on the rack's foot, and a bowl that has tipped over.
"""

from dataclasses import dataclass
from functools import cache
from typing import Literal, get_args

import numpy as np

from sapwood.core.errors import Failure
from sapwood.core.geometry import Pose, rotation_from_rpy
from sapwood.perception.cloud import Cloud
from sapwood.perception.shapes.shape import Shape
from sapwood.perception.warp.category import load_model
from sapwood.perception.warp.demonstration import Demonstration, Sighting
from sapwood.perception.warp.fitting import fit_shape
from sapwood.perception.warp.placement_goals import yaw_matters
from sapwood.perception.warp.placement_transfer import transfer_placement
from sapwood.training.warp.cameras import capture
from sapwood.training.warp.settling import Pair
from sapwood.training.warp.tasks import TASKS
from sapwood.training.warp.train import GENERATORS

Orientation = Literal["upright", "arbitrary"]
ORIENTATIONS: tuple[Orientation, ...] = get_args(Orientation)
DEMONSTRATION_SEED = 999_999
TILT = np.radians(60)
"""The greatest roll and pitch of a child in an arbitrary orientation."""
MOST_TILTED = {"bottle_in_box": np.radians(15), "bowl_on_mug": np.radians(45)}
MOST_OVERLAP = 0.002
"""Metres."""


@dataclass(frozen=True, slots=True, eq=False)
class Layout:
    """Two objects on a table at z = 0, and what the cameras saw of each."""

    child: Shape
    parent: Shape
    world_from_child: Pose
    world_from_parent: Pose
    child_cloud: Cloud
    parent_cloud: Cloud


def lay_out(
    task: str,
    orientation: Orientation,
    seed: int,
    child: Shape | None = None,
    parent: Shape | None = None,
) -> Layout:
    """Draw the objects that are not given, and their poses. The parent is always upright."""
    rng = np.random.default_rng([seed, list(TASKS).index(task), ORIENTATIONS.index(orientation), 1])
    child = child or GENERATORS[TASKS[task].child](rng)
    parent = parent or GENERATORS[TASKS[task].parent](rng)
    side = rotation_from_rpy((0, 0, rng.uniform(0, 2 * np.pi))) @ [0.16, 0, 0]
    poses = []
    for shape, place, tilt in (
        (child, side, TILT * (orientation == "arbitrary")),
        (parent, -side, 0),
    ):
        rotation = rotation_from_rpy((*rng.uniform(-tilt, tilt, 2), rng.uniform(0, 2 * np.pi)))
        points = shape.mesh.vertices @ rotation.T
        origin = np.r_[points[:, :2].mean(axis=0) + rng.uniform(-0.02, 0.02, 2), points[:, 2].min()]
        poses.append(Pose(place - origin, rotation))
    clouds = capture([child.mesh.moved(poses[0]), parent.mesh.moved(poses[1])], rng)
    return Layout(child, parent, poses[0], poses[1], clouds[0], clouds[1])


@cache
def scripted_demonstration(task: str, seed: int = DEMONSTRATION_SEED) -> Demonstration:
    """The demonstrator sees the true shapes. The record holds only what the cameras saw."""
    layout = lay_out(task, "upright", seed)
    script = TASKS[task].script(layout.child, layout.parent)
    child, parent = (
        Sighting(
            fit_shape(load_model(name), cloud.points, cloud.viewpoints, support=0.0),
            cloud.points,
            cloud.viewpoints,
        )
        for name, cloud in (
            (TASKS[task].child, layout.child_cloud),
            (TASKS[task].parent, layout.parent_cloud),
        )
    )
    held = script.child_from_tool
    approach, release = (
        layout.world_from_parent @ p @ held for p in (script.approach, script.release)
    )
    return Demonstration(
        child, parent, layout.world_from_child @ held, approach, release, script.width
    )


def predict(shown: Demonstration, layout: Layout) -> list[Pose]:
    """The predicted path, as the true `parent_from_child`. Raises Failure."""
    upright = bool(layout.world_from_child.rotation[2, 2] == 1)
    child, parent = (
        fit_shape(
            sighting.fit.model,
            cloud.points,
            cloud.viewpoints,
            upright=standing,
            support=0.0,
            need_yaw=yaw_matters(shown, role),
        )
        for role, sighting, cloud, standing in (
            ("child", shown.child, layout.child_cloud, upright),
            ("parent", shown.parent, layout.parent_cloud, True),
        )
    )
    path = transfer_placement(shown, child, parent, limit=1)[0].path
    fitted_from_true = child.pose.inverse() @ layout.world_from_child
    return [layout.world_from_parent.inverse() @ pose @ fitted_from_true for pose in path]


def attempt(task: str, shown: Demonstration, layout: Layout) -> str | None:
    """Why the placement fails, or None."""
    try:
        return judge(task, layout.child, layout.parent, predict(shown, layout)[-1])
    except Failure as failure:
        return failure.reason


def judge(task: str, child: Shape, parent: Shape, parent_from_child: Pose) -> str | None:
    pair = Pair(child, parent)
    rest = pair.settle(parent_from_child)
    tilt = np.arccos(rest.parent_from_child.rotation[2, 2].clip(-1, 1))
    lowest = rest.parent_from_child.apply(child.mesh.vertices)[:, 2].min()
    if rest.overlap > MOST_OVERLAP:
        return f"it starts {1000 * rest.overlap:.0f} mm inside the parent"
    if not rest.touching:
        return "it fell off"
    if tilt > MOST_TILTED.get(task, np.pi):
        return f"it ends {np.degrees(tilt):.0f} degrees from upright"
    if task == "mug_on_rack" and lowest < parent.convex_parts[0][:, 2].max() + 0.003:
        return "it lies on the rack's foot"
    if pair.settle(parent_from_child, turned_over=True).touching:
        return "it does not fall free when the pair is turned over"
    return None
