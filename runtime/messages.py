"""Turns what a run sees into messages. Their encoding is left to the thread that writes them."""

import json
from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from operator import methodcaller
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from sapwood.core.geometry import Array, Pose
from sapwood.core.gltf import Surface, jpeg, to_glb
from sapwood.core.record_reader import BODIES, BODY_POSES, CHECKPOINTS, DROPPED, EVENTS
from sapwood.core.records import Channel, Load, Payload
from sapwood.core.sightings import CLOUD_ROW, SCORED_ROW
from sapwood.core.snapshots import WHOLE, Snapshots, readable
from sapwood.perception.cloud import Cloud, Seen
from sapwood.perception.mesh import Mesh
from sapwood.perception.scan import Scan
from sapwood.runtime.foxglove import PRIMITIVES, channel

MOST_POINTS = 6000
"""A larger cloud is thinned evenly."""
MOST_POSES = 100
PLAIN_COLOUR = (70, 150, 230)
"""Of points that have neither a colour nor a score."""

_OWN = {BODIES, BODY_POSES, CHECKPOINTS, DROPPED, EVENTS, "/log"}
"""A value that a skill publishes under one of these names must not pass for the record's own."""
_FLOAT32, _UINT8 = 7, 1
_DATA = "\0data"
"""Holds the place of binary data, which is too long to go through the JSON encoder."""
_TRANSFORM = (
    '{"timestamp":@,"parent_frame_id":"world","child_frame_id":NAME,"translation":{"x":%de-5,'
    '"y":%de-5,"z":%de-5},"rotation":{"w":%de-5,"x":%de-5,"y":%de-5,"z":%de-5}}'
)
"""Whole numbers are written several times as fast as fractions."""

_encode_state = msgspec.json.Encoder(enc_hook=methodcaller("tolist")).encode

Message = tuple[Channel, Payload]
_Body = Callable[[], dict[str, Any]]


def scan_messages(topic: str, scan: Scan, time: float, depth_step: int) -> Iterator[Message]:
    """Depth is kept at every `depth_step`th pixel, or not at all if that is 0."""
    frame = topic.rpartition("/")[2]

    def message(
        suffix: str, schema: str, load: Load, body: Callable[..., Any], *of: object
    ) -> Message:
        make = partial(_with_header, time, frame, partial(body, *of))
        return channel(f"/{topic}/{suffix}", schema, load), make

    place = partial(_transform, scan.world_from_camera, frame, time)
    yield channel(f"/{topic}/transform", "FrameTransform", Load.SAMPLE), place
    yield message("calibration", "CameraCalibration", Load.SAMPLE, _calibration, scan, 1)
    yield message("colour", "CompressedImage", Load.BULKY, _colour, scan.colour)
    if step := depth_step:
        yield message(
            "depth_calibration", "CameraCalibration", Load.SAMPLE, _calibration, scan, step
        )
        yield message("depth", "RawImage", Load.BULKY, _depth, scan.depth[::step, ::step])


def drawn_messages(topic: str, value: Any, time: float) -> Iterator[Message]:
    """The parts of a value that can be drawn: its image, mesh, cloud and poses."""

    def message(suffix: str, schema: str, body: _Body, load: Load = Load.BULKY) -> Message:
        return channel(f"/{topic}/{suffix}", schema, load), partial(
            _with_header, time, "world", body
        )

    if isinstance(value, np.ndarray) and value.dtype == np.uint8 and value.shape[2:] == (3,):
        yield message("colour", "CompressedImage", partial(_colour, value))
    if isinstance(value, Mesh):
        update = partial(_scene_update, {topic: value}, time, "world")
        yield channel(f"/{topic}/mesh", "SceneUpdate", Load.BULKY), update
    if cloud := _cloud_in(value):
        yield message("cloud", "PointCloud", cloud)
    if pose := _pose_in(value):
        yield message("pose", "PoseInFrame", lambda: {"pose": _pose(pose)}, Load.SAMPLE)
    listed = _field(value, "proposals") or value
    if isinstance(listed, list | tuple) and listed and _pose_in(listed[0]):
        poses = [pose for pose in map(_pose_in, listed[:MOST_POSES]) if pose]
        yield message("poses", "PosesInFrame", lambda: {"poses": [*map(_pose, poses)]}, Load.SAMPLE)


