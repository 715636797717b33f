"""A thing that opens: its solids, its moving parts and their handles.

Its frame has z up and its origin under the middle of its body. Its front faces -x, so with no turn
it faces a robot that stands at the origin. Everything is given in that frame, with all parts shut.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from sapwood.core.geometry import Array, Pose, rotation_from_rotvec
from sapwood.perception.mesh import Mesh, join_meshes
from sapwood.perception.shapes.surfaces import box_mesh, capsule_mesh, cylinder_mesh, sphere_mesh

Rgb = tuple[int, int, int]
Hinge = Literal["left", "right", "top", "bottom"]
"""The edge that a door turns about, as seen from the front."""
HandleKind = Literal["bar", "loop", "knob", "none"]


@dataclass(frozen=True, slots=True, eq=False)
class Solid:
    """What cameras see is also what collides."""

    kind: Literal["box", "cylinder", "capsule", "ellipsoid"]
    half: Array
    """Half of its size. A round one has its axis along z, and a capsule's ends come on top."""
    pose: Pose
    colour: Rgb

    def moved(self, pose: Pose) -> "Solid":
        return replace(self, pose=pose @ self.pose)

    def mesh(self) -> Mesh:
        if self.kind == "box":
            mesh = box_mesh(2 * self.half)
        elif self.kind == "ellipsoid":
            mesh = replace(ball := sphere_mesh(1.0), vertices=ball.vertices * self.half)
        else:
            make = cylinder_mesh if self.kind == "cylinder" else capsule_mesh
            mesh = make(self.half[0], 2 * self.half[2])
        return mesh.moved(self.pose).painted(self.colour)


@dataclass(frozen=True, slots=True, eq=False)
class Handle:
    kind: HandleKind
    solids: tuple[Solid, ...]
    grip: Pose
    """The middle of what a hand holds: z points away from the part, and x runs along a bar."""
    length: float
    """Metres along x that can be held."""
    thickness: float
    """Metres between fingers that close on it along y."""
    friction: float | None = None
    """Against anything that touches it. None leaves that to the two surfaces."""

    def moved(self, pose: Pose) -> "Handle":
        solids = tuple(solid.moved(pose) for solid in self.solids)
        return replace(self, solids=solids, grip=pose @ self.grip)


@dataclass(frozen=True, slots=True, eq=False)
class Part:
    """A door, drawer or lid. Its joint is at 0 when it is shut, and at `travel` when wide open."""

    name: str
    joint: Literal["hinge", "slide"]
    anchor: Array
    """A point on the joint's axis."""
    axis: Array
    travel: float
    """Radians or metres."""
    solids: tuple[Solid, ...]
    handle: Handle | None
    lever: float
    """Metres that its free edge moves for each unit of the joint."""
    mass: float
    space: Array
    """The low and high corners of the clear space behind it, or in it if it is a drawer."""
    resistance: float = 0.0
    """Newtons at its free edge that keep it moving."""
    start: float = 0.0
    locked: bool = False

    def motion(self, position: float) -> Pose:
        """Takes a point of the shut part to where it is with the joint at `position`."""
        if self.joint == "slide":
            return Pose().shifted(self.axis * position)
        return Pose.about(self.anchor, rotation_from_rotvec(self.axis * position))

    def opening_direction(self, points: Array) -> Array:
        """The unit vector along which each point moves as the part opens."""
        if self.joint == "slide":
            return np.broadcast_to(self.axis, np.shape(points))
        along = np.cross(self.axis, points - self.anchor)
        return np.array(along / (np.linalg.norm(along, axis=-1, keepdims=True) + 1e-12))


@dataclass(frozen=True, slots=True, eq=False)
class Furniture:
    size: Array
    """Its body's length from front to back, width and height, without handles and trim."""
    solids: tuple[Solid, ...]
    """Those that do not move."""
    parts: tuple[Part, ...]

    @property
    def corners(self) -> Array:
        """Of its body."""
        return box_mesh(self.size, (0, 0, self.size[2] / 2)).vertices

    @property
    def start(self) -> Array:
        """Each part's joint position at the start."""
        return np.array([part.start for part in self.parts])

    def meshes(self) -> list[Mesh]:
        """For a `Stage`: mesh 0 is the body, 1 + 2 i is part i, and 2 + 2 i is its handle."""
        groups = [self.solids]
        for part in self.parts:
            groups += [part.solids, part.handle.solids if part.handle else ()]
        nothing = Mesh(np.zeros((0, 3)), np.zeros((0, 3), np.int32)).painted((0, 0, 0))
        return [join_meshes([nothing, *(solid.mesh() for solid in group)]) for group in groups]

    def poses(self, positions: Sequence[float] | Array | None = None) -> list[Pose]:
        """Where each of `meshes` is with the joints at `positions`, or else at their start."""
        joints = zip(self.parts, self.start if positions is None else positions, strict=True)
        return [Pose(), *(pose for part, at in joints for pose in [part.motion(at)] * 2)]


def slab(low: ArrayLike, high: ArrayLike, colour: Rgb) -> Solid:
    """A box between two opposite corners."""
    a, b = np.asarray(low, float), np.asarray(high, float)
    return Solid("box", np.abs(b - a) / 2, Pose().shifted((a + b) / 2), colour)


def rod(
    kind: Literal["box", "cylinder", "capsule"],
    ends: ArrayLike,
    radius: float | tuple[float, float],
    colour: Rgb,
) -> Solid:
    """From one point to another. A box in the xz plane has its second radius along y."""
    start, end = np.asarray(ends, float)
    length = float(np.linalg.norm(end - start))
    z = (end - start) / length
    x = np.cross((0, 1, 0) if abs(z[1]) < 0.9 else (0, 0, 1), z)
    x /= np.linalg.norm(x)
    pose = Pose((start + end) / 2, np.column_stack([x, np.cross(z, x), z]))
    return Solid(kind, np.array([*np.broadcast_to(radius, 2), length / 2]), pose, colour)
