"""Finds each device's hardware driver, among the shipped ones and the `sapwood.drivers` entry point."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from sapwood.drivers.interfaces import Driver

if TYPE_CHECKING:
    from sapwood.drivers.cell import DeviceSpec


@dataclass(frozen=True, slots=True)
class DeviceSetup:
    """What a hardware driver is built from."""

    name: str
    spec: DeviceSpec
    parent: Driver | None = None
    """The driver of the device that this one is `on:`. It is opened first and closed last."""
    host: str | None = None
    """The device's `host`, with environment variables filled in."""
