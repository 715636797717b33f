"""A cell's motion over drivers that do just as they are told, only late, and note all of it."""

import math
from collections import deque

import mujoco
import numpy as np

from sapwood.core.clock import Clock
from sapwood.core.geometry import Pose
from sapwood.core.tasks import RunContext, Task
from sapwood.drivers.cell import load_cell
from sapwood.drivers.interfaces import ArmDriver, ArmState, BaseDriver, BaseState, Freedrive
from sapwood.drivers.motion.setup import Motion
from sapwood.drivers.robots.assembly import build_spec

TABLE = "table: {box: [2.4, 2.4, 0.04], pose: {xyz: [0, 0, -0.02]}}"


def cell_text(model="ur5e", obstacles=(), limits="{}"):
    yaw, gripper = (180, "robotiq_2f85") if model.startswith("ur") else (0, "franka_hand")
    return f"""
devices:
  arm: {{model: {model}, pose: {{rpy: [0, 0, {yaw} deg]}}, limits: {limits}}}
  gripper: {{model: {gripper}, on: arm}}
  wrist: {{model: realsense_d435, on: arm, pose: {{xyz: [0, -6 cm, 3 cm]}}}}
obstacles: {{{", ".join([TABLE, *obstacles])}}}
"""


def clutter(generator, count=4):
    """Thin walls and posts on the table, below the arm at home."""
    for index in range(count):
        x, y, yaw, length, height = generator.uniform(
            (0.35, -0.5, 0, 0.02, 0.15), (0.7, 0.5, 3, 0.25, 0.28)
        )
        pose = f"{{xyz: [{x}, {y}, {height / 2}], rpy: [0, 0, {yaw}]}}"
        yield f"wall{index}: {{box: [{length}, 0.01, {height}], pose: {pose}}}"


def contact_model(cell):
    """The robots and the cell's boxes, for MuJoCo's own collision detection."""
    spec = build_spec(cell)
    for obstacle in cell.obstacles.values():
        size, pose = np.divide(obstacle.box, 2), obstacle.pose
        box = mujoco.mjtGeom.mjGEOM_BOX
        spec.worldbody.add_geom(type=box, size=size, pos=pose.position, quat=pose.quaternion)
    return spec.compile()


def down(x, y, z, yaw=0.0):
    return Pose.from_xyz_rpy((x, y, z), (math.pi, 0, yaw))


class LateArm(ArmDriver, Freedrive):
    def __init__(self, clock, q, delay):
        self.clock, self.q, self.dq = clock, np.array(q, float), np.zeros(len(q))
        self.queue = deque([np.zeros(len(q))] * delay)
        self.wanted, self.sent, self.trail = np.zeros(len(q)), [], []
        self.wrench, self.slider, self.jammed = np.zeros(6), 1.0, False
        self.payload, self.freedrive = None, False

    def read(self):
        return ArmState(self.clock.stamp, self.q.copy(), self.dq.copy(), self.wrench, self.slider)

    def command_velocity(self, dq, valid_for):
        self.wanted = dq.copy()
        self.sent.append(dq.copy())

    def halt(self):
        self.wanted = 0 * self.q

    def set_payload(self, mass, centre):
        self.payload = mass

    def set_freedrive(self, on):
        self.freedrive = on

    def step(self, seconds):
        self.queue.append(self.wanted)
        change = self.queue.popleft() * self.slider - self.dq
        change /= max(1.0, np.abs(change).max() / (5.0 * seconds))
        self.dq = (self.dq + change) * (not self.jammed)
        self.q = self.q + self.dq * seconds
        self.trail.append(self.q)


class LateBase(BaseDriver):
    def __init__(self, clock):
        self.clock, self.place = clock, np.zeros(3)
        self.velocity, self.wanted, self.queue = np.zeros(2), (0, 0), deque([(0, 0)] * 3)

    def read(self):
        x, y, yaw = self.place
        return BaseState(self.clock.stamp, x, y, math.remainder(yaw, math.tau), *self.velocity)

    def command_velocity(self, velocity, valid_for):
        self.wanted = velocity

    def halt(self):
        self.wanted = (0, 0)

    def step(self, seconds):
        self.queue.append(self.wanted)
        self.velocity += np.clip(self.queue.popleft() - self.velocity, -3 * seconds, 3 * seconds)
        (speed, turn), yaw = self.velocity, self.place[2]
        self.place += seconds * np.array([speed * math.cos(yaw), speed * math.sin(yaw), turn])


class Workbench:
    def __init__(self, folder, text=None, delay=2, seed=0, arm_driver=LateArm, real_time=False):
        (folder / "cell.yaml").write_text(text or cell_text())
        self.cell, self.clock = load_cell(folder / "cell.yaml"), Clock()
        arms = self.cell.arms.items()
        self.drivers = {name: arm_driver(self.clock, s.home_joints, delay) for name, s in arms}
        self.drivers |= {name: LateBase(self.clock) for name in self.cell.bases}
        self.motion = Motion(self.cell, self.drivers, self.clock, real_time=real_time)
        self.context = RunContext(self.clock, seed)
        self.world, self.devices = self.motion.world, self.motion.devices
        self.arm, self.driver = self.devices.get("arm"), self.drivers.get("arm")
        self.each_tick = lambda: None
        self.motion.read()

    def start(self, coroutine):
        return Task(coroutine, self.context, held=list(self.devices.values()))

    def run(self, coroutine):
        return self.finish(self.start(coroutine))

    def finish(self, task):
        for _ in range(10_000):
            if task.step():
                return task.result
            self.tick()
        raise AssertionError("it never ended")

    def tick(self, count=1):
        for _ in range(count):
            self.motion.send()
            for driver in self.drivers.values():
                driver.step(self.clock.period)
            self.clock.advance(self.clock.stamp + self.clock.period)
            self.each_tick()
            self.motion.read()

    def watch_tool(self):
        """A list that is given the tool's position in each tick from now on."""
        positions, earlier = [], self.each_tick
        self.each_tick = lambda: (earlier(), positions.append(self.arm.pose.position))
        return positions

    def add_floor(self, height, stiffness=2e4):
        """The tool feels a hard, level surface."""

        def press():
            depth = max(0.0, height - self.arm.pose.z)
            self.driver.wrench = np.array([0, 0, stiffness * depth, 0, 0, 0])

        self.each_tick = press
