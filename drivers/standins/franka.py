"""A Franka controller and hand: franky-sim's protocol servers, with the faults that it lacks."""

from __future__ import annotations

import contextlib
import select
import socket
from typing import Any

import numpy as np
from franky_sim import franka_robot_protocol as protocol
from franky_sim.franka_gripper_protocol import GripperCommandStatus
from franky_sim.franka_gripper_server import FrankaGripperServer
from franky_sim.franka_robot_server import FrankaRobotServer
from franky_sim.franka_server import BaseCommand, ConnectCommand, NonBlockingReceiver

from sapwood.drivers.standins.franka_body import STEP, FrankaBody
from sapwood.drivers.standins.harness import Controller, Fault

FRANKA = f"{__name__}:FrankaController"

HOME = [0.0, -0.785, 0.0, -2.356, 0.0, 1.571, 0.785]
LOST_PACKETS = 20
"""Cycles without a command after which the robot stops by reflex."""
PATIENCE = 0.01
"""Seconds that a cycle waits for its command. A robot cannot wait; a busy test machine must."""
HAND_PERIOD = 0.04
"""Seconds between the hand's states."""
CARTESIAN_REFLEX, COMMUNICATION_VIOLATION = 7, 25
"""Places in libfranka's list of errors."""

MODES, MOVE = protocol.RobotMode, protocol.MoveStatus


def _connect_on_loopback(server: Any, client_port: int) -> None:
    """In place of franky-sim's own method, which binds every address."""
    server.udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    server.udp.bind((server.hostname, 0))
    server.udp.setblocking(False)
    server._FrankaServer__client_udp_port = client_port
    server._FrankaServer__udp_socket = server.udp
    server._FrankaServer__udp_receiver = NonBlockingReceiver(server.udp)


class _Connect(ConnectCommand):  # type: ignore[misc]
    def handle(self, server: Any, command_type_struct: str = "I") -> None:
        if self.version == server.library_version:
            super().handle(server, command_type_struct)
        else:
            self.reply(1, server.library_version.to_bytes(2, "little"))


class _Move(protocol.MoveCommand):  # type: ignore[misc]
    def handle(self, server: Any) -> None:
        if server.mode is None:
            super().handle(server)
        else:
            self.reply(MOVE.kCommandNotPossibleRejected)


class _SetLoad(protocol.SetLoadCommand):  # type: ignore[misc]
    def handle(self, server: Any) -> None:
        if server.mode is None and not server.current_motion_id:
            super().handle(server)
        else:
            self.reply(1)


class _Recover(protocol.AutomaticErrorRecoveryCommand):  # type: ignore[misc]
    def handle(self, server: Any) -> None:
        if server.mode == MODES.kReflex:
            server.mode = None
        self.reply(0 if server.mode is None else 1)


class _Arm(FrankaRobotServer):  # type: ignore[misc]
    _setup_udp_connection = _connect_on_loopback

    def __init__(self, body: FrankaBody, host: str, version: int) -> None:
        super().__init__(body, [host])
        self._FrankaServer__library_version = version
        for command in (_Connect, _Move, _SetLoad, _Recover):
            self._FrankaServer__command_class_map[command.command_type] = command
        self.mode: Any = None
        """The mode that a stop has forced, if any."""
        self.errors: tuple[bool, ...] = (False,) * 41
        self.frozen: dict[str, Any] = {}

    def abort(self, mode: Any, status: Any, error: int | None = None) -> None:
        self.mode, self.errors = mode, tuple(place == error for place in range(41))
        motion = self.current_motion_id
        self.stop_motion(send_preemption_signal=False)
        self.reset_current_motion_id()
        if motion:
            BaseCommand.send_response(self._tcp_socket, protocol.RobotCommand.kMove, motion, status)

    def _get_state_bytes(self) -> Any:
        changes = dict(self.frozen)
        if self.mode is not None:
            changes |= {"robot_mode": self.mode, "errors": self.errors}
            changes |= {"reflex_reason": self.errors}
        state = self.robot_state
        return (state.replace(**changes) if changes else state).pack_state()


