"""The process that holds the connections to a UR controller, for `UrArm` and `UrIo`.

It ends at the first fault. ur-rtde would otherwise reconnect by itself, and send the last command
again to a fresh script that has no watchdog.
"""

from __future__ import annotations

import contextlib
import math
import os
import socket
import struct
import time
from importlib.metadata import version

from dashboard_client import DashboardClient
from rtde_control import RTDEControlInterface
from rtde_io import RTDEIOInterface
from rtde_receive import RTDEReceiveInterface

from sapwood.core.errors import DeviceFault
from sapwood.drivers.remote_clock import RemoteClock
from sapwood.drivers.sidecar import Host, Message, serve
from sapwood.drivers.ur.outputs import Outputs
from sapwood.drivers.ur.probe import controller_version
from sapwood.drivers.ur.program import Program

PERIOD = 0.002
"""Seconds between looks at the robot and at what is wanted."""
REST_SPEED = 0.01
"""Radians a second."""
VISIBLE_SPEED = 0.05
"""Radians a second. A joint that is told to go faster must show it in its reading."""
LEAVE_TIMEOUT = 1.0
"""Seconds to brake and end the script, after which the watchdog is left to do it."""
OUTPUTS = [
    *("timestamp", "actual_q", "actual_qd", "actual_TCP_pose", "actual_TCP_force"),
    *("actual_digital_input_bits", "actual_digital_output_bits", "speed_scaling"),
    *("target_speed_fraction", "runtime_state", "robot_mode", "safety_status_bits"),
]

# The values of `interfaces.Stop`, which is too slow to import here.
PROTECTIVE, EMERGENCY = "protective stop", "emergency stop"
PROTECTIVE_BIT, SAFEGUARD_BIT, EMERGENCY_BITS, FAULT_BITS = 1 << 2, 1 << 4, 7 << 5, 3 << 8
STOP_BITS = PROTECTIVE_BIT | SAFEGUARD_BIT | EMERGENCY_BITS | FAULT_BITS
STOPPING, STOPPED, PLAYING = 0, 1, 2
MODE_RUNNING = 7

CHECK_LINK = "Check the cable and the controller, then start again."


