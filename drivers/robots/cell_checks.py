"""The mistakes in a cell that no single value shows."""

from __future__ import annotations

import keyword
import math
import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from sapwood.core.documents import Document
from sapwood.core.geometry import Pose
from sapwood.core.problems import Problem
from sapwood.core.resources import Resource
from sapwood.core.validation import Loc, suggest
from sapwood.drivers.robots import catalogue
from sapwood.drivers.robots.arm_file import ArmFileError
from sapwood.drivers.robots.catalogue import ArmModel
from sapwood.drivers.robots.device_kinds import MODELS, carriers, spec_class
from sapwood.drivers.robots.device_specs import (
    ArmSpec,
    BaseSpec,
    CameraSpec,
    DeviceSpec,
    GripperSpec,
    IoSpec,
)

if TYPE_CHECKING:
    from sapwood.drivers.cell import Cell


MAX_MOUNT_OFFSET = 1.0
"""Metres from a flange. More than this is taken for a length in the wrong unit."""
MAX_CELL_SIZE = 100.0
"""Metres, likewise."""
TAKEN_DEVICE_NAMES = ("world", "operator", "iteration", "attempt", "failure", "true", "false")
TAKEN_PIN_NAMES = (*dir(Resource), "name", "set", "state", "read", "inputs", "outputs")
PINS = {"ur_io": 18}
"""How many inputs, and as many outputs, a driver has."""

_CARRIERS: dict[type[DeviceSpec], tuple[tuple[type[DeviceSpec], ...], str]] = {
    ArmSpec: ((BaseSpec,), "an arm can be on a mobile base only"),
    GripperSpec: ((ArmSpec,), "a gripper can be on an arm only"),
    CameraSpec: ((ArmSpec, BaseSpec), "a camera can be on an arm or a mobile base only"),
    IoSpec: ((ArmSpec, BaseSpec), "I/O can be on an arm or a mobile base only"),
    BaseSpec: ((), "a mobile base cannot be on another device"),
}
_UNITS_HINT = "A bare number is in metres: write 30 cm or 300 mm."


def unknown_models(document: Document) -> Iterator[Problem]:
    """Devices whose kind cannot be told, so that nothing else about them can be checked."""
    devices = document.data.get("devices") if isinstance(document.data, dict) else None
    for name, entry in devices.items() if isinstance(devices, dict) else ():
        if spec_class(entry):
            continue
        if isinstance(entry, dict) and (model := entry.get("model")) is not None:
            hint = suggest(str(model).lower(), MODELS)
            yield Problem(
                document.position(("devices", name, "model")),
                f"unknown model {str(model)!r}",
                f"{hint} An arm's model can also be an MJCF or URDF file.",
            )
        else:
            yield Problem(
                document.position(("devices", name), key=True),
                f"device {name!r} has no model",
                "Write it as {model: ur5e, ...}, or give it inputs or outputs if it is I/O.",
            )


