"""Where things are in one MCAP file, found by hopping from record to record.

The summary at a file's end is not used. So a finished file, one that was cut off and one that is
still growing are all read in the same way, and nothing is decompressed until it is asked for.
"""

from __future__ import annotations

import json
import struct
import zlib
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

import zstandard
from mcap.opcode import Opcode

from sapwood.core.mcap_file import CHUNK, MAGIC, MESSAGE, RECORD

LARGEST = 1 << 30
"""Bytes in one chunk or attachment. More is taken for damage."""

_DAMAGE = (ValueError, KeyError, struct.error, zstandard.ZstdError, RecursionError)

Message = tuple[int, bytes]
"""Its time in nanoseconds, and its data."""


@dataclass(slots=True)
class _Track:
    """The chunks that hold one channel's messages, with the time of the last in each."""

    places: list[int] = field(default_factory=list)
    ends: list[int] = field(default_factory=list)

    def add(self, place: int, end: int) -> None:
        if not self.places or self.places[-1] < place:
            self.places.append(place)
            self.ends.append(end)


class Part:
    """One file. It is opened for each read, so that there is nothing to close."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.metadata: dict[str, dict[str, Any]] = {}
        self.attachments: dict[str, tuple[int, int]] = {}
        """The place and size of each."""
        self.topics: dict[str, tuple[int, str]] = {}
        """The channel and schema's name of each."""
        self.finished = False
        self.damaged: set[int] = set()
        """The places that could not be read."""
        self.first: int | None = None
        self.last = 0
        self._schemas: dict[int, str] = {0: ""}
        self._tracks: defaultdict[int, _Track] = defaultdict(_Track)
        self._channels: set[int] = set()
        self._next = len(MAGIC)
        self._chunks: list[int] = []
        self._chunk = lru_cache(maxsize=8)(self._read_chunk)

    def scan(self, most: int | None = None) -> bool:
        """Index what has been added, or `most` records of it. Returns whether any was."""
        began, size, count = self._next, self.path.stat().st_size, 0
        with self.path.open("rb") as file:
            while not self.finished and self._next + RECORD.size <= size and count != most:
                file.seek(self._next)
                opcode, length = RECORD.unpack(file.read(RECORD.size))
                if not opcode or self._next + RECORD.size + length > size:
                    break
                try:
                    self._index(file, opcode, length)
                except _DAMAGE:
                    self.damaged.add(self._next)
                self._next, count = self._next + RECORD.size + length, count + 1
        if self._next > began and self._chunks and not self.finished:
            self._index_by_content(self._chunks[-1])  # Its own indexes may be yet to come.
        return self._next > began

    def attachment(self, name: str) -> bytes:
        place, size = self.attachments[name]
        with self.path.open("rb") as file:
            file.seek(place)
            return file.read(size)

    def messages(self, topic: str, start: int = 0) -> Iterator[Message]:
        """Those from a time on, in order."""
        channel, track = self._track(topic)
        for place in track.places[bisect_left(track.ends, start) :]:
            yield from (found for found in self._chunk(place).get(channel, ()) if found[0] >= start)

    def latest(self, topic: str, time: int) -> Message | None:
        """The last message at or before a time."""
        channel, track = self._track(topic)
        for place in reversed(track.places[: bisect_right(track.ends, time) + 1]):
            for found in reversed(self._chunk(place).get(channel, ())):
                if found[0] <= time:
                    return found
        return None

    def _track(self, topic: str) -> tuple[int, _Track]:
        channel = self.topics[topic][0] if topic in self.topics else -1
        return channel, self._tracks.get(channel) or _Track()

    def _index(self, file: BinaryIO, opcode: int, length: int) -> None:
        if opcode == Opcode.MESSAGE_INDEX and self._chunks:
            channel, size = struct.unpack("<HI", file.read(6))
            if size > length:
                raise ValueError("the index is longer than its record")
            file.seek(size - 16, 1)
            self._add(channel, self._chunks[-1], struct.unpack("<Q", file.read(8))[0])
        elif opcode == Opcode.CHUNK:
            self._chunks.append(self._next)
            first = CHUNK.unpack(file.read(CHUNK.size))[0]
            self.first = first if self.first is None else min(first, self.first)
        elif opcode == Opcode.METADATA and length < LARGEST:
            body = file.read(length)
            name, at = _text(body, 0)
            values, at = {}, at + 4
            while at < length:
                key, at = _text(body, at)
                text, at = _text(body, at)
                values[key] = json.loads(text)
            self.metadata[name] = values
        elif opcode == Opcode.ATTACHMENT and length < LARGEST:
            body = file.read(length)
            if struct.unpack("<I", body[-4:])[0] not in (0, zlib.crc32(body[:-4])):
                raise ValueError("the attachment does not match its checksum")
            name, at = _text(body, 16)
            _, at = _text(body, at)
            size = min(struct.unpack_from("<Q", body, at)[0], length)
            self.attachments[name] = self._next + RECORD.size + at + 8, size
        elif opcode == Opcode.DATA_END:
            self.finished = True

    def _add(self, channel: int, place: int, end: int) -> None:
        for earlier in reversed(self._chunks[-2:]):  # A channel is declared just before its use.
            if channel not in self._channels:
                self._chunk(earlier)
        self._tracks[channel].add(place, end)
        self.last = max(self.last, end)

    def _index_by_content(self, place: int) -> None:
        for channel, found in self._chunk(place).items():
            self._add(channel, place, found[-1][0])

    def _read_chunk(self, place: int) -> dict[int, list[Message]]:
        found: defaultdict[int, list[Message]] = defaultdict(list)
        try:
            data, at = self._decompressed(place), 0
            while at < len(data):
                opcode, length = RECORD.unpack_from(data, at)
                begin, at = at + RECORD.size, at + RECORD.size + length
                if opcode == Opcode.MESSAGE:
                    channel, _, time, _ = MESSAGE.unpack_from(data, begin - RECORD.size)[2:]
                    found[channel].append((time, data[begin - RECORD.size + MESSAGE.size : at]))
                elif opcode == Opcode.SCHEMA:
                    self._schemas[struct.unpack_from("<H", data, begin)[0]] = _text(
                        data, begin + 2
                    )[0]
                elif opcode == Opcode.CHANNEL:
                    channel, schema = struct.unpack_from("<HH", data, begin)
                    self.topics[_text(data, begin + 4)[0]] = channel, self._schemas.get(schema, "")
                    self._channels.add(channel)
        except _DAMAGE:
            self.damaged.add(place)
        return dict(found)

    def _decompressed(self, place: int) -> bytes:
        with self.path.open("rb") as file:
            file.seek(place)
            body = file.read(min(RECORD.unpack(file.read(RECORD.size))[1], LARGEST))
        _, _, size, checksum = CHUNK.unpack_from(body)
        compression, at = _text(body, CHUNK.size)
        data = body[at + 8 :]
        if compression:
            data = zstandard.ZstdDecompressor().stream_reader(data).read(min(size, LARGEST))
        if len(data) != size or checksum not in (0, zlib.crc32(data)):
            raise ValueError("the chunk does not match its checksum")
        return data


def _text(data: bytes, at: int) -> tuple[str, int]:
    end = at + 4 + struct.unpack_from("<I", data, at)[0]
    return data[at + 4 : end].decode(), end
