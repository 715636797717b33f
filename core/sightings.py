"""What a run saw, read back from Foxglove's schemas as arrays. All is in the world frame."""

from __future__ import annotations

import json
from base64 import b64decode
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapwood.core.geometry import Pose, rotation_from_quaternion
from sapwood.core.gltf import Surface, from_glb, pixels


@dataclass(frozen=True, slots=True, eq=False)
class Points:
    """A cloud. An affordance map has `scores`."""

    points: NDArray[np.float32]
    colours: NDArray[np.uint8]
    scores: NDArray[np.float32] | None


@dataclass(frozen=True, slots=True, eq=False)
class Poses:
    """One pose, such as a grasp or a camera's, or several with the best first."""

    poses: tuple[Pose, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Surfaces:
    """Meshes by name. Each of the cell's is in the frame of the body of that name."""

    surfaces: dict[str, Surface]


@dataclass(frozen=True, slots=True, eq=False)
class Picture:
    jpeg: bytes

    @property
    def rgb(self) -> NDArray[np.uint8]:
        return pixels(self.jpeg)


@dataclass(frozen=True, slots=True, eq=False)
class Depth:
    """Along the line of sight, and 0 where there is no reading."""

    metres: NDArray[np.float32]


Sighting = Points | Poses | Surfaces | Picture | Depth | dict[str, Any]
"""A message of any other schema, such as a camera's calibration, stays as its JSON."""

CLOUD_ROW = [("xyz", "<f4", 3), ("rgba", "u1", 4)]
SCORED_ROW = [*CLOUD_ROW, ("score", "<f4")]


def decode(schema: str, data: bytes) -> Sighting:
    body: dict[str, Any] = json.loads(data)
    match schema.removeprefix("foxglove."):
        case "PointCloud":
            scored = body["point_stride"] > 16
            rows = np.frombuffer(b64decode(body["data"]), SCORED_ROW if scored else CLOUD_ROW)
            return Points(rows["xyz"], rows["rgba"][:, :3], rows["score"] if scored else None)
        case "PoseInFrame" | "PosesInFrame":
            listed = body["poses"] if "poses" in body else [body["pose"]]
            return Poses(tuple(_pose(each["position"], each["orientation"]) for each in listed))
        case "FrameTransform":
            return Poses((_pose(body["translation"], body["rotation"]),))
        case "SceneUpdate":
            models = {entity["id"]: entity["models"][0]["data"] for entity in body["entities"]}
            return Surfaces({name: from_glb(b64decode(glb)) for name, glb in models.items()})
        case "CompressedImage":
            return Picture(b64decode(body["data"]))
        case "RawImage":
            millimetres = np.frombuffer(b64decode(body["data"]), "<u2").astype(np.float32)
            return Depth(millimetres.reshape(body["height"], body["width"]) / np.float32(1000))
    return body


def body_poses(data: bytes) -> dict[str, Pose]:
    """`world_from_body` by name, from a `FrameTransforms`."""
    transforms = json.loads(data)["transforms"]
    return {t["child_frame_id"]: _pose(t["translation"], t["rotation"]) for t in transforms}


def _pose(position: dict[str, float], orientation: dict[str, float]) -> Pose:
    rotation = rotation_from_quaternion([orientation[key] for key in "wxyz"])
    return Pose(np.array([position[key] for key in "xyz"], float), rotation)
