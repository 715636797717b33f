"""What the tree looked like just after any event: statuses, a node's passes, variables and log."""

from __future__ import annotations

from typing import Any

import numpy as np

from sapwood.core.events import Kind
from sapwood.core.record_reader import Record, TreeState
from sapwood.core.snapshots import readable
from sapwood.monitor.history import ATTEMPTS, ERRORS, INPUTS, RESULTS, SLOTS, WHOLE, History, Rows

IDLE, RUNNING, SUCCEEDED, FAILED, STOPPED, RECOVERED, SKIPPED = range(7)
"""As the page numbers them. RECOVERED is a success that an `optional` or `invert` made, and
SKIPPED one whose `if` was false."""
WORDS = ("idle", "running", "succeeded", "failed", "stopped", "recovered", "skipped")
OF_KIND = np.array([RUNNING, SUCCEEDED, STOPPED, SUCCEEDED, FAILED])
"""By an event's kind, from STARTED to FAILED."""
PASSES_SHOWN, LINES_SHOWN = 8, 200

_OF_LOOPS = ("iteration", "attempt", "failure")
_IMPLIED = (None, (), "world", "operator")
"""Devices that no mission chooses."""
_TITLES = {Kind.HELD: "Held", Kind.RESUMED: "Resumed", Kind.STOP_REQUESTED: "Stop"}


class Tree:
    """A record's tree, and its state at the start. That is later if the first parts are missing."""

    def __init__(self, record: Record) -> None:
        self.nodes = nodes = record.nodes
        fresh = TreeState(set(), {None: record.about.get("params", {})})
        self.start = record.state(record.start) if record.start else fresh
        tested = [n.id for n in nodes.values() if any(m.startswith("if:") for m in n.modifiers)]
        self.conditional = np.array(tested, np.int64)
        self.levels: list[tuple[Rows, Rows]] = []
        """The nodes of each depth below the root, with their parents."""
        seen, level = set[int](), list(nodes)[:1]
        while pairs := [(c, p) for p in level if p not in seen for _, c in nodes[p].children]:
            seen.update(level)
            level = [child for child, _ in pairs]
            self.levels.append((np.array(level), np.array([parent for _, parent in pairs])))


