"""The drills fail drivers that make the usual mistakes."""

import contextlib

import pytest

from sapwood.core.errors import DeviceFault
from sapwood.drivers.conformance.bench import Nonconformance
from sapwood.drivers.conformance.drills import Drill, run_drill
from sapwood.drivers.ros.base import RosBase
from sapwood.drivers.standins.ros import ROS_BASE
from support.hardware import PATIENT, ros_base


class KeepsRepeating(RosBase):
    def _service(self):
        self._until = float("inf")
        self._publish(self._asked)
        return super()._service()


class HidesFaults(RosBase):
    def read(self):
        with contextlib.suppress(DeviceFault):
            super().read()
        return self._odometry.state


class TrustsFrozenOdometry(RosBase):
    def open(self):
        super().open()
        self._odometry.frozen_for = lambda: 0.0


class IgnoresStops(RosBase):
    def _take(self, topic, message):
        if topic == "/odom":
            super()._take(topic, message)


class Reconnects(RosBase):
    def read(self):
        with contextlib.suppress(DeviceFault):
            return super().read()
        self.open()
        return super().read()


@pytest.mark.parametrize(
    ("broken", "drill", "complaint"),
    [
        (KeepsRepeating, Drill.CALLER_BLOCKS, "still moving"),
        (HidesFaults, Drill.CONTROLLER_DIES, "never raised"),
        (TrustsFrozenOdometry, Drill.STATE_FREEZES, "still moving"),
        (IgnoresStops, Drill.PROTECTIVE_STOP, "still moving"),
        (Reconnects, Drill.LINK_DROPS, "blocked"),
    ],
)
def test_a_broken_driver_fails(standins, broken, drill, complaint):
    def build(host):
        driver = ros_base(host, **({} if drill is Drill.LINK_DROPS else PATIENT))
        driver.__class__ = broken
        return driver

    with pytest.raises(Nonconformance, match=complaint):
        run_drill(drill, standins(ROS_BASE), build)
