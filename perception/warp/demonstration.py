"""One demonstration of picking an object (the child) and placing it on another (the parent).

It imports only numpy and pydantic. The file holds `Header` as JSON, and the observed clouds as
`child_points`, `child_viewpoints`, `parent_points` and `parent_viewpoints`.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, ValidationInfo
from pydantic_core import CoreSchema, core_schema

from sapwood.core.geometry import Array, Pose, rotation_from_quaternion
from sapwood.core.units import Length
from sapwood.core.validation import find_file
from sapwood.perception.storage import Arrays, FileFormat
from sapwood.perception.warp.category import CATEGORY_MODELS, CategoryModel, load_model
from sapwood.perception.warp.shape_fit import ShapeFit

MOST_POINTS = 8000
"""A larger cloud is thinned to this many points when it is saved."""
ROLES = ("child", "parent")


class _Stored(BaseModel, frozen=True, defer_build=True):
    pass


class StoredPose(_Stored, frozen=True):
    xyz: tuple[FiniteFloat, FiniteFloat, FiniteFloat]
    wxyz: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]

    @classmethod
    def of(cls, pose: Pose) -> StoredPose:
        return cls(xyz=tuple(pose.position), wxyz=tuple(pose.quaternion))

    @property
    def pose(self) -> Pose:
        return Pose(np.array(self.xyz), rotation_from_quaternion(self.wxyz))


class StoredObject(_Stored, frozen=True):
    model: str
    """The name of the category model."""
    model_path: str | None
    """Where a user's model was, relative to the demonstration. None for a shipped one."""
    model_sha256: str
    pose: StoredPose
    latent: list[FiniteFloat]
    scales: tuple[FiniteFloat, FiniteFloat, FiniteFloat]
    score: float
    yaw_known: bool


class Header(_Stored, frozen=True):
    child: StoredObject
    parent: StoredObject
    grasp: StoredPose
    approach: StoredPose
    release: StoredPose
    width: Annotated[FiniteFloat, Field(ge=0)]


_AGAIN = "Record it again with `sapwood teach demo`."
FORMAT = FileFormat("demonstration", 1, Header, _AGAIN)


@dataclass(frozen=True, slots=True, eq=False)
class Sighting:
    """An object as it was seen before the demonstration, and the shape that was fitted to it."""

    fit: ShapeFit
    points: Array = field(repr=False)
    viewpoints: Array = field(repr=False)


@dataclass(frozen=True, slots=True, eq=False)
class Demonstration:
    """The poses are `world_from_tool`. As a skill's input, it is written as a path."""

    written_as: ClassVar[type] = str

    child: Sighting
    parent: Sighting
    grasp: Pose
    approach: Pose
    """From here a straight move brings the child into place."""
    release: Pose
    width: Length
    """Of the gripper, closed on the child."""

    def child_at(self, world_from_tool: Pose) -> Pose:
        """`world_from_child` while the child is held."""
        return world_from_tool @ self.grasp.inverse() @ self.child.fit.pose

    def save(self, path: Path) -> None:
        """Raises OSError if it cannot be written."""
        arrays, objects = {}, {}
        for role, sighting in zip(ROLES, (self.child, self.parent), strict=True):
            fit, every = sighting.fit, 1 + len(sighting.points) // MOST_POINTS
            viewpoints = np.broadcast_to(sighting.viewpoints, sighting.points.shape)
            arrays[f"{role}_points"] = sighting.points[::every].astype(np.float32)
            arrays[f"{role}_viewpoints"] = viewpoints[::every].astype(np.float32)
            objects[role] = StoredObject(
                model=fit.model.name,
                model_path=fit.model.path_from(path.parent),
                model_sha256=fit.model.sha256,
                pose=StoredPose.of(fit.pose),
                latent=list(fit.latent),
                scales=tuple(fit.scales),
                score=fit.score,
                yaw_known=fit.yaw_known,
            )
        grasp, approach, release = map(StoredPose.of, (self.grasp, self.approach, self.release))
        header = Header(
            **objects, grasp=grasp, approach=approach, release=release, width=self.width
        )
        FORMAT.write(path, header, arrays)

    def require_model(self, role: str, model: CategoryModel) -> None:
        """Raises ValueError unless the "child" or "parent" was fitted with this very model."""
        used = (self.child if role == "child" else self.parent).fit.model
        _require_same(f"the demonstration's {role}", used.name, used.sha256, model)

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> CoreSchema:
        def find(value: object, info: ValidationInfo) -> Demonstration:
            return value if isinstance(value, cls) else load_demonstration(find_file(value, info))

        return core_schema.with_info_plain_validator_function(
            find, json_schema_input_schema=core_schema.str_schema()
        )


def load_demonstration(path: Path) -> Demonstration:
    """Read the file and the two category models that it names.

    Raises ValueError("cause\\nsuggestion") if it is damaged or newer than this Sapwood, or if
    either model is missing or is no longer the one that it was made with.
    """
    header, arrays, _ = FORMAT.read(path)
    child, parent = (_sighting(path, role, getattr(header, role), arrays) for role in ROLES)
    poses = (header.grasp.pose, header.approach.pose, header.release.pose)
    return Demonstration(child, parent, *poses, header.width)


def _sighting(path: Path, role: str, stored: StoredObject, arrays: Arrays) -> Sighting:
    reference = stored.model if stored.model_path is None else path.parent / stored.model_path
    if str(reference) not in CATEGORY_MODELS.shipped() and not Path(reference).is_file():
        raise ValueError(
            f"{path.name} was made with the category model {reference}, which is missing\n"
            "Put the model back there, or record the demonstration again."
        )
    model = load_model(reference)
    _require_same(f"the {role} in {path.name}", stored.model, stored.model_sha256, model)
    names = f"{role}_points", f"{role}_viewpoints"
    if len(stored.latent) != len(model.points) - 1 or not arrays.keys() >= set(names):
        raise ValueError(f"{path.name} has an incomplete record of its {role}\n{_AGAIN}")
    shape = np.array(stored.latent), np.array(stored.scales)
    fit = ShapeFit(model, stored.pose.pose, *shape, stored.score, yaw_known=stored.yaw_known)
    return Sighting(fit, *(arrays[name].astype(float) for name in names))


def _require_same(what: str, name: str, sha256: str, model: CategoryModel) -> None:
    if sha256 != model.sha256:
        raise ValueError(
            f"{what} was made with another category model: {name} ({sha256[:8]}), "
            f"not {model.name} ({model.sha256[:8]})\n"
            "Use the model that it was made with, or record the demonstration again."
        )
