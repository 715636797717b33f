"""The servo law: from where a target is now to a twist of the tool.

The twist is proportional to the error in position and in axis and angle, which has no singular
pitch, plus the target's own motion. The pose that it is drawn to always points at the target, and
goes round it, not through it. Far from its berth, the base just carries the tool.
"""

import math
from dataclasses import dataclass

import numpy as np

from sapwood.core.geometry import Array, Pose, rotation_from_rotvec, rotvec_from_rotation
from sapwood.drivers.motion.pbvs.body import Body, cross

GAIN = 2.5
"""In 1/s."""
MOST_ORBIT = 0.6
"""Radians round the target to the farthest point that the tool is drawn straight to."""
CARRIED = (0.58, 0.5)
"""Where the tool is carried: ahead of the arm's base and above it, in lengths of the arm."""
SPEED_SHARE = 0.8
"""The share of the tool's speed limits that closing an error may use."""
_UP = np.array([0.0, 0.0, 1.0])


@dataclass(slots=True, eq=False)
class Aim:
    """A target as of this tick."""

    centre: Array
    velocity: Array
    spin: Array
    goal: Pose | None
    """The tool's, once it has one."""


def tool_twist(
    body: Body, tool: Pose, aim: Aim, reaching: float, foot: Array, carried: Array, gaze: Array
) -> Array:
    """`reaching` goes from 0, where the base carries the tool, to 1, where it makes for its goal.

    `foot` is the arm's base, `carried` the velocity of that, and `gaze` what to point at.
    """
    limb, line = body.limb, gaze - tool.position
    distance = max(math.sqrt(line @ line), 1e-6)
    z = line / distance
    place = velocity = spin = up = np.zeros(3)
    if aim.goal and reaching > 0:
        offset = aim.goal.position - aim.centre
        place = reaching * (aim.centre + _orbit(tool.position - aim.centre, offset))
        velocity, spin = reaching * (aim.velocity + cross(aim.spin, offset)), reaching * aim.spin
        pointed = rotation_from_rotvec(_turn(aim.goal.rotation[:, 2], z))
        up = reaching * pointed @ (aim.goal.rotation @ body.up)
    if reaching < 1:
        x, y, _ = (gaze - foot).tolist()
        out = CARRIED[0] * body.span / max(math.hypot(x, y), 1e-6)
        place = place + (1 - reaching) * (
            foot + np.array([out * x, out * y, CARRIED[1] * body.span])
        )
        velocity, up = velocity + (1 - reaching) * carried, up + (1 - reaching) * _UP
    velocity = velocity + _limited(GAIN * (place - tool.position), limb.tool_speed)
    up = up - (up @ z) * z
    up /= math.sqrt(up @ up) + 1e-12
    wanted = body.rotation(z, up)
    turn = _limited(GAIN * rotvec_from_rotation(wanted @ tool.rotation.T), limb.tool_turn_rate)
    sweep = cross(z, aim.velocity - velocity) / max(distance, 0.1)
    return np.concatenate([velocity, turn + sweep + (spin @ z) * z])


def _orbit(now: Array, goal: Array) -> Array:
    """The goal's offset from the target, turned back to within `MOST_ORBIT` of the tool's."""
    angle = _turn(goal, now)
    size = math.sqrt(angle @ angle)
    return (
        goal if size <= MOST_ORBIT else rotation_from_rotvec(angle * (1 - MOST_ORBIT / size)) @ goal
    )


def _turn(start: Array, end: Array) -> Array:
    """The least rotation from one direction to another, as axis times angle."""
    axis = cross(start, end)
    sine = math.sqrt(axis @ axis)
    return axis * (math.atan2(sine, start @ end) / (sine + 1e-12))


def _limited(vector: Array, limit: float) -> Array:
    return vector / max(1.0, math.sqrt(vector @ vector) / (SPEED_SHARE * limit))
