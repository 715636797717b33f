"""Turns a run's values into record messages, in Foxglove's schemas where one fits."""

import base64
import io
import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from sapwood.core.geometry import Pose
from sapwood.core.records import Channel
from sapwood.perception.cloud import Cloud
from sapwood.perception.scan import Scan
from sapwood.runtime.report import plain

JPEG_QUALITY = 85
MAX_LISTED = 64
"""Longer arrays in a skill's result are recorded by their shape alone."""

_BYTES = {"type": "string", "contentEncoding": "base64"}
_NUMBER, _INTEGER, _TEXT = {"type": "number"}, {"type": "integer"}, {"type": "string"}
_FLOAT32, _UINT8 = 7, 1


def _object(**properties: Mapping[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties}


def _list(items: Mapping[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": items}


_TIME = _object(sec=_INTEGER, nsec=_INTEGER)
_XYZ = _object(x=_NUMBER, y=_NUMBER, z=_NUMBER)
_XYZW = _object(x=_NUMBER, y=_NUMBER, z=_NUMBER, w=_NUMBER)
_POSE = _object(position=_XYZ, orientation=_XYZW)
_SIZE = {"width": _INTEGER, "height": _INTEGER}
_FRAMED = {"timestamp": _TIME, "frame_id": _TEXT}
_SCHEMAS = {
    "foxglove.Log": _object(timestamp=_TIME, level=_INTEGER, message=_TEXT),
    "foxglove.PoseInFrame": _object(**_FRAMED, pose=_POSE),
    "foxglove.CompressedImage": _object(**_FRAMED, data=_BYTES, format=_TEXT),
    "foxglove.RawImage": _object(**_FRAMED, **_SIZE, encoding=_TEXT, step=_INTEGER, data=_BYTES),
    "foxglove.CameraCalibration": _object(
        **_FRAMED, **_SIZE, distortion_model=_TEXT, **dict.fromkeys("DKRP", _list(_NUMBER))
    ),
    "foxglove.FrameTransform": _object(
        timestamp=_TIME,
        parent_frame_id=_TEXT,
        child_frame_id=_TEXT,
        translation=_XYZ,
        rotation=_XYZW,
    ),
    "foxglove.PointCloud": _object(
        **_FRAMED,
        pose=_POSE,
        point_stride=_INTEGER,
        fields=_list(_object(name=_TEXT, offset=_INTEGER, type=_INTEGER)),
        data=_BYTES,
    ),
}
_BULKY = {"foxglove.CompressedImage", "foxglove.RawImage", "foxglove.PointCloud"}

Message = tuple[Channel, Callable[[], bytes]]


@cache
def channel(topic: str, schema: str = "sapwood.Value") -> Channel:
    definition = json.dumps(_SCHEMAS.get(schema, {"type": "object"}))
    return Channel(f"/{topic}", schema, definition, bulky=schema in _BULKY)


def messages(topic: str, value: object, time: float) -> Iterator[Message]:
    """The messages for one value. Their encoding is left to the thread that writes them."""
    parts: list[tuple[str, str, Callable[[], dict[str, Any]]]]
    frame = "world"
    if isinstance(value, Scan):
        frame = topic.rpartition("/")[2]
        parts = [
            ("/colour", "CompressedImage", partial(_colour, value)),
            ("/depth", "RawImage", partial(_depth, value)),
            ("/calibration", "CameraCalibration", partial(_calibration, value)),
            ("/transform", "FrameTransform", partial(_transform, value, frame)),
        ]
    elif isinstance(value, Cloud):
        parts = [("/cloud", "PointCloud", partial(_cloud, value))]
    elif isinstance(value, Pose):
        parts = [("/pose", "PoseInFrame", lambda: {"pose": _pose(value)})]
    else:
        yield channel(topic), lambda: _encode({"value": _outline(value)})
        return
    header = {"timestamp": _time(time), "frame_id": frame}
    for suffix, schema, body in parts:
        yield channel(topic + suffix, f"foxglove.{schema}"), partial(_with_header, header, body)


def log_message(text: str, time: float) -> Message:
    body = {"timestamp": _time(time), "level": 2, "message": text}
    return channel("log", "foxglove.Log"), partial(_encode, body)


def state_message(name: str, state: dict[str, object]) -> Message:
    return channel(f"devices/{name}", "sapwood.DeviceState"), lambda: _encode(plain(state))


def _encode(body: object) -> bytes:
    return json.dumps(body, separators=(",", ":")).encode()


def _with_header(header: Mapping[str, object], body: Callable[[], dict[str, Any]]) -> bytes:
    return _encode({**header, **body()})


def _time(seconds: float) -> dict[str, int]:
    return dict(zip(("sec", "nsec"), divmod(round(seconds * 1e9), 10**9), strict=True))


def _pose(pose: Pose) -> dict[str, Any]:
    return {
        "position": dict(zip("xyz", pose.position.tolist(), strict=True)),
        "orientation": dict(zip("wxyz", pose.quaternion.tolist(), strict=True)),
    }


def _transform(scan: Scan, frame: str) -> dict[str, Any]:
    translation, rotation = _pose(scan.world_from_camera).values()
    frames = {"parent_frame_id": "world", "child_frame_id": frame}
    return {**frames, "translation": translation, "rotation": rotation}


def _colour(scan: Scan) -> dict[str, Any]:
    from PIL import Image

    jpeg = io.BytesIO()
    Image.fromarray(scan.colour).save(jpeg, "JPEG", quality=JPEG_QUALITY)
    return {"format": "jpeg", "data": base64.b64encode(jpeg.getvalue()).decode()}


def _depth(scan: Scan) -> dict[str, Any]:
    height, width = scan.depth.shape
    millimetres = np.nan_to_num(scan.depth * 1000 + 0.5).clip(0, 65535).astype("<u2")
    data = base64.b64encode(millimetres.tobytes()).decode()
    return {"width": width, "height": height, "encoding": "16UC1", "step": 2 * width, "data": data}


def _calibration(scan: Scan) -> dict[str, Any]:
    lens = scan.intrinsics
    k = np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]])
    matrices = {"D": np.zeros(5), "K": k, "R": np.eye(3), "P": k @ np.eye(3, 4)}
    size = {"width": lens.width, "height": lens.height, "distortion_model": "plumb_bob"}
    return size | {name: matrix.ravel().tolist() for name, matrix in matrices.items()}


def _cloud(cloud: Cloud) -> dict[str, Any]:
    rows = np.full((len(cloud), 16), 255, np.uint8)
    rows[:, :12] = np.ascontiguousarray(cloud.points, "<f4").view(np.uint8)
    rows[:, 12:15] = cloud.colours
    columns = [(axis, 4 * i, _FLOAT32) for i, axis in enumerate("xyz")]
    columns += [(n, 12 + i, _UINT8) for i, n in enumerate(("red", "green", "blue", "alpha"))]
    return {
        "pose": _pose(Pose()),
        "point_stride": 16,
        "fields": [{"name": name, "offset": at, "type": kind} for name, at, kind in columns],
        "data": base64.b64encode(rows.tobytes()).decode(),
    }


def _outline(value: object) -> Any:
    """A result's small fields. Those that a dataclass hides from its `repr` are left out."""
    if is_dataclass(value) and not isinstance(value, Pose):
        return {f.name: _outline(getattr(value, f.name)) for f in fields(value) if f.repr}
    if isinstance(value, np.ndarray) and value.size > MAX_LISTED:
        return {"shape": value.shape}
    if isinstance(value, list | tuple):
        return [_outline(item) for item in value]
    return plain(value)
