"""The training data on disk: shards of episodes, each made from its own seed.

So the data is the same on any number of cores, and an interrupted run keeps its whole shards.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from sapwood.perception.shapes.soft import SoftShape
from sapwood.runtime.batch import map_unordered
from sapwood.training.deformer.bench import Bench
from sapwood.training.deformer.episodes import Episode, draw_material, draw_shape, record_episode

VERSION = 1
OBJECTS = 10
"""In a shard."""
ARMS = (1, 1, 1, 2, 2)
"""The episodes recorded of each object, by how many arms each has."""
MOVES = 9
"""In an episode that is not brief."""
EPISODES = OBJECTS * len(ARMS)
STREAM, BRIEF_STREAM = 7101, 7111
"""Training draws from `default_rng([STREAM, seed, shard])`, which no scene or evaluation uses."""


@dataclass(frozen=True, slots=True)
class Dataset:
    folder: Path
    seed: int
    shards: int
    own_shape: SoftShape | None = None
    """The one object to train on, instead of generated ones."""
    brief: bool = False
    """Twice the episodes, of one move each. Learning where to grasp takes many different grasps."""

    def generate(self, jobs: int | None, progress: Callable[[int, int, str], None]) -> None:
        """Make the shards that are missing."""
        self.folder.mkdir(parents=True, exist_ok=True)
        missing = [shard for shard in range(self.shards) if not self._path(shard).exists()]
        done = self.shards - len(missing)
        progress(done, self.shards, "")
        for made, _ in enumerate(map_unordered(self._make, missing, jobs), 1):
            progress(done + made, self.shards, "")

    def load(self) -> list[Episode]:
        episodes = []
        for shard in range(self.shards):
            arrays = load_file(self._path(shard))
            episodes += [
                Episode(int(arms), *(arrays[f"{i}/{part}"] for part in ("tools", "held", "clear")))
                for i, arms in enumerate(arrays["arms"])
            ]
        return episodes

    def _make(self, shard: int) -> None:
        rng = np.random.default_rng([BRIEF_STREAM if self.brief else STREAM, self.seed, shard])
        episodes: list[Episode] = []
        grasps, moves = (2 * ARMS, 1) if self.brief else (ARMS, MOVES)
        for _ in range(OBJECTS):
            bench = Bench(self.own_shape or draw_shape(rng), draw_material(rng))
            episodes += filter(None, [record_episode(bench, arms, moves, rng) for arms in grasps])
        arrays = {"arms": np.array([episode.arms for episode in episodes])}
        for i, episode in enumerate(episodes):
            arrays |= {f"{i}/{part}": getattr(episode, part) for part in ("tools", "held", "clear")}
        draft = self._path(shard).with_suffix(".part")
        draft.write_bytes(save(arrays, {"version": str(VERSION)}))
        draft.replace(self._path(shard))

    def _path(self, shard: int) -> Path:
        return self.folder / f"v{VERSION}-{'brief-' * self.brief}{shard:05}.safetensors"
