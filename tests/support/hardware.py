"""Builds the Franka, RealSense and ROS drivers, for a stand-in's address."""

import time

import pytest

from sapwood.core.errors import DeviceFault
from sapwood.drivers.cell import ArmSpec, BaseSpec, CameraSpec, GripperSpec
from sapwood.drivers.franka.arm import FrankaArm
from sapwood.drivers.franka.hand import FrankaHand
from sapwood.drivers.realsense.camera import RealSenseCamera
from sapwood.drivers.registry import DeviceSetup
from sapwood.drivers.ros.base import RosBase

PATIENT = {"state_timeout": 2.0}
"""For tests that are not about silence, so that a busy machine does not fail them."""


def franka_arm(host, **options):
    spec = ArmSpec(model="fr3", options={"enforce_realtime": False} | options)
    return FrankaArm(DeviceSetup("arm", spec, host=host))


def franka_hand(host, **options):
    spec = GripperSpec(model="franka_hand", on="arm", options=options)
    return FrankaHand(DeviceSetup("hand", spec, parent=franka_arm(host)))


def ros_base(host, **options):
    stops = {"emergency_stop_topic": "/emergency_stop", "protective_stop_topic": "/protective_stop"}
    spec = BaseSpec(model="husky", options=stops | options)
    return RosBase(DeviceSetup("base", spec, host=host))


def realsense(model="realsense_d435", **fields):
    spec = CameraSpec(model=model, pose={}, **{"resolution": (320, 240)} | fields)
    return RealSenseCamera(DeviceSetup("camera", spec))


def refusal(driver):
    """The fault that opening raises. It must name a fix."""
    with pytest.raises(DeviceFault) as caught:
        driver.open()
    driver.close()
    assert caught.value.fix
    return caught.value


def eventually(holds, seconds=10.0):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
