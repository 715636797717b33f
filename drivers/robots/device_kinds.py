"""Which kind of device an entry in a cell is, and what it takes from the others."""

from collections.abc import Mapping
from pathlib import Path

from sapwood.core.geometry import Pose
from sapwood.drivers.robots import catalogue
from sapwood.drivers.robots.device_specs import (
    ArmSpec,
    BaseSpec,
    CameraSpec,
    DeviceSpec,
    GripperSpec,
    IoSpec,
)

MODEL_FILES = (".xml", ".mjcf", ".urdf")
MODELS: dict[str, type[DeviceSpec]] = {
    **dict.fromkeys(catalogue.ARMS, ArmSpec),
    **dict.fromkeys(catalogue.GRIPPERS, GripperSpec),
    **dict.fromkeys(catalogue.CAMERAS, CameraSpec),
    **dict.fromkeys(catalogue.BASES, BaseSpec),
}


def spec_class(entry: object) -> type[DeviceSpec] | None:
    """A device's model tells its kind. Digital I/O has no model."""
    if not isinstance(entry, dict):
        return None
    model = entry.get("model")
    if not isinstance(model, str):
        return IoSpec if model is None and {"inputs", "outputs"} & entry.keys() else None
    return ArmSpec if model.lower().endswith(MODEL_FILES) else MODELS.get(model)


def carriers(devices: Mapping[str, DeviceSpec], name: str) -> list[str]:
    """The devices under one, nearest first. In a loop of mounts the last is the device itself."""
    found: list[str] = []
    while (name := devices[name].on or "") in devices and name not in found:
        found.append(name)
    return found


def with_defaults(devices: Mapping[str, DeviceSpec], folder: Path) -> dict[str, DeviceSpec]:
    """Fill in drivers, whole paths and deck heights, and put each device after its carrier."""
    done: dict[str, DeviceSpec] = {}

    def add(name: str) -> None:
        spec = devices[name]
        parent = done.get(spec.on or "")
        update: dict[str, object] = {}
        if isinstance(spec, IoSpec):
            driver = f"{parent.driver}_io" if parent and parent.driver else None
        elif spec.model in MODELS:
            driver = spec.description.driver
        else:
            driver, update["model"] = None, str((folder / Path(spec.model).expanduser()).resolve())
        on_deck = isinstance(spec, ArmSpec) and "pose" not in spec.model_fields_set
        if on_deck and isinstance(parent, BaseSpec):
            update["pose"] = Pose.from_xyz_rpy((0, 0, parent.description.deck_height))
        done[name] = spec.model_copy(update={**update, "driver": spec.driver or driver})

    for device in devices:
        for name in (*reversed(carriers(devices, device)), device):
            if name not in done:
                add(name)
    return done
