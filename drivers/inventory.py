"""What the checker is told of a cell's devices."""

from sapwood.core.geometry import Array, Pose
from sapwood.core.resources import ResourceInfo
from sapwood.core.units import AngularSpeed, Force, Length, Speed, Torque
from sapwood.drivers.cell import ArmSpec, BaseSpec, CameraSpec, Cell, DeviceSpec, GripperSpec
from sapwood.drivers.devices.arm import Arm
from sapwood.drivers.devices.base import Base
from sapwood.drivers.devices.camera import Camera
from sapwood.drivers.devices.gripper import Gripper
from sapwood.drivers.devices.io import Io
from sapwood.drivers.devices.operator import Operator
from sapwood.drivers.devices.world import World

_ARM = {
    "pose": Pose,
    "joints": Array,
    "force": Force,
    "torque": Torque,
    "speed": Speed,
    "moving": bool,
}
_BASE = {"pose": Pose, "speed": Speed, "turn_rate": AngularSpeed, "moving": bool}
_GRIPPER = {"width": Length, "holding": bool, "moving": bool}


def inventory(cell: Cell | None) -> list[ResourceInfo]:
    """Everything that a skill can take as a parameter. With no cell, that is the operator."""
    infos = [ResourceInfo("operator", Operator)]
    if cell is not None:
        infos.append(ResourceInfo("world", World, names={"region": tuple(cell.regions)}))
        infos += [_describe(name, spec) for name, spec in cell.devices.items()]
    return infos


def _describe(name: str, spec: DeviceSpec) -> ResourceInfo:
    if isinstance(spec, ArmSpec):
        return ResourceInfo(name, Arm, spec.on, _ARM, {"pose": tuple(spec.poses)})
    if isinstance(spec, BaseSpec):
        return ResourceInfo(name, Base, spec.on, _BASE)
    if isinstance(spec, GripperSpec):
        return ResourceInfo(name, Gripper, spec.on, _GRIPPER)
    if isinstance(spec, CameraSpec):
        return ResourceInfo(name, Camera, spec.on, {"pose": Pose})
    signals = dict.fromkeys([*spec.inputs, *spec.outputs], bool)
    names = {"input": tuple(spec.inputs), "output": tuple(spec.outputs)}
    return ResourceInfo(name, Io, spec.on, signals, names)
