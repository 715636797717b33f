"""A record as the pages read it, whether it is finished or still grows."""

from __future__ import annotations

import threading
from bisect import bisect_right
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from sapwood.core.events import Kind
from sapwood.core.problems import InvalidInput
from sapwood.core.record_reader import Record
from sapwood.core.snapshots import readable
from sapwood.monitor.history import History
from sapwood.monitor.statuses import RUNNING, Moment, Tree
from sapwood.monitor.timeline import Timeline

INDEXING = 0.3
"""Seconds for which one question may wait for the index. A long record fills in as it is read."""


class RunReader:
    """Hold `lock` to use it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.lock = threading.RLock()
        self.record: Record
        self._history: History | None = None
        self._timeline: Timeline | None = None
        self._indexed = False
        self._fault: str | None = None

    def refresh(self) -> bool:
        """Take in what is new. Returns whether there is anything to show yet."""
        if self._history is None:
            try:
                self.record = Record(self.path)
            except InvalidInput:  # A run writes its header a moment after it makes the file.
                return False
            if not self.record.metadata("tree"):
                return False
            self._history, self._tree = History(self.record), Tree(self.record)
        try:
            if self.growing and (self.record.refresh() or not self._indexed):
                self._indexed = self._history.advance(INDEXING)
        except Exception as error:  # The file has been removed, or holds what no run writes.
            self._fault = f"The record cannot be read beyond {self.end:.1f} s: {error}"
        return True

    @property
    def history(self) -> History:
        assert self._history is not None
        return self._history

    @property
    def growing(self) -> bool:
        return not self._fault and not (
            self._indexed and self.record.parts[-1].finished and self.record.result
        )

    @property
    def end(self) -> float:
        return self.record.end if self._indexed else self.history.end

    @property
    def timeline(self) -> Timeline:
        if self._timeline is None or self._timeline.size != len(self.history.rows):
            self._timeline = Timeline(self.history, self.record.nodes)
        return self._timeline

    def overall(self) -> dict[str, Any]:
        """What is the same at every moment."""
        result = None if self.growing else self.record.result
        failed = result and result.get("outcome") != "success"
        about = self.record.about
        return {
            "end": self.end,
            "growing": self.growing,
            "kind": f"Simulation, seed {about.get('seed')}"
            if about.get("simulated")
            else "Hardware",
            "result": result,
            "failure": self._ending if failed else None,
            "damage": self._fault or (" ".join(self.record.notices) if self._indexed else None),
        }

    @cached_property
    def _ending(self) -> dict[str, Any] | None:
        """Where a finished run went wrong. One that was stopped did so in the node that ran."""
        kinds = self.history.rows["kind"]
        stops = np.flatnonzero(kinds == Kind.STOP_REQUESTED).tolist()
        if not stops or (kinds == Kind.ERROR).any():
            return self.timeline.fatal
        statuses, time = self.moment(stops[0]).statuses, self.history.rows["time"][stops[0]]
        busy = [node for node in self.record.nodes if statuses[node] == RUNNING]
        place = {"time": float(time), "event": stops[0], "reason": self.history.detail(stops[0])[0]}
        return place | {"node": busy[-1]} if busy else None

    def about(self) -> dict[str, Any]:
        result = {k: v for k, v in (self.record.result or {}).items() if v not in (None, [], {})}
        return {"file": str(self.path), **readable(self.record.about), **result}

    def row_at(self, time: float) -> int:
        """The last event up to a time, or -1."""
        return bisect_right(self.history.rows["time"], time + 1e-6) - 1

    def row_beside(self, row: int, steps: int) -> int:
        """The start or end of a node that is so many after a row, or before it."""
        rows = np.flatnonzero(self.history.rows["kind"] <= Kind.FAILED)
        place = np.searchsorted(rows, row, "right") - 1 + steps
        return int(rows[np.clip(place, 0, len(rows) - 1)]) if len(rows) else -1

    def moment(self, row: int) -> Moment:
        return Moment(self.history, self._tree, row)
