"""The paper's three tasks, and how a person who sees the true shapes would demonstrate each."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from sapwood.core.geometry import Array, Pose
from sapwood.perception.sampling import sample_surface
from sapwood.perception.shapes.shape import Shape
from sapwood.perception.warp.insertion import Obstacle, Slider

GAP = 0.005
"""Metres above its resting place at which the child is let go."""


@dataclass(frozen=True, slots=True, eq=False)
class Script:
    child_from_tool: Pose
    width: float
    approach: Pose
    """`parent_from_child`, as is `release`."""
    release: Pose


@dataclass(frozen=True, slots=True)
class Task:
    child: str
    """The name of a shipped model, as is `parent`."""
    parent: str
    script: Callable[[Shape, Shape], Script]
    """For a child and a parent from perception.shapes.household."""


def hang(mug: Shape, rack: Shape) -> Script:
    """Take the rim opposite the handle, and thread the handle halfway down the peg."""
    root, tip = rack.convex_parts[-1][-2:]
    along = (tip - root) / np.linalg.norm(tip - root)
    up = np.cross(along, (0, 1, 0))
    rotation = np.column_stack([up, along, np.cross(up, along)])
    handle = np.vstack(mug.convex_parts[-7:]) * [1, 0, 1]
    inside = handle.mean(axis=0) + np.linspace(0, 0.8, 9)[:, None, None] * (handle - handle.mean(0))
    inside = inside.reshape(-1, 3)
    hole = inside[np.argmax(KDTree(_skin(mug)).query(inside)[0])]
    release = Pose((root + tip) / 2 - rotation @ hole, rotation)
    return Script(*_on_rim(mug), release.shifted((tip - root) / 2 + 0.04 * along), release)


def stack(bowl: Shape, mug: Shape) -> Script:
    """Take the rim, and lower the bowl onto the mug's mouth."""
    release = _lowered(bowl, mug)
    return Script(*_on_rim(bowl), release.shifted((0, 0, 0.07)), release)


def put_in(bottle: Shape, box: Shape) -> Script:
    """Take the cap from above, and lower the bottle to the middle of the floor."""
    points, release = bottle.mesh.vertices, _lowered(bottle, box)
    top = points[:, 2].max()
    width = float(np.ptp(points[points[:, 2] > top - 0.015, 1]))
    tool = Pose.from_xyz_rpy((0, 0, top - 0.008), (np.pi, 0, 0))
    return Script(
        tool, width, release.shifted((0, 0, box.mesh.vertices[:, 2].max() + 0.03)), release
    )


TASKS = {
    "mug_on_rack": Task("mug", "rack", hang),
    "bowl_on_mug": Task("bowl", "mug", stack),
    "bottle_in_box": Task("bottle", "box", put_in),
}


def _skin(shape: Shape) -> Array:
    return sample_surface(shape.mesh, 30_000)[0]


def _on_rim(vessel: Shape) -> tuple[Pose, float]:
    """The tool astride the wall on the -x side, pointing down it, and the wall's thickness."""
    points = _skin(vessel)
    wall = points[(np.abs(points[:, 1]) < 0.005) & (points[:, 0] < 0)] * [1, 0, 1]
    wall = wall[np.linalg.norm(wall - wall[wall[:, 2].argmax()], axis=1) < 0.024]
    down = np.linalg.svd(wall - wall.mean(axis=0), full_matrices=False)[2][0]
    down *= -np.sign(down[2])
    across = np.cross(down, (0, 1, 0))
    rotation = np.column_stack([(0, 1, 0), across, down])
    return Pose(wall.mean(axis=0), rotation), float(np.ptp(wall @ across))


def _lowered(child: Shape, parent: Shape) -> Pose:
    start = np.array([0, 0, parent.mesh.vertices[:, 2].max() + 0.01])
    slider = Slider(_skin(child), Obstacle(_skin(parent)))
    while (spare := slider.gap(start) - GAP) > 0.0003:
        start = start - [0, 0, spare]
    return Pose(start)