def value_message(topic: str, value: object) -> Message:
    saved = Snapshots().take(value, WHOLE)
    taken = f"/{topic}" in _OWN or topic.startswith("devices/")
    return channel(f"/{'published/' * taken}{topic}", "Value"), lambda: _encode(
        {"value": readable(saved)}
    )


def log_message(text: str, time: float) -> Message:
    body = {"timestamp": _time(time), "level": 2, "message": text}
    return channel("/log", "Log"), partial(_encode, body | {"name": "", "file": "", "line": 0})


def state_messages(
    states: Mapping[str, object], holding: Mapping[str, bool]
) -> Iterator[tuple[Channel, Callable[[], bytes]]]:
    """`holding` is by gripper, since its driver does not know that."""
    for name, state in states.items():
        yield _state_channel(name), partial(_state, state, holding.get(name))


def _state(state: object, holding: bool | None) -> bytes:
    text = _encode_state(state)
    if holding is None:
        return text
    return text[:-1] + (b',"holding":true}' if holding else b',"holding":false}')


@cache
def _state_channel(name: str) -> Channel:
    return channel(f"/devices/{name}", "DeviceState", Load.SAMPLE)


def bodies_message(meshes: Mapping[str, Mesh]) -> tuple[Channel, bytes]:
    return channel(BODIES, "SceneUpdate"), _scene_update(meshes, 0.0)


class BodyPoses:
    """Makes the `FrameTransforms` of some bodies by filling in one text, as it is made so often."""

    def __init__(self, bodies: Mapping[str, int], rows: int) -> None:
        """Each body's name and its row in the arrays, and how many rows those have."""
        quoted = (json.dumps(name).replace("%", "%%").replace("@", r"\u0040") for name in bodies)
        listed = ",".join(_TRANSFORM.replace("NAME", name) for name in quoted)
        self._form = f'{{"transforms":[{listed}]}}'.encode()
        places = np.arange(7 * rows)
        table = np.hstack([places[: 3 * rows].reshape(-1, 3), places[3 * rows :].reshape(-1, 4)])
        self._places = table[list(bodies.values())].ravel()
        self._channel = channel(BODY_POSES, "FrameTransforms", Load.SAMPLE)

    def message(self, positions: Array, quaternions: Array, time: float) -> Message:
        both = positions.tobytes() + quaternions.tobytes()
        return self._channel, partial(self._filled, both, time)

    def _filled(self, both: bytes, time: float) -> bytes:
        values = np.frombuffer(both)[self._places]
        if not values @ values < 1e24:
            return b'{"transforms":[]}'
        numbers = tuple(np.rint(values * 1e5).astype(np.int64).tolist())
        stamp = b'{"sec":%d,"nsec":%d}' % divmod(round(time * 1e9), 10**9)
        return (self._form % numbers).replace(b"@", stamp)


def _field(value: object, name: str) -> Any:
    """A stored field. A property could be slow, or raise."""
    return (
        None
        if isinstance(getattr(type(value), name, None), property)
        else getattr(value, name, None)
    )


def _pose_in(value: object) -> Pose | None:
    held = (value, _field(value, "pose"), _field(value, "world_from_tool"))
    return next((each for each in held if type(each) is Pose), None)


def _cloud_in(value: object) -> _Body | None:
    if type(value) is Seen:
        things = [*value.objects, *value.containers, *value.glimpsed]
        clouds = [
            each.cloud for each in (*things, *(c for t in value.containers for c in t.contents))
        ]
        return (lambda: _merged(clouds)) if clouds else None
    holder = value if (cloud := _field(value, "cloud")) is None or callable(cloud) else cloud
    points = holder if isinstance(holder, np.ndarray) else _field(holder, "points")
    if isinstance(points, np.ndarray) and points.shape[1:] == (3,) and points.dtype.kind == "f":
        return partial(_cloud, points, _field(holder, "colours"), _field(holder, "scores"))
    return None


def _merged(clouds: list[Cloud]) -> dict[str, Any]:
    step = sum(map(len, clouds)) // MOST_POINTS + 1
    merged = Cloud.merge([cloud[::step] for cloud in clouds])
    return _cloud(merged.points, merged.colours, None)