class Moment:
    """The tree after the event in `row`. A node shows nothing from before its parent's start."""

    def __init__(self, history: History, tree: Tree, row: int) -> None:
        self._history, self._nodes, self._start, self._row = history, tree.nodes, tree.start, row
        slots = np.arange(0, history.log, SLOTS)
        self.statuses = np.zeros(len(slots), np.uint8)
        self._last, self._errors = history.last(slots, row), history.last(slots + ERRORS, row)
        self._started = self._last
        if row < 0:
            return
        kinds, attempt = history.rows["kind"], history.last(slots + ATTEMPTS, row)
        self._started = self._start_of(slots + WHOLE, self._last)
        newest = np.maximum(self._started, self._start_of(slots + ATTEMPTS, attempt))
        shown = self._last >= 0
        shown[list(tree.start.running)] = True
        for children, parents in tree.levels:
            shown[children] &= shown[parents] & (self._last[children] >= newest[parents])
        self.statuses[shown] = RUNNING
        shown &= self._last >= 0
        self.statuses[shown] = OF_KIND[kinds[self._last[shown]]]
        failed_inside = (attempt > self._started) & (kinds[attempt] == Kind.FAILED)
        self.statuses[failed_inside & (self.statuses == SUCCEEDED)] = RECOVERED
        passed_over = (attempt < self._started) & (self.statuses == SUCCEEDED)
        self.statuses[tree.conditional[passed_over[tree.conditional]]] = SKIPPED
        self._errors[self._errors < self._started] = -1
        self.statuses[self._errors >= 0] = FAILED

    def reasons(self) -> dict[int, str]:
        """For each failed node at which the failure began."""
        causes = (self._cause(node) for node in np.flatnonzero(self.statuses == FAILED).tolist())
        return {cause["node"]: cause["reason"] for cause in causes if cause["own"]}

    def node(self, node: int) -> dict[str, Any]:
        """Its inputs and result in its latest pass, why it failed, and the passes before."""
        known, history = self._nodes[node], self._history
        inputs, result = dict(known.constants), None
        called, returned = history.last([node * SLOTS + INPUTS, node * SLOTS + RESULTS], self._row)
        if self.statuses[node] != IDLE and called > self._started[node]:
            inputs |= history.detail(called)[1]
        if self.statuses[node] != IDLE and returned > self._started[node]:
            result = readable(history.detail(returned)[1])
        devices = {name: bound for name, bound in known.devices.items() if bound not in _IMPLIED}
        return {
            "id": node,
            "inputs": {name: readable(value) for name, value in inputs.items()} | devices,
            "result": result,
            "cause": self._cause(node) if self.statuses[node] == FAILED else None,
            "passes": self._passes(node)[::-1][:PASSES_SHOWN],
        }

    def variables(self, chosen: int | None) -> list[dict[str, Any]]:
        """Those of the top tree, and of subtrees and loops that are running, failed or chosen."""
        history, first = self._history, self._start.variables
        scopes, begun = {-1: dict(first[None])}, {-1: -1}
        busy = np.flatnonzero(np.isin(self.statuses, (RUNNING, FAILED))).tolist()
        shown = {*busy, *([chosen] if chosen in self._nodes and self.statuses[chosen] else [])}
        for node in shown:
            called = int(history.last(node * SLOTS + INPUTS, self._row))
            if self._nodes[node].kind == "subtree":
                given = first.get(node, {}) if called < 0 else history.detail(called)[1]
                scopes[node], begun[node] = dict(given), called
        slots = list(history.variables.values())
        rows = dict(zip(history.variables, history.last(slots, self._row).tolist(), strict=True))
        for (owner, name), row in rows.items():
            if owner in shown and name in _OF_LOOPS:  # Each pass begins its attempts anew.
                if row >= max(self._started[owner], rows.get((owner, "iteration"), 0), 0):
                    scopes.setdefault(owner, {})[name] = history.detail(row)[1]
                continue
            if row <= begun.get(owner, row):
                continue
            if history.rows["kind"][row] == Kind.UNSET:
                scopes[owner].pop(name, None)
            else:
                scopes[owner][name] = history.detail(row)[1]
        return [
            {
                "node": None if owner < 0 else owner,
                "values": {n: readable(v) for n, v in held.items()},
            }
            for owner, held in sorted(scopes.items())
            if held
        ]

    def log(self) -> list[dict[str, Any]]:
        rows = self._history.slot(self._history.log, self._row)[-LINES_SHOWN:]
        return [self._line(row) for row in rows.tolist()]

    def _line(self, row: int) -> dict[str, Any]:
        time, _, kind, _ = self._history.rows[row].tolist()
        text, value = self._history.detail(row)
        text = f"{text} = {readable(value)}" if kind == Kind.METRIC else text
        tone = "held" if kind in _TITLES else "idle"
        return {"time": time, "event": row, "title": _TITLES.get(kind), "text": text, "tone": tone}

    def _start_of(self, slots: Rows, last: Rows) -> Rows:
        kinds = self._history.rows["kind"][last]
        began = (kinds == Kind.STARTED) | (kinds == Kind.RAN)
        return np.where(began, last, self._history.last(slots, self._row, back=1))

    def _cause(self, node: int) -> dict[str, Any]:
        if self._errors[node] >= 0:
            origin, (reason, code) = node, self._history.detail(self._errors[node])
        else:
            origin, reason, code = self._history.causes[
                self._history.rows["about"][self._last[node]]
            ]
        return {"node": origin, "reason": reason, "code": code, "own": origin == node}

    def _passes(self, node: int) -> list[dict[str, Any]]:
        history, passes, start = self._history, [], None
        rows = history.slot(node * SLOTS + ATTEMPTS, self._row)
        rows = rows if len(rows) else history.slot(node * SLOTS + WHOLE, self._row)
        for row in rows[-2 * PASSES_SHOWN - 1 :].tolist():
            time, _, kind, about = history.rows[row].tolist()
            if kind in (Kind.STARTED, Kind.RAN):
                start = time
                passes.append({"node": node, "start": time})
            if start is not None:
                reason = history.causes[about].reason if kind == Kind.FAILED else None
                status = WORDS[OF_KIND[kind]]
                passes[-1] |= {"time": time, "event": row, "status": status, "reason": reason}
        return passes
