"""A run's record: MCAP files, written off the tick so that a slow disk never delays a robot."""

import json
import shutil
import tempfile
import threading
import uuid
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from functools import partial
from pathlib import Path
from types import TracebackType
from typing import Self

from mcap.data_stream import RecordBuilder
from mcap.records import ChunkIndex
from mcap.writer import Writer

FORMAT_VERSION = 2

FLUSH_PERIOD = 0.25
"""Seconds between writes to disk, and so the most that a killed process loses."""
PART_BYTES = 500_000_000
"""A part of this size is `full`."""
MAX_WAITING_BULKY = 32
"""Images, clouds and meshes are dropped while this many wait to be written."""
MAX_WAITING_SAMPLES = 50_000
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


class _SpooledIndex:
    """In place of mcap's list of chunk indexes, which would grow in memory all through a run."""

    def __init__(self, folder: Path) -> None:
        self.file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115

    def append(self, index: ChunkIndex) -> None:
        builder = RecordBuilder()
        index.write(builder)
        self.file.write(builder.end())  # type: ignore[no-untyped-call]

    def __iter__(self) -> Iterator[Self]:
        yield self

    def write(self, summary: RecordBuilder) -> None:
        self.file.seek(0)
        summary.write(self.file.read())


class _File:
    """One part, as it is written."""

    def __init__(self, path: Path, about: Mapping[str, object]) -> None:
        self.stream = path.open("xb")
        self.writer = Writer(self.stream)
        self._index = _SpooledIndex(path.parent)
        self.writer._Writer__chunk_indices = self._index  # type: ignore[attr-defined]
        self.writer.start(library="sapwood")
        self.writer.add_metadata("sapwood", _as_metadata(about))
        self._ids: dict[str, int] = {}

    def add(self, channel: Channel, time: float, data: bytes) -> None:
        if channel.topic not in self._ids:
            schema_id = channel.schema_name and self.writer.register_schema(
                channel.schema_name, "jsonschema", channel.schema.encode()
            )
            self._ids[channel.topic] = self.writer.register_channel(
                _storable(channel.topic), channel.encoding, schema_id or 0
            )
        nanoseconds = max(0, round(time * 1e9))
        self.writer.add_message(self._ids[channel.topic], nanoseconds, data, nanoseconds)

    def flush(self) -> None:
        self.writer.flush()  # type: ignore[no-untyped-call]

    def finish(self) -> None:
        self.writer.finish()  # type: ignore[no-untyped-call]
        self.stream.flush()

    def close(self) -> None:
        for file in (self.stream, self._index.file):
            with suppress(OSError):  # What could not be flushed has been reported.
                file.close()


class Recorder:
    """Writes one record. If the disk fails, the run goes on and `fault` says what happened."""

    def __init__(self, path: Path, about: Mapping[str, object] | None = None) -> None:
        self.path = path
        self.fault: str | None = None
        self.full = False
        """Whether it is time to `rotate`."""
        self._about = {"format_version": FORMAT_VERSION, "id": uuid.uuid4().hex, **(about or {})}
        self._part = self._parts_asked = 1
        self._file = _File(path, self._about | {"part": 1})
        self._heading: list[Callable[[], None]] = []
        self._waiting: deque[_Entry | Callable[[], None]] = deque()
        self._samples: deque[_Entry] = deque()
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
        elif channel.load is Load.SAMPLE and len(self._samples) < MAX_WAITING_SAMPLES:
            self._samples.append((channel, time, payload))
        elif channel.load is Load.BULKY and len(self._bulky) < MAX_WAITING_BULKY:
            self._bulky.append((channel, time, payload))
        else:
            self._overflowed[channel.topic] += 1

    def describe(self, name: str, values: Mapping[str, object]) -> None:
        """Add a metadata record, with each value as JSON, to this part and all later ones."""
        self._head(lambda: self._file.writer.add_metadata(name, _as_metadata(values)))

    def attach(self, name: str, media_type: str, data: bytes) -> None:
        """Add a file to this part and all later ones."""
        self._head(
            lambda: self._file.writer.add_attachment(0, 0, _storable(name), media_type, data)
        )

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
        except OSError as error:
            self.fault = f"the record {self.path} is cut short: {error.strerror}"
            self._waiting, self._samples, self._bulky = (deque(maxlen=0) for _ in range(3))  # type: ignore[assignment]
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
            self._file.add(_DROPPED, self._time, json.dumps(dropped).encode())
            self._file.flush()
        self.full = self._part == self._parts_asked and self._file.stream.tell() >= PART_BYTES

    def _write_light(self) -> None:
        for queue in (self._waiting, self._samples):
            for _ in range(len(queue)):
                entry = queue.popleft()
                if callable(entry):
                    entry()
                else:
                    self._write_message(*entry)
            self._file.flush()

    def _write_message(self, channel: Channel, time: float, payload: Payload) -> None:
        try:
            data = payload() if callable(payload) else payload
        except Exception as error:  # One value that will not encode must not end the record.
            self.fault = f"a message on {channel.topic} is missing from the record: {error}"
        else:
            self._file.add(channel, time, data)

    def _next_part(self, heading: list[Callable[[], None]]) -> None:
        self._part += 1
        self._file.flush()
        self._file.writer.add_metadata("continued", _as_metadata({"part": self._part}))
        self._file.finish()
        self._file.close()
        self._file = _File(part_path(self.path, self._part), self._about | {"part": self._part})
        for step in heading:
            step()


def _as_metadata(values: Mapping[str, object]) -> dict[str, str]:
    return {key: json.dumps(value) for key, value in values.items()}


def _storable(name: str) -> str:
    """A file's name need not be UTF-8, and MCAP's text must be."""
    return name.encode(errors="backslashreplace").decode()
