"""Runs every check that fits a driver. THE DEVICE MOVES: see docs/drivers.md for how far."""

from __future__ import annotations

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout

from sapwood.drivers.conformance.bench import STOP_TIME, Bench, Nonconformance
from sapwood.drivers.conformance.checks import CHECKS
from sapwood.drivers.interfaces import ArmDriver, BaseDriver, Driver

CLOSE_TIME = 5.0
"""Seconds."""


def check_driver(
    driver: Driver,
    advance: Callable[[float], object] = time.sleep,
    now: Callable[[], float] = time.monotonic,
) -> list[str]:
    """Open a driver, check it, and close it. Returns the names of the checks, all passed.

    `advance` lets some seconds pass and `now` reads the clock, for a device that is simulated.
    Raises `Nonconformance` at the first check that fails, since the device may then be unsafe.
    """
    bench = Bench(driver, advance, now)
    checks = [check for kinds, check in CHECKS if isinstance(driver, kinds)]
    with _silence():
        try:
            driver.open()
            for check in checks:
                with _named(check.__name__):
                    check(bench)
                    if isinstance(driver, ArmDriver | BaseDriver):
                        driver.halt()
                        bench.until(bench.at_rest, STOP_TIME)
        finally:
            with _named("closes_quickly_and_twice"):
                began = time.monotonic()
                driver.close()
                driver.close()
                if (took := time.monotonic() - began) > CLOSE_TIME:
                    raise Nonconformance(f"closing took {took:.1f} s")
    return [check.__name__ for check in checks] + ["closes_quickly_and_twice", "prints_nothing"]


@contextmanager
def _named(check: str) -> Iterator[None]:
    try:
        yield
    except Nonconformance as error:
        raise Nonconformance(f"{check}: {error}") from None
    except Exception as error:
        raise Nonconformance(f"{check}: it raised {error!r}") from error


@contextmanager
def _silence() -> Iterator[None]:
    """Standard output belongs to `--json`, whether Python or a C library writes to it."""
    sys.stdout.flush()
    saved = os.dup(1)
    with tempfile.TemporaryFile("w+", errors="replace") as file:
        os.dup2(file.fileno(), 1)
        try:
            with redirect_stdout(file):
                yield
        finally:
            os.dup2(saved, 1)
            os.close(saved)
        file.seek(0)
        if text := file.read(200):
            raise Nonconformance(f"prints_nothing: it printed {text!r}")
