"""The JSON Schemas of the messages that Foxglove and Lichtblick know how to draw."""

import json
from collections.abc import Mapping
from functools import cache
from typing import Any

from sapwood.core.records import Channel, Load

_BYTES = {"type": "string", "contentEncoding": "base64"}
_NUMBER, _INTEGER = {"type": "number"}, {"type": "integer"}
_TEXT, _BOOL = {"type": "string"}, {"type": "boolean"}
PRIMITIVES = ("metadata", "arrows", "cubes", "spheres", "cylinders", "lines", "triangles", "texts")
"""The lists in an entity that a record leaves empty."""


def _object(**properties: Mapping[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties}


def _list(items: Mapping[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": items}


_TIME = _object(sec=_INTEGER, nsec=_INTEGER)
_XYZ = _object(**dict.fromkeys("xyz", _NUMBER))
_XYZW = _object(**dict.fromkeys("xyzw", _NUMBER))
_POSE = _object(position=_XYZ, orientation=_XYZW)
_SIZE = {"width": _INTEGER, "height": _INTEGER}
_FRAMED = {"timestamp": _TIME, "frame_id": _TEXT}
_TRANSFORM = _object(
    timestamp=_TIME, parent_frame_id=_TEXT, child_frame_id=_TEXT, translation=_XYZ, rotation=_XYZW
)
_MODEL = _object(
    pose=_POSE,
    scale=_XYZ,
    color=_object(**dict.fromkeys("rgba", _NUMBER)),
    override_color=_BOOL,
    url=_TEXT,
    media_type=_TEXT,
    data=_BYTES,
)
_ENTITY = _object(
    **_FRAMED,
    id=_TEXT,
    lifetime=_TIME,
    frame_locked=_BOOL,
    **dict.fromkeys(PRIMITIVES, _list(_object())),
    models=_list(_MODEL),
)
SCHEMAS = {
    "Log": _object(
        timestamp=_TIME, level=_INTEGER, message=_TEXT, name=_TEXT, file=_TEXT, line=_INTEGER
    ),
    "PoseInFrame": _object(**_FRAMED, pose=_POSE),
    "PosesInFrame": _object(**_FRAMED, poses=_list(_POSE)),
    "CompressedImage": _object(**_FRAMED, data=_BYTES, format=_TEXT),
    "RawImage": _object(**_FRAMED, **_SIZE, encoding=_TEXT, step=_INTEGER, data=_BYTES),
    "CameraCalibration": _object(
        **_FRAMED, **_SIZE, distortion_model=_TEXT, **dict.fromkeys("DKRP", _list(_NUMBER))
    ),
    "FrameTransform": _TRANSFORM,
    "FrameTransforms": _object(transforms=_list(_TRANSFORM)),
    "PointCloud": _object(
        **_FRAMED,
        pose=_POSE,
        point_stride=_INTEGER,
        fields=_list(_object(name=_TEXT, offset=_INTEGER, type=_INTEGER)),
        data=_BYTES,
    ),
    "SceneUpdate": _object(deletions=_list(_object()), entities=_list(_ENTITY)),
}


@cache
def channel(topic: str, schema: str, load: Load = Load.ESSENTIAL) -> Channel:
    """`schema` is one of Foxglove's, or else names a JSON object of Sapwood's own."""
    name = f"{'foxglove' if schema in SCHEMAS else 'sapwood'}.{schema}"
    return Channel(topic, name, json.dumps(SCHEMAS.get(schema, {"type": "object"})), load=load)
