"""Where an arm can be sent, and what is known of getting there."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated

from sapwood.core.geometry import Array, Pose
from sapwood.core.resources import Names
from sapwood.core.units import Angle
from sapwood.core.validation import Spec


class Joints(Spec):
    """A posture. In YAML, `{joints: [0, -90 deg, ...]}`."""

    joints: tuple[Angle, ...]


Target = Annotated[str, Names("pose")] | Joints | Pose
"""A pose that the cell names, a posture, or a tool pose in the world frame."""

Route = Pose | Sequence[Pose]
"""A tool pose, or several that the tool is to pass through along straight lines."""

Ignore = str | Iterable[str]
"""Obstacles, shapes or devices that the hand, and what it holds, may touch."""


@dataclass(frozen=True, slots=True, eq=False)
class Course:
    """A route, and the ways in which the tool may have to go on from its end."""

    route: Sequence[Pose]
    sequels: Sequence[Sequence[Pose]]
    """Each is evenly spaced poses, joined by straight lines."""


@dataclass(frozen=True, slots=True, eq=False)
class Reach:
    """Whether an arm can take a route. True if it can."""

    joints: Array | None
    """The posture at the route's first pose, from which the rest can be followed."""
    travel: float = math.inf
    """How far that posture is from the present one, in radians."""
    reason: str = ""
    """Why the route cannot be taken."""
    progress: float = 1.0
    """For a course, the share of its sequels that can be followed, on average."""
    near_singularity: bool = False
    """Whether its lines pass so near one that a line a few centimetres off may not be possible."""

    def __bool__(self) -> bool:
        return self.joints is not None


def names_in(ignore: Ignore) -> frozenset[str]:
    return frozenset([ignore] if isinstance(ignore, str) else ignore)


def poses_in(route: Route) -> list[Pose]:
    return [route] if isinstance(route, Pose) else list(route)
