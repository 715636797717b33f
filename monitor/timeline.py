"""The run along time: bars for subtrees and leaves, holds, and where failures began."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from sapwood.core.events import Kind
from sapwood.core.recorded_nodes import RecordedNode
from sapwood.monitor.description import is_control
from sapwood.monitor.history import ATTEMPTS, SLOTS, WHOLE, History, Rows
from sapwood.monitor.statuses import OF_KIND, WORDS

LANES = 4
MOST_BARS, MOST_FAILURES = 1500, 200


class Timeline:
    """Of the history as it is now. Make another when that has grown."""

    def __init__(self, history: History, nodes: Mapping[int, RecordedNode]) -> None:
        self.size = len(history.rows)
        self._history, self._nodes = history, nodes
        self._times, self._kinds = history.rows["time"], history.rows["kind"]

    def drawn(self, start: float, end: float, width: int) -> dict[str, Any]:
        """What lies between two times, with no more detail than `width` pixels can show."""
        pixel = max(end - start, 1e-3) / width
        failures = self._failed[
            (self._times[self._failed] >= start) & (self._times[self._failed] <= end)
        ]
        _, apart = np.unique(self._times[failures] // (4 * pixel), return_index=True)
        return {
            "bars": self._bars(start, end, pixel),
            "holds": self._holds(),
            "failures": [self._failure(row) for row in failures[apart].tolist()],
        }

    @cached_property
    def failures(self) -> list[dict[str, Any]]:
        """One for each node and reason, at its last time. The latest comes first."""
        rows = self._failed[::-1]
        _, last = np.unique(self._history.rows["about"][rows], return_index=True)
        return [self._failure(row) for row in rows[np.sort(last)[:MOST_FAILURES]].tolist()]

    @cached_property
    def fatal(self) -> dict[str, Any] | None:
        """The error that ended the run, or the beginning of the failure that reached the root."""
        rows, root = self._history.rows, next(iter(self._nodes))
        if len(errors := np.flatnonzero(self._kinds == Kind.ERROR)):
            return self._failure(int(errors[0])) | {"event": None}
        last = int(self._history.last(root * SLOTS + WHOLE, self.size))
        if last < 0 or self._kinds[last] != Kind.FAILED:
            return None
        cause = self._history.causes[rows["about"][last]]
        began = [*self._failed[rows["node"][self._failed] == cause.node][-1:], last][0]
        return self._failure(int(began)) | {"event": None, "reason": cause.reason}

    @cached_property
    def _failed(self) -> Rows:
        """The rows at which a failure or an error began."""
        rows, found = self._history.rows, np.flatnonzero(self._kinds == Kind.FAILED)
        origins = np.array([cause.node for cause in self._history.causes], np.int64)
        own = found[origins[rows["about"][found]] == rows["node"][found]]
        return np.sort(np.concatenate([own, np.flatnonzero(self._kinds == Kind.ERROR)]))

    def _failure(self, row: int) -> dict[str, Any]:
        history = self._history
        time, node, kind, about = history.rows[row].tolist()
        if kind == Kind.ERROR:
            reason, count = history.detail(row)[0], 1
        else:
            reason, count = history.causes[about].reason, history.count(about)
        return {"node": node, "time": time, "event": row, "reason": reason, "count": count}

    @cached_property
    def _spans(self) -> tuple[Rows, Rows]:
        """The first and last row of each pass. One that has not ended has its first for both."""
        barred = np.zeros(self._history.log + 1, bool)
        for node in self._nodes.values():
            barred[node.id * SLOTS + (ATTEMPTS if node.wrapped else WHOLE)] = not is_control(node)
        slots = self._history.keys >> 32
        keys = self._history.keys[barred[np.minimum(slots, self._history.log)]]
        slots, rows = keys >> 32, keys & 0xFFFFFFFF
        begins = np.flatnonzero(np.isin(self._kinds[rows], (Kind.STARTED, Kind.RAN)))
        after = np.minimum(begins + 1, len(rows) - 1)
        ends = (slots[after] == slots[begins]) & (self._kinds[rows[begins]] == Kind.STARTED)
        return rows[begins], rows[np.where(ends, after, begins)]

    def _bars(self, start: float, end: float, pixel: float) -> list[dict[str, Any]]:
        first, last = self._spans
        begins = self._times[first]
        ends = np.where(self._kinds[last] == Kind.STARTED, np.inf, self._times[last])
        inside = np.flatnonzero((ends >= start) & (begins <= end))
        inside = inside[np.argsort(begins[inside] - ends[inside], kind="stable")]  # Longest first.
        long = ends[inside] - begins[inside] >= 2 * pixel
        _, apart = np.unique(begins[inside[~long]] // (2 * pixel), return_index=True)
        chosen = np.concatenate([inside[long], inside[~long][apart]])[:MOST_BARS]
        bars, free_from = [], [-1] * LANES
        for span in chosen[np.argsort(first[chosen])].tolist():
            lane = next((n for n, row in enumerate(free_from) if row < first[span]), LANES - 1)
            free_from[lane] = self.size if ends[span] == np.inf else int(last[span])
            bars.append(
                {
                    "node": int(self._history.rows["node"][first[span]]),
                    "start": float(begins[span]),
                    "end": min(float(ends[span]), end),
                    "status": WORDS[OF_KIND[self._kinds[last[span]]]],
                    "lane": lane,
                }
            )
        return bars

    def _holds(self) -> list[list[float | None]]:
        rows = self._history.slot(self._history.log)
        rows = rows[np.isin(self._kinds[rows], (Kind.HELD, Kind.RESUMED, Kind.STOP_REQUESTED))]
        holds: list[list[float | None]] = []
        for time, kind in zip(self._times[rows].tolist(), self._kinds[rows], strict=True):
            is_open = holds and holds[-1][1] is None
            if kind == Kind.HELD and not is_open:
                holds.append([time, None])
            elif kind != Kind.HELD and is_open:
                holds[-1][1] = time
        return holds
