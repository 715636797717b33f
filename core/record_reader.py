"""Reads a record by time, without loading it. Nothing that a record holds is ever run.

    record = Record("runs/pick-20270101-120000-seed0.mcap")
    for time, event in record.events():
        if event.cause:
            print(time, record.nodes[event.node].position, event.cause.reason)

Times are seconds from the start of the run, holds included.
"""

from __future__ import annotations

import json
import math
import os
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from pydantic import TypeAdapter

from sapwood.core import sightings
from sapwood.core.events import ENDS, Event, Kind, decode
from sapwood.core.geometry import Pose
from sapwood.core.gltf import Surface
from sapwood.core.mcap_file import MAGIC
from sapwood.core.problems import InvalidInput, Position, Problem
from sapwood.core.record_index import Part
from sapwood.core.recorded_nodes import RecordedNode
from sapwood.core.records import FORMAT_VERSION, part_path

EVENTS, CHECKPOINTS, DROPPED = "/tree/events", "/tree/state", "/dropped"
BODIES, BODY_POSES = "/scene/bodies", "/tf"


@dataclass(slots=True)
class TreeState:
    """The tree at one moment."""

    running: set[int]
    variables: dict[int | None, dict[str, Any]]
    """Snapshots, by the call of the subtree that has them. The top tree's are under None."""


class Record:
    """A run's record, with all of its parts that lie beside it. Raises `InvalidInput`."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.parts = [_opened(self.path)]
        self.about: dict[str, Any] = self.parts[0].metadata["sapwood"]
        """The mission's name, seed, parameters, versions and so on."""
        self._nodes: dict[int, RecordedNode] = {}
        while earlier := self._sibling(_number(self.parts[0]) - 1):
            self.parts.insert(0, earlier)
        self.refresh()

    def refresh(self) -> bool:
        """Take in what has been written since. Returns whether anything was."""
        grew = [part.scan() for part in self.parts]
        while later := self._sibling(_number(self.parts[-1]) + 1):
            self.parts.append(later)
            grew += [True, *(part.scan() for part in self.parts[-2:])]
        return any(grew)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turns what goes wrong with a record whose contents were tampered with into a refusal."""
        try:
            yield
        except (LookupError, TypeError, ValueError, AttributeError, struct.error) as error:
            raise refusal(self.path, f"this record is damaged ({error!r})") from None

    def metadata(self, name: str) -> dict[str, Any]:
        """Empty if the record has none of that name."""
        return next((p.metadata[name] for p in reversed(self.parts) if name in p.metadata), {})

    @property
    def result(self) -> dict[str, Any] | None:
        """The trial, as `--json` prints it, or None if the record does not reach its end."""
        return self.metadata("result") or None

    @property
    def nodes(self) -> dict[int, RecordedNode]:
        """By id. The first is the root, and parents come before their children."""
        if not self._nodes:
            try:
                listed = [_node(saved) for saved in self.metadata("tree").get("nodes", ())]
                found = TypeAdapter(list[RecordedNode]).validate_python(listed)
            except (ValueError, TypeError, KeyError, AttributeError):
                raise refusal(self.path, "the tree in this record is damaged") from None
            self._nodes = {node.id: node for node in found}
        return self._nodes

    @property
    def files(self) -> dict[str, str]:
        """The text of the mission's files, the cell and the scene, named as positions name them."""
        part = self.parts[0]
        return {
            name: part.attachment(name).decode("utf-8-sig", "replace") for name in part.attachments
        }

    @property
    def start(self) -> float:
        """Zero, unless the first parts are missing."""
        return (self.parts[0].first or 0) / 1e9 if _number(self.parts[0]) > 1 else 0.0

    @property
    def end(self) -> float:
        return max(part.last for part in self.parts) / 1e9

    @property
    def dropped(self) -> dict[str, int]:
        """How many messages of each topic were left out under load."""
        found = self.latest(DROPPED)
        return json.loads(found[1]) if found else {}

    @property
    def damaged(self) -> bool:
        """Whether some of what has been read so far had to be left out."""
        return any(p.damaged for p in self.parts) or not all(p.finished for p in self.parts[:-1])

    @property
    def notices(self) -> list[str]:
        """What is missing from the record, as sentences to show."""
        last, notices = self.parts[-1], []
        if (number := _number(self.parts[0])) > 1:
            before = part_path(self._first_path(), number - 1).name
            notices.append(f"The record begins at {self.start:.1f} s: {before} is not beside it.")
        if last.metadata.get("continued"):
            after = part_path(self._first_path(), _number(last) + 1).name
            notices.append(f"The record ends at {self.end:.1f} s: {after} is not beside it.")
        elif not last.finished or not self.result:
            notices.append(f"The record is cut off at {self.end:.1f} s, or is still being written.")
        if self.damaged:
            notices.append("Some of the record is damaged, and has been left out.")
        if dropped := self.dropped:
            counts = ", ".join(f"{count} on {topic}" for topic, count in dropped.items())
            notices.append(f"Messages were dropped under load: {counts}. No node event was.")
        return notices

    @property
    def topics(self) -> dict[str, str]:
        """The schema's name for each topic."""
        return {topic: found[1] for part in self.parts for topic, found in part.topics.items()}

    def messages(
        self, topic: str, start: float = 0.0, end: float = math.inf
    ) -> Iterator[tuple[float, bytes]]:
        """A topic's messages as they were written, from `start` to `end` inclusive."""
        for part in self.parts:
            for time, data in part.messages(topic, _nanoseconds(start)):
                if time > _nanoseconds(end):
                    return
                yield time / 1e9, data

    def latest(self, topic: str, time: float = math.inf) -> tuple[float, bytes] | None:
        for part in reversed(self.parts):
            if found := part.latest(topic, _nanoseconds(time)):
                return found[0] / 1e9, found[1]
        return None

    @property
    def origin(self) -> float:
        """The stamp at which the run began. An event's time is its stamp less this."""
        if clock := self.metadata("clock"):
            return float(clock["origin"])
        batches = self.messages(EVENTS)
        return next((event.stamp - time for time, data in batches for event in decode(data)), 0.0)

    def events(
        self, start: float = 0.0, end: float = math.inf, *, for_replay: bool = False
    ) -> Iterator[tuple[float, Event]]:
        origin = self.origin
        for written, data in self.messages(EVENTS, start):
            for event in decode(data, for_replay=for_replay):
                if start <= (time := max(round(event.stamp - origin, 9), 0.0)) <= end:
                    yield time, event
            if written > end:
                return

    def state(self, time: float = math.inf) -> TreeState:
        """Which nodes were running, and the variables, after the tick at that time."""
        state, start, taken = TreeState(set(), {None: {}}), 0.0, self.latest(CHECKPOINTS, time)
        if taken:
            saved, start = json.loads(taken[1]), taken[0]
            state.running = set(saved["running"])
            state.variables |= {None if n < 0 else n: found for n, found in saved["variables"]}
        else:
            state.variables[None] = dict(self.about.get("params", {}))
        for _, event in self.events(start, time):
            self._apply(event, state)
        return state

    def sighting(
        self, topic: str, time: float = math.inf
    ) -> tuple[float, sightings.Sighting] | None:
        """A topic's latest message, with its time, as arrays."""
        found = self.latest(topic, time)
        return (found[0], sightings.decode(self.topics[topic], found[1])) if found else None

    def bodies(self) -> dict[str, Surface]:
        """The robots' links, the obstacles and any simulated objects, each in its own frame."""
        found = self.sighting(BODIES)
        return found[1].surfaces if found and isinstance(found[1], sightings.Surfaces) else {}

    def body_poses(self, time: float = math.inf) -> dict[str, Pose]:
        """`world_from_body` for those bodies that were in sight."""
        found = self.latest(BODY_POSES, time)
        return sightings.body_poses(found[1]) if found else {}

    def _apply(self, event: Event, state: TreeState) -> None:
        node, kind = event.node, event.kind
        if kind is Kind.ASSIGNED:
            state.variables.setdefault(node, {})[event.text] = event.value
        elif kind is Kind.UNSET:
            state.variables.get(node, {}).pop(event.text, None)
        elif node is None or event.inner:
            return
        elif kind is Kind.CALLED and self.nodes[node].kind == "subtree":
            state.variables[node] = dict(cast(dict[str, Any], event.value))
        elif kind is Kind.STARTED:
            state.running.add(node)
        elif kind in ENDS:
            state.running.discard(node)

    def _first_path(self) -> Path:
        return self.path.with_name(re.sub(r"\.part\d+(?=\.[^.]*$)", "", self.path.name))

    def _sibling(self, number: int) -> Part | None:
        try:
            part = _opened(part_path(self._first_path(), number))
        except InvalidInput:
            return None
        ours = part.metadata["sapwood"].get("id") == self.about.get("id")
        return part if ours and _number(part) == number else None


