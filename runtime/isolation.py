"""Keeps what a plugin leaves in Python's global state from reaching the next trial."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from py_trees.blackboard import Blackboard


@contextmanager
def global_generators_seeded(seed: int) -> Iterator[None]:
    """Seed `random` and `numpy.random`, and afterwards put them back as they were."""
    before = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(np.random.SeedSequence(seed).generate_state(4))
    try:
        yield
    finally:
        random.setstate(before[0])
        np.random.set_state(before[1])


@contextmanager
def blackboard_kept() -> Iterator[None]:
    """Afterwards, py_trees' blackboard has the entries that it had before."""
    before = dict(Blackboard.storage)
    try:
        yield
    finally:
        Blackboard.storage.clear()
        Blackboard.storage.update(before)
