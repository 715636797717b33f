"""The controller's side of RTDE: each packet is a big-endian length, a type letter and a body."""

from __future__ import annotations

import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sapwood.drivers.standins.ports import Client

_CODES = {
    "DOUBLE": "d",
    "VECTOR6D": "6d",
    "INT32": "i",
    "UINT8": "B",
    "UINT32": "I",
    "UINT64": "Q",
}
_TYPES = {
    name: kind
    for kind, names in {
        "DOUBLE": "timestamp speed_scaling target_speed_fraction speed_slider_fraction "
        "standard_analog_output_0 standard_analog_output_1 payload",
        "VECTOR6D": "actual_q actual_qd actual_TCP_pose actual_TCP_force external_force_torque",
        "INT32": "robot_mode",
        "UINT32": "runtime_state robot_status_bits safety_status_bits speed_slider_mask",
        "UINT64": "actual_digital_input_bits actual_digital_output_bits",
        "UINT8": "standard_digital_output standard_digital_output_mask tool_digital_output "
        "tool_digital_output_mask configurable_digital_output configurable_digital_output_mask "
        "standard_analog_output_mask standard_analog_output_type",
    }.items()
    for name in names.split()
} | {
    f"{side}_{word}_register_{number}": kind
    for side in ("input", "output")
    for word, kind in (("int", "INT32"), ("double", "DOUBLE"))
    for number in range(48)
}


@dataclass(slots=True)
class Registers:
    """What all of a controller's RTDE clients share."""

    version: tuple[int, ...] = ()
    protocol: int = 2
    inputs: dict[str, Any] = field(default_factory=dict)
    """The last value written to each. An earlier one in the same cycle is lost."""
    fresh: set[str] = field(default_factory=set)
    """Those written since the controller last looked."""
    owners: dict[str, RtdeClient] = field(default_factory=dict)


class RtdeClient(Client):
    def __init__(self, registers: Registers) -> None:
        super().__init__()
        self._registers = registers
        self._recipes: list[list[str]] = []
        self._outputs: list[str] = []
        self._format = ""
        self._period = self._due = 0.0
        self._started = False

    def receive(self) -> None:
        while len(self.inbox) >= 3 and len(self.inbox) >= (size := int.from_bytes(self.inbox[:2])):
            kind, body = bytes(self.inbox[2:3]), bytes(self.inbox[3:size])
            del self.inbox[: max(size, 3)]
            if kind == b"U":
                self._take(body)
            else:
                self._send(kind, self._answer(kind, body))

    def publish(self, now: float, state: Mapping[str, Any]) -> None:
        if not self._started or now < self._due:
            return
        self._due = max(self._due + self._period, now)
        values: list[Any] = []
        for name in self._outputs:
            value = state.get(name, 0)
            values += value if isinstance(value, list) else [value]
        self._send(b"U", struct.pack(self._format, 1, *values))

    def _send(self, kind: bytes, body: bytes) -> None:
        self.outbox += struct.pack(">H", 3 + len(body)) + kind + body

    def _answer(self, kind: bytes, body: bytes) -> bytes:
        registers = self._registers
        if kind == b"V":
            return bytes([int.from_bytes(body) <= registers.protocol])
        if kind == b"v":
            return struct.pack(">4I", *registers.version)
        if kind == b"O":
            self._period = 1 / struct.unpack_from(">d", body)[0]
            names = _names(body[8:])
            self._outputs = [name for name in names if name in _TYPES]
            self._format = _format(self._outputs)
            return b"\x01" + ",".join(_TYPES.get(name, "NOT_FOUND") for name in names).encode()
        if kind == b"I":
            self._recipes.append(_names(body))
            return bytes([len(self._recipes)]) + ",".join(map(self._claim, _names(body))).encode()
        self._started = kind == b"S"
        return b"\x01"

    def _claim(self, name: str) -> str:
        owner = self._registers.owners.get(name, self)
        if owner is not self and owner.connected:
            return "IN_USE"
        self._registers.owners[name] = self
        return _TYPES.get(name, "NOT_FOUND")

    def _take(self, body: bytes) -> None:
        if not 0 < body[0] <= len(self._recipes):
            return  # ur-rtde reconnects by itself, and sends data before it has set up a recipe.
        names = self._recipes[body[0] - 1]
        values = struct.unpack_from(_format(names), body)[1:]
        self._registers.inputs.update(zip(names, values, strict=False))
        self._registers.fresh.update(names)


def _names(body: bytes) -> list[str]:
    return body.decode().strip(",").split(",")


def _format(names: list[str]) -> str:
    return ">B" + "".join(_CODES[_TYPES[name]] for name in names)
