"""A differential-drive base, as skills see it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from sapwood.core.geometry import Pose
from sapwood.core.resources import Resource
from sapwood.core.tasks import require
from sapwood.core.units import AngularSpeed, Length, Speed
from sapwood.drivers.devices.targets import Ignore, names_in
from sapwood.drivers.interfaces import BaseState

if TYPE_CHECKING:
    from sapwood.drivers.cell import BaseLimits
    from sapwood.drivers.motion.base_control import BaseControl
    from sapwood.perception.pose.marker_specs import Marker, MountedMarker


class BaseView(Resource):
    """A base's state as of this tick. It commands nothing."""

    def __init__(self, control: BaseControl, markers: Mapping[str, MountedMarker]) -> None:
        """`markers` are by the site that carries each."""
        self.name = control.name
        self._control, self._markers = control, markers

    @property
    def state(self) -> BaseState:
        return self._control.state

    @property
    def limits(self) -> BaseLimits:
        return self._control.limits

    @property
    def pose(self) -> Pose:
        """`world_from_base`, with x forward."""
        state = self._control.state
        return Pose.from_xyz_rpy((state.x, state.y, 0.0), (0.0, 0.0, state.yaw))

    @property
    def speed(self) -> Speed:
        return self._control.state.speed

    @property
    def turn_rate(self) -> AngularSpeed:
        return self._control.state.turn_rate

    @property
    def moving(self) -> bool:
        return not self._control.at_rest

    @property
    def driven_since_located(self) -> Length:
        """How far it has gone on odometry alone since `locate` last bore its pose out."""
        return self._control.locator.travelled

    def markers_at(self, stamp: float) -> list[tuple[Marker, Pose]]:
        """The markers on it and on its arms, each with where it was believed to be at a stamp."""
        posture = self._control.posture
        return [
            (marker, posture.skeleton.site_pose(site, posture.at(stamp)) @ marker.pose)
            for site, marker in self._markers.items()
        ]

    def locate(self, believed: Pose, seen: Pose, stamp: float) -> None:
        """Correct odometry, given where a camera in the room saw one of `markers_at(stamp)`."""
        self._control.locator.sighted(believed, seen, stamp)


class Base(BaseView):
    """A base that the skill holds. The guard covers the base and all that it carries."""

    exclusive = True
    moves = True

    def drive(self, speed: float, turn_rate: float, *, ignore: Ignore = ()) -> None:
        """Drive for this tick, in m/s and rad/s, scaled down to the limits.

        Call it on every tick. If the guard refused the last call, this one raises the `Failure`.
        """
        require(self)
        self._control.command((speed, turn_rate), names_in(ignore))

    async def move_to(self, target: Pose, *, speed: float | None = None) -> None:
        """Turn, drive straight and turn again. It fails at an obstacle, and does not go round."""
        require(self)
        await self._control.move_to(self, target, speed)

    def halt(self) -> None:
        self._control.halt()

    @property
    def at_rest(self) -> bool:
        return self._control.at_rest
