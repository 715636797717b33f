"""A differential base that takes a Twist and gives Odometry, through rosbridge.

A thread reads the socket and sends a zero when a command expires. If the whole process stops,
only the base's own command timeout is left, so that must be short.
"""

from __future__ import annotations

import contextlib
import math
import threading
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from websockets.exceptions import InvalidURI
from websockets.uri import WebSocketURI, parse_uri

from sapwood.core.errors import DeviceFault
from sapwood.drivers.interfaces import BaseDriver, BaseState, Stop
from sapwood.drivers.registry import DeviceSetup
from sapwood.drivers.ros.bridge import Bridge
from sapwood.drivers.ros.odometry import Odometry
from sapwood.drivers.ros.options import RosOptions

ROSBRIDGE_PORT = 9090
CONNECT_TIMEOUT = 2.0
"""Seconds to connect, and as many again for the first odometry."""
TYPE_TIMEOUT = 0.5
"""Seconds to wait for rosapi, which a base need not run, to name the command topic's type."""
POLL = 0.01
"""Seconds. A command is ended at most this long after it expires."""

STILL = (0.0, 0.0)


class RosBase(BaseDriver):
    Options = RosOptions

    def __init__(self, setup: DeviceSetup) -> None:
        self._name, self._host = setup.name, setup.host
        self._options = options = RosOptions.model_validate(setup.spec.options)
        stops = {
            options.protective_stop_topic: Stop.PROTECTIVE,
            options.emergency_stop_topic: Stop.EMERGENCY,
        }
        self._stop_topics = {topic: stop for topic, stop in stops.items() if topic}
        self._lock = threading.Lock()
        self._fault: DeviceFault | None = DeviceFault(self._name, "it is not open")
        self._asked, self._until = STILL, 0.0

    def open(self) -> None:
        self.close()
        uri = self._uri()
        try:
            self._bridge = Bridge(uri, CONNECT_TIMEOUT)
        except (OSError, ValueError) as error:
            cause = f"there is no rosbridge at {uri.host}:{uri.port} ({error})"
            fix = "Check `host:`, and launch rosbridge_websocket on the base."
            raise DeviceFault(self._name, cause, fix) from error
        self._fault = None
        self._odometry = Odometry()
        self._pressed: set[Stop] = set()
        self._stop: Stop | None = None
        self._listed_type: str | None = None
        with self._link():
            self._introduce()
        threading.Thread(target=self._watch, args=[self._bridge], daemon=True).start()

    def close(self) -> None:
        self.halt()
        with self._lock:
            if self._fault is None:
                self._fault = DeviceFault(self._name, "it is closed")
                self._bridge.close()

    def about(self) -> Mapping[str, str]:
        options = self._options
        commands = f"{options.command_type} on {options.command_topic}"
        return {"commands": commands, "odometry": options.odometry_topic}

    def read(self) -> BaseState:
        with self._link():
            return replace(self._service(), stop=self._stop)

    def command_velocity(self, velocity: tuple[float, float], valid_for: float) -> None:
        with self._link():
            self._service()
            if not all(map(math.isfinite, (*velocity, valid_for))):
                raise DeviceFault(
                    self._name, f"{velocity} for {valid_for} s is not a valid command"
                )
            if self._stop is None:
                self._until = time.monotonic() + valid_for
                self._publish((float(velocity[0]), float(velocity[1])))

    def halt(self) -> None:
        with contextlib.suppress(DeviceFault), self._link():
            if self._asked != STILL:
                self._publish(STILL)

    def reset(self) -> None:
        with self._link():
            self._service()
            if self._stop is Stop.PROTECTIVE and not self._pressed:
                self._stop = None

    def _uri(self) -> WebSocketURI:
        fix = "Give the base a `host:` in the cell, as NAME or NAME:PORT."
        if not self._host:
            raise DeviceFault(self._name, "no host is set", fix)
        address = self._host.removeprefix("ws://").rstrip("/")
        try:
            if "/" in address:
                raise ValueError
            has_port = ":" in address.rpartition("]")[2]
            return parse_uri(f"ws://{address}" + ("" if has_port else f":{ROSBRIDGE_PORT}"))
        except (InvalidURI, ValueError):
            raise DeviceFault(self._name, f"{self._host!r} is not an address", fix) from None

    def _introduce(self) -> None:
        options, send, began = self._options, self._bridge.send, time.monotonic()
        topic = options.command_topic
        send(op="call_service", service="/rosapi/topic_type", args={"topic": topic})
        send(op="subscribe", topic=options.odometry_topic, type="nav_msgs/Odometry", queue_length=1)
        for stop_topic in self._stop_topics:
            send(op="subscribe", topic=stop_topic, type="std_msgs/Bool")
        while True:
            self._receive()
            waited = time.monotonic() - began
            if self._odometry.state and (self._listed_type is not None or waited > TYPE_TIMEOUT):
                break
            if waited > CONNECT_TIMEOUT:
                cause = f"no odometry arrives on {options.odometry_topic}"
                fix = "Start the base's own driver, or set the option `odometry_topic`."
                raise DeviceFault(self._name, cause, fix)
            self._bridge.wait(POLL)
        listed = (self._listed_type or options.command_type).rpartition("/")[2]
        if listed != options.command_type:
            cause = f"{topic} carries {listed}, not {options.command_type}"
            raise DeviceFault(
                self._name, cause, "Set the option `command_type` or `command_topic`."
            )
        send(op="advertise", topic=topic, type=f"geometry_msgs/{listed}", queue_size=1)

    @contextlib.contextmanager
    def _link(self) -> Iterator[None]:
        """Use the connection. The first fault sends a last zero, and drops it for good."""
        with self._lock:
            if self._fault is not None:
                raise self._fault.with_traceback(None)
            try:
                yield
                return
            except DeviceFault as fault:
                self._fault = fault
            except OSError as error:
                cause = f"the link to rosbridge is lost ({error})"
                self._fault = DeviceFault(self._name, cause, "Check the network and the base.")
            except (KeyError, TypeError, ValueError) as error:
                cause = f"rosbridge sent a message that cannot be read ({error!r})"
                self._fault = DeviceFault(self._name, cause, "Check the topics under `options:`.")
            if self._asked != STILL:
                with contextlib.suppress(OSError):
                    self._publish(STILL)
            self._bridge.abort()
            raise self._fault

    def _watch(self, bridge: Bridge) -> None:
        with contextlib.suppress(DeviceFault):
            while bridge is self._bridge:
                with self._link():
                    self._service()
                bridge.wait(POLL)

    def _service(self) -> BaseState:
        if self._asked != STILL:
            self._fresh_state()  # Before catching up: a gap in mid-motion is a fault by itself.
        self._receive()
        now, options = time.monotonic(), self._options
        if self._asked != STILL and (self._stop or now >= self._until):
            self._publish(STILL)
        state = self._fresh_state()
        if self._odometry.frozen_for() > options.state_timeout:
            cause = "its odometry is frozen: it reports a speed, but the same place"
            raise DeviceFault(self._name, cause, "Restart the base's own driver.")
        ignored, unasked = self._odometry.disagreement(self._asked, now)
        if ignored > options.response_time:
            raise DeviceFault(
                self._name,
                "it does not move as it is told to",
                "Check its emergency stop, and the options `command_topic` and `command_type`.",
            )
        if unasked > options.response_time:
            fix = f"Stop whatever else drives it, such as a joystick on {options.command_topic}."
            raise DeviceFault(self._name, "it moves without being told to", fix)
        return state

    def _fresh_state(self) -> BaseState:
        state = self._odometry.state
        assert state is not None
        if (age := time.monotonic() - state.stamp) > self._options.state_timeout:
            cause = f"its newest odometry is {age:.2f} s old"
            raise DeviceFault(self._name, cause, "Check the network and the base's own driver.")
        return state

    def _receive(self) -> None:
        for message in self._bridge.receive():
            if message["op"] == "service_response":
                self._listed_type = message["values"]["type"] if message["result"] else ""
            elif message["op"] == "status" and message["level"] == "error":
                raise DeviceFault(self._name, f"rosbridge reports: {message['msg']}")
            elif message["op"] == "publish":
                self._take(message["topic"], message["msg"])

    def _take(self, topic: str, message: Any) -> None:
        if topic == self._options.odometry_topic:
            self._odometry.take(message, time.monotonic())
        elif message["data"]:
            self._pressed.add(self._stop_topics[topic])
            if self._stop is not Stop.EMERGENCY:
                self._stop = self._stop_topics[topic]
        else:
            self._pressed.discard(self._stop_topics[topic])

    def _publish(self, velocity: tuple[float, float]) -> None:
        self._asked = velocity
        message: dict[str, Any] = {
            "linear": {"x": velocity[0], "y": 0.0, "z": 0.0},
            "angular": {"x": 0.0, "y": 0.0, "z": velocity[1]},
        }
        if self._options.command_type == "TwistStamped":
            stamp = self._odometry.remote_stamp(time.monotonic())
            message = {"header": {"stamp": stamp, "frame_id": "base_link"}, "twist": message}
        self._bridge.send(op="publish", topic=self._options.command_topic, msg=message)
