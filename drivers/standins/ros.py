"""A rosbridge server, and behind it a differential base that stops when commands do."""

from __future__ import annotations

import contextlib
import json
import math
import socket
import time
from typing import Any

from websockets.frames import Frame, Opcode
from websockets.http11 import Request
from websockets.protocol import State
from websockets.server import ServerProtocol

from sapwood.drivers.standins.harness import Controller, Fault

ROS_BASE = f"{__name__}:RosController"

PORT = 9090
COMMAND_TIMEOUT = 0.25
"""Seconds."""
ACCELERATION = (3.0, 6.0)
"""Metres and radians a second squared."""
ODOMETRY_PERIOD = 0.02
"""Seconds."""
BUMP = 0.3
"""Seconds for which a protective stop is pressed. Then the base would drive on by itself."""
CLOCK_OFFSET = 1.5e9
"""Seconds by which the base's clock is ahead of ours."""


class _Client:
    def __init__(self, connection: socket.socket) -> None:
        connection.setblocking(False)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket, self.protocol = connection, ServerProtocol()
        self.subscribed: set[str] = set()
        self.advertised: dict[str, str] = {}

    def receive(self) -> list[Any]:
        try:
            data = self.socket.recv(1 << 20)
        except BlockingIOError:
            return []
        if not data:
            raise ConnectionError
        self.protocol.receive_data(data)
        messages = []
        for event in self.protocol.events_received():
            if isinstance(event, Request):
                self.protocol.send_response(self.protocol.accept(event))
            elif isinstance(event, Frame) and event.opcode is Opcode.TEXT:
                messages.append(json.loads(bytes(event.data)))
        return messages

    def send(self, **message: Any) -> None:
        if self.protocol.state is State.OPEN:
            self.protocol.send_text(json.dumps(message).encode())

    def flush(self) -> None:
        self.socket.sendall(b"".join(self.protocol.data_to_send()))


class RosController(Controller):
    """Takes /cmd_vel, and gives /odom, /emergency_stop and /protective_stop."""

    def __init__(
        self, host: str, command_type: str = "Twist", ros: int = 2, rosapi: bool = True
    ) -> None:
        self._listener = socket.create_server((host, PORT))
        self._listener.setblocking(False)
        self._type, self._ros, self._rosapi = command_type, ros, rosapi
        self._clients: list[_Client] = []
        self._place, self._velocity, self._asked = [0.0] * 3, [0.0] * 2, [0.0] * 2
        self._time = self._expires = self._published = self._bumped_until = 0.0
        self._linked, self._emergency = True, False
        self._frozen: tuple[list[float], list[float]] | None = None
        self._commands = 0

    def step(self, seconds: float) -> None:
        self._time += seconds
        if self._linked:
            self._serve()
        if self._time > self._expires or self._emergency or self._time < self._bumped_until:
            self._asked = [0.0, 0.0]
        for axis, most in enumerate(ACCELERATION):
            gap = self._asked[axis] - self._velocity[axis]
            self._velocity[axis] += math.copysign(min(abs(gap), most * seconds), gap)
        (x, y, yaw), (ahead, turn) = self._place, (part * seconds for part in self._velocity)
        self._place = [x + ahead * math.cos(yaw), y + ahead * math.sin(yaw), yaw + turn]

    def _serve(self) -> None:
        with contextlib.suppress(BlockingIOError):
            self._clients.append(_Client(self._listener.accept()[0]))
        topics = {}
        if self._time >= self._published + ODOMETRY_PERIOD:
            self._published = self._time
            topics = {
                "/odom": self._odometry(),
                "/emergency_stop": {"data": self._emergency},
                "/protective_stop": {"data": self._time < self._bumped_until},
            }
        for client in list(self._clients):
            try:
                for message in client.receive():
                    self._handle(client, message)
                for topic in client.subscribed & topics.keys():
                    client.send(op="publish", topic=topic, msg=topics[topic])
                client.flush()
            except OSError:
                self._drop(client)

    def _drop(self, client: _Client) -> None:
        self._clients.remove(client)
        client.socket.close()

    def _handle(self, client: _Client, message: Any) -> None:
        listed = f"geometry_msgs/{'msg/' if self._ros == 2 else ''}{self._type}"
        if message["op"] == "subscribe":
            client.subscribed.add(message["topic"])
        elif message["op"] == "advertise":
            client.advertised[message["topic"]] = message["type"].rpartition("/")[2]
        elif message["op"] == "call_service":
            found = {"type": listed if message["args"]["topic"] == "/cmd_vel" else ""}
            values = found if self._rosapi else "Service /rosapi/topic_type does not exist"
            client.send(op="service_response", values=values, result=self._rosapi)
        elif message["topic"] == "/cmd_vel" and client.advertised.get("/cmd_vel") == self._type:
            self._obey(message["msg"])

    def _obey(self, twist: Any) -> None:
        age = 0.0
        if self._type == "TwistStamped":
            whole, nano = (twist["header"]["stamp"][key] for key in self._stamp())
            age, twist = time.monotonic() + CLOCK_OFFSET - whole - 1e-9 * nano, twist["twist"]
        if abs(age) < COMMAND_TIMEOUT:
            self._commands += 1
            self.drive(twist["linear"]["x"], twist["angular"]["z"], COMMAND_TIMEOUT)

    def _stamp(self) -> dict[str, int]:
        keys = ("sec", "nanosec") if self._ros == 2 else ("secs", "nsecs")
        parts = divmod(int(1e9 * (time.monotonic() + CLOCK_OFFSET)), 10**9)
        return dict(zip(keys, parts, strict=True))

    def _odometry(self) -> dict[str, Any]:
        (x, y, yaw), (speed, turn_rate) = self._frozen or (self._place, self._velocity)
        orientation = {"x": 0.0, "y": 0.0, "z": math.sin(yaw / 2), "w": math.cos(yaw / 2)}
        linear, angular = {"x": speed, "y": 0.0, "z": 0.0}, {"x": 0.0, "y": 0.0, "z": turn_rate}
        return {
            "header": {"stamp": self._stamp(), "frame_id": "odom"},
            "pose": {"pose": {"position": {"x": x, "y": y, "z": 0.0}, "orientation": orientation}},
            "twist": {"twist": {"linear": linear, "angular": angular}},
        }

    def motion(self) -> tuple[list[float], float]:
        return self._place, max(map(abs, self._velocity))

    def inject(self, fault: Fault) -> None:
        if fault is Fault.PROTECTIVE_STOP:
            self._bumped_until = self._time + BUMP
        elif fault is Fault.EMERGENCY_STOP:
            self._emergency = True
        elif fault is Fault.FREEZE:
            self._frozen = (self._place, list(self._velocity))
        else:
            self._linked = fault is Fault.LINK_UP
        if fault is Fault.LINK_UP:
            # Loopback has delivered what a pulled cable would have left with the sender. A sender
            # that reset its connection has thrown that away; any other now sends it.
            for client in list(self._clients):
                if client.socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
                    self._drop(client)

    def details(self) -> dict[str, Any]:
        return {"commands": self._commands, "clients": len(self._clients)}

    def drive(self, speed: float, turn_rate: float, seconds: float) -> None:
        """Move as if something else had published a command."""
        self._asked, self._expires = [speed, turn_rate], self._time + seconds
