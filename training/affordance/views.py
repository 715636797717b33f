"""Clouds of a room as a RealSense D435 gives them, and the truth behind each of their points."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sapwood.core.geometry import Array, Pose
from sapwood.perception.affordance.encoding import NEAR_RADIUS
from sapwood.perception.camera_noise import DepthNoise, noisy_depth
from sapwood.perception.depth import cloud_from_scan
from sapwood.perception.networks.sampling import Points
from sapwood.perception.rasteriser import Stage
from sapwood.perception.scan import Intrinsics, Scan
from sapwood.perception.shapes.articulated.furniture import Furniture
from sapwood.perception.stereo import Stereo, stereo_depth

FOCAL = 420.0
"""Pixels: that of the imagers, so that no time goes on enlarging their picture."""
WIDE, TALL = 0.687, 0.389
"""The tangents of half of the view, at 848 x 480."""
TRUTH_FOCAL = 200.0


@dataclass(frozen=True, slots=True, eq=False)
class View:
    camera: Pose
    cloud: Points
    labels: NDArray[np.int8]
    """An image of which of the furniture's `meshes` is at each pixel."""
    depth: NDArray[np.float32]
    """The same image's true depth."""

    def truth(self, points: Array | Points) -> tuple[Array, NDArray[np.int8]]:
        """What is really along the line of sight of each point: where it is, and its label."""
        local = self.camera.inverse().apply(points)
        rays, size = local / local[:, 2:], np.array(self.labels.shape[::-1])
        u, v = np.clip((TRUTH_FOCAL * rays[:, :2] + size / 2).astype(int), 0, size - 1).T
        depth = np.where(self.labels[v, u] < 0, local[:, 2], self.depth[v, u])
        return self.camera.apply(rays * depth[:, None]), self.labels[v, u]


class Studio:
    """With `varied`, each view has another noise, block size and roll, and some are not stereo."""

    def __init__(self, room: Furniture, rng: Generator, varied: bool) -> None:
        self._stage, self._poses = Stage(room.meshes()), room.poses()
        self._rng, self._varied = rng, varied

    def view(self, camera: Pose, zoom: float | None = None) -> View:
        """With `zoom`, only as much as the fine stage reads of a thing at that distance."""
        rng, wide, stereo = self._rng, WIDE, Stereo()
        if zoom:
            wide = np.ceil(NEAR_RADIUS / zoom * 25 + 0.5) / 25
        if self._varied:
            stereo = Stereo(block=int(rng.choice([7, 9, 9, 11])), noise=rng.uniform(0.7, 2))
            roll = rng.choice([0, rng.normal(0, 0.3), rng.uniform(-np.pi, np.pi)])
            camera = camera @ Pose.from_xyz_rpy(rpy=(0, 0, roll))
            wide = wide if zoom else rng.choice([0.52, WIDE])
        lens = _lens(FOCAL, wide, min(wide, TALL))
        if self._varied and rng.random() < 0.15:
            depth = self._stage.depth(self._poses, lens, camera)
            depth = noisy_depth(depth, lens, rng, DepthNoise(subpixel=rng.uniform(0.02, 0.12)))
        else:
            depth = stereo_depth(self._stage, self._poses, lens, camera, rng, stereo)
        cloud = cloud_from_scan(Scan(np.zeros((*depth.shape, 3), np.uint8), depth, lens, camera, 0))
        true = self._stage.render(self._poses, _lens(TRUTH_FOCAL, wide, min(wide, TALL)), camera)
        return View(
            camera, cloud.points.astype(np.float32), true.labels.astype(np.int8), true.depth
        )


def _lens(focal: float, wide: float, tall: float) -> Intrinsics:
    width, height = 2 * round(focal * wide), 2 * round(focal * tall)
    return Intrinsics(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)
