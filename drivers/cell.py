"""A cell: one real set-up, described once for both simulation and hardware."""

from pathlib import Path
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import (
    Field,
    PlainValidator,
    PrivateAttr,
    StrictInt,
    ValidationInfo,
    field_validator,
)

from sapwood.core.documents import Document, load_document
from sapwood.core.geometry import Array, Pose
from sapwood.core.problems import InvalidInput, Position, Problem
from sapwood.core.units import Frequency
from sapwood.core.validation import Spec, validate
from sapwood.drivers.robots.cell_checks import CellChecks, unknown_models
from sapwood.drivers.robots.device_kinds import spec_class, with_defaults
from sapwood.drivers.robots.device_specs import (
    ArmLimits,
    ArmSpec,
    BaseLimits,
    BaseSpec,
    CameraSpec,
    DeviceSpec,
    GripperSpec,
    IoSpec,
    NamedPose,
    Output,
)
from sapwood.drivers.robots.space_specs import Obstacle, Region

__all__ = [
    "ArmLimits",
    "ArmSpec",
    "BaseLimits",
    "BaseSpec",
    "CameraSpec",
    "Cell",
    "DeviceSpec",
    "GripperSpec",
    "IoSpec",
    "NamedPose",
    "Obstacle",
    "Output",
    "Region",
    "load_cell",
]

VERSION = 1
"""The newest cell format that this release reads."""

Kind = TypeVar("Kind")


def _device(value: Any, info: ValidationInfo) -> Any:
    """Validate a device as the kind that its model makes it. `unknown_models` reports the rest."""
    kind = spec_class(value)
    return kind.model_validate(value, context=info.context) if kind else None


class Cell(Spec):
    version: Annotated[StrictInt, Field(ge=1)] = VERSION
    description: str = ""
    rate: Annotated[Frequency, Field(ge=20, le=1000)] = 100.0
    """Ticks a second."""
    devices: dict[
        str, Annotated[DeviceSpec, PlainValidator(_device, json_schema_input_type=DeviceSpec)]
    ] = Field(default_factory=dict)
    """Each one comes after the device that it is on."""
    obstacles: dict[str, Obstacle] = Field(default_factory=dict)
    regions: dict[str, Region] = Field(default_factory=dict)
    pause_when: str | None = None
    _document: Document = PrivateAttr()

    @field_validator("devices", "obstacles", "regions", mode="before")
    @classmethod
    def _empty_section(cls, value: object) -> object:
        return {} if value is None else value

    @property
    def path(self) -> Path:
        return self._document.path

    @property
    def document(self) -> Document:
        return self._document

    def position(self, *loc: str | int) -> Position:
        """Where a value is written, as in `cell.position("devices", "arm", "host")`."""
        return self._document.position(loc)

    @property
    def arms(self) -> dict[str, ArmSpec]:
        return self._all(ArmSpec)

    @property
    def grippers(self) -> dict[str, GripperSpec]:
        return self._all(GripperSpec)

    @property
    def cameras(self) -> dict[str, CameraSpec]:
        return self._all(CameraSpec)

    @property
    def ios(self) -> dict[str, IoSpec]:
        return self._all(IoSpec)

    @property
    def bases(self) -> dict[str, BaseSpec]:
        return self._all(BaseSpec)

    def gripper_on(self, arm: str) -> str | None:
        return next((name for name, spec in self.grippers.items() if spec.on == arm), None)

    def flange_from_tool(self, arm: str) -> Pose:
        """Midway between the finger pads, or else the arm's `tool:`, or else the flange itself."""
        if gripper := self.gripper_on(arm):
            spec = self.grippers[gripper]
            return spec.pose @ spec.description.flange_from_tool
        return self.arms[arm].tool or Pose()

    def payload(self, arm: str) -> tuple[float, Array]:
        """The mass of all that an arm's flange carries, and its centre in the flange's frame."""
        parts = [
            (spec.description.mass, spec.pose.apply(spec.description.centre_of_mass))
            for spec in self.grippers.values()
            if spec.on == arm
        ] + [
            (spec.description.mass, spec.pose.apply(spec.description.housing.centre))
            for spec in self.cameras.values()
            if spec.on == arm
        ]
        if extra := self.arms[arm].payload:
            parts.append((extra.mass, np.array(extra.centre)))
        mass = sum(part for part, _ in parts)
        return mass, sum((centre * part / mass for part, centre in parts), np.zeros(3))

    def _all(self, kind: type[Kind]) -> dict[str, Kind]:
        return {name: spec for name, spec in self.devices.items() if isinstance(spec, kind)}


def load_cell(path: str | Path) -> Cell:
    """Read and check a cell file. Raises `InvalidInput`, and connects to nothing."""
    return cell_in(load_document(Path(path)))


def cell_in(document: Document) -> Cell:
    _refuse_newer(document)
    problems = list(unknown_models(document))
    try:
        cell = validate(Cell, document)
    except InvalidInput as invalid:
        problems += invalid.problems
    _refuse(problems)
    cell = cell.model_copy(update={"devices": with_defaults(cell.devices, document.path.parent)})
    cell._document = document
    _refuse(CellChecks(cell, document).problems())
    return cell


def _refuse(problems: list[Problem]) -> None:
    if problems:
        raise InvalidInput.in_order(problems)


def _refuse_newer(document: Document) -> None:
    version = document.data.get("version") if isinstance(document.data, dict) else None
    if isinstance(version, int) and version > VERSION:
        cause = f"this cell is in format {version}, and this Sapwood reads up to {VERSION}"
        _refuse([Problem(document.position(("version",)), cause, "Upgrade Sapwood.")])
