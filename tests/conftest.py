"""Tests in real time are marked, to run with no heavy test beside them, and have a second try.

The product ends a run when a tick is 0.1 s late, and a virtual machine now and then stands still
for longer than that. A fault in the product fails both attempts. Reruns are listed in the summary.
"""

import gc
from pathlib import Path

import pytest

TESTS = Path(__file__).parent
REAL_TIME = [
    TESTS / name
    for name in (
        "drivers/conformance",
        "drivers/franka",
        "drivers/realsense",
        "drivers/robotiq",
        "drivers/ros",
        "drivers/standins",
        "drivers/ur",
        "runtime/test_hardware.py",
    )
]
SLOWEST = [
    TESTS / name
    for name in ("missions", "skills", "training", "runtime", "drivers/ur", "drivers/franka")
]
"""They begin first, so that no worker is left with a long file when the other has finished."""


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: [not item.path.is_relative_to(folder) for folder in SLOWEST])
    for item in items:
        if any(map(item.path.is_relative_to, REAL_TIME)):
            item.add_marker(pytest.mark.real_time)
        if item.get_closest_marker("real_time"):
            item.add_marker(pytest.mark.flaky(reruns=1))


def pytest_collection_finish():
    gc.freeze()  # Or each collection would go through every library that the tests import.
