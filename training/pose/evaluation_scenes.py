"""Random arrangements of an object among clutter, for the images that a pose model is tested on.

They share nothing with the training images but the generated shapes.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from sapwood.core.geometry import Array, Pose, rotation_from_quaternion, rotation_from_rpy
from sapwood.perception.mesh import Mesh
from sapwood.perception.rasteriser import Stage, looking_at
from sapwood.perception.scan import Intrinsics
from sapwood.perception.shapes.catalogue import SHAPES

LENS = Intrinsics(640, 480, 615.0, 615.0, 319.5, 239.5)
RANGE = (0.4, 1.0)
"""Metres from the camera to the middle of the object."""
LARGEST = 0.3
"""Metres across the box of the largest object that is shown at `RANGE`. Others stand further."""
MOST_HIDDEN = 0.3
"""The share of the object's outline that may be covered or outside the image."""
OCCLUDED = 2 / 3
"""The share of arrangements in which something is put in front of the object."""
GENERATED = ("random",) * 12 + ("mug", "bowl", "bottle", "bottle", "open_box") * 2


@dataclass(frozen=True, slots=True, eq=False)
class Arrangement:
    world_from_camera: Pose
    world_from_meshes: list[Pose | None]
    """The object's pose and then the clutter's, with None for what is left out."""
    focus: Array
    """The middle of the object, or of where it would be."""
    hidden: float


def generated_clutter() -> list[Mesh]:
    rng = np.random.default_rng(0)
    return [SHAPES[name].generate(rng).mesh for name in GENERATED]


class Arranger:
    """The first mesh is the object. The floor is at z = 0."""

    def __init__(self, meshes: Sequence[Mesh]) -> None:
        self._points = [mesh.vertices for mesh in meshes]
        self._centres = [(points.min(axis=0) + points.max(axis=0)) / 2 for points in self._points]
        self._radii = [
            float(np.linalg.norm(points - centre, axis=1).max())
            for points, centre in zip(self._points, self._centres, strict=True)
        ]
        self._stage = Stage([Mesh(mesh.vertices, mesh.faces) for mesh in meshes])

    def arrange(self, rng: Generator, present: bool) -> Arrangement:
        """The object's orientation and distance are drawn once, so neither is biased."""
        target = self._resting(0, _any_rotation(rng), np.zeros(2), rng.uniform(0, 0.05))
        focus = target.apply(self._centres[0])
        distance = rng.uniform(*RANGE) * max(1.0, 2 * self._radii[0] / LARGEST)
        occluded = rng.random() < OCCLUDED
        while True:
            camera = _camera(rng, focus, distance)
            poses = self._clutter(rng, target, camera.position if occluded else None)
            hidden = self._hidden(poses, camera)
            if (0.05 if occluded else 0) <= hidden <= MOST_HIDDEN:
                return Arrangement(camera, [target if present else None, *poses[1:]], focus, hidden)

    def _resting(self, index: int, rotation: Array, place: Array, lift: float) -> Pose:
        lowest = (self._points[index] @ rotation[2]).min()
        middle = rotation @ self._centres[index]
        return Pose(np.array([*(place - middle[:2]), lift - lowest]), rotation)

    def _clutter(self, rng: Generator, target: Pose, eye: Array | None) -> list[Pose | None]:
        poses: list[Pose | None] = [None] * len(self._points)
        poses[0], focus = target, target.apply(self._centres[0])
        surface = target.apply(self._points[0][:: 1 + len(self._points[0]) // 500])
        chosen = 1 + rng.permutation(len(poses) - 1)[: rng.integers(7, 13)]
        for index in chosen:
            upright = rotation_from_rpy((0, 0, rng.uniform(0, 2 * np.pi)))
            rotation = upright if rng.random() < 0.5 else _any_rotation(rng)
            place = rng.normal(0, 0.12 + self._radii[0], 2)
            pose = self._resting(index, rotation, place, 0.0)
            if eye is not None and index == chosen[0]:
                aside = rng.normal(0, 0.5 * (self._radii[0] + self._radii[index]), 3)
                middle = focus + rng.uniform(0.15, 0.45) * (eye - focus) + aside
                pose = Pose(middle - rotation @ self._centres[index], rotation)
            # No clutter comes so near to the object that they could pass through each other.
            low, high = self._points[index].min(axis=0), self._points[index].max(axis=0)
            inside = pose.inverse().apply(np.vstack([surface, focus]))
            if not ((inside > low - 0.005) & (inside < high + 0.005)).all(axis=1).any():
                poses[index] = pose
        return poses

    def _hidden(self, poses: Sequence[Pose | None], camera: Pose) -> float:
        """From a close-up of the object alone, and one of everything."""
        seen = camera.inverse() @ (poses[0] or camera)
        x, y, z = seen.apply(self._centres[0])
        focal = 40 * z / self._radii[0]
        zoom = Intrinsics(112, 112, focal, focal, 55.5 - focal * x / z, 55.5 - focal * y / z)
        alone = self._stage.depth([poses[0], *[None] * (len(poses) - 1)], zoom, camera)
        v, u = np.nonzero(alone)
        across, down = (u - zoom.cx) * LENS.fx / focal, (v - zoom.cy) * LENS.fy / focal
        framed = (np.abs(across) < LENS.width / 2) & (np.abs(down) < LENS.height / 2)
        clear = self._stage.depth(poses, zoom, camera)[v, u] >= alone[v, u]
        return 1 - float((framed & clear).mean())


def _any_rotation(rng: Generator) -> Array:
    return rotation_from_quaternion(rng.normal(size=4))


def _camera(rng: Generator, focus: Array, distance: float) -> Pose:
    bearing, elevation = rng.uniform(0, 2 * np.pi), np.radians(rng.uniform(15, 75))
    way = rotation_from_rpy((0, -elevation, bearing))[:, 0]
    off_centre = Pose(rotation=rotation_from_rpy(rng.uniform(-1, 1, 3) * (0.22, 0.32, 0.3)))
    return looking_at(focus + distance * way, focus) @ off_centre
