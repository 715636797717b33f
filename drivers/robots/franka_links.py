"""The links of a Franka arm, in the frames of its modified Denavit-Hartenberg table.

The Panda and the FR3 have the same lengths and outline, and differ in their limits.
"""

import math

from sapwood.drivers.robots.links import (
    GREY,
    SILVER,
    WHITE,
    Block,
    Chain,
    Link,
    Rod,
    Solid,
    Vector,
)

_UP: Vector = (math.pi / 2, 0, 0)
_DOWN: Vector = (-math.pi / 2, 0, 0)


def _limb(start: Vector, end: Vector, radius: float) -> Rod:
    return Rod("capsule", start, end, radius, WHITE)


def _drum(start: Vector, end: Vector, radius: float) -> Rod:
    return Rod("cylinder", start, end, radius, WHITE)


_SOLIDS: tuple[tuple[Solid, ...], ...] = (
    (
        Block((-0.155, -0.075, 0), (0, 0.075, 0.082), WHITE),
        Rod("cylinder", (-0.015, 0, 0), (-0.015, 0, 0.05), 0.093, GREY),
        _drum((-0.015, 0, 0.05), (-0.015, 0, 0.14), 0.076),
    ),
    (
        _drum((0, 0, -0.192), (0, 0, -0.12), 0.058),
        _limb((0, 0, -0.125), (0, -0.066, -0.02), 0.06),
        _drum((0, 0, 0), (0, -0.128, 0), 0.057),
    ),
    (
        _drum((0, -0.194, 0), (0, -0.12, 0), 0.058),
        _limb((0, -0.125, 0), (0, -0.02, 0.066), 0.06),
        _drum((0, 0, 0), (0, 0, 0.128), 0.057),
    ),
    (
        _drum((0, 0, -0.122), (0, 0, -0.07), 0.057),
        _limb((0, 0, -0.07), (0.078, 0.05, -0.005), 0.058),
        _drum((0.0825, 0, 0), (0.0825, 0.11, 0), 0.056),
    ),
    (
        _drum((0, 0, 0), (0, 0, 0.11), 0.056),
        _limb((-0.005, 0.005, 0.05), (-0.0825, 0.07, 0), 0.058),
        _drum((-0.0825, 0.07, 0), (-0.0825, 0.124, 0), 0.057),
    ),
    (
        _drum((0, 0, -0.26), (0, 0, -0.205), 0.058),
        _limb((0, 0.008, -0.218), (0, 0.035, -0.195), 0.054),
        _limb((0, 0.066, -0.168), (0, 0.094, -0.02), 0.036),
        _drum((0, 0.016, 0), (0, 0.128, 0), 0.053),
    ),
    (
        Rod("cylinder", (0, 0, -0.016), (0, 0, 0.056), 0.05, GREY),
        Block((0, -0.04, -0.016), (0.07, 0.03, 0.052), WHITE),
        _limb((0.03, 0.012, 0.008), (0.075, 0.025, 0.005), 0.05),
        _drum((0.088, -0.052, 0), (0.088, 0.081, 0), 0.046),
    ),
    (
        Rod("cylinder", (0, 0, 0.052), (0, 0, 0.107), 0.046, SILVER),
        Block((0.02, -0.035, 0.062), (0.088, 0.035, 0.099), WHITE, yaw=math.pi / 4),
    ),
)

FRANKA_CHAIN = Chain(
    links=(
        Link("link0", 2.4, _SOLIDS[0]),
        Link("link1", 4.971, _SOLIDS[1], (0, 0, 0.333)),
        Link("link2", 0.647, _SOLIDS[2], rpy=_DOWN),
        Link("link3", 3.229, _SOLIDS[3], (0, -0.316, 0), _UP),
        Link("link4", 3.588, _SOLIDS[4], (0.0825, 0, 0), _UP),
        Link("link5", 1.226, _SOLIDS[5], (-0.0825, 0.384, 0), _DOWN),
        Link("link6", 1.667, _SOLIDS[6], rpy=_UP),
        Link("link7", 0.736, _SOLIDS[7], (0.088, 0, 0), _UP),
    ),
    flange_xyz=(0, 0, 0.107),
    nested=((5, 7),),
)
