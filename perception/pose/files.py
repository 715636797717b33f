"""Reading and writing a pose model's file, without torch."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sapwood.perception.model_files import ModelFiles
from sapwood.perception.networks.files import Header, SizeName
from sapwood.perception.storage import Arrays

if TYPE_CHECKING:
    from sapwood.perception.pose.subject import Subject

WEIGHTS = "weights/"


class PoseHeader(Header):
    diameter: float


POSE_MODELS = ModelFiles("pose", PoseHeader, most_bytes=200_000_000)


@dataclass(frozen=True, slots=True)
class Stored:
    size: SizeName
    subject: "Subject"
    weights: Arrays


def write_model(path: Path, model: Stored) -> None:
    from PIL import Image

    subject, mesh = model.subject, model.subject.mesh
    arrays = {WEIGHTS + name: array for name, array in model.weights.items()}
    parts = {name: getattr(mesh, name) for name in ("vertices", "faces", "colours", "uv")}
    arrays |= {name: array for name, array in parts.items() if array is not None}
    arrays |= {n: getattr(subject, n) for n in ("corners", "shape_symmetries", "look_symmetries")}
    if mesh.texture is not None:
        Image.fromarray(mesh.texture).save(png := io.BytesIO(), "png")
        arrays["png"] = np.frombuffer(png.getvalue(), np.uint8)
    POSE_MODELS.format.write(path, PoseHeader(size=model.size, diameter=subject.diameter), arrays)


def read_model(path: Path) -> Stored:
    """Raises ValueError with a cause and a suggestion."""
    from PIL import Image

    from sapwood.perception.mesh import Mesh
    from sapwood.perception.pose.subject import Subject

    header, held, _ = POSE_MODELS.format.read(path)
    texture = np.array(Image.open(io.BytesIO(held["png"].tobytes()))) if "png" in held else None
    mesh = Mesh(held["vertices"], held["faces"], held.get("colours"), held.get("uv"), texture)
    symmetries = held["shape_symmetries"], held["look_symmetries"]
    weights = {n.removeprefix(WEIGHTS): a for n, a in held.items() if n.startswith(WEIGHTS)}
    return Stored(
        header.size, Subject(mesh, held["corners"], header.diameter, *symmetries), weights
    )
