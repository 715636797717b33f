"""Takes one arm, or several in step, along timed legs."""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise

import numpy as np

from sapwood.core.errors import Failure
from sapwood.core.geometry import Array
from sapwood.core.resources import Resource
from sapwood.core.tasks import next_tick, require
from sapwood.drivers.motion.arm_control import ArmControl
from sapwood.drivers.motion.control import Command, come_to_rest, ending_at_rest
from sapwood.drivers.motion.trajectory import Leg, track

MAX_DELAY = 0.08
"""The seconds by which an arm may run late before it is hurried."""
GAIN = 8.0
"""The rate, in 1/s, at which an error is taken out."""
MAX_ERROR = 0.06
"""An arm that is more radians than this from its path is blocked."""
LAGGING = (0.005, 0.03)
"""Between these errors in radians, the trajectory slows to a quarter to let the arm catch up."""
ARRIVED = 2.5e-4
"""The error in radians at which a move is over: a third of a millimetre at 1.3 m."""
SETTLING_TIME = 2.0
"""The seconds that an arm may take to get that near."""
SLIDER_PATIENCE = 10.0
"""The seconds that a move waits while the speed slider is at zero."""


class Follower:
    def __init__(
        self,
        devices: Sequence[Resource],
        controls: Sequence[ArmControl],
        ignore: frozenset[str],
        touched: Callable[[Array], bool] | None = None,
    ) -> None:
        """`touched` is given the joints' next step, and ends the move by returning True."""
        self._devices, self._controls = devices, controls
        self._ignore, self._touched = ignore, touched
        self._chain = np.concatenate([control.chain for control in controls])
        ends = accumulate((len(control.chain) for control in controls), initial=0)
        self._shares = [slice(*span) for span in pairwise(ends)]
        self._name = " and ".join(control.name for control in controls)

    async def follow(self, legs: Sequence[Leg]) -> bool:
        """Returns whether it ended by touching. Either way, and on failure, the arms are still."""
        return await ending_at_rest(self._controls, self._follow_all(legs))

    async def _follow_all(self, legs: Sequence[Leg]) -> bool:
        for leg in legs:
            if await self._follow(leg, leg is legs[-1]):
                return True
        return False

    async def _follow(self, leg: Leg, settle: bool) -> bool:
        controls, clock = self._controls, self._controls[0].clock
        q, out = controls[0].posture.q, np.empty((3, len(self._chain)))
        gain = min(GAIN, 0.3 / clock.period)
        course, time, waited, halts = leg.course(0.0), 0.0, 0.0, self._halts()
        error = 0.0
        while True:
            scale = min(control.state.speed_scale for control in controls)
            lag = min(max(error - LAGGING[0], 0.0) / (LAGGING[1] - LAGGING[0]), 1.0)
            pace = scale * (1 - 0.75 * lag)
            horizon = max(control.horizon for control in controls)
            places = (
                course.at(time - (MAX_DELAY + clock.period) * scale),
                course.at(time),
                course.at(time + clock.period * pace),
                course.at(time + horizon * scale),
            )
            error = track(leg.knots, leg.points, leg.tangents, places, q[self._chain], out)
            if self._touched is not None and self._touched(out[0]):
                return True
            if not error < MAX_ERROR:
                reason = f"{self._name} is blocked or was moved: it is off its path"
                raise Failure(f"{reason} by {np.degrees(error):.1f} deg", code="blocked")
            over = time >= course.duration + MAX_DELAY * scale
            if time >= course.duration and not settle:
                return False
            if over and error < ARRIVED:
                return False
            waited = waited + clock.period if over or scale < 0.01 else 0.0
            self._check_patience(waited, scale, error)
            self._command(out[0] / clock.period + out[1] * (gain * min(1.0, 3 * scale)), out[2])
            before = clock.stamp
            await next_tick()
            time += (clock.stamp - before) * pace
            if self._halts() != halts:
                await come_to_rest(controls)
                start = leg.nearest(q[self._chain], places[0], places[3] + 1.0)
                course, time, halts = leg.course(start), 0.0, self._halts()

    def _command(self, velocity: Array, ahead: Array) -> None:
        for device, control, share in zip(self._devices, self._controls, self._shares, strict=True):
            require(device)
            # The controller will multiply by its slider what it is sent.
            wanted = velocity[share] / max(control.state.speed_scale, 0.01)
            control.request(Command(wanted, self._ignore, ahead[share], self._controls))

    def _check_patience(self, waited: float, scale: float, error: float) -> None:
        if scale < 0.01:
            if waited > SLIDER_PATIENCE:
                raise Failure(f"{self._name} does not move: its speed slider is at 0", "blocked")
        elif waited > SETTLING_TIME / min(1.0, 3 * scale):
            reason = f"{self._name} is blocked {np.degrees(error):.2f} deg short of its target"
            raise Failure(reason, code="blocked")

    def _halts(self) -> int:
        return sum(control.halts for control in self._controls)
