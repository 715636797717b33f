"""How good an interaction was, from 0 to 1.

The paper's rule is met by a nudge. A robot needs a grasp that holds for the whole opening, and a
push that goes on working, so what moved its part in physics is then graded by its geometry.
"""

import numpy as np

from sapwood.core.geometry import Array, Pose
from sapwood.perception.affordance.maps import Action
from sapwood.perception.shapes.articulated.furniture import Furniture, Handle, Part
from sapwood.training.affordance.bench import HAND, Outcome

SLIPPED, BY_THE_EDGE = 0.1, 0.3
"""The best grades of a pull that lost its hold, and of one that held something but no handle."""
MARGIN = 0.04
"""Metres from a panel's edge within which a push may slide off."""


def grade(furniture: Furniture, action: Action, pose: Pose, outcome: Outcome) -> float:
    if outcome.part < 0:
        return 0.0
    part = furniture.parts[outcome.part]
    shut = part.motion(part.start).inverse() @ pose
    against = -float(part.opening_direction(shut.position) @ shut.rotation[:, 2])
    aligned = _falling(np.degrees(np.arccos(np.clip(against, -1, 1))), 0, 120)
    if action == "push":
        return aligned * _push(part, shut.apply((0, 0, HAND.tip_depth)))
    if outcome.on_handle and part.handle:
        return aligned * (0.4 + 0.6 * _firmness(part.handle, shut))
    return aligned * (BY_THE_EDGE if outcome.held else SLIPPED)


def _firmness(handle: Handle, tool: Pose) -> float:
    """1 for fingers that close squarely on the middle of a handle, and reach well past it."""
    held = handle.grip.inverse() @ tool
    x, y, z = held.position
    seated = _falling(z, -0.002, HAND.tip_depth + 0.003)
    if handle.kind == "knob":
        return seated * _falling(float(np.hypot(x, y)), 0.002, 0.018)
    square = _falling(np.degrees(np.arcsin(min(abs(held.rotation[0, 1]), 1))), 2, 40)
    room = max(handle.length / 2 - 0.012, 0.005)
    between_posts = _falling(abs(x), room, room + 0.025) * (1 - 0.15 * min(abs(x) / room, 1))
    return seated * square * between_posts * _falling(abs(y), 0.002, 0.025)


def on_panel(part: Part, point: Array) -> tuple[float, float]:
    """How far a point is out from the shut part's outer face, and in from that face's edge."""
    panel = part.solids[0]
    local, thin = panel.pose.inverse().apply(point), int(panel.half.argmin())
    if panel.kind == "box":
        inside = float(np.delete(panel.half - np.abs(local), thin).min())
    else:
        inside = float(panel.half[0] - np.hypot(*local[:2]))
    outward = np.sign(panel.pose.rotation[:, thin] @ part.opening_direction(panel.pose.position))
    return float(outward * local[thin] - panel.half[thin]), inside


def _push(part: Part, tip: Array) -> float:
    """1 for fingertips on the outer face of the panel, far from the hinge and clear of the edge."""
    height, inside = on_panel(part, tip)
    on_face = _falling(-height, 0.008, 0.03) * (0.55 + 0.45 * _falling(height, 0.015, 0.035))
    leverage = 1.0
    if part.joint == "hinge":
        arm = float(np.linalg.norm(np.cross(part.axis, tip - part.anchor)))
        leverage = min(arm / (0.8 * part.lever), 1.0)
    return (0.15 + 0.85 * on_face * leverage) * (1 - 0.55 * _falling(inside, 0, MARGIN))


def _falling(value: float, full: float, none: float) -> float:
    """1 up to `full`, falling straight to 0 at `none`."""
    return float(min(max((none - value) / (none - full), 0.0), 1.0))
