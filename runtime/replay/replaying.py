"""Replays a record, and says how that went."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sapwood.core.problems import Problem
from sapwood.core.record_reader import Record, refusal
from sapwood.runtime.checked import PathLike, bad_option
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

    @property
    def identical(self) -> bool:
        """As far as the record goes."""
        return self.difference is None

    def __str__(self) -> str:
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
        return {"identical": self.identical, "difference": difference, **counts}


def replay(path: PathLike, mission: PathLike | None, params: Mapping[str, object]) -> Replay:
    record = Record(path)
    if record.about["format_version"] == 1:
        cause = "this record is in format 1, which lacks the ticks and results that replay needs"
        raise refusal(record.path, cause, "Run the mission again. `sapwood view` opens this one.")
    if record.start > 0:
        raise refusal(record.path, record.notices[0], "Replay needs the parts from the first on.")
    if not record.metadata("clock"):
        raise refusal(record.path, "this record is cut off before its first tick")
    if params and mission is None:
        advice = "Add --mission, with your copy of the recorded mission."
        raise bad_option(
            f"--set {next(iter(params))}", "--set needs a mission to set it in", advice
        )
    with record.reading():
        devices = [info.name for info in recorded_devices(record)]
        plan, classes = (
            edited_plan(record, mission, params) if mission else (recorded_plan(record), None)
        )
        player = Player(record, plan, devices, classes)
        player.play()
        return Replay(player.steps, player.difference, player.ended, record.result, record.notices)
