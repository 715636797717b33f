"""Training data on disk, in shards that are each made from their own seed.

So the data is the same on any number of cores, and an interrupted run keeps its whole shards.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from safetensors.numpy import load_file, save

from sapwood.core.files import replace_file
from sapwood.perception.storage import SUFFIX
from sapwood.runtime.batch import map_unordered
from sapwood.training.progress import StageProgress

VERSION = 1

Shard = dict[str, NDArray[Any]]


@dataclass(frozen=True, slots=True)
class Shards:
    folder: Path
    prefix: str
    """Tells apart the kinds of data in one folder."""
    count: int
    episodes: int
    """In each."""
    record: Callable[[int], Shard]
    """Makes the shard of that number."""

    def generate(self, jobs: int | None, progress: StageProgress) -> None:
        """Make those that are missing."""
        self.folder.mkdir(parents=True, exist_ok=True)
        missing = [number for number in range(self.count) if not self._path(number).exists()]
        kept, total = self.count - len(missing), self.count * self.episodes
        progress(kept * self.episodes, total, "")
        for done, _ in enumerate(map_unordered(self._make, missing, jobs), kept + 1):
            progress(done * self.episodes, total, "")

    def read(self, number: int) -> Shard:
        return dict(load_file(self._path(number)))

    def _make(self, number: int) -> None:
        replace_file(self._path(number), save(self.record(number), {"version": str(VERSION)}))

    def _path(self, number: int) -> Path:
        return self.folder / f"v{VERSION}-{self.prefix}{number:05}{SUFFIX}"
