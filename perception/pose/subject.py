"""The object that a pose model knows, as the model's file carries it."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from scipy.spatial.distance import pdist

from sapwood.core.geometry import Array, Pose
from sapwood.perception.mesh import Mesh
from sapwood.perception.sampling import farthest_points

SIGNS = np.array(list(product((-1, 1), repeat=3)), float)
"""The order of a cuboid's corners. Two that share an edge differ in one bit of their index."""


@dataclass(frozen=True, eq=False)
class Subject:
    """Everything is in metres, in the frame of the user's mesh. Poses are camera-from-object."""

    mesh: Mesh
    """Light enough to draw many times a second, with its texture or colours."""
    corners: Array
    """Of the tightest cuboid, in the order of `SIGNS`. Its first axis is its longest."""
    diameter: float
    """The greatest distance between two vertices."""
    shape_symmetries: Array
    """4 x 4 transforms that leave the shape as it is. The identity is first, and an axis of
    revolution is given in steps of two degrees."""
    look_symmetries: Array
    """Those of them that leave its colours as they are too, so that no camera can tell."""

    @classmethod
    def of(cls, mesh: Mesh) -> "Subject":
        """Lighten and measure a mesh, which takes a second or two."""
        from sapwood.perception.pose.lightening import lighten
        from sapwood.perception.pose.symmetry import find_symmetries, tightest_cuboid

        mesh = lighten(mesh)
        centre, half_sides = tightest_cuboid(mesh.vertices)
        diameter = float(pdist(mesh.vertices[farthest_points(mesh.vertices, 2000)]).max())
        symmetries = find_symmetries(mesh, half_sides, diameter)
        return cls(mesh, centre + SIGNS @ half_sides, diameter, *symmetries)

    @cached_property
    def centre(self) -> Array:
        centre: Array = self.corners.mean(axis=0)
        return centre

    @cached_property
    def radius(self) -> float:
        """Of the sphere about `centre` that holds the object."""
        return float(np.sqrt(np.square(self.mesh.vertices - self.centre).sum(axis=1).max()))

    @property
    def keypoints(self) -> Array:
        """What the belief maps locate: the eight corners, then the centre."""
        return np.vstack([self.corners, self.centre])

    @property
    def sides(self) -> Array:
        """Of the cuboid, longest first."""
        return np.asarray(np.linalg.norm(self.corners[[4, 2, 1]] - self.corners[0], axis=1))

    @property
    def long_axis(self) -> Array:
        along: Array = self.corners[4] - self.corners[0]
        return along / float(np.linalg.norm(along))

    def distance(self, first: Pose, second: Pose, symmetries: Array | None = None) -> float:
        """The mean distance between the vertices in two poses, under the kindest symmetry.

        `symmetries` defaults to those of the shape.
        """
        twin = self.nearest_twin(first, second, symmetries)
        gaps = twin.apply(self.mesh.vertices) - second.apply(self.mesh.vertices)
        return float(np.linalg.norm(gaps, axis=1).mean())

    def nearest_twin(self, pose: Pose, other: Pose, symmetries: Array | None = None) -> Pose:
        """Of the poses that the symmetries make of `pose`, the one nearest to `other`."""
        twins = pose.matrix @ (self.shape_symmetries if symmetries is None else symmetries)
        some = self.mesh.vertices[:: len(self.mesh.vertices) // 200 + 1]
        gaps = (twins - other.matrix)[:, :3] @ np.vstack([some.T, np.ones(len(some))])
        return Pose.from_matrix(twins[np.linalg.norm(gaps, axis=1).mean(axis=1).argmin()])

    def labelled(self, pose: Pose) -> Pose:
        """Of the poses that look the same as this one, the one that the networks are taught.

        It is the one that turns a fixed side of the object most towards the camera.
        """
        edges = self.corners[[4, 2, 1]] - self.corners[0]
        side = (0.3, 0.4, 0.85) @ (edges / self.sides[:, None])
        twins = pose.matrix @ self.look_symmetries
        return Pose.from_matrix(twins[(twins[:, :3, :3] @ side @ pose.apply(self.centre)).argmin()])
