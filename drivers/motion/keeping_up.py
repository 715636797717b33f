"""Keeps the guard's collision model up to date without ever making a tick late."""

from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait

from sapwood.drivers.devices.world import Item
from sapwood.drivers.motion.collision import CollisionModel, Scenery

PATIENCE = 0.02
"""The seconds that a tick waits for a new shape. A sensed table takes less, a large mesh more."""


class ModelBuilder:
    """For real time only: it makes a run depend on the machine's speed."""

    def __init__(self, scenery: Scenery) -> None:
        self._scenery = scenery
        self._thread = ThreadPoolExecutor(1, "sapwood-collision")
        self._thread.submit(int).result()  # Starting a thread is itself too slow for a tick.
        self._job: Future[CollisionModel] | None = None

    def model(self, items: Mapping[str, Item]) -> CollisionModel | None:
        """The model of these items, or None while a new shape is still being taken in."""
        if self._job is None and not self._scenery.knows(items):
            self._job = self._thread.submit(self._scenery.model, items)
            wait([self._job], PATIENCE)
        if self._job is not None and self._job.done():
            job, self._job = self._job, None
            job.result()
        return self._scenery.model(items) if self._scenery.knows(items) else None
