"""One step of whole-body control: a quadratic programme, after Haviland and Corke.

The tool's twist is met but for a slack. What freedom is left raises the arm's manipulability and
gives the base the velocity that was asked of it. Dampers slow the body ahead of joint limits,
singularities, obstacles and the edge of a camera's view.
"""

import math
from dataclasses import dataclass

import daqp
import numpy as np

from sapwood.core.geometry import Array
from sapwood.drivers.motion.collision import CollisionModel
from sapwood.drivers.motion.pbvs import programme
from sapwood.drivers.motion.pbvs.body import Body
from sapwood.drivers.motion.solids import transform
from sapwood.perception.scan import Intrinsics

TOOL_WEIGHTS = np.array([1.0, 1.0, 1.0, 0.3, 0.3, 0.3])
ARM_WEIGHT, VIEW_WEIGHT = 2e-4, 30.0
DAMPER_GAIN = 2.0
"""In 1/s: the speed towards a limit that is allowed for each unit of room."""
JOINT_INSET = 0.03
"""Radians from a joint's limit at which its damper stops it."""
LEAST_DEXTERITY, AMPLE_DEXTERITY = 0.08, 0.4
"""The damper stops the arm at the first. Below the second, spare motion is used to raise it."""
VIEW_SHARE = 0.8
"""The share of the image, each way, in which the target's centre is kept."""
WATCHED = 0.012
"""Metres beyond its stop within which a pair is damped, where the present velocity leads."""
MOST_PAIRS = 5
"""Only so many of the nearest are damped, which bounds a step's time. The guard covers all."""
_UNBOUNDED = 1e30


@dataclass(frozen=True, slots=True, eq=False)
class View:
    """A camera on the body, and the inward normals of the sides of what it should keep in view."""

    frame: int
    lens: Array
    planes: Array

    @classmethod
    def of(cls, body: Body, camera: str, lens: Intrinsics) -> "View":
        frame, pose = body.skeleton.sites[f"{camera}/optical"]
        x, y = (VIEW_SHARE * n / 2 for n in (lens.width / lens.fx, lens.height / lens.fy))
        planes = np.array([(1, 0, x), (-1, 0, x), (0, 1, y), (0, -1, y)])
        return cls(frame, transform(pose), planes / np.linalg.norm(planes, axis=1, keepdims=True))


class WholeBody:
    def __init__(self, body: Body, base_speeds: Array, view: View | None) -> None:
        """`base_speeds` is the base's greatest speed and turn rate, or is empty."""
        self._body, self._view, self._first = body, view, 2 * body.mobile
        size = self._size = self._first + len(body.limb.chain) + 1
        self._frames = np.empty((len(body.skeleton.home) + 1, 3, 4))
        self._rows = np.zeros((5 + MOST_PAIRS, size))
        self._lower, self._upper = (
            np.full(size + len(self._rows), s * _UNBOUNDED) for s in (-1, 1)
        )
        self._lower[: self._first], self._upper[: self._first] = -base_speeds, base_speeds
        self._weights = np.diag([*[0.0] * self._first, *[ARM_WEIGHT] * (size - self._first)])
        self._weights[-1, -1] = VIEW_WEIGHT
        self._model: CollisionModel | None = None
        self._stops = self._caps = self._pull = np.zeros(0)
        self._near = np.zeros(0, np.int64)
        self._last = np.zeros(size - 1)

    def solve(
        self,
        model: CollisionModel,
        q: Array,
        twist: Array,
        drive: tuple[float, float, float],
        watched: tuple[Array, Array],
    ) -> Array:
        """The base's speed and turn rate, if there is one, and then the arm's joint rates.

        `drive` is the speed and turn rate that the base should have, and the weight of that.
        `watched` is the point to keep in view, and its velocity.
        """
        body, limb, size, first = self._body, self._body.limb, self._size, self._first
        rows, lower, upper = self._rows, self._lower, self._upper
        hessian, linear, floors = self._weights.copy(), np.zeros(size), lower[size:]
        mechanism = limb.joints, body.chain, body.mobile
        costs = twist, TOOL_WEIGHTS, self._frames, hessian, linear, rows[0]
        dexterity = programme.tool_task(*mechanism, limb.tool, q, *costs) / body.dexterous
        floors[0] = -DAMPER_GAIN * max(1 - LEAST_DEXTERITY / dexterity, 0.0)
        if dexterity < AMPLE_DEXTERITY:
            urge = (1 - dexterity / AMPLE_DEXTERITY) * min(1.0, 10 * math.hypot(*twist.tolist()))
            linear -= ARM_WEIGHT * urge / max(1.0, math.sqrt(rows[0] @ rows[0])) * rows[0]
        if body.mobile:
            hessian[0, 0] += drive[2]
            hessian[1, 1] += drive[2]
            linear[0] -= drive[2] * drive[0]
            linear[1] -= drive[2] * drive[1]
        damping = limb.max_speeds, JOINT_INSET, DAMPER_GAIN, lower[first:], upper[first:]
        programme.joint_bounds(limb.joints, limb.chain, q, *damping)
        if view := self._view:
            camera = self._frames, view.frame, view.lens, view.planes
            programme.view_rows(*mechanism, q, *camera, *watched, DAMPER_GAIN, rows[1:], floors[1:])
        count = 5 + self._damp_obstacles(model, q, rows[5:], floors[5:])
        bounds = upper[: size + count], lower[: size + count]
        rates, _, outcome, details = daqp.solve(hessian, linear, rows[:count], *bounds)
        # Standing still meets every constraint, so only rounding can leave no solution.
        self._last, self._pull = rates[:-1] if outcome > 0 else 0 * self._last, details["lam"]
        return self._last

    def hindrance(self) -> tuple[str, str] | None:
        """What held the last step back most, and a failure's code for it."""
        if not np.any(self._pull):
            return None
        limb, index = self._body.limb, int(np.abs(self._pull).argmax())
        row, joint = index - self._size, index - self._first
        if row >= 5 and self._model:
            return self._model.explain(int(self._near[row - 5]))
        if row > 0:
            return "the target would leave the camera's view", "unreachable"
        if row == 0:
            return f"{limb.name} would be too near a singularity", "unreachable"
        if joint >= 0 and min(self._upper[index], -self._lower[index]) < limb.max_speeds[joint] / 2:
            return f"joint {limb.joint_names[joint]} is at its limit", "joint_limit"
        return None

    def _damp_obstacles(self, model: CollisionModel, q: Array, rows: Array, floors: Array) -> int:
        """Gradients are dear, so only the pairs that the last velocity would bring near get one."""
        body, step = self._body, self._last / DAMPER_GAIN
        if model is not self._model:
            self._model, self._stops = model, body.stops(model)
            self._caps = self._stops + WATCHED
        ahead = q.copy()
        ahead[body.limb.chain] += step[self._first :]
        if body.mobile:
            yaw = q[body.wheels[2]] + step[1] / 2
            ahead[body.wheels] += (step[0] * math.cos(yaw), step[0] * math.sin(yaw), step[1])
        gaps = model.gaps(ahead, self._caps)
        near = np.flatnonzero(gaps < self._caps)
        if len(near) > MOST_PAIRS:
            near = near[np.argsort(gaps[near] - self._caps[near])[:MOST_PAIRS]]
        self._near = near
        if len(near):
            arrays = model.joints, model.solids, model.nodes, model.pairs, model.levers, near
            mechanism = body.chain, body.mobile, q
            programme.obstacle_rows(*arrays, self._stops, *mechanism, DAMPER_GAIN, rows, floors)
        return len(near)