class CellChecks:
    def __init__(self, cell: Cell, document: Document) -> None:
        self._cell = cell
        self._document = document
        self._found: list[Problem] = []

    def problems(self) -> list[Problem]:
        cell = self._cell
        for name, spec in cell.devices.items():
            at = ("devices", name)
            self._name(at, name, TAKEN_DEVICE_NAMES)
            self._mount(at, name, spec)
            self._host(at, spec.host)
            if isinstance(spec, ArmSpec):
                self._arm(at, name, spec)
            elif isinstance(spec, IoSpec):
                self._io(at, spec)
            elif isinstance(spec, BaseSpec):
                self._base(at, spec)
            else:
                far = MAX_MOUNT_OFFSET if spec.on in cell.arms else MAX_CELL_SIZE
                self._near((*at, "pose"), spec.pose, far)
        self._shared_pins()
        for name, obstacle in cell.obstacles.items():
            self._near(("obstacles", name, "pose"), obstacle.pose, MAX_CELL_SIZE)
            size = max(obstacle.box or obstacle.cylinder or (obstacle.sphere or 0,))
            if size > MAX_CELL_SIZE:
                self._report(("obstacles", name), f"{name!r} is {size:g} m across", _UNITS_HINT)
        return self._found

    def _report(self, at: Loc, cause: str, suggestion: str, *, key: bool = False) -> None:
        self._found.append(Problem(self._document.position(at, key=key), cause, suggestion))

    def _name(self, at: Loc, name: str, taken: tuple[str, ...]) -> None:
        if not name.isidentifier() or name.startswith("_"):
            usable = re.sub(r"\W+", "_", name).strip("_")
            example = usable if usable.isidentifier() else "door_open"
            hint = f"Use letters, digits and underscores, with a letter first, as in {example}."
        elif keyword.iskeyword(name) or name in taken:
            hint = f"That word already has a meaning there. Call it {name}_1, say."
        else:
            return
        self._report(at, f"{name!r} cannot be used as a name in expressions", hint, key=True)

    def _near(self, at: Loc, pose: Pose, limit: float) -> None:
        if (distance := math.hypot(*pose.position)) > limit:
            self._report(at, f"this pose is {distance:g} m from its frame's origin", _UNITS_HINT)

    def _host(self, at: Loc, host: str | None) -> None:
        if host is not None and not re.fullmatch(r"(\$\{\w+\}|[^\s${}])+", host):
            self._report(
                (*at, "host"),
                f"{host!r} is not an address",
                "Write the address, or ${NAME} to read it from the environment.",
            )

    def _mount(self, at: Loc, name: str, spec: DeviceSpec) -> None:
        if spec.on is None:
            return
        devices, at = self._cell.devices, (*at, "on")
        kinds, rule = _CARRIERS[type(spec)]
        fitting = [other for other, device in devices.items() if isinstance(device, kinds)]
        hint = suggest(spec.on, fitting) if fitting else "Remove it, or add that device."
        if spec.on not in devices:
            self._report(at, f"there is no device {spec.on!r}", hint)
        elif name in (under := carriers(devices, name)):
            self._report(at, f"the mounts form a loop: {' on '.join([name, *under])}", hint)
        elif spec.on not in fitting:
            self._report(at, rule, hint)
        elif isinstance(spec, GripperSpec) and (first := self._cell.gripper_on(spec.on)) != name:
            self._report(at, f"{spec.on!r} already carries {first!r}", "An arm has one gripper.")

    def _arm(self, at: Loc, name: str, spec: ArmSpec) -> None:
        self._placement(at, name, spec)
        for key in ("flange", "joints"):
            if spec.model in catalogue.ARMS and getattr(spec, key) is not None:
                self._report((*at, key), f"{key} is for a model file only", "Remove it.", key=True)
        try:
            model = spec.description
        except ArmFileError as error:
            self._report((*at, error.setting), error.cause, error.suggestion)
            return
        ceilings = {
            "tool_speed": (model.max_tool_speed, "m/s"),
            "joint_speed": (max(model.max_speeds), "rad/s"),
            "joint_acceleration": (model.max_acceleration, "rad/s^2"),
            "tool_turn_rate": (max(model.max_speeds), "rad/s"),
        }
        self._ceilings(at, spec, ceilings)
        for label, pose in spec.poses.items():
            where = (*at, "poses", label)
            if pose.joints is not None:
                self._joints((*where, "joints"), pose.joints, model)
            elif pose.pose:
                self._near((*where, "xyz"), pose.pose, MAX_CELL_SIZE)
                if (box := spec.limits.workspace) and not box.contains(pose.pose.position):
                    cause = f"pose {label!r} lies outside the workspace"
                    self._report((*where, "xyz"), cause, "Move it, or widen limits.workspace.")
        if (mass := self._cell.payload(name)[0]) > model.payload:
            self._report(
                (*at, "payload"),
                f"the flange carries {mass:g} kg, and the arm is rated for {model.payload:g} kg",
                "A bare number is in kilograms: write 300 g for grams.",
            )

    def _placement(self, at: Loc, name: str, spec: ArmSpec) -> None:
        cell = self._cell
        self._near((*at, "pose"), spec.pose, MAX_CELL_SIZE)
        if spec.tool is not None:
            self._near((*at, "tool"), spec.tool, MAX_MOUNT_OFFSET)
            if gripper := cell.gripper_on(name):
                hint = f"Remove it. If an adapter moves {gripper!r}, give that a pose."
                self._report((*at, "tool"), f"{gripper!r} already sets the tool frame", hint)
        if base := cell.bases.get(spec.on or ""):
            deck = base.description.deck_height
            if spec.pose.z < deck - 0.005:
                hint = f"Its frame is on the floor, and its deck is at z = {deck:g} m."
                self._report((*at, "pose"), f"this puts the arm inside {spec.on!r}", hint)
        for other, earlier in cell.arms.items():
            if other == name:
                break
            if earlier.on == spec.on and earlier.pose.distance_to(spec.pose)[0] < 0.1:
                hint = "Place it with pose: {xyz: [...]}."
                self._report(at, f"{name!r} stands where {other!r} does", hint, key=True)
            if earlier.host is not None and earlier.host == spec.host:
                hint = "Each arm has its own controller."
                self._report((*at, "host"), f"{other!r} has this host too", hint)

    def _joints(self, at: Loc, angles: tuple[float, ...], model: ArmModel) -> None:
        if len(angles) != model.dof:
            cause = f"a {model.name} has {model.dof} joints, and this pose has {len(angles)}"
            self._report(at, cause, f"Give one angle for each of {', '.join(model.joint_names)}.")
            return
        for index, (angle, low, high) in enumerate(
            zip(angles, model.lower, model.upper, strict=True)
        ):
            if low - 1e-9 <= angle <= high + 1e-9:
                continue
            hint = f"It turns from {math.degrees(low):.1f} deg to {math.degrees(high):.1f} deg."
            if abs(angle) > math.tau and low <= math.radians(angle) <= high:
                hint = f"A bare number is in radians. For degrees, write {angle:g} deg."
            cause = f"{math.degrees(angle):.1f} deg is past the limit of {model.joint_names[index]}"
            self._report((*at, index), cause, hint)

    def _base(self, at: Loc, spec: BaseSpec) -> None:
        model = spec.description
        ceilings = {
            "speed": (model.max_speed, "m/s"),
            "turn_rate": (model.max_turn_rate, "rad/s"),
            "acceleration": (model.max_acceleration, "m/s^2"),
            "turn_acceleration": (model.max_turn_acceleration, "rad/s^2"),
        }
        self._ceilings(at, spec, ceilings)

    def _ceilings(
        self, at: Loc, spec: ArmSpec | BaseSpec, ceilings: Mapping[str, tuple[float, str]]
    ) -> None:
        for key, (most, unit) in ceilings.items():
            value = getattr(spec.limits, key)
            if key in spec.limits.model_fields_set and value > most + 1e-9:
                self._report(
                    (*at, "limits", key),
                    f"{value:.4g} {unit} is more than a {spec.description.name} can do",
                    f"The most is {most:.4g} {unit}. A bare number is in {unit}.",
                )

    def _io(self, at: Loc, spec: IoSpec) -> None:
        for side, names in (("inputs", spec.inputs), ("outputs", spec.outputs)):
            for name in names:
                self._name((*at, side, name), name, TAKEN_PIN_NAMES)
        for name in spec.inputs.keys() & spec.outputs.keys():
            cause = f"{name!r} is both an input and an output"
            self._report((*at, "outputs", name), cause, "Rename one of them.", key=True)

    def _shared_pins(self) -> None:
        used: dict[tuple[str, str, int], str] = {}
        for device, spec in self._cell.ios.items():
            pins = [("inputs", name, pin) for name, pin in spec.inputs.items()]
            pins += [("outputs", name, output.pin) for name, output in spec.outputs.items()]
            for side, name, pin in pins:
                at, label = ("devices", device, side, name), f"{device}.{name}"
                first = used.setdefault((spec.on or device, side, pin), label)
                if first != label:
                    self._report(at, f"pin {pin} is already {first}", "Give each pin one name.")
                if pin >= (count := PINS.get(spec.driver or "", pin + 1)):
                    hint = f"Its pins are 0 to {count - 1}."
                    self._report(at, f"the controller has no pin {pin}", hint)