class Worker:
    def __init__(self, host: Host) -> None:
        self._host, self._settings = host, host.settings
        address = host.settings["host"]
        polyscope = controller_version(host.device, address)
        e_series = polyscope[0] == 5
        dashboard = DashboardClient(address)
        dashboard.connect()
        tells_payload = polyscope >= ((5, 5, 1) if e_series else (3, 11))
        outputs = [*OUTPUTS, "payload"] if tells_payload else OUTPUTS
        self._state = RTDEReceiveInterface(address, 250 if e_series else 125, outputs)
        host.report(payload=self._state.getPayload() if tells_payload else None)
        about = {"PolyScope": ".".join(map(str, polyscope)), "ur-rtde": version("ur-rtde")}
        about |= self._check_robot(dashboard, polyscope)
        self._check_ready()
        self._io = RTDEIOInterface(address)
        flags = RTDEControlInterface.FLAG_UPLOAD_SCRIPT | RTDEControlInterface.FLAG_NO_EXT_FT
        control = RTDEControlInterface(address, 125, flags)
        self.program = Program(host, control, dashboard, e_series)
        if slider := host.settings["speed_slider"]:
            self._io.setSpeedSlider(slider)
        host.report(about=about, e_series=e_series, tcp_offset=control.getTCPOffset())
        self.program.start()
        self._stop = PROTECTIVE
        self._clock, self._timestamp = RemoteClock(), math.nan
        self._q: list[float] = []
        self._arrived = self._changed = time.monotonic()
        self._outputs = Outputs(self._io, self._state)
        self._heard = True
        """False once the state has stopped arriving, when no more may be sent than a stop."""

    def _check_robot(self, dashboard: DashboardClient, polyscope: tuple[int, ...]) -> Message:
        about = {}
        if polyscope >= (5, 6):
            if not dashboard.isInRemoteControl():
                fix = "Switch to Remote Control at the top right of the pendant."
                raise self._host.fail("the robot is in local control", fix)
            about["serial number"] = dashboard.getSerialNumber()
        if polyscope >= (5, 6) or (3, 12) <= polyscope < (4,):
            model = dashboard.getRobotModel().strip().removesuffix("e")
            about["model"] = model = model + ("e" if polyscope[0] == 5 else "")
            if self._settings["model"] not in (None, model.lower()):
                cause = f"the robot is a {model}, but the cell says {self._settings['model']}"
                raise self._host.fail(cause, "Correct `model:` or `host:`.")
        return about

    def _check_ready(self) -> None:
        bits = self._state.getSafetyStatusBits()
        if bits & STOP_BITS:
            stop = "an emergency" if bits & EMERGENCY_BITS else "a protective"
            raise self._host.fail(f"the robot is in {stop} stop", "Clear it on the pendant.")
        if self._state.getRobotMode() != MODE_RUNNING:
            fix = "Power it on and release the brakes on the pendant."
            raise self._host.fail("the arm is not ready to move", fix)
        # Connecting would kill that program without asking.
        if self._state.getRuntimeState() not in (STOPPING, STOPPED):
            fix = "Stop it on the pendant, or end the other run."
            raise self._host.fail("another program is running on the robot", fix)

    def step(self, wanted: Message) -> None:
        program = self.program
        if wanted is not program.wanted:
            program.wanted = wanted
            program.wake()
        self._observe()
        if program.error:
            raise program.error
        self._outputs.step(wanted.get("outputs", {}))

    def finish(self, orderly: bool) -> None:
        """Brake and end the script. After a fault, also give outputs their `on_stop` states."""
        program = self.program
        program.leave()
        left = time.monotonic()
        deadline = left + (LEAVE_TIMEOUT if self._heard else 0.05)
        on_stop = program.wanted.get("on_stop", {}) if self._heard and not orderly else {}
        outputs = {pin: (value, -1) for pin, value in on_stop.items()}
        with contextlib.suppress(Exception):
            while time.monotonic() < deadline:
                program.at_rest = max(map(abs, self._state.getActualQd())) < REST_SPEED
                ended = program.done or (not program.running and time.monotonic() > left + 0.05)
                if self._outputs.step(outputs) and ended:
                    break
                time.sleep(PERIOD)

    def _observe(self) -> None:
        # With the controller gone, every getter goes on returning its last value.
        state, program, timeout = self._state, self.program, self._settings["state_timeout"]
        timestamp, now = state.getTimestamp(), time.monotonic()
        if timestamp == self._timestamp:
            if not state.isConnected():
                raise self._lost("the controller closed the connection")
            if now - self._arrived > timeout:
                raise self._lost(f"no new state has arrived for {now - self._arrived:.2f} s")
            return
        self._timestamp, self._arrived = timestamp, now
        resets = program.resets
        self._watch_stops()
        q, dq = state.getActualQ(), state.getActualQd()
        scale = state.getSpeedScaling() * state.getTargetSpeedFraction()
        program.at_rest = max(map(abs, dq)) < REST_SPEED
        asked = max(map(abs, program.velocity)) * scale
        if q != self._q or (program.at_rest and asked < VISIBLE_SPEED):
            self._q, self._changed = q, now
        elif now - self._changed > timeout:
            raise self._lost("its state is frozen: the joints should move, but read the same")
        self._host.report(
            stamp=self._clock.local(timestamp, now),
            q=q,
            dq=dq,
            tcp=state.getActualTCPPose(),
            wrench=state.getActualTCPForce(),
            speed_scale=scale,
            inputs=state.getActualDigitalInputBits(),
            outputs=state.getActualDigitalOutputBits(),
            stop=self._stop if program.stopped else None,
            resets=resets,
            written=self._outputs.written,
        )

    def _watch_stops(self) -> None:
        program, fail = self.program, self._host.fail
        was_stopped = program.stopped
        runtime, bits = self._state.getRuntimeState(), self._state.getSafetyStatusBits()
        if not was_stopped:
            program.require_fed()
        if bits & FAULT_BITS:
            raise fail("the robot's safety system reports a fault", "Read the log on the pendant.")
        if bits & EMERGENCY_BITS:
            self._stop = EMERGENCY
        program.locked = bool(bits & STOP_BITS) or self._stop == EMERGENCY
        program.unlockable = bool(bits & PROTECTIVE_BIT) and self._stop != EMERGENCY
        if was_stopped or (runtime == PLAYING and not program.locked):
            return
        if not program.locked and runtime in (STOPPING, STOPPED):
            program.running = False
            fix = "See whether it was stopped on the pendant, or by another program."
            raise fail("the control script has stopped", fix)
        program.stopped = True
        program.wake()

    def _lost(self, cause: str) -> DeviceFault:
        self._heard = False
        return self._host.fail(cause, CHECK_LINK)


def _discard_unsent() -> None:
    """Make every socket reset when it closes, so that a cable plugged back in delivers nothing."""
    for descriptor in range(3, 64):
        with contextlib.suppress(OSError):
            link = socket.socket(fileno=descriptor)
            link.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            link.detach()


def _connect(host: Host) -> Worker:
    try:
        return Worker(host)
    except RuntimeError as error:
        if "already in use" in str(error):
            fix = "End the other run, or disable EtherNet/IP, PROFINET and MODBUS on the robot."
            raise host.fail("something else holds the robot's RTDE registers", fix) from error
        fix = "Enable the Dashboard, Real-Time and RTDE services, and switch to Remote Control."
        raise host.fail(f"ur-rtde could not connect: {error}", fix) from error


def work(host: Host) -> None:
    # ur-rtde announces reconnections that this process does not live to make.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    worker = _connect(host)
    orderly = False
    try:
        while (wanted := host.wanted()) is not None:
            worker.step(wanted)
            time.sleep(PERIOD)
        orderly = host.closed
    except DeviceFault as fault:
        host.fail(fault.cause, fault.fix)
    except Exception as error:
        host.fail(f"{type(error).__name__}: {error}")
    finally:
        worker.finish(orderly)
        _discard_unsent()
        host.leave()


if __name__ == "__main__":
    serve(work)
