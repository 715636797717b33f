"""Clouds and actions as the networks see them. The skills and the trainer both come through here.

A network works in a frame that follows the object, so that neither its place, its heading nor
its size matters. The origin is at the tool, z is up, and x points from the object's bulk towards
the tool. With two arms each tool has its own frame, and the other tool is one more input.

Beyond the paper, each point carries the step to the nearest point of the other cloud. Near the
goal the action is nearly linear in those steps, which is what keeps the servo from stalling.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from sapwood.core.geometry import Array, Pose, rotation_from_rotvec, rotvec_from_rotation
from sapwood.perception.networks.levels import Level, group
from sapwood.perception.networks.sampling import Points, normals, search

DENSE = 1024
"""Points kept of a cloud. A network reads the first of them, and measures to all of them."""
FEATURES = 24
CONTEXT = 5
FINE = 0.1
"""In a frame's units: steps of about this length are the ones told apart most finely."""


@dataclass(frozen=True, slots=True)
class Size:
    points: int
    stem: int
    levels: tuple[Level, ...]
    summary: int
    kernels: int


SIZES = {
    "compact": Size(192, 32, (Level(48, 8, 48), Level(12, 10, 96)), 192, 6),
    "paper": Size(1024, 64, (Level(512, 32, 64), Level(128, 64, 128)), 256, 16),
}


@dataclass(frozen=True, slots=True, eq=False)
class Action:
    """How one tool should move, in the world's frame. It turns about its own point."""

    translation: Array
    rotation: Array

    def apply(self, world_from_tool: Pose, gain: float = 1.0) -> Pose:
        """Where the tool is after `gain` of the action."""
        turn = rotation_from_rotvec(gain * rotvec_from_rotation(self.rotation))
        position = world_from_tool.position + gain * self.translation
        return Pose(position, turn @ world_from_tool.rotation)


class Frame(NamedTuple):
    """`local = (world - origin) @ axes / unit`. The axes are left-handed in a mirrored frame."""

    origin: Array
    axes: Array
    unit: float

    def encode(self, action: Action) -> Array:
        """Three numbers for the translation, and the rotation's first two columns."""
        rotation = self.axes.T @ action.rotation @ self.axes
        return np.concatenate([action.translation @ self.axes / self.unit, *rotation.T[:2]])

    def decode(self, numbers: Array) -> Action:
        """The inverse of `encode`, for any two columns that are not parallel."""
        first = numbers[3:6] / np.linalg.norm(numbers[3:6])
        second = numbers[6:] - first * (first @ numbers[6:])
        second /= np.linalg.norm(second)
        rotation = np.column_stack([first, second, np.cross(first, second)])
        return Action(self.axes @ numbers[:3] * self.unit, self.axes @ rotation @ self.axes.T)


class Encoded(NamedTuple):
    """The arrays hold the current cloud, then the goal."""

    frame: Frame
    features: Points
    """By cloud and point. The first three are the point's place."""
    groups: list[NDArray[np.int64]]
    context: Points


def encode(
    current: Points,
    goal: Points,
    tools: NDArray[Any],
    size: Size,
    *,
    mirrored: bool = False,
    yaw: float = 0.0,
) -> Encoded:
    """The clouds come from `spread(cloud, DENSE)`.

    `tools` has the point of the tool in question, then any other tool's. With none, the frame is
    at the current cloud's centre and points to its end that moves. `yaw` turns the frame.
    """
    tools = np.ascontiguousarray(tools, np.float64).reshape(-1, 3)
    frame = Frame(*_frame(current, goal, tools, yaw, -1.0 if mirrored else 1.0))
    features, context = _describe(current, goal, tools, *frame, size.points)
    groups = zip(
        *(group(cloud[: size.points], size.levels) for cloud in (current, goal)), strict=True
    )
    return Encoded(frame, features, [np.array(pair) for pair in groups], context)


