"""The images that a pose model is tested on. Each is drawn once, and then kept in the cache."""

import hashlib
import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from sapwood.core.cache import cache_folder
from sapwood.core.files import replace_file
from sapwood.core.geometry import Pose
from sapwood.perception.mesh import Mesh
from sapwood.perception.pose.sources import Image
from sapwood.training.pose.evaluation_renderer import Studio
from sapwood.training.pose.evaluation_scenes import Arranger, generated_clutter

VERSION = 1
"""Of the way in which the images are drawn and kept."""
NOISE = 2.0
"""Grey levels of sensor noise, out of 255."""


@dataclass(frozen=True, slots=True, eq=False)
class Shot:
    colour: Image
    camera_from_object: Pose | None
    """None if the object is absent."""
    hidden: float
    """The share of the object that is covered."""


class Shots:
    """An endless, seeded series of images of a mesh among generated shapes and `clutter`."""

    def __init__(self, mesh: Mesh, clutter: Sequence[Mesh], seed: int) -> None:
        self._meshes, self._seed = [mesh, *clutter, *generated_clutter()], seed
        digest = hashlib.sha256(f"{VERSION} {seed}".encode())
        for one in self._meshes:
            for array in (one.vertices, one.faces, one.colours, one.uv, one.texture):
                digest.update(b"" if array is None else np.ascontiguousarray(array).tobytes())
        self._folder = cache_folder() / "pose-images" / digest.hexdigest()[:16]

    def shot(self, number: int, present: bool) -> Shot:
        path = self._folder / f"{'present' if present else 'absent'}-{number}.npz"
        size = len(self._meshes[0].vertices)  # So that each object has scenes of its own.
        scene, sensor = np.random.default_rng([self._seed, size, number, present]).spawn(2)
        if not path.is_file():
            path.parent.mkdir(parents=True, exist_ok=True)
            replace_file(path, self._draw(scene, present))
        with np.load(path) as kept:
            clean = np.asarray(cv2.imdecode(kept["png"], cv2.IMREAD_COLOR))
            truth, hidden = Pose.from_matrix(kept["pose"]), float(kept["hidden"])
        noisy = clean + NOISE * sensor.standard_normal(clean.shape, np.float32)
        colour = np.clip(noisy + 0.5, 0, 255).astype(np.uint8)
        return Shot(colour, truth if present else None, hidden)

    def _draw(self, rng: np.random.Generator, present: bool) -> bytes:
        arranger, studio = self._makers
        arrangement = arranger.arrange(rng, present)
        png = cv2.imencode(".png", studio.photograph(arrangement, rng))[1]
        pose = arrangement.world_from_camera.inverse() @ (
            arrangement.world_from_meshes[0] or Pose()
        )
        content = io.BytesIO()
        np.savez(content, png=png, pose=pose.matrix, hidden=arrangement.hidden)
        return content.getvalue()

    @cached_property
    def _makers(self) -> tuple[Arranger, Studio]:
        return Arranger(self._meshes), Studio(self._meshes)
