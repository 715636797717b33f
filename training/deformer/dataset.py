"""The episodes that train the networks, in shards."""

from functools import partial
from pathlib import Path

import numpy as np

from sapwood.perception.shapes.soft import SoftShape
from sapwood.training.deformer.bench import Bench
from sapwood.training.deformer.episodes import Episode, draw_material, draw_shape, record_episode
from sapwood.training.shards import Shard, Shards

OBJECTS = 10
"""In a shard."""
ARMS = (1, 1, 1, 2, 2)
"""The episodes recorded of each object, by how many arms each has."""
MOVES = 9
"""In an episode that is not brief."""
EPISODES = OBJECTS * len(ARMS)
PARTS = ("tools", "held", "clear")
STREAM, BRIEF_STREAM = 7101, 7111
"""Training draws from `default_rng([STREAM, seed, shard])`, which no scene or evaluation uses."""


def shards(
    folder: Path, seed: int, count: int, own_shape: SoftShape | None = None, brief: bool = False
) -> Shards:
    """Of `own_shape` alone, or else of generated objects.

    `brief` gives twice the episodes, of one move each: where to grasp takes many grasps to learn.
    """
    record = partial(_record, seed, own_shape, brief)
    return Shards(folder, "brief-" * brief, count, EPISODES * (1 + brief), record)


def load(data: Shards) -> list[Episode]:
    return [
        Episode(int(arms), *(arrays[f"{i}/{part}"] for part in PARTS))
        for arrays in map(data.read, range(data.count))
        for i, arms in enumerate(arrays["arms"])
    ]


def _record(seed: int, own_shape: SoftShape | None, brief: bool, shard: int) -> Shard:
    rng = np.random.default_rng([BRIEF_STREAM if brief else STREAM, seed, shard])
    episodes: list[Episode] = []
    grasps, moves = (2 * ARMS, 1) if brief else (ARMS, MOVES)
    for _ in range(OBJECTS):
        bench = Bench(own_shape or draw_shape(rng), draw_material(rng))
        episodes += filter(None, [record_episode(bench, arms, moves, rng) for arms in grasps])
    arrays = {"arms": np.array([episode.arms for episode in episodes])}
    for i, episode in enumerate(episodes):
        arrays |= {f"{i}/{part}": getattr(episode, part) for part in PARTS}
    return arrays