class _Hand(FrankaGripperServer):  # type: ignore[misc]
    _setup_udp_connection = _connect_on_loopback
    homings = 0

    def start_homing(self, command_id: int, tcp_socket: socket.socket) -> None:
        self.homings += 1
        super().start_homing(command_id, tcp_socket)

    def stop(self, command_id: int, tcp_socket: socket.socket) -> None:
        """The command that is stopped gets an answer too, and the fingers stop squeezing."""
        if self._pending_command_id is not None:
            pending = (self._pending_command_type, self._pending_command_id)
            aborted = GripperCommandStatus.kAborted
            BaseCommand.send_response(tcp_socket, *pending, aborted, b"", "H", "H")
        super().stop(command_id, tcp_socket)


class FrankaController(Controller):
    """`object_width` puts something between the fingers. `mode` is one of libfranka's, by name."""

    def __init__(
        self,
        host: str,
        q: list[float] = HOME,
        hand: bool = True,
        object_width: float = 0.0,
        homed: bool = True,
        mode: str | None = None,
        version: int = 10,
    ) -> None:
        self._body = FrankaBody(q, hand, 0.08, object_width)
        self._arm, self._hand = _Arm(self._body, host, version), _Hand(self._body, host)
        self._arm.init()
        self._hand.init()
        self._hand._max_width = 0.08 if homed else 0.0
        self.set_mode(mode)
        self._linked = True
        self._owed = self._hand_owed = 0.0
        self._lost = 0

    def step(self, seconds: float) -> None:
        cycles, self._owed = divmod(self._owed + seconds, STEP)
        for cycle in range(int(cycles), 0, -1):
            if not self._linked:
                self._cycle_alone()
            elif self._arm.current_motion_id or self._body.dq.any() or cycle == 1:
                self._cycle()
            else:
                self._arm._FrankaServer__message_id += 1
            self._body.move_fingers(STEP)
            if self._linked:
                self._hand._post_process_commands()
        self._hand_owed += seconds
        if self._linked:
            self._hand.process_commands()
            if self._hand_owed >= HAND_PERIOD:
                self._hand_owed = 0.0
                self._hand.send_state()

    def _cycle(self) -> None:
        arm = self._arm
        self._body.refresh()
        with contextlib.suppress(ConnectionError):
            arm.send_state()
        if arm.current_motion_id:
            select.select([arm.udp, arm._tcp_socket], [], [], PATIENCE)
        arm.process_commands()

    def _cycle_alone(self) -> None:
        self._lost += 1
        if self._lost == LOST_PACKETS and self._arm.current_motion_id:
            self._arm.abort(MODES.kReflex, MOVE.kReflexAborted, COMMUNICATION_VIOLATION)
        self._arm._post_process_commands()
        self._arm._FrankaServer__message_id += 1

    def motion(self) -> tuple[list[float], float]:
        body = self._body
        return body.q.tolist(), max(*np.abs(body.dq).tolist(), body.hand_speed)

    def inject(self, fault: Fault) -> None:
        if fault is Fault.PROTECTIVE_STOP:
            self._arm.abort(MODES.kReflex, MOVE.kReflexAborted, CARTESIAN_REFLEX)
        elif fault is Fault.EMERGENCY_STOP:
            self._arm.abort(MODES.kUserStopped, MOVE.kEmergencyAborted)
        elif fault is Fault.FREEZE:
            self._arm.frozen = {
                key: getattr(self._body.state, key) for key in ("q", "dq", "O_T_EE")
            }
        else:
            self._linked, self._lost = fault is Fault.LINK_UP, 0

    def details(self) -> dict[str, Any]:
        body = self._body
        return {
            "tool_position": body.tool_position,
            "load": body.load,
            "in_control": bool(self._arm.current_motion_id),
            "width": body.hand_width,
            "grip_force": body.grip_force,
            "homings": self._hand.homings,
        }

    def set_mode(self, mode: str | None) -> None:
        """Such as "Guiding", as when someone holds the arm's buttons. None lets go."""
        self._arm.mode = None if mode is None else MODES[f"k{mode}"]

    def push(self, force: list[float]) -> None:
        """Have the tool feel a force, given in the axes of the base."""
        self._body.push = np.array(force, float)
