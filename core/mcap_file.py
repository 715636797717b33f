"""Writes one MCAP file: indexed, in compressed chunks, and readable up to the last one written.

The `mcap` package's writer would cost a simulated run a tenth of its time, and keeps every chunk's
index in memory. The tests read these files with that package.
"""

import json
import struct
import tempfile
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import zstandard
from mcap.opcode import Opcode

MAGIC = b"\x89MCAP0\r\n"
RECORD = struct.Struct("<BQ")  # opcode, length
CHUNK = struct.Struct("<QQQI")  # first and last time, size and checksum when decompressed
MESSAGE = struct.Struct("<BQHIQQ")  # opcode, length, channel, sequence, log time, publish time
CHUNK_BYTES = 4_000_000


def _record(opcode: Opcode, *parts: bytes) -> bytes:
    return b"".join((RECORD.pack(opcode, sum(map(len, parts))), *parts))


def _sized(data: bytes) -> bytes:
    return struct.pack("<I", len(data)) + data


def _text(text: str) -> bytes:
    """A file's name need not be UTF-8, and MCAP's text must be."""
    return _sized(text.encode(errors="backslashreplace"))


def _table(pairs: Iterable[tuple[int, int]]) -> bytes:
    return _sized(b"".join(struct.pack("<HQ", *pair) for pair in pairs))


class McapFile:
    """It never replaces a file. Messages reach the system at `flush`."""

    def __init__(self, path: Path) -> None:
        self.size = 0
        self._stream = path.open("xb")
        self._chunk_indexes = tempfile.TemporaryFile(dir=path.parent)  # noqa: SIM115
        self._summary: dict[Opcode, list[bytes]] = {
            kind: []
            for kind in (
                Opcode.SCHEMA,
                Opcode.CHANNEL,
                Opcode.ATTACHMENT_INDEX,
                Opcode.METADATA_INDEX,
            )
        }
        self._compress = zstandard.ZstdCompressor(level=1).compress
        self._chunk = bytearray()
        self._entries: dict[int, list[int]] = {}
        """For each channel in the chunk: each message's time, and then its place."""
        self._counts: Counter[int] = Counter()
        self._chunks, self._span = 0, list[int]()
        self._write(MAGIC + _record(Opcode.HEADER, _text(""), _text("sapwood")))

    def add_metadata(self, name: str, values: Mapping[str, object]) -> None:
        """Each value is stored as JSON."""
        pairs = b"".join(_text(key) + _text(json.dumps(value)) for key, value in values.items())
        where = self._write(_record(Opcode.METADATA, _text(name), _sized(pairs)))
        self._list(Opcode.METADATA_INDEX, where, _text(name))

    def add_attachment(self, name: str, media_type: str, data: bytes) -> None:
        times, names, size = (
            bytes(16),
            _text(name) + _text(media_type),
            struct.pack("<Q", len(data)),
        )
        body = times + names + size + data
        where = self._write(_record(Opcode.ATTACHMENT, body, struct.pack("<I", zlib.crc32(body))))
        self._list(Opcode.ATTACHMENT_INDEX, where, times, size, names)

    def add_channel(self, topic: str, encoding: str, schema_name: str, schema: str) -> int:
        """Returns its id. `schema` is a JSON Schema, and there is none if it has no name."""
        schema_id = len(self._summary[Opcode.SCHEMA]) + 1 if schema_name else 0
        if schema_name:
            texts = map(_text, (schema_name, "jsonschema", schema))
            self._chunk += self._list(Opcode.SCHEMA, struct.pack("<H", schema_id), *texts)
        channel = len(self._summary[Opcode.CHANNEL]) + 1
        ids = struct.pack("<HH", channel, schema_id)
        self._chunk += self._list(Opcode.CHANNEL, ids, _text(topic), _text(encoding), _sized(b""))
        return channel

    def add_message(self, channel: int, time: int, data: bytes) -> None:
        """`time` is in nanoseconds, and never goes back within a channel."""
        chunk = self._chunk
        self._entries.setdefault(channel, []).extend((time, len(chunk)))
        length = MESSAGE.size - RECORD.size + len(data)
        chunk += MESSAGE.pack(Opcode.MESSAGE, length, channel, 0, time, time)
        chunk += data
        if len(chunk) > CHUNK_BYTES:
            self.flush()

    def flush(self) -> None:
        if self._entries:
            self._end_chunk()
        self._stream.flush()

    def finish(self) -> None:
        """Write the summary, with which other readers find their way."""
        self.flush()
        self._write(_record(Opcode.DATA_END, bytes(4)))
        self._chunk_indexes.seek(0)
        groups = {kind: b"".join(records) for kind, records in self._summary.items()}
        groups |= {
            Opcode.CHUNK_INDEX: self._chunk_indexes.read(),
            Opcode.STATISTICS: self._totals(),
        }
        start = self.size
        places = [bytes([kind]) + self._write(group) for kind, group in groups.items() if group]
        offsets = self.size
        self._write(b"".join(_record(Opcode.SUMMARY_OFFSET, place) for place in places))
        self._write(_record(Opcode.FOOTER, struct.pack("<QQI", start, offsets, 0)) + MAGIC)
        self._stream.flush()

    def close(self) -> None:
        for file in (self._stream, self._chunk_indexes):
            with suppress(OSError):  # What could not be flushed has been reported.
                file.close()

    def _write(self, data: bytes) -> bytes:
        """Returns its place and length, as an index has them."""
        self._stream.write(data)
        self.size += len(data)
        return struct.pack("<QQ", self.size - len(data), len(data))

    def _list(self, opcode: Opcode, *parts: bytes) -> bytes:
        self._summary[opcode].append(_record(opcode, *parts))
        return self._summary[opcode][-1]

    def _end_chunk(self) -> None:
        chunk, entries, self._chunk, self._entries = self._chunk, self._entries, bytearray(), {}
        first, last = min(e[0] for e in entries.values()), max(e[-2] for e in entries.values())
        packed, sizes = (
            self._compress(chunk),
            CHUNK.pack(first, last, len(chunk), zlib.crc32(chunk)),
        )
        method = _text("zstd") + struct.pack("<Q", len(packed))
        where = self._write(_record(Opcode.CHUNK, sizes, method, packed))
        places, end = {}, self.size
        for channel, listed in entries.items():
            places[channel] = self.size
            self._counts[channel] += len(listed) // 2
            index = _sized(struct.pack(f"<{len(listed)}Q", *listed))
            self._write(_record(Opcode.MESSAGE_INDEX, struct.pack("<H", channel), index))
        indexes = _table(places.items()) + struct.pack("<Q", self.size - end)
        size = struct.pack("<Q", len(chunk))
        self._chunk_indexes.write(
            _record(Opcode.CHUNK_INDEX, sizes[:16], where, indexes, method, size)
        )
        self._chunks += 1
        self._span = [min([first, *self._span]), max([last, *self._span])]

    def _totals(self) -> bytes:
        counts = (self._counts.total(), *map(len, self._summary.values()), self._chunks)
        numbers = struct.pack("<QHIIIIQQ", *counts, *(self._span or (0, 0)))
        return _record(Opcode.STATISTICS, numbers, _table(self._counts.items()))
