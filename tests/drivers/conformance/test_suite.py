"""The suite passes a sound driver, and names what is wrong with a broken one."""

import os
import time

import numpy as np
import pytest

from sapwood.drivers.conformance.bench import Nonconformance
from sapwood.drivers.conformance.suite import check_driver
from sapwood.drivers.interfaces import (
    ArmDriver,
    ArmState,
    CameraDriver,
    Frame,
    GripperDriver,
    GripperState,
    IoDriver,
    IoState,
)
from sapwood.perception.scan import Intrinsics


class Toy:
    time = 0.0
    closed = 0

    def advance(self, seconds):
        self.time += seconds

    def close(self):
        self.closed += 1


class Arm(Toy, ArmDriver):
    def __init__(self):
        self.q, self.dq, self.until = np.zeros(3), np.zeros(3), 0.0

    def advance(self, seconds):
        super().advance(seconds)
        self.dq = self.dq * (self.time < self.until)
        self.q = self.q + self.dq * seconds

    def read(self):
        return ArmState(self.time, self.q, self.dq, np.zeros(6))

    def command_velocity(self, dq, valid_for):
        self.dq, self.until = dq, self.time + valid_for

    def halt(self):
        self.dq = np.zeros(3)

    def set_payload(self, mass, centre):
        pass


class Gripper(Toy, GripperDriver):
    width = goal = 0.08

    def advance(self, seconds):
        super().advance(seconds)
        self.width = float(np.clip(self.goal, self.width - 5e-4, self.width + 5e-4))

    def read(self):
        return GripperState(self.time, self.width, self.width != self.goal)

    def move(self, width, speed):
        self.goal = width

    def grasp(self, force, speed):
        self.goal = 0.0

    def halt(self):
        self.goal = self.width


class Camera(Toy, CameraDriver):
    intrinsics = Intrinsics(4, 3, 5.0, 5.0, 1.5, 1.0)

    def latest_stamp(self):
        return self.time

    def latest(self):
        return Frame(self.time, np.zeros((3, 4, 3), np.uint8), self.depth())

    def depth(self):
        return np.full((3, 4), 1 + self.time, np.float32)


class Io(Toy, IoDriver):
    def __init__(self):
        self.outputs = {0: False, 1: True}

    def read(self):
        return IoState(self.time, {}, dict(self.outputs))

    def write(self, pin, value):
        self.outputs[pin] = value


def check(toy):
    return check_driver(toy, toy.advance, lambda: toy.time)


def overwrite_one_buffer(self):
    buffer = vars(self).setdefault("buffer", np.zeros((3, 4), np.float32))
    buffer[:] = self.time
    return buffer


def nothing(self, *arguments):
    pass


@pytest.mark.parametrize("kind", [Arm, Gripper, Camera, Io])
def test_a_sound_driver_passes(kind):
    assert len(check(kind())) > 5


@pytest.mark.parametrize(
    ("kind", "method", "broken", "complaint"),
    [
        (Arm, "halt", nothing, "still moves 0.5 s after halt"),
        (Arm, "command_velocity", lambda s, dq, t: Arm.command_velocity(s, dq, 99), "expire"),
        (Arm, "command_velocity", lambda s, dq, t: Arm.command_velocity(s, -dq, t), "not reach"),
        (Arm, "command_velocity", lambda s, dq, t: Arm.command_velocity(s, 2 * dq, t), "faster"),
        (Arm, "reset", lambda s: s.command_velocity(np.ones(3), 0.1), "moved after reset"),
        (Arm, "open", lambda s: s.command_velocity(np.ones(3), 1.0), "before any command"),
        (Arm, "open", lambda s: print("connected"), "printed 'connected"),
        (Arm, "open", lambda s: os.write(1, b"from C"), "printed 'from C"),
        (Arm, "read", lambda s: ArmState(time.time(), s.q, s.dq, np.zeros(6)), "in the future"),
        (Arm, "read", lambda s: ArmState(0.0, s.q, s.dq, np.zeros(6)), "do not advance"),
        (Arm, "read", lambda s: ArmState(s.time, s.q, s.dq, np.full(6, np.nan)), "not finite"),
        (Arm, "read", lambda s: ArmState(s.time, -s.q, s.dq, np.zeros(6)), "did not go that way"),
        (Arm, "read", lambda s: time.sleep(0.003) or Arm.read(s), "a read takes"),
        (Arm, "close", lambda s: 1 / (1 - s.closed) and Arm.close(s), "closes_quickly_and_twice"),
        (Gripper, "halt", nothing, "`moving` stays true"),
        (Gripper, "halt", lambda s: s.move(0.08, 0.1), "m apart"),
        (Gripper, "move", lambda s, width, speed: Gripper.move(s, width / 2, speed), "ended at"),
        (Gripper, "read", lambda s: GripperState(s.time, s.width, False), "false just after"),
        (Camera, "depth", lambda s: 1000 * Camera.depth(s), "not metres"),
        (Camera, "depth", overwrite_one_buffer, "overwrote"),
        (Io, "write", nothing, "outputs_read_back"),
    ],
)
def test_a_broken_driver_fails_and_is_closed(kind, method, broken, complaint):
    toy = type("Broken", (kind,), {method: broken})()
    with pytest.raises(Nonconformance, match=complaint):
        check(toy)
    assert toy.closed
