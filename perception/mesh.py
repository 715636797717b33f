"""A triangle mesh as plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from sapwood.core.geometry import Array, Pose


@dataclass(frozen=True, slots=True, eq=False)
class Mesh:
    """Vertices in metres, and faces that wind anticlockwise when seen from outside."""

    vertices: Array
    faces: NDArray[np.int32]
    colours: NDArray[np.uint8] | None = None
    """RGB at each vertex."""
    uv: Array | None = None
    """Each vertex's place on `texture`: (0, 0) is its bottom left corner, (1, 1) its top right."""
    texture: NDArray[np.uint8] | None = None
    """An RGB image, top row first. It is drawn instead of `colours`."""

    def moved(self, pose: Pose) -> "Mesh":
        return replace(self, vertices=pose.apply(self.vertices))

    def points_on_top(self, count: int, rng: "np.random.Generator") -> Array:
        """Random points, even as seen from above, of the faces within 60 degrees of level."""
        corners = self.vertices[self.faces]
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        upwards = np.where(normals[:, 2] > 0.5 * np.linalg.norm(normals, axis=1), normals[:, 2], 0)
        faces = rng.choice(len(corners), count, p=upwards / upwards.sum())
        return np.asarray(rng.dirichlet(np.ones(3), count)[:, None] @ corners[faces])[:, 0]

    def painted(self, rgb: Sequence[int]) -> "Mesh":
        """The same surface in one colour, each channel from 0 to 255."""
        colours = np.tile(np.array(rgb, np.uint8), (len(self.vertices), 1))
        return Mesh(self.vertices, self.faces, colours)


def join_meshes(meshes: Sequence[Mesh]) -> Mesh:
    """One mesh of them all, without textures. It has colours if every one of them has."""
    starts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes])
    faces = [mesh.faces + start for mesh, start in zip(meshes, starts, strict=False)]
    colours = [mesh.colours for mesh in meshes if mesh.colours is not None]
    return Mesh(
        np.concatenate([mesh.vertices for mesh in meshes]),
        np.concatenate(faces).astype(np.int32),
        np.concatenate(colours) if len(colours) == len(meshes) else None,
    )
