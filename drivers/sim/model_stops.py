"""Gives stops to the doors and drawers of a model file that leaves them out.

Parts do not collide with their frame, so one without a stop at zero would swing right through it.
"""

import math

import mujoco
import numpy as np

from sapwood.core.geometry import Array
from sapwood.drivers.sim.model_joints import HINGE, SLIDE, SMALLEST_PART, shut_state, solid_points
from sapwood.perception.shapes.articulated.physics import set_limits

WIDEST = math.radians(120)
"""How far a door opens, if its file does not say."""
DRAWN = 0.75
"""The share of the furniture's depth by which a drawer then comes out."""
OFF_CENTRE = 0.3
"""The least share of its reach by which a door's middle is off its axis. A wheel's is on it."""


def add_stops(spec: mujoco.MjSpec, model: mujoco.MjModel) -> bool:
    """For each part with no limits, or with limits on both sides of zero. Says if there was one."""
    data, changed = shut_state(model), False
    solids = solid_points(model, data)
    for joint in range(model.njnt if 0 in solids else 0):
        body, kind = int(model.jnt_bodyid[joint]), int(model.jnt_type[joint])
        limits = model.jnt_range[joint] if model.jnt_limited[joint] else np.array([-1, 1]) * np.inf
        rides = model.body_weldid[model.body_parentid[body]] or model.body_jntnum[body] > 1
        if rides or kind not in (int(HINGE), int(SLIDE)) or not limits[0] < 0 < limits[1]:
            continue
        anchor = data.xanchor[joint] if kind == int(HINGE) else None
        if body not in solids or (way := _way(solids[body], data.xaxis[joint], anchor)) is None:
            continue
        part, frame = solids[body] @ way, solids[0] @ way
        sign = 1 if part.max() - frame.max() > frame.min() - part.min() else -1
        inward, outward = np.abs(limits[::sign])
        if inward == outward:
            outward = min(outward, DRAWN * np.ptp(frame) if anchor is None else WIDEST)
        elif inward > outward:
            continue
        set_limits(spec, model.joint(joint).name, 0.0, sign * outward)
        changed = True
    return changed


def _way(points: Array, axis: Array, anchor: Array | None) -> Array | None:
    """In which a part sets off as its joint grows, or None if it is no door or drawer."""
    if np.median(np.ptp(points, axis=0)) < SMALLEST_PART:
        return None
    if anchor is None:
        return axis
    way = np.cross(axis, (points.min(axis=0) + points.max(axis=0)) / 2 - anchor)
    reach = np.linalg.norm(np.cross(axis, points - anchor), axis=1).max()
    return way / np.linalg.norm(way) if np.linalg.norm(way) > OFF_CENTRE * reach else None
