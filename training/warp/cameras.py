"""Noisy, segmented clouds of meshes on a table, as depth cameras round it would give them."""

from collections.abc import Sequence

import numpy as np

from sapwood.core.geometry import Array, Pose
from sapwood.perception.camera_noise import DepthNoise, noisy_depth
from sapwood.perception.cloud import Cloud
from sapwood.perception.mesh import Mesh
from sapwood.perception.rasteriser import Stage, looking_at
from sapwood.perception.scan import Intrinsics

LENS = Intrinsics(640, 480, 600.0, 600.0, 319.5, 239.5)
TARGET = (0.0, 0.0, 0.12)
FOUR_CAMERAS = np.array([[x, y, 0.52] for x in (-0.42, 0.42) for y in (-0.42, 0.42)])
"""Each is 0.72 m from the target, where the depth noise is 1.4 mm."""


def capture(
    meshes: Sequence[Mesh], rng: np.random.Generator, eyes: Array = FOUR_CAMERAS
) -> list[Cloud]:
    """A cloud for each mesh. The meshes hide one another."""
    stage, views = Stage(meshes), []
    for eye in eyes:
        world_from_camera = looking_at(eye, TARGET)
        image = stage.render([Pose()] * len(meshes), LENS, world_from_camera, lit=False)
        depth = noisy_depth(image.depth, LENS, rng, DepthNoise())
        v, u = np.nonzero(depth)
        points = world_from_camera.apply(LENS.points(u, v, depth[v, u]))
        cloud = Cloud(points, image.colour[v, u], 0.0, np.broadcast_to(eye, points.shape))
        views.append([cloud[image.labels[v, u] == label] for label in range(len(meshes))])
    return [Cloud.merge(parts) for parts in zip(*views, strict=True)]
