"""A run's record: an MCAP file, written off the tick so that a slow disk never delays a robot."""

import json
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import TracebackType
from typing import Self

from mcap.data_stream import RecordBuilder
from mcap.records import ChunkIndex
from mcap.writer import Writer

FORMAT_VERSION = 1

FLUSH_PERIOD = 0.25
"""Seconds between writes to disk, and so the most that a killed process loses."""

MAX_WAITING_BULKY = 32
"""Images and clouds are dropped while this many wait to be written. Nothing else ever is."""


@dataclass(frozen=True, slots=True)
class Channel:
    """A topic, with the JSON Schema of its messages if they are JSON."""

    topic: str
    schema_name: str = ""
    schema: str = ""
    encoding: str = "json"
    bulky: bool = False


Payload = bytes | Callable[[], bytes]
"""A message, or a function that the writing thread calls to encode it."""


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


class Recorder:
    """Writes one record. If the disk fails, the run goes on and `fault` says what happened."""

    def __init__(self, path: Path, about: Mapping[str, object] | None = None) -> None:
        self.path = path
        self.fault: str | None = None
        self.dropped = 0
        self._file = path.open("xb")
        self._writer = Writer(self._file)
        self._index = _SpooledIndex(path.parent)
        self._writer._Writer__chunk_indices = self._index  # type: ignore[attr-defined]
        self._writer.start(library="sapwood")
        self._ids: dict[str, int] = {}
        self._waiting: deque[tuple[Channel, float, Payload] | Callable[[], None]] = deque()
        self._bulky_given = self._bulky_written = 0
        self._closing = threading.Event()
        self.describe("sapwood", {"format_version": FORMAT_VERSION, **(about or {})})
        self._thread = threading.Thread(target=self._work, name="sapwood-record", daemon=True)
        self._thread.start()

    def write(self, channel: Channel, time: float, payload: Payload) -> None:
        """Queue a message. `time` is in seconds since the run began."""
        if channel.bulky:
            if self._bulky_given - self._bulky_written >= MAX_WAITING_BULKY:
                self.dropped += 1
                return
            self._bulky_given += 1
        self._waiting.append((channel, time, payload))

    def describe(self, name: str, values: Mapping[str, object]) -> None:
        """Add a metadata record, with each value as JSON."""
        data = {key: json.dumps(value) for key, value in values.items()}
        self._waiting.append(partial(self._writer.add_metadata, name, data))

    def attach(self, name: str, media_type: str, data: bytes) -> None:
        self._waiting.append(partial(self._writer.add_attachment, 0, 0, name, media_type, data))

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, _: object, __: TracebackType | None
    ) -> None:
        self.close()

    def _work(self) -> None:
        try:
            with self._file, self._index.file:
                while not self._closing.wait(FLUSH_PERIOD):
                    self._write_waiting()
                self._write_waiting()
                self._writer.finish()  # type: ignore[no-untyped-call]
        except OSError as error:
            self.fault = f"the record {self.path} is cut short: {error.strerror}"
            self._waiting = deque(maxlen=0)

    def _write_waiting(self) -> None:
        for _ in range(len(self._waiting)):
            entry = self._waiting.popleft()
            if callable(entry):
                entry()
            else:
                self._write_message(*entry)
        # mcap holds a chunk in memory until it is full, and has no public way to end one early.
        self._writer._Writer__finalize_chunk()  # type: ignore[attr-defined]
        self._file.flush()

    def _write_message(self, channel: Channel, time: float, payload: Payload) -> None:
        self._bulky_written += channel.bulky
        try:
            data = payload() if callable(payload) else payload
        except Exception as error:  # One value that will not encode must not end the record.
            self.fault = f"a message on {channel.topic} is missing from the record: {error}"
            return
        if channel.topic not in self._ids:
            schema_id = channel.schema_name and self._writer.register_schema(
                channel.schema_name, "jsonschema", channel.schema.encode()
            )
            self._ids[channel.topic] = self._writer.register_channel(
                channel.topic, channel.encoding, schema_id or 0
            )
        nanoseconds = max(0, round(time * 1e9))
        self._writer.add_message(self._ids[channel.topic], nanoseconds, data, nanoseconds)
