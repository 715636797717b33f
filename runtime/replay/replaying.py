"""Replays a record, and says how that went."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sapwood.core.collector import collector_paused
from sapwood.core.problems import Problem
from sapwood.core.record_reader import Record, refusal
from sapwood.runtime.checked import PathLike
from sapwood.runtime.replay.inputs import Baseline, as_recorded
from sapwood.runtime.replay.missions import edited_plan, recorded_devices, recorded_plan
from sapwood.runtime.replay.player import Difference, Player


@dataclass(frozen=True, slots=True)
class Replay:
    """`steps` counts the leaves that started as they did in the record."""

    steps: int
    difference: Difference | None
    ended: bool
    """Whether the replay reached the mission's end."""
    result: dict[str, Any] | None
    """The recorded trial, as `--json` prints it."""
    notices: list[str]
    estimated: list[str]
    """The readings that the run did not take, and that come from the devices' sampled states."""

    @property
    def identical(self) -> bool:
        """As far as the record goes."""
        return self.difference is None

    def __str__(self) -> str:
        names = ", ".join(self.estimated)
        caveat = f"\nestimated from sampled states, which can miss a brief change: {names}"
        return self._verdict() + caveat * bool(names)

    def _verdict(self) -> str:
        count = f"{self.steps} step{'s' * (self.steps != 1)}"
        if found := self.difference:
            problem = Problem(found.position, found.replayed, f"In the record, {found.recorded}.")
            return f"first difference at {found.time:.2f} s, after {count}\n{problem}"
        if not (self.ended and self.result):
            return f"identical as far as the record goes: {count}"
        reason = f"\n  {self.result['reason']}" if self.result.get("reason") else ""
        return f"identical: {count}, and then {self.result.get('outcome')}{reason}"

    def to_json(self) -> dict[str, Any]:
        found, difference = self.difference, None
        if found:
            place = {"file": found.position.file, "line": found.position.line}
            texts = {"replayed": found.replayed, "recorded": found.recorded}
            difference = {"time": found.time, **place, **texts}
        counts = {"steps": self.steps, "ended": self.ended, "notices": self.notices}
        verdict = {"identical": self.identical, "difference": difference}
        return verdict | counts | {"estimated": self.estimated}


def replay(path: PathLike, mission: PathLike | None, params: Mapping[str, object]) -> Replay:
    record = Record(path)
    if record.about["format_version"] == 1:
        cause = "this record is in format 1, which lacks the ticks and results that replay needs"
        raise refusal(record.path, cause, "Run the mission again. `sapwood view` opens this one.")
    if record.start > 0:
        raise refusal(record.path, record.notices[0], "Replay needs the parts from the first on.")
    if not (record.metadata("clock") or record.damaged):
        raise refusal(record.path, "this record is cut off before its first tick")
    if not (record.metadata("clock") and record.nodes):
        raise refusal(record.path, "the head of this record is damaged")
    with record.reading():
        player = _player(record, mission, params)
        player.play()
        if player.difference and record.damaged:
            cause = f"this record is damaged, and replays only to {player.difference.time:.2f} s"
            raise refusal(record.path, cause)
        found = player.steps, player.difference, player.ended
        return Replay(*found, record.result, record.notices, [*player.samples.used])


def _player(record: Record, mission: PathLike | None, params: Mapping[str, object]) -> Player:
    devices = [info.name for info in recorded_devices(record)]
    with collector_paused():
        if mission:
            plan, classes = edited_plan(record, mission, params)
            return Player(record, plan, devices, classes, as_recorded)
        plan = recorded_plan(record, params)
        if not params:
            return Player(record, plan, devices, {}, None)
    baseline = Baseline()
    Player(record, recorded_plan(record, {}), devices, {}, baseline.learn).play()
    return Player(record, plan, devices, {}, baseline.recall)
