"""The training data on disk: shards of episodes, each made from its own seed.

So the data is the same on any number of cores, and an interrupted run keeps its whole shards.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save

from sapwood.core.geometry import Pose
from sapwood.runtime.batch import map_unordered
from sapwood.training.affordance.episodes import Episode, record_episode
from sapwood.training.affordance.tries import TRY
from sapwood.training.affordance.views import View

VERSION = 1
EPISODES = 20
"""In a shard."""
STREAMS = {"near": 7301, "far": 7302}
"""Training draws from `default_rng([stream, seed, shard])`, which no scene or evaluation uses."""
UNIT = 0.0002
"""Metres in a stored coordinate, which is a 16-bit step from the camera."""


@dataclass(frozen=True, slots=True)
class Dataset:
    folder: Path
    seed: int
    shards: int
    kind: Literal["far", "near"]
    """The stage that it teaches. Only `near` episodes have near views."""

    def generate(self, jobs: int | None, progress: Callable[[int, int, str], None]) -> None:
        """Make the shards that are missing."""
        self.folder.mkdir(parents=True, exist_ok=True)
        missing = [shard for shard in range(self.shards) if not self._path(shard).exists()]
        done = self.shards - len(missing)
        progress(done * EPISODES, self.shards * EPISODES, "")
        for made, _ in enumerate(map_unordered(self._make, missing, jobs), 1):
            progress((done + made) * EPISODES, self.shards * EPISODES, "")

    def load(self, shard: int) -> list[Episode]:
        arrays, episodes = load_file(self._path(shard)), []
        for i in range(EPISODES):
            arounds = arrays[f"{i}/arounds"]
            far, *nears = (_unpack(arrays, f"{i}/{j}") for j in range(len(arounds) + 1))
            episodes.append(Episode(far, nears, arounds, arrays[f"{i}/tries"].view(TRY)))
        return episodes

    def _make(self, shard: int) -> None:
        rng, arrays = (
            np.random.default_rng([STREAMS[self.kind], self.seed, shard]),
            dict[str, NDArray[Any]](),
        )
        for i in range(EPISODES):
            episode = record_episode(rng, zoomed=self.kind == "near")
            arrays |= {f"{i}/arounds": episode.arounds, f"{i}/tries": episode.tries.view(np.uint8)}
            for j, view in enumerate([episode.far, *episode.nears]):
                arrays |= _pack(view, f"{i}/{j}")
        draft = self._path(shard).with_suffix(".part")
        draft.write_bytes(save(arrays, {"version": str(VERSION)}))
        draft.replace(self._path(shard))

    def _path(self, shard: int) -> Path:
        return self.folder / f"v{VERSION}-{self.kind}-{shard:05}.safetensors"


def _pack(view: View, name: str) -> dict[str, NDArray[Any]]:
    steps = np.rint((view.cloud - view.camera.position) / UNIT)
    parts: dict[str, NDArray[Any]] = {
        "camera": view.camera.matrix,
        "cloud": steps.astype(np.int16, order="C"),
        "labels": view.labels,
        "depth": view.depth.astype(np.float16),
    }
    return {f"{name}/{part}": array for part, array in parts.items()}


def _unpack(arrays: Mapping[str, NDArray[Any]], name: str) -> View:
    camera = Pose.from_matrix(arrays[f"{name}/camera"])
    cloud = arrays[f"{name}/cloud"] * np.float32(UNIT) + camera.position.astype(np.float32)
    return View(camera, cloud, arrays[f"{name}/labels"], arrays[f"{name}/depth"].astype(np.float32))
