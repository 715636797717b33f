"""What a shape generator returns."""

from dataclasses import dataclass

from sapwood.core.geometry import Array, Pose
from sapwood.perception.mesh import Mesh


@dataclass(frozen=True, slots=True, eq=False)
class Shape:
    """A rigid object: the surface that cameras see, and the solids that it collides with."""

    mesh: Mesh
    convex_parts: tuple[Array, ...]
    """Each part is the convex hull of its points, one in a row. Parts may overlap a little."""

    def moved(self, pose: Pose) -> "Shape":
        return Shape(self.mesh.moved(pose), tuple(pose.apply(part) for part in self.convex_parts))
