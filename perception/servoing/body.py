"""A soft body as the robot knows it, and what it can be asked to become. All in the world frame."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from sapwood.core.geometry import Array, Pose
from sapwood.core.units import Angle, Duration, Length, Point
from sapwood.perception.cloud import Indices, Mask, Surface

USUAL_SAG = 0.2
"""Weight per volume over Young's modulus, in 1/m, until a fit says otherwise."""
USUAL_SPREAD = 0.0115
"""Metres: how much material a pinch gathers, until a fit says otherwise."""


@dataclass(frozen=True, slots=True, eq=False)
class Skin:
    """Points of a body's surface. Each is carried by four nodes of its lattice."""

    points: Array
    normals: Array
    carriers: Indices
    weights: Array
    normal_weights: Array
    """Like `weights`, for a normal."""
    seen: Mask
    """Which points are in the latest image. The others are inferred."""
    rest: Array
    """Where each point was when the body was found."""

    def __len__(self) -> int:
        return len(self.points)

    def at(self, nodes: Array) -> Skin:
        """The same material points, with the lattice's nodes at these places."""
        corners = nodes[self.carriers]
        normals = (self.normal_weights[:, None] @ corners)[:, 0]
        normals /= np.sqrt(np.einsum("ij,ij->i", normals, normals) + 1e-12)[:, None]
        return replace(self, points=(self.weights[:, None] @ corners)[:, 0], normals=normals)

    def __getitem__(self, rows: Mask | Indices | slice) -> Skin:
        return Skin(*(getattr(self, name)[rows] for name in self.__slots__))

    def __add__(self, other: Skin) -> Skin:
        return Skin(
            *(np.concatenate([getattr(s, n) for s in (self, other)]) for n in self.__slots__)
        )


@dataclass(frozen=True, slots=True, eq=False)
class Pulls:
    """Wishes that the skin's point `rows[i]` move by `gaps[i]` along the unit `directions[i]`.

    A controller minimises the sum of `weights` times the squares of what is left of the gaps.
    The weights should add up to about 1.
    """

    rows: Indices
    directions: Array
    gaps: Array
    weights: Array

    @property
    def cost(self) -> float:
        return float(self.weights @ np.square(self.gaps))

    @classmethod
    def join(cls, parts: Sequence[Pulls]) -> Pulls:
        return cls(*(np.concatenate([getattr(p, name) for p in parts]) for name in cls.__slots__))

    @classmethod
    def towards(cls, skin: Skin, rows: Indices, targets: Array, weight: float = 1.0) -> Pulls:
        """Pull each of some points to its own target."""
        axes, gaps = np.tile(np.eye(3), (len(rows), 1)), (targets - skin.points[rows]).ravel()
        return cls(rows.repeat(3), axes, gaps, np.full(len(gaps), weight / max(len(rows), 1)))


class ShapeGoal:
    """What a body is to become. A new kind of goal defines `pulls`, and may refine the rest."""

    trusted = (0.09, 0.8)
    """The most metres and radians that a tool moves before the body is looked at again."""

    def pulls(self, skin: Skin) -> Pulls:
        """How a skin, which may be an imagined one, should move."""
        raise NotImplementedError

    def error(self, skin: Skin) -> float:
        """How far a skin is from the goal, in metres. This is what `tolerance` bounds."""
        return float(np.sqrt(self.pulls(skin).cost))

    def cost(self, skin: Skin) -> float:
        """Which of two skins is the better. Only the order of its values matters."""
        return self.error(skin)

    def cloud(self, body: SoftBody) -> Array:
        """What the cameras would see at the goal. The networks take this."""
        skin = body.skin[body.skin.seen]
        pulls, moved = self.pulls(skin), skin.points.copy()
        np.add.at(moved, pulls.rows, pulls.directions * pulls.gaps[:, None])
        return moved


@dataclass(frozen=True, slots=True, eq=False)
class Lattice:
    """Tetrahedra that fill a body as it was found."""

    nodes: Array
    tetrahedra: Indices
    edges: Indices
    skin: Skin
    """All of the surface: what was seen, and a guess at the rest."""
    world_from_body: Pose
    """On the table under the body's middle, with x along its length."""
    pinned: Mask
    """The nodes that a clamp holds."""
    support: Callable[[Array], tuple[Skin, Pulls]] | None = None
    """How something other than the table pushes on the skin, given where the nodes are."""


