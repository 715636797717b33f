"""One triangle mesh as binary glTF, which is how Foxglove's `SceneUpdate` embeds a model."""

from __future__ import annotations

import io
import json
import struct
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

_HEADER = struct.Struct("<4sII I4s")  # magic, version, size; the JSON's size and mark
_COMPONENTS = {"<f4": 5126, "<u4": 5125, "|u1": 5121}
_Z_UP_TO_Y_UP = [-(0.5**0.5), 0, 0, 0.5**0.5]


@dataclass(frozen=True, slots=True, eq=False)
class Surface:
    """Triangles, in metres with z up. (0, 0) of `uv` is the texture's bottom left corner."""

    vertices: NDArray[Any]
    faces: NDArray[Any]
    colours: NDArray[np.uint8] | None = None
    uv: NDArray[Any] | None = None
    texture: NDArray[np.uint8] | None = None


def jpeg(rgb: NDArray[np.uint8], quality: int = 85) -> bytes:
    from PIL import Image

    file = io.BytesIO()
    Image.fromarray(rgb).save(file, "JPEG", quality=quality)
    return file.getvalue()


def pixels(data: bytes) -> NDArray[np.uint8]:
    """The RGB of a JPEG. No other format is tried, since some are read by running a program."""
    from PIL import Image

    return np.asarray(Image.open(io.BytesIO(data), formats=["JPEG"]).convert("RGB"))


def to_glb(surface: Surface) -> bytes:
    vertices = surface.vertices.astype("<f4")
    arrays: dict[str, NDArray[Any]] = {"indices": surface.faces.astype("<u4").reshape(-1, 1)}
    arrays["POSITION"], finish = vertices, {"metallicFactor": 0}
    image, extras = b"", {}
    if surface.texture is not None and surface.uv is not None:
        arrays["TEXCOORD_0"] = (surface.uv * (1, -1) + (0, 1)).astype("<f4")
        image, finish = jpeg(surface.texture), {**finish, "baseColorTexture": {"index": 0}}  # type: ignore[dict-item]
        picture = {"bufferView": len(arrays), "mimeType": "image/jpeg"}
        extras = {"images": [picture], "textures": [{"source": 0}]}
    elif surface.colours is not None:
        arrays["COLOR_0"] = np.full((len(vertices), 4), 255, np.uint8)
        arrays["COLOR_0"][:, :3] = surface.colours
    blocks = [array.tobytes() for array in arrays.values()] + [image] * bool(image)
    starts = np.cumsum([0, *map(len, blocks)]).tolist()
    accessors = [_accessor(index, array) for index, array in enumerate(arrays.values())]
    accessors[1] |= {"min": vertices.min(axis=0).tolist(), "max": vertices.max(axis=0).tolist()}
    attributes = {name: index for index, name in enumerate(arrays) if index}
    layout = {
        "asset": {"version": "2.0"},
        "scene": 0,
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0, "rotation": _Z_UP_TO_Y_UP}],
        "meshes": [{"primitives": [{"attributes": attributes, "indices": 0, "material": 0}]}],
        "materials": [{"pbrMetallicRoughness": finish, "doubleSided": True}],
        "accessors": accessors,
        "bufferViews": [
            {"buffer": 0, "byteOffset": start, "byteLength": len(block)}
            for start, block in zip(starts, blocks, strict=False)
        ],
        "buffers": [{"byteLength": starts[-1]}],
        **extras,
    }
    text, binary = json.dumps(layout).encode(), b"".join(blocks)
    text, binary = text + b" " * (-len(text) % 4), binary + bytes(-len(binary) % 4)
    size = _HEADER.size + len(text) + 8 + len(binary)
    header = _HEADER.pack(b"glTF", 2, size, len(text), b"JSON")
    return b"".join((header, text, struct.pack("<I4s", len(binary), b"BIN"), binary))


def _accessor(index: int, array: NDArray[Any]) -> dict[str, Any]:
    count, width = array.shape
    return {
        "bufferView": index,
        "componentType": _COMPONENTS[array.dtype.str],
        "normalized": array.dtype == np.uint8,
        "count": count,
        "type": "SCALAR" if width == 1 else f"VEC{width}",
    }


def from_glb(data: bytes) -> Surface:
    """Reads what `to_glb` wrote, and no other glTF."""
    end = _HEADER.size + _HEADER.unpack_from(data)[3]
    layout, binary = json.loads(data[_HEADER.size : end]), data[end + 8 :]
    blocks = [binary[v["byteOffset"] :][: v["byteLength"]] for v in layout["bufferViews"]]
    faces = np.frombuffer(blocks[0], "<u4").reshape(-1, 3)
    vertices = np.frombuffer(blocks[1], "<f4").reshape(-1, 3)
    if "images" in layout:
        uv = np.frombuffer(blocks[2], "<f4").reshape(-1, 2) * (1, -1) + (0, 1)
        return Surface(vertices, faces, None, uv, pixels(blocks[3]))
    colours = [np.frombuffer(block, np.uint8).reshape(-1, 4)[:, :3] for block in blocks[2:]]
    return Surface(vertices, faces, *colours[:1])
