"""Objects that are drawn once, without light, and then lit and pasted many times."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import trimesh
from numba import njit
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from sapwood.core.geometry import Array, Pose
from sapwood.perception.mesh import Mesh
from sapwood.perception.pose.crops import Crop, projected
from sapwood.perception.pose.subject import Subject
from sapwood.perception.rasteriser import Stage
from sapwood.perception.scan import Intrinsics
from sapwood.training.pose.patterns import Floats

SIDE = 128
SPAN = 112.0
"""Pixels across the bounding sphere."""
DISTANCES = (2.8, 22.0)
"""From the camera, in radii of the object. Perspective changes little beyond the second."""


@dataclass(frozen=True, slots=True, eq=False)
class View:
    """An object in the middle of a square image."""

    albedo: Floats
    normals: Floats
    depth: Floats
    """0 where there is no object."""
    camera: Intrinsics
    pose: Pose
    distance: float
    radius: float

    def pixels(self, points: Array) -> Array:
        return projected(self.camera.matrix, self.pose.apply(points))

    def points(self, pixels: Array) -> Array:
        """The object's point at each pixel, or NaN."""
        column, row = np.clip(np.rint(pixels), 0, len(self.depth) - 1).astype(int).T
        depth, camera = self.depth[row, column], self.camera
        rays = np.column_stack([(pixels - camera.cx) / camera.fx, np.ones(len(pixels))])
        return self.pose.inverse().apply(rays * np.where(depth > 0, depth, np.nan)[:, None])

    def lit(self, rng: Generator) -> Floats:
        """RGBA under random lamps, with random gloss. The colours are multiplied by alpha."""
        towards = rng.normal(size=(3, 3)) * (1, 1, 0.7) - (0, 0, 0.7)
        towards /= np.linalg.norm(towards, axis=1, keepdims=True)
        halfway = towards - (0, 0, 1)
        halfway /= np.linalg.norm(halfway, axis=1, keepdims=True)
        ambient = rng.uniform(0.15, 0.8)
        powers = rng.dirichlet((0.7, 0.7, 0.7)) * (1 - ambient) * 1.7
        gloss = rng.uniform(0, 0.7) * (rng.random(3) < 0.35)
        tint = np.exp(rng.normal(0, 0.07, 3) + rng.normal(0, 0.22))
        finish = (ambient, rng.integers(3, 8), rng.uniform(0, 0.6) ** 2, rng.uniform(0, 0.3) ** 2)
        heights = (self.depth, self.distance, self.radius)
        lamps = np.column_stack([towards, halfway, powers, gloss])
        sprite: Floats = _light(self.albedo, self.normals, *heights, lamps, tint, *finish)
        return sprite


def view_of(subject: Subject, stage: Stage, rng: Generator, side: int = SIDE) -> View:
    """From any direction, with the labels and the roll that a crop about its pose would have."""
    radius, centre = subject.radius, subject.centre
    distance = radius * np.exp(rng.uniform(*np.log(DISTANCES)))
    turn = Rotation.random(rng=rng).as_matrix()
    pose = subject.labelled(Pose((0, 0, distance) - turn @ centre, turn))
    pose = Pose(rotation=Crop.of_pose(pose, subject).camera_from_crop.T) @ pose
    distance = float(np.linalg.norm(pose.apply(centre)))
    return drawn(stage, pose, _framing(distance / radius, side), distance, radius)


def stranger(rng: Generator, surface: Callable[[], Floats]) -> View:
    """Some other thing, made of a few simple solids. `surface` gives each a square picture."""
    parts = []
    for _ in range(rng.choice([1, 1, 2, 3, 4])):
        solid = _SOLIDS[rng.integers(len(_SOLIDS))]
        place = Pose(rng.normal(0, 0.3, 3), Rotation.random(rng=rng).as_matrix())
        stretch = np.exp(rng.uniform(-1.9, 0, 3)) ** (0.3, 1, 1)
        stretch[1] = rng.choice(stretch[1:])
        vertices = solid.vertices[:, ::-1] * stretch
        vertices[:, 1] += rng.choice([0, 0, 0.6]) * vertices[:, 0] ** 2
        parts.append(Mesh(place.apply(vertices), np.array(solid.faces, np.int32)))
    points, albedo = np.vstack([part.vertices for part in parts]), surface()
    radius = float(np.linalg.norm(points - points.mean(axis=0), axis=1).max())
    pose, camera = Pose((0, 0, 6 * radius) - points.mean(axis=0)), _framing(6, len(albedo))
    images = Stage(parts).render([pose] * len(parts), camera, Pose(), lit=False)
    for part in range(1, len(parts)):
        albedo = np.where(images.labels[..., None] == part, surface(), albedo)
    return View(albedo, images.normals, images.depth, camera, pose, 6 * radius, radius)


