"""An object whose whole shape and pose have been found. It imports only numpy and pydantic."""

from dataclasses import dataclass, field

import numpy as np

from sapwood.core.geometry import Array, Pose
from sapwood.core.units import Length
from sapwood.perception.mesh import Mesh
from sapwood.perception.warp.category import CategoryModel, Floats


@dataclass(frozen=True, slots=True, eq=False)
class ShapeFit:
    model: CategoryModel = field(repr=False)
    pose: Pose
    """`world_from_object`. Its origin is the middle of the object's base."""
    latent: Array = field(repr=False)
    scales: Array = field(repr=False)
    score: float = 1.0
    """From 0 to 1: the share of the cloud that the shape explains, less any that it contradicts."""
    residual: Length = 0.0
    """The mean distance from the observed points to the surface."""
    yaw_known: bool = True
    """False if the handle, or whatever else shows which way the object faces, was not seen."""

    @property
    def points(self) -> Array:
        """The surface points, in the object's frame. An index means the same on every object."""
        return self._mixed(self.model.points) * self.scales

    @property
    def normals(self) -> Array:
        normals = self._mixed(self.model.normals) / self.scales
        unit: Array = normals / np.linalg.norm(normals, axis=1, keepdims=True)
        return unit

    @property
    def local_mesh(self) -> Mesh:
        """The completed surface, in the object's frame."""
        return Mesh(self._mixed(self.model.vertices) * self.scales, self.model.faces)

    @property
    def mesh(self) -> Mesh:
        """The completed surface, in the world's frame."""
        return self.local_mesh.moved(self.pose)

    @property
    def height(self) -> Length:
        return float(np.ptp(self.points[:, 2]))

    def _mixed(self, modes: Floats) -> Array:
        mixed: Array = np.tensordot(np.r_[1, self.latent].astype(np.float32), modes, 1)
        return mixed.astype(float)
