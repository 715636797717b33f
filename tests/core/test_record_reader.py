import io
import random
from pathlib import Path

import numpy as np
import pytest
import trimesh
from mcap.writer import Writer

from sapwood.core import record_index, records
from sapwood.core.events import Cause, Kind
from sapwood.core.gltf import Surface, from_glb, to_glb
from sapwood.core.problems import InvalidInput
from sapwood.core.record_reader import Record
from sapwood.core.records import Channel, Load, Recorder

FORMAT_1 = Path(__file__).parent / "old_records/format_1.mcap"
TEXT, IMAGES = Channel("/text"), Channel("/images", load=Load.BULKY)


def counted(path, count=30):
    """A record with one chunk for each image."""
    with Recorder(path) as recorder:
        for n in range(count):
            recorder.write(IMAGES, n, b"%d" % n)
            recorder.write(TEXT, n, b"%d" % n)
        recorder.describe("result", {"outcome": "success"})
    return path


def test_a_record_of_format_1_opens_whole():
    record = Record(FORMAT_1)
    assert (record.notices, record.about["mission"], record.end) == ([], "old", 0.3)
    assert list(record.files) == ["old.yaml", "looking.py", "cell.yaml"]
    labels = [node.label for node in record.nodes.values()]
    assert labels == ["sequence", "glance", "log", "metric", "wait", "fail"]
    assert str(record.nodes[5].position) == "old.yaml:14:7"
    events = list(record.events())
    assert len(events) == 28
    assert [e.text for _, e in events if e.kind is Kind.LOG] == ["pass 0", "pass 1"]
    assert [e.value for _, e in events if e.kind is Kind.RETURNED] == [64]
    assert [e.inner for _, e in events if e.kind is Kind.FAILED] == [True, True, False, False]
    assert (events[-1][0], events[-1][1].cause) == (0.3, Cause(5, "no luck", "failed"))
    assert record.state(0.2).running == {0, 4}
    assert record.result["metrics"] == {"passes": 2}
    assert record.sighting("/camera/wrist/colour")[1].rgb.shape == (48, 64, 3)
    assert record.sighting("/camera/wrist/depth")[1].metres.shape == (48, 64)
    assert record.sighting("/grasp/pose")[1].poses[0].xyz.tolist() == [0.1, 0.2, 0.3]
    assert len(list(record.messages("/devices/arm"))) == 7


def test_only_the_chunks_that_are_asked_for_are_read(tmp_path, monkeypatch):
    record, read = Record(counted(tmp_path / "a.mcap")), []
    unpack = record_index.Part._decompressed
    monkeypatch.setattr(record_index.Part, "_decompressed", lambda *a: read.append(1) or unpack(*a))
    assert record.latest("/images", 20.5) == (20.0, b"20")
    assert list(record.messages("/images", 10, 11)) == [(10.0, b"10"), (11.0, b"11")]
    assert len(read) <= 5
    assert record.latest("/nothing") is None


def test_a_record_that_is_cut_anywhere_opens_as_far_as_it_goes_and_then_grows(tmp_path):
    data, path = counted(tmp_path / "a.mcap", 6).read_bytes(), tmp_path / "cut.mcap"
    path.write_bytes(data[:200])
    growing, counts = Record(path), []
    for size in range(200, data.index(b"\x0f\x04\x00"), 7):
        path.write_bytes(data[:size])
        record = Record(path)
        found = [int(text) for _, text in record.messages("/images")]
        assert found == list(range(len(found)))
        assert "cut off" in record.notices[0]
        growing.refresh()
        assert [int(text) for _, text in growing.messages("/images")] == found
        counts.append(len(found))
    assert counts == sorted(counts)
    assert set(counts) == set(range(7))


def test_damage_loses_only_its_chunk_and_never_raises_anything_else(tmp_path):
    data, path = counted(tmp_path / "a.mcap", 6).read_bytes(), tmp_path / "bad.mcap"
    at = Record(tmp_path / "a.mcap").parts[0]._chunks[3] + 60
    path.write_bytes(data[:at] + b"\xff\xff\xff" + data[at + 3 :])
    record = Record(path)
    assert [text for _, text in record.messages("/images")] == [b"0", b"1", b"3", b"4", b"5"]
    assert record.notices == ["Some of the record is damaged, and has been left out."]
    luck = random.Random(0)
    for _ in range(300):
        spoilt = bytearray(data)
        spoilt[luck.randrange(len(data))] = luck.randrange(256)
        path.write_bytes(spoilt)
        try:
            record = Record(path)
        except InvalidInput:
            continue
        assert all(time == int(text) for time, text in record.messages("/images"))


def test_what_is_not_a_record_that_we_can_read_is_named(tmp_path, monkeypatch):
    with (tmp_path / "foreign.mcap").open("wb") as file:
        (writer := Writer(file)).start()
        writer.finish()
    (tmp_path / "text.mcap").write_text("tree: succeed")
    (tmp_path / "empty.mcap").touch()
    with monkeypatch.context() as patch:
        patch.setattr(records, "FORMAT_VERSION", 3)
        counted(tmp_path / "newer.mcap")
    for name, cause in {
        "foreign.mcap": "not one of Sapwood's records",
        "text.mcap": "this is not a record",
        "empty.mcap": "cut off before its header",
        "newer.mcap": "in format 3, and this Sapwood reads up to 2",
        "absent.mcap": "no such record",
        "": "no such record",
    }.items():
        with pytest.raises(InvalidInput, match=cause):
            Record(tmp_path / name)


@pytest.mark.parametrize("textured", [False, True])
def test_a_mesh_is_valid_gltf_with_y_up(textured):
    vertices, faces = np.array([[0, 0, 0], [1, 0, 0], [0, 0, 2.0]]), np.array([[0, 1, 2]])
    colours, uv = np.uint8([[9, 8, 7]] * 3), np.array([[0, 0], [1, 0], [0, 0.75]])
    looks = (None, uv, np.full((8, 8, 3), 200, np.uint8)) if textured else (colours,)
    data = to_glb(Surface(vertices, faces, *looks))
    theirs, ours = trimesh.load(io.BytesIO(data), "glb").to_geometry(), from_glb(data)
    np.testing.assert_allclose(theirs.bounds, [[0, 0, 0], [1, 2, 0]], atol=1e-6)
    assert ours.vertices.tolist() == vertices.tolist()
    if textured:
        assert theirs.visual.uv.tolist() == ours.uv.tolist() == uv.tolist()
        assert ours.texture[0, 0].tolist() == [200] * 3
    else:
        assert ours.colours.tolist() == colours.tolist()
