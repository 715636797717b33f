"""What a cell file says about the space round the robots."""

from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field, model_validator

from sapwood.core.geometry import Pose
from sapwood.core.units import Length
from sapwood.core.validation import FilePath, Spec

Extent = Annotated[Length, Field(gt=0)]


class Region(Spec):
    """A box, by its full side lengths and the pose of its centre in the world."""

    box: tuple[Extent, Extent, Extent]
    pose: Pose = Field(default_factory=Pose)

    def contains(self, points: ArrayLike) -> NDArray[np.bool_]:
        """Whether a point in the world, or each row of an array of them, lies inside."""
        offsets = np.abs(self.pose.inverse().apply(points))
        return np.asarray((offsets <= np.divide(self.box, 2)).all(axis=-1))


class Obstacle(Spec):
    """One fixed shape. `pose` places its centre, or a mesh's origin, in the world."""

    box: tuple[Extent, Extent, Extent] | None = None
    """Full side lengths."""
    cylinder: tuple[Extent, Extent] | None = None
    """Radius, and full height along z."""
    sphere: Extent | None = None
    """Radius."""
    mesh: FilePath | None = None
    scale: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 1.0
    """Metres for each unit of the mesh."""
    pose: Pose = Field(default_factory=Pose)

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        if sum(s is not None for s in (self.box, self.cylinder, self.sphere, self.mesh)) != 1:
            raise ValueError(
                "an obstacle has exactly one shape\n"
                "Give box: [x, y, z], cylinder: [radius, height], sphere: radius or mesh: FILE."
            )
        if self.mesh is None and self.scale != 1:
            raise ValueError("only a mesh has a scale\nWrite the shape's own size instead.")
        return self
