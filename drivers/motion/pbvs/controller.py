"""Takes a body towards its plan, one guarded command in each tick."""

import math

import numpy as np

from sapwood.core.geometry import Array, Pose
from sapwood.drivers.motion.arm_control import ArmControl
from sapwood.drivers.motion.base_control import BaseControl
from sapwood.drivers.motion.collision import CollisionModel
from sapwood.drivers.motion.control import Command, Control, raise_refusal
from sapwood.drivers.motion.pbvs.berthing import Plan
from sapwood.drivers.motion.pbvs.body import Body
from sapwood.drivers.motion.pbvs.guidance import Aim, tool_twist
from sapwood.drivers.motion.pbvs.route import Route
from sapwood.drivers.motion.pbvs.whole_body import View, WholeBody

DRIVING, BERTHED = 3.0, 0.02
"""The weight of the base's velocity against the tool's. At its berth it moves if the arm needs."""
REACH_FROM, REACH_OVER = 0.25, 0.7
"""The tool goes wholly for its goal within the first of the berth, in metres, and begins to over
the second."""
ASKEW = 0.45
"""Radians by which a target may be off a berthed base's heading before it turns."""
GENTLY = (0.4, 0.1)
"""While the tool keeps up with its goal, a base that moves to a new berth may use this share of
the tool's speed, so that the arm can make up for it; and its velocity has this weight."""


class Controller:
    def __init__(
        self, body: Body, arm: ArmControl, base: BaseControl | None, view: View | None
    ) -> None:
        self._body, self._arm, self._base = body, arm, base
        self._watching = view is not None and view.frame == body.limb.frame
        self.whole_body = WholeBody(body, base.max_speeds if base else np.zeros(0), view)
        self._controls: list[Control] = [base, arm] if base else [arm]
        rates = [body.limb.max_acceleration] * len(body.limb.chain)
        self._changes = arm.clock.period * np.array([*(base.accelerations if base else ()), *rates])
        self._last = np.zeros(len(self._changes))

    def step(
        self, model: CollisionModel, plan: Plan, aim: Aim, tool: Pose, keeping_up: bool
    ) -> None:
        """Raises what the guard had against the last step."""
        arm, base, body, q = self._arm, self._base, self._body, self._arm.posture.q
        raise_refusal(self._controls)
        if arm.sent is None:
            self._last[:] = 0.0
        drive, reaching, gaze = (0.0, 0.0, BERTHED), 1.0, aim.centre
        foot = carried = body.foot
        if base and plan.route:
            place = q[body.wheels]
            drive = self._drive(plan.route, place, aim.centre, float(base.max_speeds[0]))
            away = 0.0 if plan.route.arrived else math.dist(place[:2], plan.route.berth[:2])
            reaching = min(1.0, max(0.0, 1 - (away - REACH_FROM) / REACH_OVER)) * bool(aim.goal)
            if keeping_up and not plan.route.arrived:
                most = GENTLY[0] * body.limb.tool_speed
                speed, turn = (max(-most, min(value, most)) for value in drive[:2])
                drive, reaching = (speed, turn, GENTLY[1]), 1.0
            if reaching < 1:
                foot, carried, ahead = self._carrier(place)
                gaze = gaze if self._watching else reaching * gaze + (1 - reaching) * ahead
        twist = tool_twist(body, tool, aim, reaching, foot, carried, gaze)
        rates = self.whole_body.solve(model, q, twist, drive, (aim.centre, aim.velocity))
        # The guard would limit the base and the arm apart, which would bend the tool's path.
        first = 2 * body.mobile
        change = rates / arm.excess(rates[first:]) - self._last
        self._last = rates = self._last + change / max(1.0, np.abs(change / self._changes).max())
        arm.request(Command(rates[first:].copy(), frozenset(), partners=self._controls))
        if base:
            base.request(Command(rates[:first].copy(), frozenset(), partners=self._controls))

    def _drive(
        self, route: Route, place: Array, centre: Array, top_speed: float
    ) -> tuple[float, float, float]:
        if not route.arrived:
            return *route.drive(place, top_speed), DRIVING
        if route.exact:
            return 0.0, 0.0, DRIVING
        bearing = math.atan2(centre[1] - place[1], centre[0] - place[0])
        error = math.remainder(bearing - place[2], math.tau)
        return 0.0, math.copysign(max(abs(error) - ASKEW, 0.0), error), BERTHED

    def _carrier(self, place: Array) -> tuple[Array, Array, Array]:
        """The arm's base, its velocity, and a point on the floor well ahead of it."""
        (x, y, yaw), (forward, left, up) = place.tolist(), self._body.foot.tolist()
        cosine, sine, (speed, turn) = math.cos(yaw), math.sin(yaw), self._last[:2].tolist()
        dx, dy = cosine * forward - sine * left, sine * forward + cosine * left
        velocity = np.array([speed * cosine - turn * dy, speed * sine + turn * dx, 0.0])
        ahead = np.array([x + 2 * cosine, y + 2 * sine, 0.0])
        return np.array([x + dx, y + dy, up]), velocity, ahead
