"""The tool as a spring: by admittance, or by the controller's own impedance mode."""

import math
from collections.abc import Callable

import numpy as np

from sapwood.core.errors import Failure
from sapwood.core.geometry import Array, Pose, rotation_from_rotvec
from sapwood.core.resources import Resource
from sapwood.core.tasks import next_tick, require
from sapwood.drivers.interfaces import Impedance
from sapwood.drivers.motion.arm_control import ArmControl
from sapwood.drivers.motion.control import Command, ending_at_rest
from sapwood.drivers.motion.ik import check_pose
from sapwood.drivers.motion.servo import rates_for, twist_between

DAMPING = np.repeat([1000.0, 30.0], 3)
"""Of admittance, in N s/m and Nm s/rad, away from hard surfaces."""
HARD_DAMPING = 10.0
"""The factor by which it may grow on one, where a delayed arm would otherwise bounce."""
SOFT_RISE = 150.0
"""A force that changes by more N/s than this shows a hard surface."""
TOUCHING = 3.0
"""Below this many newtons, the damping relaxes again."""
CONTACT_SPEED = 0.01
"""The default speed in m/s of a motion that is meant to touch something, which may be hard."""
RELIEF_TIME = 1.0
"""For how many seconds at most an overloaded tool gives way, at that speed."""
PULL_SHARE = 0.8
"""The share of the force and torque limits at which the spring's pull stops growing."""
SETTLED = (0.0002, 0.001)
"""The tool has settled once it stays within these metres and radians for `SETTLING_WINDOW`."""
SETTLING_WINDOW = 0.4
"""Seconds."""
PATIENCE = 60.0
"""The seconds for which it may go on moving, when it is only to settle."""


async def comply(
    device: Resource,
    control: ArmControl,
    target: Callable[[], Pose],
    stiffness: tuple[float, float],
    speed: float,
    finished: Callable[[float], bool] | None,
    ignore: frozenset[str],
) -> None:
    """`finished` is told the seconds so far. Without it, this ends when the tool has settled."""
    if not all(0 <= value < math.inf for value in stiffness):
        raise Failure(f"A stiffness is finite and not negative, not {stiffness}", "bad_command")
    clock, limits = control.clock, control.limits
    most = PULL_SHARE * limits.force, PULL_SHARE * limits.torque
    anchor = marked = control.tool_pose()
    start = marked_at = clock.now
    halts, hardness, felt = control.halts, 1.0, control.tool_wrench()
    while not (finished and finished(clock.now - start)):
        pose, goal = control.tool_pose(), target()
        check_pose(control.limb, control.posture.q, goal)
        if control.halts != halts:
            anchor, halts, marked_at = pose, control.halts, clock.now
        if finished is None:
            if any(np.greater(pose.distance_to(marked), SETTLED)):
                marked, marked_at = pose, clock.now
            elif clock.now - marked_at > SETTLING_WINDOW:
                return
            if clock.now - start > PATIENCE:
                raise Failure(f"{control.name} does not settle", code="blocked")
        require(device)
        if isinstance(control.driver, Impedance):
            stretch = [limit / max(k, 1e-9) for limit, k in zip(most, stiffness, strict=True)]
            goal = _moved(pose, _capped(twist_between(pose, goal), *stretch))
            speeds = min(speed, control.limb.tool_speed), control.limb.tool_turn_rate / 2
            twist = _capped(twist_between(anchor, goal) / clock.period, *speeds)
            anchor = _moved(anchor, twist * clock.period)
            if any(np.greater(anchor.distance_to(goal), SETTLED)):
                marked_at = clock.now  # The pull is still growing.
            spring = control.base_pose().inverse() @ anchor, stiffness
            # The guard looks ahead along where the arm is going and where it is being pulled.
            heading = control.state.dq + rates_for(control, twist_between(pose, anchor) + twist)
            control.request(Command(heading, ignore, spring=spring))
        else:
            pull = _capped(np.repeat(stiffness, 3) * twist_between(pose, goal), *most)
            earlier, felt = felt, control.tool_wrench()
            if math.hypot(*felt[:3]) < TOUCHING:
                hardness -= (hardness - 1) * clock.period
            rise = math.dist(felt[:3], earlier[:3]) / (SOFT_RISE * clock.period)
            hardness = min(HARD_DAMPING, hardness * max(1.0, rise))
            slowing = math.hypot(*pull[:3]) / (DAMPING[0] * speed)
            twist = (pull + felt) / (DAMPING * max(hardness, slowing))
            control.request(Command(rates_for(control, twist), ignore))
        await next_tick()
    if refusal := control.take_refusal():
        raise refusal


async def relieve(device: Resource, control: ArmControl, ignore: frozenset[str]) -> None:
    """Give way to a force that is over the limit. A planned path might begin by dragging on it."""
    limit, end = control.limits.force, control.clock.now + RELIEF_TIME
    force = control.tool_wrench()[:3]
    if math.hypot(*force) <= limit:
        return
    twist = np.r_[force * CONTACT_SPEED / math.hypot(*force), 0.0, 0.0, 0.0]

    async def give_way() -> None:
        while math.hypot(*control.state.wrench[:3]) > 0.1 * limit and control.clock.now < end:
            require(device)
            control.request(Command(rates_for(control, twist), ignore))
            await next_tick()

    await ending_at_rest([control], give_way())


def _capped(twist: Array, linear: float, angular: float) -> Array:
    halves = twist.reshape(2, 3)
    excess = np.maximum(1.0, np.linalg.norm(halves, axis=1) / (linear, angular))
    return np.asarray(halves / excess[:, None]).reshape(6)


def _moved(pose: Pose, twist: Array) -> Pose:
    return Pose(pose.position + twist[:3], rotation_from_rotvec(twist[3:]) @ pose.rotation)
