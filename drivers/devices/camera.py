"""An RGB-D camera, as skills see it."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from sapwood.core.clock import Clock
from sapwood.core.errors import Failure
from sapwood.core.geometry import Pose
from sapwood.core.resources import Resource
from sapwood.core.tasks import next_tick, publish
from sapwood.drivers.devices.arm import ArmView
from sapwood.drivers.interfaces import CameraDriver, Frame
from sapwood.drivers.robots.catalogue import CameraModel
from sapwood.perception.scan import Intrinsics, Scan


class Camera(Resource):
    """Any number of skills may use a camera at once."""

    def __init__(
        self,
        name: str,
        model: CameraModel,
        driver: CameraDriver,
        clock: Clock,
        pose_at: Callable[[float], Pose],
        mount: Resource | None,
    ) -> None:
        self.name = name
        self.model = model
        self.mounted_on = mount.name if mount else None
        self._driver = driver
        self._clock = clock
        self._pose_at = pose_at
        self._mount = mount

    @property
    def intrinsics(self) -> Intrinsics:
        return self._driver.intrinsics

    @property
    def pose(self) -> Pose:
        """`world_from_camera`."""
        return self._pose_at(self._clock.stamp)

    async def capture(self) -> Scan:
        """The first frame exposed after this call, placed where the camera was at that moment."""
        return await self._next(self._driver.latest)

    async def snapshot(self) -> Scan:
        """As `capture`, but cheap enough for every frame, and maybe without depth."""
        return await self._next(self._driver.latest_colour)

    async def _next(self, latest: Callable[[], Frame]) -> Scan:
        asked = self._clock.stamp
        while self._driver.latest_stamp() < asked:
            await next_tick()
        frame = latest()
        while self._clock.stamp < frame.stamp:  # The robot's posture is not yet known that late.
            await next_tick()
        pose = self._pose_at(frame.stamp)
        scan = Scan(frame.colour, frame.depth, self.intrinsics, pose, frame.stamp)
        publish(f"camera/{self.name}", scan)
        return scan

    def tool_pose_facing(
        self,
        point: ArrayLike,
        distance: float,
        direction: ArrayLike | None = None,
        right: ArrayLike | None = None,
    ) -> Pose:
        """The tool pose that puts a point in the middle of the image, `distance` away.

        The camera looks along `direction`, or else along its present line to the point. The
        image's rows run towards `right`, or else it turns no more than it must.
        """
        if not isinstance(self._mount, ArmView):
            raise Failure(f"{self.name} is not on an arm, so it cannot be aimed", code="fixed")
        here, target = self.pose, np.asarray(point, float)
        z = target - here.position if direction is None else np.array(direction, float)
        z = z / np.linalg.norm(z) if np.linalg.norm(z) > 1e-9 else here.rotation[:, 2]
        x = here.rotation[:, 0] if right is None else np.array(right, float)
        x = x - (x @ z) * z
        x = x if np.linalg.norm(x) > 0.1 else np.cross(here.rotation[:, 1], z)
        x = x / np.linalg.norm(x)
        facing = Pose(target - distance * z, np.column_stack([x, np.cross(z, x), z]))
        return facing @ here.inverse() @ self._mount.pose
