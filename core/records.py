"""A run's record: MCAP files, written off the tick so that a slow disk never delays a robot."""

import json
import shutil
import threading
import uuid
from collections import Counter, deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import partial
from pathlib import Path
from types import TracebackType
from typing import Self

from sapwood.core.mcap_file import McapFile

FORMAT_VERSION = 2

FLUSH_PERIOD = 0.25
"""Seconds between writes to disk, and so the most that a killed process loses."""
PART_BYTES = 500_000_000
"""A part of this size is `full`."""
MAX_WAITING_BULKY = 32
"""Images, clouds and meshes are dropped while this many wait to be written."""
MAX_WAITING_SAMPLES = 10_000
"""The same for states and poses, which takes minutes of a stalled disk."""
SPARE_BYTES = 100_000_000
"""With less than this free, the rest of the disk is kept from images for events."""


class Load(Enum):
    """When a message may be dropped. Each has chunks of its own, so that it is read alone."""

    ESSENTIAL = "never"
    SAMPLE = "after minutes"
    BULKY = "first"


@dataclass(frozen=True, slots=True)
class Channel:
    """A topic, with the JSON Schema of its messages if they are JSON."""

    topic: str
    schema_name: str = ""
    schema: str = ""
    encoding: str = "json"
    load: Load = Load.ESSENTIAL


Payload = bytes | Callable[[], bytes]
"""A message, or a function that the writing thread calls to encode it."""
_Entry = tuple[Channel, float, Payload]
_DROPPED = Channel("/dropped", "sapwood.Dropped", '{"type": "object"}')


def part_path(first: Path, number: int) -> Path:
    """`run.mcap`, `run.part2.mcap` and so on."""
    return first if number == 1 else first.with_name(f"{first.stem}.part{number}{first.suffix}")


class Recorder:
    """Writes one record. If the disk fails, the run goes on and `fault` says what happened."""

    def __init__(self, path: Path, about: Mapping[str, object] | None = None) -> None:
        self.path = path
        self.fault: str | None = None
        self.full = False
        """Whether it is time to `rotate`."""
        self._about = {"format_version": FORMAT_VERSION, "id": uuid.uuid4().hex, **(about or {})}
        self._part = self._parts_asked = 1
        self._open(path)
        self._heading: list[Callable[[], None]] = []
        self._waiting: deque[_Entry | Callable[[], None]] = deque()
        self._samples: deque[tuple[float, Iterable[tuple[Channel, Payload]]]] = deque()
        self._bulky: deque[_Entry] = deque()
        self._overflowed: Counter[str] = Counter()  # Each thread counts in a counter of its own.
        self._crowded_out: Counter[str] = Counter()
        self._told: dict[str, int] = {}
        self._time = 0.0
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._work, name="sapwood-record", daemon=True)
        self._thread.start()

    @property
    def dropped(self) -> dict[str, int]:
        """How many messages of each topic have been left out."""
        return dict(Counter(dict(self._overflowed)) + Counter(dict(self._crowded_out)))

    def write(self, channel: Channel, time: float, payload: Payload) -> None:
        """Queue a message. `time` is in seconds since the run began."""
        self._time = time
        if channel.load is Load.ESSENTIAL:
            self._waiting.append((channel, time, payload))
        elif channel.load is Load.SAMPLE:
            self.sample(time, [(channel, payload)])
        elif len(self._bulky) < MAX_WAITING_BULKY:
            self._bulky.append((channel, time, payload))
        else:
            self._overflowed[channel.topic] += 1

    def sample(self, time: float, messages: Iterable[tuple[Channel, Payload]]) -> None:
        """Queue several samples at once. The writing thread is the one that goes through them."""
        if len(self._samples) < MAX_WAITING_SAMPLES:
            self._samples.append((time, messages))
        else:
            self._overflowed.update(channel.topic for channel, _ in messages)

    def describe(self, name: str, values: Mapping[str, object]) -> None:
        """Add a metadata record, with each value as JSON, to this part and all later ones."""
        self._head(lambda: self._file.add_metadata(name, values))

    def attach(self, name: str, media_type: str, data: bytes) -> None:
        """Add a file to this part and all later ones."""
        self._head(lambda: self._file.add_attachment(name, media_type, data))

    def rotate(self) -> None:
        """Begin a new part, with the essential messages that are written from now on."""
        self.full, self._parts_asked = False, self._parts_asked + 1
        self._waiting.append(partial(self._next_part, self._heading.copy()))

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, _: object, __: TracebackType | None
    ) -> None:
        self.close()

    def _head(self, step: Callable[[], None]) -> None:
        self._heading.append(step)
        self._waiting.append(step)

    def _work(self) -> None:
        try:
            self._file.flush()
            while not self._closing.wait(FLUSH_PERIOD):
                self._write_waiting()
            self._write_waiting()
            self._file.finish()
        except Exception as error:
            cause = getattr(error, "strerror", None) or repr(error)
            self.fault = f"the record {self.path} is cut short: {cause}"
            self._waiting, self._samples, self._bulky = (deque(maxlen=0) for _ in range(3))
        finally:
            self._file.close()

    def _write_waiting(self) -> None:
        """However many images wait, events wait for one at most."""
        self._write_light()
        for _ in range(len(self._bulky)):
            entry = self._bulky.popleft()
            if shutil.disk_usage(self.path.parent).free < SPARE_BYTES:
                self._crowded_out[entry[0].topic] += 1
                continue
            self._write_message(*entry)
            self._file.flush()
            if len(self._waiting) > 1:
                self._write_light()
        if (dropped := self.dropped) != self._told:
            self._told = dropped
            self._write_message(_DROPPED, self._time, json.dumps(dropped).encode())
            self._file.flush()
        self.full = self._part == self._parts_asked and self._file.size >= PART_BYTES

    def _write_light(self) -> None:
        for _ in range(len(self._waiting)):
            entry = self._waiting.popleft()
            if callable(entry):
                entry()
            else:
                self._write_message(*entry)
        self._file.flush()
        for _ in range(len(self._samples)):
            time, messages = self._samples.popleft()
            for channel, payload in messages:
                self._write_message(channel, time, payload)
        self._file.flush()

    def _write_message(self, channel: Channel, time: float, payload: Payload) -> None:
        try:
            data = payload() if callable(payload) else payload
        except Exception as error:  # One value that will not encode must not end the record.
            self.fault = f"a message on {channel.topic} is missing from the record: {error}"
            return
        if (topic := channel.topic) not in self._ids:
            described = channel.encoding, channel.schema_name, channel.schema
            self._ids[topic] = self._file.add_channel(topic, *described)
        self._file.add_message(self._ids[topic], max(0, round(time * 1e9)), data)

    def _open(self, path: Path) -> None:
        self._file = McapFile(path)
        self._file.add_metadata("sapwood", self._about | {"part": self._part})
        self._ids: dict[str, int] = {}

    def _next_part(self, heading: list[Callable[[], None]]) -> None:
        self._part += 1
        self._file.flush()
        self._file.add_metadata("continued", {"part": self._part})
        self._file.finish()
        self._file.close()
        self._open(part_path(self.path, self._part))
        for step in heading:
            step()
