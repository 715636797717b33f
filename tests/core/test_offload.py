import os
import threading
import time

import pytest

from sapwood.core import tasks
from sapwood.core.errors import Failure
from sapwood.core.offload import RealTimeOffloader, SimulatedOffloader


@pytest.fixture(scope="module")
def offloader():
    real = RealTimeOffloader(preload=["colorsys"])
    yield real
    real.close()


def finish(offloader, function, **options):
    task = tasks.Task(tasks.offload(function, **options), tasks.RunContext(offloader=offloader))
    while not task.step():
        time.sleep(0.001)
    return task.result


def test_the_tick_goes_on_while_a_job_runs(offloader):
    go = threading.Event()
    task = tasks.Task(tasks.offload(go.wait), tasks.RunContext(offloader=offloader))
    assert not any(task.step() for _ in range(5))
    go.set()
    while not task.step():
        time.sleep(0.001)
    assert task.result is True


def test_the_worker_is_another_process_with_its_modules_loaded(offloader):
    def report():
        import sys

        return os.getpid(), "colorsys" in sys.modules

    worker, loaded = finish(offloader, report, process=True)
    assert worker != os.getpid()
    assert loaded


@pytest.mark.parametrize("process", [False, True])
def test_failures_and_random_numbers_are_as_in_simulation(offloader, process):
    def miss():
        raise Failure("nothing there", "empty")

    def draw():
        return tasks.rng().random()

    with pytest.raises(Failure, match="nothing there") as caught:
        finish(offloader, miss, process=process)
    assert caught.value.code == "empty"
    simulated = finish(SimulatedOffloader(), draw, latency=0)
    assert finish(offloader, draw, process=process) == simulated


def test_closing_ends_a_job_that_would_never_end():
    real = RealTimeOffloader()
    worker = finish(real, os.getpid, process=True)
    real.submit(lambda: time.sleep(1000), process=True)
    real.close()
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)
