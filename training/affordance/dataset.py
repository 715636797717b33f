"""The episodes that train the networks, in shards."""

from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from sapwood.core.geometry import Pose
from sapwood.training.affordance.episodes import Episode, record_episode
from sapwood.training.affordance.tries import TRY
from sapwood.training.affordance.views import View
from sapwood.training.shards import Shard, Shards

EPISODES = 20
"""In a shard."""
STREAMS = {"near": 7301, "far": 7302}
"""Training draws from `default_rng([stream, seed, shard])`, which no scene or evaluation uses."""
UNIT = 0.0002
"""Metres in a stored coordinate, which is a 16-bit step from the camera."""


def shards(folder: Path, seed: int, count: int, kind: Literal["far", "near"]) -> Shards:
    """`kind` is the stage that they teach. Only `near` episodes have near views."""
    return Shards(folder, f"{kind}-", count, EPISODES, partial(_record, seed, kind))


def load(data: Shards, shard: int) -> list[Episode]:
    arrays, episodes = data.read(shard), []
    for i in range(EPISODES):
        arounds = arrays[f"{i}/arounds"]
        far, *nears = (_unpack(arrays, f"{i}/{j}") for j in range(len(arounds) + 1))
        episodes.append(Episode(far, nears, arounds, arrays[f"{i}/tries"].view(TRY)))
    return episodes


def _record(seed: int, kind: str, shard: int) -> Shard:
    rng = np.random.default_rng([STREAMS[kind], seed, shard])
    arrays: Shard = {}
    for i in range(EPISODES):
        episode = record_episode(rng, zoomed=kind == "near")
        arrays |= {f"{i}/arounds": episode.arounds, f"{i}/tries": episode.tries.view(np.uint8)}
        for j, view in enumerate([episode.far, *episode.nears]):
            arrays |= _pack(view, f"{i}/{j}")
    return arrays


def _pack(view: View, name: str) -> Shard:
    steps = np.rint((view.cloud - view.camera.position) / UNIT)
    parts: Shard = {
        "camera": view.camera.matrix,
        "cloud": steps.astype(np.int16, order="C"),
        "labels": view.labels,
        "depth": view.depth.astype(np.float16),
    }
    return {f"{name}/{part}": array for part, array in parts.items()}


def _unpack(arrays: Shard, name: str) -> View:
    camera = Pose.from_matrix(arrays[f"{name}/camera"])
    cloud = arrays[f"{name}/cloud"] * np.float32(UNIT) + camera.position.astype(np.float32)
    return View(camera, cloud, arrays[f"{name}/labels"], arrays[f"{name}/depth"].astype(np.float32))