def placing(sprite: Floats, at: Array, span: float, roll: float, squash: Array) -> Array:
    """The 2 x 3 matrix that puts a sprite's middle at a pixel. `squash` is 2 x 2, and small."""
    cos, sin = np.cos(roll), np.sin(roll)
    turn = (np.eye(2) + squash) @ ((cos, -sin), (sin, cos)) * span / (SPAN / SIDE * len(sprite))
    return np.column_stack([turn, at - turn.sum(axis=1) * (len(sprite) - 1) / 2])


def placed(sprite: Floats, matrix: Array, side: int) -> Floats:
    """The sprite on a clear layer of an image's size."""
    while np.linalg.det(matrix[:, :2]) < 0.3:
        sprite = np.asarray(cv2.resize(sprite, None, None, 0.5, 0.5, cv2.INTER_AREA), np.float32)
        matrix = matrix @ ((2, 0, 0.5), (0, 2, 0.5), (0, 0, 1))
    return np.asarray(cv2.warpAffine(sprite, matrix, (side, side)), np.float32)


def drawn(stage: Stage, pose: Pose, camera: Intrinsics, distance: float, radius: float) -> View:
    images = stage.render([pose], camera, Pose(), lit=False)
    albedo = images.colour * np.float32(1 / 255)
    return View(albedo, images.normals, images.depth, camera, pose, distance, radius)


def _framing(radii: float, side: int) -> Intrinsics:
    """The camera that frames an object so many of its radii away."""
    focal, middle = SPAN / SIDE * side * radii / 2, (side - 1) / 2
    return Intrinsics(side, side, focal, focal, middle, middle)


@njit(cache=True, nogil=True, fastmath=True)
def paste(image: Any, layer: Any, shadow: float, right: int, down: int) -> None:
    """Lay a layer on an image, over a shadow of itself that is shifted by so many pixels."""
    side = len(image)
    for v in range(side):
        for u in range(side):
            kept = 1 - layer[v, u, 3]
            if 0 <= v - down < side and 0 <= u - right < side:
                kept *= 1 - shadow * layer[v - down, u - right, 3]
            if kept < 1:
                for channel in range(3):
                    image[v, u, channel] = kept * image[v, u, channel] + layer[v, u, channel]


@njit(cache=True, nogil=True, fastmath=True)
def _light(
    albedo: Any,
    normals: Any,
    depth: Any,
    distance: float,
    radius: float,
    lamps: Any,
    tint: Any,
    ambient: float,
    polish: int,
    gloom: float,
    haze: float,
) -> Any:
    """`gloom` darkens what lies deep, as the inside of a cup is darker. `haze` fades the print."""
    sprite = np.zeros((*depth.shape, 4), np.float32)
    for v in range(len(depth)):
        for u in range(len(depth)):
            if depth[v, u] <= 0:
                continue
            x, y, z = normals[v, u, 0], normals[v, u, 1], normals[v, u, 2]
            gain, shine = ambient, haze
            for k in range(len(lamps)):
                gain += lamps[k, 6] * max(x * lamps[k, 0] + y * lamps[k, 1] + z * lamps[k, 2], 0)
                glint = max(x * lamps[k, 3] + y * lamps[k, 4] + z * lamps[k, 5], 0)
                for _ in range(polish):
                    glint *= glint
                shine += lamps[k, 7] * glint
            gain *= 1 - 2 * gloom * (depth[v, u] - distance) / radius
            for channel in range(3):
                sprite[v, u, channel] = min(albedo[v, u, channel] * gain * tint[channel] + shine, 1)
            sprite[v, u, 3] = 1
    return sprite


_SOLIDS: list[Any] = [
    trimesh.creation.box((2, 2, 2)),
    trimesh.creation.box((2, 2, 2)),
    trimesh.creation.cylinder(1, 2, 20),
    trimesh.creation.annulus(0.85, 1, 2, 20),
    trimesh.creation.icosphere(2),
    trimesh.creation.torus(0.8, 0.2, 16, 10),
    trimesh.creation.cone(1, 1.5, 20),
]
