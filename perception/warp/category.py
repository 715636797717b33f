"""A category model: the shapes that mugs, say, can take. It imports only numpy and pydantic.

A shape is `(mean + W v) * s`, for a latent vector `v` of unit variance and three scales `s`.
Surface points keep their index in every shape, which is what carries a demonstration across.
The frame has z up, and its origin where the object's upright axis meets its base.
"""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationInfo
from pydantic_core import CoreSchema, core_schema

from sapwood.core.validation import find_file
from sapwood.perception.model_files import ModelFiles

ROUND = 0
"""The value of `turns` for a category that has no yaw."""

Floats = NDArray[np.float32]


class Traits(BaseModel, frozen=True, defer_build=True):
    name: str
    turns: int
    """How many turns about z leave the shape alike: 1 for a mug, 2 for a box, or ROUND."""
    mirror: float | None
    """The angle from x of an upright plane of symmetry, if there is one."""
    size: float
    """Metres: the root-mean-square radius of a typical object."""
    size_spread: float
    """The standard deviation of the logarithm of that."""


CATEGORY_MODELS = ModelFiles("warp", Traits, "category")


@dataclass(frozen=True, slots=True, eq=False)
class CategoryModel:
    """Each array of modes has the mean in row 0, and one component of `W` in each later row.

    As a skill's input, it is written as a shipped name or a path.
    """

    written_as: ClassVar[type] = str

    traits: Traits
    points: Floats = field(repr=False)
    """Modes of the surface points, ordered so that the first n are well spread for any n."""
    normals: Floats = field(repr=False)
    vertices: Floats = field(repr=False)
    faces: NDArray[np.int32] = field(repr=False)
    telling: NDArray[np.bool_] = field(repr=False)
    """The points that give away the yaw, such as those of a handle or a peg."""
    sha256: str = ""
    """The hash of the file's content, once it has been saved."""
    path: Path | None = None

    @property
    def name(self) -> str:
        return self.traits.name

    def path_from(self, folder: Path) -> str | None:
        """How a file in `folder` should refer to this model, or None if it is a shipped one."""
        if self.path is None:
            raise ValueError(f"the model {self.name} has not been saved")
        if self.path.parent == CATEGORY_MODELS.folder.resolve():
            return None
        return Path(os.path.relpath(self.path, folder.resolve())).as_posix()

    def save(self, path: Path) -> CategoryModel:
        """Write the file, and return the model as it reads back."""
        modes = {name: getattr(self, name) for name in ("points", "normals", "vertices")}
        CATEGORY_MODELS.format.write(
            path, self.traits, {**modes, "faces": self.faces, "telling": self.telling}
        )
        return load_model(path)

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> CoreSchema:
        def find(value: object, info: ValidationInfo) -> CategoryModel:
            if isinstance(value, cls):
                return value
            if isinstance(value, str) and not Path(value).suffix:
                return load_model(CATEGORY_MODELS.resolve(value, info))
            return load_model(find_file(value, info))

        return core_schema.with_info_plain_validator_function(
            find, json_schema_input_schema=core_schema.str_schema()
        )


def load_model(reference: str | Path) -> CategoryModel:
    """A shipped model by its name, or a user's by its path. Raises ValueError("cause\\nfix")."""
    return CATEGORY_MODELS.load(reference, _read)


def _read(path: Path) -> CategoryModel:
    traits, arrays, sha256 = CATEGORY_MODELS.format.read(path)
    return CategoryModel(traits, **arrays, sha256=sha256, path=path)
