"""Tests in real time are marked, to have the machine to themselves, and a second try.

The product ends a run when a tick is 0.1 s late, and a virtual machine now and then stands still
for longer than that. A fault in the product fails both attempts. Reruns are listed in the summary.
"""

from pathlib import Path

import pytest

REAL_TIME = [
    Path(__file__).parent / name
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


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if any(map(item.path.is_relative_to, REAL_TIME)):
            item.add_marker(pytest.mark.real_time)
        if item.get_closest_marker("real_time"):
            item.add_marker(pytest.mark.flaky(reruns=1))
