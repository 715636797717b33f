"""Builds the UR and Robotiq drivers, for a stand-in's address."""

from pathlib import Path

from sapwood.drivers.cell import ArmSpec, GripperSpec, IoSpec
from sapwood.drivers.registry import DeviceSetup
from sapwood.drivers.robotiq.gripper import RobotiqGripper
from sapwood.drivers.standins.harness import StandIn
from sapwood.drivers.standins.ur import UR
from sapwood.drivers.ur.arm import UrArm
from sapwood.drivers.ur.io import UrIo

PATIENT = {"state_timeout": 2.0, "watchdog": 2.0}
"""For tests that are not about silence, so that a busy machine does not fail them."""

CELL = """
devices:
  arm: {model: MODEL}
  gripper: {model: robotiq_2f85, on: arm}
  io: {on: arm, inputs: {door_open: 0}, outputs: {clamp: 1}}
"""


def ur_standin(folder: Path, model="ur5e", **settings):
    cell = folder / "cell.yaml"
    cell.write_text(CELL.replace("MODEL", model))
    return StandIn(UR, cell=str(cell), **{"unlock_delay": 1.0} | settings)


def ur_arm(host, model="ur5e", **options):
    return UrArm(DeviceSetup("arm", ArmSpec(model=model, options=options), host=host))


def ur_io(arm, **outputs):
    return UrIo(DeviceSetup("io", IoSpec(on="arm", outputs=outputs), parent=arm))


def robotiq(host, **options):
    spec = GripperSpec(model="robotiq_2f85", on="arm", options=options)
    return RobotiqGripper(DeviceSetup("gripper", spec, parent=ur_arm(host)))
