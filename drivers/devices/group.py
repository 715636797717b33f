"""Several devices that move as one: arms side by side, or a base and its arm."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from sapwood.core.geometry import Pose
from sapwood.core.tasks import require
from sapwood.drivers.devices.arm import Arm
from sapwood.drivers.devices.base import Base
from sapwood.drivers.devices.targets import Ignore, names_in


class Group:
    """Made inside a skill, from devices that it holds.

    Their commands are sent in the same tick, and if the guard refuses one, all of them brake.
    """

    def __init__(self, *devices: Arm | Base) -> None:
        self.arms = [device for device in devices if isinstance(device, Arm)]
        self.bases = [device for device in devices if isinstance(device, Base)]
        if not self.arms or len(self.bases) > 1 or len(set(devices)) < len(devices):
            raise ValueError("A group is one or more different arms, and at most one base")
        self._devices = devices

    async def move_linear(
        self, targets: Sequence[Pose], *, speed: float | None = None, ignore: Ignore = ()
    ) -> None:
        """Move each arm's tool straight to its target. All start together and arrive together."""
        self._require(len(targets))
        controls = [arm._control for arm in self.arms]
        await self.arms[0]._moves.lines(
            self.arms, controls, [targets], speed, None, names_in(ignore)
        )

    def servo(
        self, twists: ArrayLike, *, drive: tuple[float, float] = (0.0, 0.0), ignore: Ignore = ()
    ) -> None:
        """Move each tool at its twist in the world for this tick, while the base drives.

        The arms make up for the base's motion. If one twist is over a limit, all are slowed alike.
        """
        rows = np.atleast_2d(np.asarray(twists, float))
        self._require(len(rows))
        arms = [arm._control for arm in self.arms]
        base = self.bases[0]._control if self.bases else None
        self.arms[0]._moves.servo_together(arms, rows, base, drive, names_in(ignore))

    def _require(self, count: int) -> None:
        if count != len(self.arms):
            raise ValueError(f"The group has {len(self.arms)} arms, but was given {count} targets")
        for device in self._devices:
            require(device)
