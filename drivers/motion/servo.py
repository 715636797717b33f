"""Joint velocities for a twist of the tool."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from sapwood.core.errors import Failure
from sapwood.core.geometry import Array, Pose, rotvec_from_rotation
from sapwood.drivers.motion.arm_control import ArmControl
from sapwood.drivers.motion.base_control import BaseControl
from sapwood.drivers.motion.control import Command, Control, raise_refusal
from sapwood.drivers.motion.kinematics import away_from_limits, resolve

DAMPING = 1e-4
"""Keeps joint speeds finite at a singularity, and changes little away from one."""
SPARE_GAIN = 3.0
"""A redundant arm's speed away from a joint limit, in rad/s for each unit of twist."""
HELD_ZONE = 0.05
"""Radians from its limit at which such an arm's joint is held, if the others can do its work."""
HELD_ERROR = 0.03
"""The share of the twist that they may fall short by."""


def as_twist(values: ArrayLike, name: str) -> Array:
    twist = np.array(values, float)
    if twist.shape != (6,) or not np.isfinite(twist).all():
        reason = f"A twist for {name} is six finite numbers, not {twist.tolist()}"
        raise Failure(reason, code="bad_command")
    return twist


def twist_between(start: Pose, end: Pose) -> Array:
    """What takes one pose to another in a second."""
    turn = rotvec_from_rotation(end.rotation @ start.rotation.T)
    return np.concatenate([end.position - start.position, turn])


def rates_for(control: ArmControl, twist: Array) -> Array:
    """Damped least squares, refined once so that the damping does not bend the direction."""
    limb, rates, work = control.limb, np.zeros(len(control.chain)), np.empty((6, 7))
    if len(rates) > 6:
        gain = SPARE_GAIN * min(0.2, float(twist @ twist) ** 0.5)
        away_from_limits(limb.joints, limb.chain, control.posture.q, gain, rates)
    jacobian = control.jacobian()
    for _ in range(2):
        resolve(jacobian, twist, DAMPING, rates, work)
    if len(rates) > 6:
        q = control.state.q
        free = np.where(rates > 0, limb.upper - q, q - limb.lower) > HELD_ZONE
        if not free.all():
            others = rates * free
            for _ in range(2):
                resolve(jacobian * free, twist, DAMPING, others, work)
            if np.linalg.norm(jacobian @ others - twist) < HELD_ERROR * np.linalg.norm(twist):
                return others
    return rates


def servo_together(
    arms: Sequence[ArmControl],
    twists: Array,
    base: BaseControl | None,
    drive: tuple[float, float],
    ignore: frozenset[str],
) -> None:
    """Command arms, and a base that may carry them, so that the tools move so in the world."""
    controls: list[Control] = [*arms, base] if base else [*arms]
    raise_refusal(controls)
    own, carried, excess = [], [], 1.0
    for arm, twist in zip(arms, twists, strict=True):
        own.append(rates_for(arm, as_twist(twist, arm.name)))
        carried.append(rates_for(arm, _carried(arm, base)) if base else 0.0)
        excess = max(excess, arm.excess(own[-1]))
    for arm, rates, drift in zip(arms, own, carried, strict=True):
        arm.request(Command(rates / excess - drift, ignore, partners=controls))
    if base:
        base.request(Command(np.array(drive, float) / excess, frozenset(), partners=controls))


def _carried(arm: ArmControl, base: BaseControl) -> Array:
    """The twist that the base's present motion gives an arm's tool."""
    joints, state = arm.limb.joints, base.state
    if joints[arm.chain[0]]["parent"] != base.chain[-1] + 1:
        return np.zeros(6)
    speed, turn = (state.speed, state.turn_rate) if base.sent is None else base.sent
    x, y, _ = arm.tool_pose().position - (state.x, state.y, 0.0)
    forward = speed * np.cos(state.yaw), speed * np.sin(state.yaw)
    return np.array([forward[0] - turn * y, forward[1] + turn * x, 0.0, 0.0, 0.0, turn])
