"""The simulated arm behind the UR stand-in, as its controller would describe it."""

from __future__ import annotations

from typing import Any

import numpy as np

from sapwood.core.geometry import Array, Pose, rotvec_from_rotation
from sapwood.drivers.cell import Cell
from sapwood.drivers.interfaces import ArmDriver, IoDriver
from sapwood.drivers.robots.links import Chain
from sapwood.drivers.sim.simulator import Simulator

STEP = 0.004
"""Seconds of physics at a time."""
STOP_DECELERATION = 8.0
"""Radians a second squared, when the program ends or the robot stops itself."""


def pose_vector(pose: Pose) -> list[float]:
    """A position and a rotation vector, which is how a UR writes a pose."""
    return [*pose.position.tolist(), *rotvec_from_rotation(pose.rotation).tolist()]


class Body:
    def __init__(self, simulator: Simulator, cell: Cell, name: str, flange_from_tcp: Pose) -> None:
        arm, chain = simulator.drivers[name], cell.arms[name].description.geometry
        assert isinstance(arm, ArmDriver)
        assert isinstance(chain, Chain)
        self.simulator, self.arm, self.state = simulator, arm, arm.read()
        ios = (simulator.drivers[io] for io, spec in cell.ios.items() if spec.on == name)
        self.ios = [io for io in ios if isinstance(io, IoDriver)]
        self.velocity = np.zeros(6)
        """What the controller asks of the joints."""
        self._flange_from_tcp = flange_from_tcp
        self._last_from_flange = Pose.from_xyz_rpy(chain.flange_xyz, chain.flange_rpy).matrix
        self._offsets = np.array([link.xyz for link in chain.links[1:]], float)
        self._axes = np.cross(np.eye(3), np.array([[link.axis] for link in chain.links[1:]]))
        self._behind = 0.0

    def step(self, seconds: float, speed: Array | None, acceleration: float) -> float:
        """Head for a speed, or for rest. Returns the seconds that were simulated."""
        steps, self._behind = divmod(self._behind + seconds, STEP)
        for _ in range(int(steps)):
            change = -self.velocity if speed is None else speed - self.velocity
            most = STEP * (STOP_DECELERATION if speed is None else acceleration)
            self.velocity = self.velocity + change * most / max(np.abs(change).max(), most)
            self.arm.command_velocity(self.velocity, 10 * STEP)
            for driver in self.simulator.drivers.values():
                driver.heartbeat()
            self.simulator.step(STEP)
        self.state = self.arm.read()
        return steps * STEP

    def outputs(self, *, torque_at_tcp: bool) -> dict[str, Any]:
        state = self.state
        flange = self._flange(state.q)
        tcp, wrench = flange @ self._flange_from_tcp, state.wrench.copy()
        if torque_at_tcp:
            wrench[3:] -= np.cross(tcp.position - flange.position, wrench[:3])
        return {
            "actual_q": state.q.tolist(),
            "actual_qd": state.dq.tolist(),
            "actual_TCP_pose": pose_vector(tcp),
            "actual_TCP_force": wrench.tolist(),
        }

    def _flange(self, q: Array) -> Pose:
        angles, axes = q[:, None, None], self._axes
        links = np.tile(np.eye(4), (6, 1, 1))
        links[:, :3, :3] += np.sin(angles) * axes + (1 - np.cos(angles)) * axes @ axes
        links[:, :3, 3] = self._offsets
        matrix = self._last_from_flange
        for link in links[::-1]:
            matrix = link @ matrix
        return Pose.from_matrix(matrix)
