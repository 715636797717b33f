import json
import time

import pytest
from mcap.exceptions import EndOfFile
from mcap.reader import make_reader
from mcap.records import Message
from mcap.stream_reader import StreamReader

from sapwood.core import records
from sapwood.core.record_reader import Record
from sapwood.core.records import Channel, Load, Recorder
from support.runs import recorded

TEXT, IMAGES = Channel("/text"), Channel("/images", load=Load.BULKY)


def test_a_record_has_its_version_messages_and_attachments(tmp_path):
    with Recorder(tmp_path / "a.mcap", {"seed": 7}) as recorder:
        recorder.write(TEXT, 0.5, b"1")
        recorder.write(TEXT, 1.5, lambda: b"2")
        recorder.attach("mission.yaml", "text/plain", b"tree: succeed")
    assert recorded(recorder.path, "/text") == [(0.5, b"1"), (1.5, b"2")]
    with recorder.path.open("rb") as file:
        reader = make_reader(file)
        about = next(reader.iter_metadata()).metadata
        assert next(reader.iter_attachments()).data == b"tree: succeed"
    assert [json.loads(about[key]) for key in ("format_version", "seed", "part")] == [2, 7, 1]


def test_an_existing_record_is_never_overwritten(tmp_path):
    (tmp_path / "a.mcap").write_text("precious")
    with pytest.raises(FileExistsError):
        Recorder(tmp_path / "a.mcap")
    assert (tmp_path / "a.mcap").read_text() == "precious"


def test_messages_reach_the_disk_before_the_record_is_closed(tmp_path):
    found = []
    with Recorder(tmp_path / "a.mcap") as recorder:
        recorder.write(TEXT, 0, b"early")
        deadline = time.monotonic() + 20
        while not found and time.monotonic() < deadline:
            time.sleep(0.05)
            with recorder.path.open("rb") as file, pytest.raises(EndOfFile):
                found.extend(r.data for r in StreamReader(file).records if isinstance(r, Message))
    assert found == [b"early"]


def test_under_load_only_images_are_dropped(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "FLUSH_PERIOD", 600)
    with Recorder(tmp_path / "a.mcap") as recorder:
        for _ in range(100):
            recorder.write(IMAGES, 0, b"image")
            recorder.write(TEXT, 0, b"event")
    assert len(recorded(recorder.path, "/text")) == 100
    assert len(recorded(recorder.path, "/images")) == 100 - recorder.dropped["/images"] == 32


def test_a_value_that_will_not_encode_loses_only_itself(tmp_path):
    with Recorder(tmp_path / "a.mcap") as recorder:
        recorder.write(TEXT, 0, lambda: 1 / 0)
        recorder.write(TEXT, 1, b"kept")
    assert recorded(recorder.path, "/text") == [(1, b"kept")]
    assert "/text" in recorder.fault


def test_the_mcap_package_finds_the_indexes_and_checksums_right(tmp_path):
    with Recorder(tmp_path / "a.mcap") as recorder:
        recorder.attach("m\udcffission.yaml", "text/plain", b"tree: succeed")
        for n in range(1, 4):
            recorder.write(Channel("/images", "Image", "{}", load=Load.BULKY), n, b"image")
            recorder.write(TEXT, n, b"event")
    with recorder.path.open("rb") as file:
        assert (
            sum(isinstance(r, Message) for r in StreamReader(file, validate_crcs=True).records) == 6
        )
        file.seek(0)
        reader = make_reader(file, validate_crcs=True)
        summary = reader.get_summary()
        found = reader.iter_messages(["/images"], starting_at=2 * 10**9)
        assert [(s.name, m.log_time) for s, _, m in found] == [("Image", n * 10**9) for n in (2, 3)]
        for chunk in summary.chunk_indexes:
            file.seek(chunk.chunk_start_offset + chunk.chunk_length)
            assert (file.tell(), file.read(1)) == (min(chunk.message_index_offsets.values()), b"\7")
    totals = summary.statistics
    assert (totals.message_count, totals.schema_count, totals.channel_count) == (6, 1, 2)
    assert (totals.attachment_count, totals.metadata_count) == (1, 1)
    assert (totals.message_start_time, totals.message_end_time) == (10**9, 3 * 10**9)


def test_the_end_of_a_disk_is_kept_for_events_and_drops_are_counted(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "SPARE_BYTES", 10**18)
    with Recorder(tmp_path / "a.mcap") as recorder:
        for _ in range(3):
            recorder.write(IMAGES, 0, b"image")
            recorder.write(TEXT, 0, b"event")
    record = Record(recorder.path)
    assert (len(list(record.messages("/text"))), record.dropped) == (3, {"/images": 3})
    assert "3 on /images" in record.notices[-1]
