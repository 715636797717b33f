"""The process that holds the connection to a Franka arm, for `FrankaArm`."""

from __future__ import annotations

import contextlib
import time
from importlib.metadata import version
from typing import Any

import franky
import numpy as np

from sapwood.drivers.franka.arm_motion import ArmMotion, Mode
from sapwood.drivers.franka.explain import UNLOCK, explain
from sapwood.drivers.sidecar import Host, Message, serve

PERIOD = 0.002
"""Seconds between looks at the robot and at what is wanted."""
DYNAMICS = (1.0, 0.8, 0.1)
"""Shares of the robot's velocity, acceleration and jerk limits. They set how hard it brakes."""
FR3_ACCELERATION = 10.0
"""Radians a second squared. franky assumes the Panda's limits, of which some are higher."""
REST_SPEED = 0.01
"""Radians a second."""
LIGHTEST_LOAD = 0.01
"""Kilograms. Less than this, beyond the end effector that is set in Desk, counts as nothing."""
LOAD_RADIUS = 0.03
"""Metres. The robot wants an inertia with a mass, and gets that of a ball of this size."""

# The values of `interfaces.Stop`, which is too slow to import here.
PROTECTIVE, EMERGENCY = "protective stop", "emergency stop"
MODES = franky.RobotMode


def wrench_on_tool(state: Any) -> list[float]:
    """libfranka gives what the robot exerts, about its stiffness frame K and in K's axes."""
    base_from_k = (state.O_T_EE * state.EE_T_K).matrix
    flange = (state.O_T_EE * state.F_T_EE.inverse).translation
    force, torque = -state.K_F_ext_hat_K.reshape(2, 3) @ base_from_k[:3, :3].T
    (x, y, z), (fx, fy, fz) = base_from_k[:3, 3] - flange, force
    return [fx, fy, fz, *(torque + np.array([y * fz - z * fy, z * fx - x * fz, x * fy - y * fx]))]


class ArmWorker:
    def __init__(self, host: Host) -> None:
        self._host, settings = host, host.settings
        realtime = franky.RealtimeConfig
        self._robot = franky.Robot(
            settings["host"],
            relative_dynamics_factor=franky.RelativeDynamicsFactor(*DYNAMICS),
            default_torque_threshold=settings["reflex_torque"],
            default_force_threshold=settings["reflex_force"],
            realtime_config=realtime.Enforce if settings["enforce_realtime"] else realtime.Ignore,
        )
        acceleration = self._robot.joint_acceleration_limit
        acceleration.set(np.minimum(acceleration.max, FR3_ACCELERATION))
        self._motion = ArmMotion(self._robot, settings)
        self._stop: str | None = None
        self._resets = 0
        self._payload: list[float] | None = None
        self._robot_time = -1
        self._q: list[float] = []
        self._changed = 0
        state = self._robot.state
        if state.robot_mode not in (MODES.Idle, MODES.Reflex):
            raise host.fail(f"the robot is in mode {state.robot_mode.name}", UNLOCK)
        self._about = {
            "franky": version("franky-control"),
            "end effector mass": f"{state.m_ee:.3g} kg",
            "real time": "enforced" if settings["enforce_realtime"] else "not enforced",
        }
        host.report(about=self._about)

    def step(self, wanted: Message) -> None:
        try:
            self._motion.poll()
            state = self._robot.state
            if wanted.get("resets", 0) != self._resets:
                state = self._recover(state)
                self._resets = wanted["resets"]
            self._watch_mode(state, wanted.get("freedrive", False))
            command = wanted.get("command")
            barred = self._stop or wanted.get("freedrive")
            if command and (barred or time.monotonic() >= command["until"]):
                command = None
            self._publish(state, command)
            if self._stop is None and wanted.get("payload") != self._payload:
                command = self._load(wanted["payload"], state, command)
            self._motion.follow(command, state)
        except (franky.ControlException, franky.CommandException) as error:
            self._interrupted(error)

    def finish(self) -> None:
        with contextlib.suppress(Exception):
            self._motion.brake()
            self._robot.join_motion(1.5)

    def _interrupted(self, error: Exception) -> None:
        """A reflex or a stop button ends a motion with an error. Anything else is a fault."""
        self._motion.mode = Mode.IDLE
        if "communication_constraints_violation" in str(error):
            raise self._host.fail(
                "the robot stopped because commands did not reach it in time",
                "Use a direct cable and a real-time kernel, and turn off CPU frequency scaling.",
            )
        self._watch_mode(self._robot.state, freedrive=False)
        if self._stop is None:
            raise error

    def _watch_mode(self, state: Any, freedrive: bool) -> None:
        """A stop stays until it is reset, even if the robot has left that mode by itself."""
        mode = state.robot_mode
        if freedrive and mode in (MODES.Guiding, MODES.UserStopped):
            return
        if mode in (MODES.UserStopped, MODES.Other):
            self._stop = EMERGENCY
        elif mode in (MODES.Reflex, MODES.Guiding) and self._stop is None:
            self._stop = PROTECTIVE
            self._host.report(about=self._about | {"last reflex": repr(state.last_motion_errors)})

    def _recover(self, state: Any) -> Any:
        if self._stop == PROTECTIVE:
            self.finish()
            self._motion.mode = Mode.IDLE
            if state.robot_mode == MODES.Reflex:
                try:
                    self._robot.recover_from_errors()
                except franky.CommandException as error:
                    cause, _ = explain(error, self._host.settings["host"])
                    raise self._host.fail(cause, "Clear the error in Desk.") from error
            self._stop, self._robot_time = None, -1
        return self._robot.state

    def _publish(self, state: Any, command: Message | None) -> None:
        if (robot_time := state.time.to_msec()) == self._robot_time:
            return
        self._robot_time = robot_time
        q, dq = state.q.tolist(), state.dq.tolist()
        asked = command.get("dq", []) if command else []
        if q != self._q or max(map(abs, dq + asked)) < REST_SPEED:
            self._q, self._changed = q, robot_time
        elif robot_time - self._changed > 1000 * self._host.settings["state_timeout"]:
            raise self._host.fail(
                "its state is frozen: the joints should move, but their readings do not change",
                "Restart the controller.",
            )
        self._host.report(
            stamp=time.monotonic(),
            q=q,
            dq=dq,
            wrench=wrench_on_tool(state),
            base_from_tool=state.O_T_EE.matrix.tolist(),
            stop=self._stop,
            resets=self._resets,
        )

    def _load(self, payload: list[float], state: Any, command: Message | None) -> Message | None:
        """Declare the load once no motion is running, and end a motion that stands still."""
        if self._motion.mode is not Mode.IDLE:
            return command if command and any(command.get("dq", [True])) else None
        if state.robot_mode == MODES.Idle:
            mass, centre = payload[0] - state.m_ee, np.zeros(3)
            if mass < LIGHTEST_LOAD:
                mass = 0.0
            else:
                centre = (payload[0] * np.array(payload[1:]) - state.m_ee * state.F_x_Cee) / mass
            inertia = 0.4 * mass * LOAD_RADIUS**2 * np.eye(3)
            self._robot.set_load(mass, centre.tolist(), inertia.ravel().tolist())
            self._payload = payload
        return command


def work(host: Host) -> None:
    worker = None
    try:
        worker = ArmWorker(host)
        while (wanted := host.wanted()) is not None:
            worker.step(wanted)
            time.sleep(PERIOD)
    except Exception as error:
        host.fail(*explain(error, host.settings["host"]))
    finally:
        if worker is not None:
            worker.finish()
        host.leave()


if __name__ == "__main__":
    serve(work)
