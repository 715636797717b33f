"""What depth cameras see of the object on the bench: part of it, with noise, behind grippers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from sapwood.core.geometry import Array, Pose
from sapwood.drivers.robots.catalogue import GRIPPERS
from sapwood.perception.camera_noise import DepthNoise, noisy_depth
from sapwood.perception.mesh import Mesh, join_meshes
from sapwood.perception.rasteriser import Stage, looking_at
from sapwood.perception.scan import Intrinsics
from sapwood.perception.shapes.surfaces import box_mesh

PIXELS = 112
"""Along each side of an image that just frames the object."""
REAL_FOCAL_LENGTH = 600.0
"""In pixels, of the camera whose noise these small images are given."""
GRIPPER = GRIPPERS["robotiq_2f85"]
WRIST = 0.15
"""Metres of the arm behind the gripper that are drawn."""


@dataclass(frozen=True, slots=True, eq=False)
class Cameras:
    eyes: Array
    subpixel: float
    """The noise in disparity, in pixels of a real camera."""
    table_margin: float
    """Metres above the table within which points are removed with it."""
    tool_margin: float
    """Metres round a tool's point within which points are removed with the robot."""


def draw_cameras(rng: Generator) -> Cameras:
    """One camera, or more often two that face each other, anywhere above the table."""
    count = 1 + int(rng.random() < 0.7)
    azimuths = rng.uniform(0, 2 * np.pi) + np.array([0, rng.uniform(2, 4.3)])[:count]
    tilts = np.radians(rng.triangular(15, 35, 85, count))
    outwards = [np.cos(azimuths) * np.cos(tilts), np.sin(azimuths) * np.cos(tilts), np.sin(tilts)]
    eyes = np.transpose(outwards) * rng.uniform(0.55, 1.0, (count, 1))
    return Cameras(eyes, *rng.uniform((0.02, 0.002, 0.015), (0.1, 0.007, 0.035)).tolist())


def look(surface: Mesh, tools: Sequence[Pose], cameras: Cameras, rng: Generator) -> Array:
    """The object's points. A gripper at each of `tools` hides what is behind it."""
    stage = Stage([surface, *[HAND] * len(tools)])
    centre = (surface.vertices.min(axis=0) + surface.vertices.max(axis=0)) / 2
    clouds = []
    for eye in cameras.eyes:
        world_from_camera = looking_at(eye, centre)
        local = world_from_camera.inverse().apply(surface.vertices)
        focal = (PIXELS / 2 - 2) / float(np.abs(local[:, :2] / local[:, 2:]).max())
        middle = PIXELS / 2 - rng.random(2)
        lens = Intrinsics(PIXELS, PIXELS, focal, focal, middle[0], middle[1])
        depth = stage.depth([Pose(), *[None] * len(tools)], lens, world_from_camera)
        if tools:
            hands = stage.depth([None, *tools], lens, world_from_camera)
            depth[(hands > 0) & (hands < depth)] = 0
        noise = DepthNoise(subpixel=cameras.subpixel * focal / REAL_FOCAL_LENGTH, patch=2)
        depth = noisy_depth(depth, lens, rng, noise)
        v, u = np.nonzero(depth)
        clouds.append(world_from_camera.apply(lens.points(u, v, depth[v, u])))
    points = np.concatenate(clouds)
    kept = points[:, 2] > cameras.table_margin
    for tool in tools:
        kept &= np.square(points - tool.position) @ np.ones(3) > cameras.tool_margin**2
    return points[kept]


def _hand() -> Mesh:
    """A closed gripper and its wrist, in the tool's frame."""
    finger, knuckle, palm = GRIPPER.finger, GRIPPER.knuckle, GRIPPER.palm
    blocks = [
        ((finger.low[0], -finger.high[1], finger.low[2]), finger.high),
        ((knuckle.low[0], -knuckle.high[1], knuckle.low[2]), knuckle.high),
        ((-0.022, palm.low[1], -0.1), (0.022, palm.high[1], palm.high[2])),
        ((-0.04, -0.04, palm.low[2] - WRIST), (0.04, 0.04, -0.075)),
    ]
    return join_meshes([box_mesh(np.subtract(b, a), np.add(a, b) / 2) for a, b in blocks])


HAND = _hand()