@dataclass(frozen=True, slots=True, eq=False)
class Grip:
    """One arm's hold on a body, or a hold that is being considered."""

    arm: str
    start: Pose
    """`world_from_tool` with the body as it was found."""
    pose: Pose
    """`world_from_tool` now."""
    point: Point
    """The middle of the material that is held, where it was found."""
    aim: Pose | None = None
    """Where the tool was expected to end, when the grip was chosen."""
    spread: Length = USUAL_SPREAD
    """The standard deviation of the bell by which its hold fades with distance from `point`."""


@dataclass(frozen=True, slots=True, eq=False)
class SoftBody:
    """A soft object as last seen, with the elastic model that follows it."""

    name: str
    points: Array = field(repr=False)
    """What the cameras saw of it."""
    stamp: Duration
    eyes: Array = field(repr=False)
    """Where the cameras were."""
    surface: Surface = field(repr=False)
    clutter: Array = field(repr=False)
    """Points of the other things that were on the table."""
    lattice: Lattice = field(repr=False)
    nodes: Array = field(repr=False)
    """The lattice's nodes, fitted to `points`."""
    balanced: Array = field(repr=False)
    """The nodes as the model alone would have them."""
    skin: Skin = field(repr=False)
    grips: tuple[Grip, ...] = ()
    sag: float = USUAL_SAG
    cameras: tuple[str, ...] = ()
    """The names of those that found it."""
    strain: float = 0.0
    """An upper estimate of how far its most stretched part has grown: 1 is to twice its length."""
    way: tuple[tuple[Pose, ...], ...] = field(default=(), repr=False)
    """Where the gripping tools have stood since they pinched it, in order."""

    @property
    def centre(self) -> Point:
        return np.asarray(self.nodes.mean(axis=0))

    @property
    def size(self) -> Point:
        """Length, width and height, as it was found."""
        local = self.lattice.world_from_body.inverse().apply(self.lattice.nodes)
        return np.asarray(np.ptp(local, axis=0))

    @property
    def staying(self) -> ShapeAction:
        """The action that leaves every tool where it is."""
        poses = tuple(grip.pose for grip in self.grips)
        return ShapeAction(tuple(grip.arm for grip in self.grips), poses, poses, worthwhile=False)

    def __str__(self) -> str:
        length, width, height = (round(100 * side) for side in self.size)
        x, y, _ = self.lattice.world_from_body.position
        return f"the {length}x{width}x{height} cm soft body at ({x:.2f}, {y:.2f})"


@dataclass(frozen=True, slots=True, eq=False)
class ShapeAction:
    """Where each gripping arm's tool should go next."""

    arms: tuple[str, ...]
    starts: tuple[Pose, ...] = field(repr=False)
    targets: tuple[Pose, ...]
    worthwhile: bool = True
    """False if it is too small, or would gain too little, to be made."""
    expected_error: Length | None = None
    """What the elastic model expects to be left afterwards."""
    expected_strain: float = 0.0

    @property
    def distance(self) -> Length:
        """The longest of the tools' moves."""
        return max(a.distance_to(b)[0] for a, b in zip(self.starts, self.targets, strict=True))

    @property
    def angle(self) -> Angle:
        """The largest of their turns."""
        return max(a.distance_to(b)[1] for a, b in zip(self.starts, self.targets, strict=True))


@dataclass(frozen=True, slots=True, eq=False)
class ManipulationPoints:
    """Where each arm is to pinch a body, and the posture from which it approaches."""

    grips: tuple[Grip, ...]
    postures: tuple[Array, ...] = field(repr=False)
    sag: float = field(default=USUAL_SAG, repr=False)

    @property
    def points(self) -> tuple[Point, ...]:
        return tuple(grip.point for grip in self.grips)


@dataclass(frozen=True, slots=True)
class Progress:
    """How a servo loop is doing."""

    error: Length
    """The distance to the goal, by sight."""
    best: Length
    steps: int = 0
    idle_steps: int = 0
    """How many steps in a row have not bettered `best`."""


@dataclass(frozen=True, slots=True)
class Moved:
    """How much of an action the arms could make."""

    share: float
    refusal: str = ""
    """Why they could not make all of it."""