def _encode(body: object, blocks: Sequence[bytes] = ()) -> bytes:
    text = json.dumps(body, separators=(",", ":")).encode()
    if not blocks:
        return text
    first, *rest = text.split(json.dumps(_DATA)[1:-1].encode())
    return b"".join(
        [first, *(part for pair in zip(map(b64encode, blocks), rest, strict=True) for part in pair)]
    )


def _with_header(time: float, frame: str, make: _Body) -> bytes:
    body = {"timestamp": _time(time), "frame_id": frame, **make()}
    return _encode(body | {"data": _DATA}, [body["data"]]) if "data" in body else _encode(body)


def _time(seconds: float) -> dict[str, int]:
    return dict(zip(("sec", "nsec"), divmod(round(seconds * 1e9), 10**9), strict=True))


def _pose(pose: Pose) -> dict[str, Any]:
    return {
        "position": dict(zip("xyz", pose.position.tolist(), strict=True)),
        "orientation": dict(zip("wxyz", pose.quaternion.tolist(), strict=True)),
    }


def _transform(pose: Pose, frame: str, time: float) -> bytes:
    translation, rotation = _pose(pose).values()
    frames = {"timestamp": _time(time), "parent_frame_id": "world", "child_frame_id": frame}
    return _encode({**frames, "translation": translation, "rotation": rotation})


def _colour(rgb: NDArray[np.uint8]) -> dict[str, Any]:
    return {"format": "jpeg", "data": jpeg(rgb)}


def _depth(depth: NDArray[np.float32]) -> dict[str, Any]:
    height, width = depth.shape
    millimetres = depth * np.float32(1000)
    millimetres += 0.5
    np.fmin(np.fmax(millimetres, 0, out=millimetres), 65535, out=millimetres)
    data = millimetres.astype("<u2").tobytes()
    return {"width": width, "height": height, "encoding": "16UC1", "step": 2 * width, "data": data}


def _calibration(scan: Scan, step: int) -> dict[str, Any]:
    lens = scan.intrinsics
    k = np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, step]]) / step
    matrices = {"D": np.zeros(5), "K": k, "R": np.eye(3), "P": k @ np.eye(3, 4)}
    size: dict[str, Any] = {"width": -(-lens.width // step), "height": -(-lens.height // step)}
    size |= {"distortion_model": "plumb_bob"}
    return size | {name: matrix.ravel().tolist() for name, matrix in matrices.items()}


def _cloud(points: Array, colours: Any, scores: Any) -> dict[str, Any]:
    kept = slice(None, None, len(points) // (MOST_POINTS + 1) + 1)
    rows = np.empty(len(points[kept]), CLOUD_ROW if scores is None else SCORED_ROW)
    rows["xyz"], rows["rgba"] = points[kept], (*PLAIN_COLOUR, 255)
    columns = [(axis, 4 * i, _FLOAT32) for i, axis in enumerate("xyz")]
    columns += [(n, 12 + i, _UINT8) for i, n in enumerate(("red", "green", "blue", "alpha"))]
    if colours is not None:
        rows["rgba"][:, :3] = colours[kept]
    if scores is not None:
        rows["score"] = scores[kept]
        columns.append(("score", 16, _FLOAT32))
    return {
        "pose": _pose(Pose()),
        "point_stride": rows.itemsize,
        "fields": [{"name": name, "offset": at, "type": kind} for name, at, kind in columns],
        "data": rows.tobytes(),
    }


def _scene_update(meshes: Mapping[str, Mesh], time: float, frame: str | None = None) -> bytes:
    """With no `frame`, each mesh rides on the frame of its own name."""
    meshes = {name: mesh for name, mesh in meshes.items() if len(mesh.faces)}
    model = {
        "pose": _pose(Pose()),
        "scale": dict.fromkeys("xyz", 1),
        "color": dict.fromkeys("rgba", 1),
        "override_color": False,
        "url": "",
        "media_type": "model/gltf-binary",
        "data": _DATA,
    }
    common = {"timestamp": _time(time), "lifetime": _time(0), "frame_locked": True}
    common |= {**dict.fromkeys(PRIMITIVES, ()), "models": [model]}
    entities = [{"id": name, "frame_id": frame or name, **common} for name in meshes]
    surfaces = [Surface(m.vertices, m.faces, m.colours, m.uv, m.texture) for m in meshes.values()]
    return _encode({"deletions": [], "entities": entities}, [*map(to_glb, surfaces)])
