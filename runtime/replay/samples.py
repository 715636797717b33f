"""Readings that the run never took, from the devices' recorded states on either side."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from sapwood.core.geometry import Pose
from sapwood.core.record_reader import Record

LONGEST_GAP = 0.25
"""Seconds between two states, beyond which nothing is assumed of the time between."""

_OF_STATE: dict[tuple[str, str], Callable[[Mapping[str, Any]], Any]] = {
    ("Arm", "force"): lambda state: math.hypot(*state["wrench"][:3]),
    ("Arm", "torque"): lambda state: math.hypot(*state["wrench"][3:]),
    ("Arm", "joints"): lambda state: np.array(state["q"], float),
    ("Base", "pose"): lambda state: np.array([state["x"], state["y"], state["yaw"]], float),
    ("Base", "speed"): lambda state: state["speed"],
    ("Base", "turn_rate"): lambda state: state["turn_rate"],
    ("Gripper", "width"): lambda state: state["width"],
    ("Gripper", "moving"): lambda state: state["moving"],
    ("Gripper", "holding"): lambda state: state["holding"],
}


class Unknown(Exception):
    """Says why the record does not give a reading."""


class Samples:
    """A number is interpolated. A flag must be the same in both states."""

    def __init__(self, record: Record) -> None:
        self.used: dict[str, None] = {}
        """The readings that have been estimated, in order."""
        self._record = record
        self._devices = {each["name"]: each for each in record.metadata("language")["devices"]}

    def estimate(self, name: str, time: float) -> object:
        device, _, field = name.partition(".")
        topic = f"/devices/{device}"
        earlier = self._record.latest(topic, time)
        later = next(self._record.messages(topic, time), None)
        unknown = Unknown("it is not read at this tick, so its value is unknown")
        if not (earlier and later) or later[0] - earlier[0] > LONGEST_GAP:
            raise unknown
        try:
            first, last = (self._field(device, field, json.loads(m[1])) for m in (earlier, later))
        except (KeyError, TypeError):
            raise unknown from None
        if type(first) is bool and first != last:
            raise Unknown(f"it changes between {earlier[0]:.2f} s and {later[0]:.2f} s")
        self.used[name] = None
        if type(first) is bool:
            return first
        share, change = (time - earlier[0]) / (later[0] - earlier[0] or 1.0), last - first
        if field != "pose":
            return first + share * change
        x, y, yaw = first + share * np.array([*change[:2], math.remainder(change[2], math.tau)])
        return Pose.from_xyz_rpy((x, y, 0.0), (0.0, 0.0, yaw))

    def _field(self, device: str, field: str, state: Mapping[str, Any]) -> Any:
        described = self._devices[device]
        if described["kind"] != "Io":
            return _OF_STATE[described["kind"], field](state)
        side, pin = described["pins"][field]
        return bool(state[side].get(str(pin), False))
