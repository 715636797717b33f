"""The pieces that a collision model is made of."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sapwood.core.geometry import Array, Pose
from sapwood.drivers.cell import Obstacle
from sapwood.drivers.motion.distance import BOX, CYLINDER, SOLID, TREE, cover
from sapwood.drivers.motion.kinematics import Records
from sapwood.drivers.motion.sphere_tree import Nodes, SphereTree, sphere_tree


def transform(pose: Pose) -> Array:
    """A pose as the 3x4 array that the compiled code takes."""
    return np.concatenate([pose.rotation, pose.position[:, None]], axis=1, dtype=float)


def pose_from(matrix: Array) -> Pose:
    return Pose(matrix[:, 3].copy(), matrix[:, :3].copy())


@dataclass(frozen=True, slots=True, eq=False)
class Form:
    """A shape about its own centre."""

    kind: int
    half: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """Half the sides; for a cylinder the radius twice, and half the height."""
    padding: float = 0.0
    tree: SphereTree | None = None

    @classmethod
    def of_tree(cls, tree: SphereTree) -> "Form":
        return cls(TREE, padding=tree.padding, tree=tree)

    @property
    def bound(self) -> float:
        """The radius of a sphere round it."""
        if self.tree is not None:
            return float(self.tree.nodes[0, 3]) + self.padding
        x, y, z = self.half
        return float((x * x + y * y * (self.kind != CYLINDER) + z * z) ** 0.5 + self.padding)


@dataclass(frozen=True, slots=True, eq=False)
class Solid:
    form: Form
    frame: int
    """The skeleton's frame that carries it. 0 is the world."""
    pose: Pose
    owner: str
    """The name by which it can be ignored: its device, obstacle or shape."""
    label: str
    """What messages call it."""
    hand_of: str = ""
    """The device for which it does the touching, as an arm's hand or a base's chassis."""

    @property
    def centred(self) -> Pose:
        """The pose of its bounding sphere."""
        return self.pose @ Pose(self.form.tree.centre) if self.form.tree else self.pose


def obstacle_solid(name: str, obstacle: Obstacle) -> Solid | None:
    if obstacle.mesh is not None:
        from sapwood.perception.mesh_files import LARGEST_FIXED, read_mesh

        tree = sphere_tree(read_mesh(obstacle.mesh, obstacle.scale, largest=LARGEST_FIXED))
        if tree is None:
            return None
        form = Form.of_tree(tree)
    elif obstacle.box is not None:
        x, y, z = obstacle.box
        form = Form(BOX, (x / 2, y / 2, z / 2))
    elif obstacle.cylinder is not None:
        radius, height = obstacle.cylinder
        form = Form(CYLINDER, (radius, radius, height / 2))
    else:
        form = Form(BOX, padding=obstacle.sphere or 0.0)
    return Solid(form, 0, obstacle.pose, name, name)


def pack(solids: Sequence[Solid]) -> tuple[Records, Nodes]:
    """The arrays that the compiled code takes."""
    records, trees, root = np.zeros(len(solids), SOLID), [np.zeros((1, 5), np.float32)], 1
    for index, solid in enumerate(solids):
        form, pose = solid.form, transform(solid.centred)
        records[index] = (form.kind, solid.frame, root, form.half, form.padding, form.bound, pose)
        if form.tree is not None:
            trees.append(form.tree.nodes)
            root += len(form.tree.nodes)
    return records, np.concatenate(trees)


@dataclass(frozen=True, slots=True, eq=False)
class SolidMask:
    """Says which points lie within `padding` of some solids that stand at `poses`."""

    solids: Records
    poses: Array
    nodes: Nodes
    padding: float

    def __call__(self, points: NDArray[np.floating]) -> NDArray[np.bool_]:
        rows = np.require(points, float, ["C", "W"]).reshape(-1, 3)
        covered = np.zeros(len(rows), bool)
        cover(self.solids, self.poses, self.nodes, rows, self.padding, covered)
        return covered.reshape(np.shape(points)[:-1])
