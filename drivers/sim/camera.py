"""A simulated RGB-D camera. An exposure only notes the posture; it is drawn if it is asked for."""

import math
from collections import deque
from dataclasses import dataclass

import mujoco
import numpy as np

from sapwood.core.errors import DeviceFault
from sapwood.core.geometry import Array, Pose
from sapwood.drivers.cell import Cell
from sapwood.drivers.interfaces import CameraDriver, Frame
from sapwood.drivers.sim.appearance import SoftState
from sapwood.drivers.sim.device import SimDevice
from sapwood.drivers.sim.items import stream
from sapwood.drivers.sim.physics import Physics
from sapwood.drivers.sim.scene import CameraFlaws
from sapwood.drivers.sim.script_specs import FaultKind
from sapwood.perception.camera_noise import DepthNoise, noisy_depth
from sapwood.perception.depth import cloud_from_scan
from sapwood.perception.mesh import Mesh
from sapwood.perception.rasteriser import Stage
from sapwood.perception.scan import Intrinsics, Scan
from sapwood.perception.stereo import Stereo, stereo_depth


@dataclass(frozen=True, slots=True, eq=False)
class Exposure:
    number: int
    stamp: float
    posture: tuple[Array, Array, Array]
    hidden: frozenset[int]
    soft: SoftState


class SimCamera(SimDevice, CameraDriver):
    def __init__(
        self, name: str, physics: Physics, cell: Cell, flaws: CameraFlaws, seed: int
    ) -> None:
        super().__init__(name, physics)
        spec, rng = cell.cameras[name], stream(seed, "camera", name)
        model, (width, height) = spec.description, spec.resolution
        focal = height / 2 / math.tan(model.vertical_fov / 2)
        self._intrinsics = Intrinsics(
            width, height, focal, focal, (width - 1) / 2, (height - 1) / 2
        )
        self.mounting_error = flaws.mounting_error.draw(rng) if flaws.mounting_error else Pose()
        """The true lens, in the optical frame that the cell gives."""
        noise = flaws.noise.draw(rng)
        subpixel = DepthNoise().subpixel * noise
        self._noise = DepthNoise(model.baseline, model.min_range, model.max_range, subpixel)
        self._stereo: Stereo | None = None
        if spec.stereo if flaws.stereo is None else flaws.stereo:
            self._stereo = Stereo(model.baseline, model.min_range, model.max_range, noise=noise)
        self._latency, self._fps = flaws.latency.draw(rng), spec.fps
        self._entropy = int(rng.integers(2**62))
        self._housing = physics.model.body(f"{name}/housing").id
        self._fault: FaultKind | None = None
        self._number = 0
        self._arriving: deque[Exposure] = deque()
        self._newest = self._expose()
        self._drawn: tuple[Exposure, Frame] | None = None

    @property
    def intrinsics(self) -> Intrinsics:
        return self._intrinsics

    def latest_stamp(self) -> float:
        if self._fault == "unplugged":
            raise DeviceFault(self.name, "the camera was unplugged", "Check its cable.")
        return self._newest.stamp

    def latest(self) -> Frame:
        stamp = self.latest_stamp()
        if self._drawn is None or self._drawn[0] is not self._newest:
            self._drawn = self._newest, self._draw(self._newest)
        return Frame(stamp, self._drawn[1].colour.copy(), self._drawn[1].depth.copy())

    def latest_colour(self) -> Frame:
        stamp = self.latest_stamp()
        stage, poses, lens = self._staged(self._newest)
        colour = stage.render(poses, self._intrinsics, lens).colour
        return Frame(stamp, colour, np.zeros((0, 0), np.float32))

    def points_on(self, mesh: Mesh, noise: np.random.Generator | None) -> Array:
        """The cloud that a mesh would give by itself. Without `noise` it is exact."""
        believed = self._physics.site_pose(f"{self.name}/optical")
        lens = believed @ self.mounting_error
        depth = Stage([mesh]).depth([Pose()], self._intrinsics, lens)
        if noise:
            depth, lens = noisy_depth(depth, self._intrinsics, noise, self._noise), believed
        colour = np.zeros((*depth.shape, 3), np.uint8)
        return cloud_from_scan(Scan(colour, depth, self._intrinsics, lens, 0.0)).points

    def inject(self, fault: FaultKind) -> None:
        if fault not in ("unplugged", "frozen"):
            super().inject(fault)
        self._fault = fault

    def sense(self, seconds: float) -> None:
        if self._fault:
            return
        now = self._physics.time + 1e-9
        if (number := int(now * self._fps)) != self._number:
            self._number = number
            self._arriving.append(self._expose())
        while self._arriving and self._arriving[0].stamp + self._latency <= now:
            self._newest = self._arriving.popleft()

    def _expose(self) -> Exposure:
        data = self._physics.data
        posture = (data.qpos.copy(), data.mocap_pos.copy(), data.mocap_quat.copy())
        return Exposure(
            self._number, self._physics.time, posture, self._physics.hidden, self._physics.soft
        )

    def _staged(self, exposure: Exposure) -> tuple[Stage, list[Pose | None], Pose]:
        """The cell as it was, and where the lens was."""
        physics, past = self._physics, self._physics.scratch
        past.qpos, past.mocap_pos, past.mocap_quat = exposure.posture
        mujoco.mj_kinematics(physics.model, past)
        hidden = exposure.hidden | {self._housing}
        stage, poses = physics.appearance.staged(past, hidden, exposure.soft)
        return stage, poses, physics.site_pose(f"{self.name}/optical", past) @ self.mounting_error

    def _draw(self, exposure: Exposure) -> Frame:
        stage, poses, lens = self._staged(exposure)
        image = stage.render(poses, self._intrinsics, lens)
        rng = np.random.default_rng([self._entropy, exposure.number])
        if self._stereo:
            depth = stereo_depth(stage, poses, self._intrinsics, lens, rng, self._stereo)
        else:
            depth = noisy_depth(image.depth, self._intrinsics, rng, self._noise)
        return Frame(exposure.stamp, image.colour, depth)