@njit(cache=True, nogil=True)
def _frame(current: Any, goal: Any, tools: Any, yaw: float, handedness: float) -> Any:
    few = 128
    both = np.concatenate((current[:few], goal[:few])).astype(np.float64)
    centre = both.sum(axis=0) / len(both)
    unit = max(np.sqrt(((both - centre) ** 2).sum() / len(both)), 0.005)
    if len(tools):
        origin = tools[0].copy()
        offsets, forwards = both - origin, origin - centre
    else:
        origin = both[:few].sum(axis=0) / few
        offsets, forwards = both[:few] - origin, np.zeros(3)
        nearest = search(current[:few], np.ascontiguousarray(goal.T), 1)
        for i in range(few):
            forwards += offsets[i] * np.sqrt(((goal[nearest[i, 0]] - current[i]) ** 2).sum())
    x, y = offsets[:, 0], offsets[:, 1]
    heading = np.arctan2(2 * (x * y).sum(), (x * x - y * y).sum()) / 2
    if np.cos(heading) * forwards[0] + np.sin(heading) * forwards[1] < 0:
        heading += np.pi
    c, s = np.cos(heading + yaw), np.sin(heading + yaw)
    return (
        origin,
        np.array([[c, -s * handedness, 0.0], [s, c * handedness, 0.0], [0, 0, 1.0]]),
        unit,
    )


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _describe(
    current: Any, goal: Any, tools: Any, origin: Any, axes: Any, unit: float, count: int
) -> Any:
    clouds = (_localise(current, origin, axes, unit), _localise(goal, origin, axes, unit))
    hands = _localise(tools.astype(np.float32), origin, axes, unit)
    features = np.zeros((2, count, FEATURES), np.float32)
    for side in range(2):
        own, other = clouds[side], clouds[1 - side]
        points = np.ascontiguousarray(own[:, :count].T)
        nearest = search(points, other, 1)
        facing = normals(points, np.ascontiguousarray(own[:, : DENSE // 2]), 0.22)
        for i in range(count):
            row, across, squared = features[side, i], 0.0, 0.0
            for k in range(3):
                row[k], row[3 + k] = points[i, k], facing[i, k]
                row[6 + k] = other[k, nearest[i, 0]] - points[i, k]
                across, squared = across + row[3 + k] * row[6 + k], squared + row[6 + k] ** 2
            gain = 2 / (np.sqrt(squared) + FINE)
            row[9] = np.sqrt(squared) * gain - 1
            for k in range(3):  # A step along the surface may be only a part that is hidden.
                row[10 + k] = across * row[3 + k] * gain
                row[13 + k] = row[6 + k] * gain - row[10 + k]
                row[6 + k] *= 2
            for k in range(3):  # The moments of both parts of the step, about the origin.
                a, b = (k + 1) % 3, (k + 2) % 3
                row[16 + k] = row[a] * row[10 + b] - row[b] * row[10 + a]
                row[19 + k] = row[a] * row[13 + b] - row[b] * row[13 + a]
            for hand in range(len(tools)):
                x, y, z = row[0] - hands[0, hand], row[1] - hands[1, hand], row[2] - hands[2, hand]
                row[22 + hand] = 2 / (1 + 2 * (x * x + y * y + z * z))
    context = np.zeros(CONTEXT, np.float32)
    context[0] = min(max(2 * np.log(unit / 0.08), -2), 2)
    if len(tools) > 1:
        context[1], context[2:] = 1, hands[:, 1]
    return features, context


@njit(cache=True, nogil=True, fastmath=True)
def _localise(points: Any, origin: Any, axes: Any, unit: float) -> Any:
    """A column for each point."""
    columns, scaled = np.empty((3, len(points)), np.float32), axes / unit
    for i in range(len(points)):
        x, y, z = points[i, 0] - origin[0], points[i, 1] - origin[1], points[i, 2] - origin[2]
        for k in range(3):
            columns[k, i] = x * scaled[0, k] + y * scaled[1, k] + z * scaled[2, k]
    return columns