def refusal(path: Path, cause: str, advice: str = "Use another copy of it.") -> InvalidInput:
    return InvalidInput([Problem(Position(str(path)), cause, advice)])


def _opened(path: Path) -> Part:
    advice = "Name an .mcap file that `sapwood sim` or `sapwood run` wrote."
    if not os.path.isfile(path):  # noqa: PTH113  # `is_file` raises on long names.
        raise refusal(path, "there is no such record", advice)
    part = Part(path)
    try:
        with path.open("rb") as file:
            begins = file.read(len(MAGIC))
        if not MAGIC.startswith(begins):
            raise refusal(path, "this is not a record", advice)
        part.scan(most=2)
    except OSError as error:
        raise refusal(path, f"cannot read this record: {error.strerror}", advice) from None
    version = part.metadata.get("sapwood", {}).get("format_version")
    if type(version) is not int:
        if part.scan() or part.finished:
            raise refusal(path, "this MCAP file is not one of Sapwood's records", advice)
        raise refusal(path, "this record is empty: it is cut off before its header", advice)
    if version > FORMAT_VERSION:
        cause = f"this record is in format {version}, and this Sapwood reads up to {FORMAT_VERSION}"
        raise refusal(path, cause, "Upgrade Sapwood.")
    return part


def _number(part: Part) -> int:
    number = part.metadata["sapwood"].get("part", 1)
    return number if type(number) is int else 1


def _nanoseconds(seconds: float) -> int:
    return round(min(seconds, 1e10) * 1e9)


def _node(saved: dict[str, Any]) -> dict[str, Any]:
    file, line, column = saved["position"].rsplit(":", 2)
    return saved | {"position": Position(file, int(line), int(column), saved.get("source", ""))}
