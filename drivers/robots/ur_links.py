"""The links of a Universal Robots arm, from its Denavit-Hartenberg lengths.

With all joints at zero every link's axes are those of the controller's `base` frame, the arm
points along -x, and the flange faces -y.
"""

import math
from dataclasses import dataclass

from sapwood.drivers.robots.links import GREY, SILVER, Chain, Colour, Link, Rod

BLUE: Colour = (0.49, 0.68, 0.8)
CAP = 0.016
"""Thickness in metres of the blue lid on each joint."""


@dataclass(frozen=True, slots=True)
class UrSize:
    """One model's dimensions, in metres and kilograms."""

    dh: tuple[float, float, float, float, float, float]
    """d1, -a2, -a3, d4, d5 and d6."""
    masses: tuple[float, ...]
    foot: float
    """Radius of the base."""
    housings: tuple[float, float, float]
    """Radii of the shoulder, elbow and wrist joints."""
    tubes: tuple[float, float]
    """Radii of the upper arm and the forearm."""
    offsets: tuple[float, float]
    """How far the upper arm's and the forearm's tubes lie from the first joint's axis."""


def ur_chain(size: UrSize) -> Chain:
    d1, upper, fore, d4, d5, d6 = size.dh
    shoulder, elbow, wrist = size.housings
    upper_y, fore_y = -size.offsets[0], -size.offsets[1]
    neck = d1 - 1.04 * shoulder
    flange = min(0.047, d6 - wrist - 0.002)

    def across(x: float, start: float, end: float, radius: float) -> Rod:
        return Rod("cylinder", (x, start, 0), (x, end, 0), radius, GREY)

    def lidded(x: float, start: float, end: float, radius: float) -> tuple[Rod, Rod]:
        seam = end - math.copysign(CAP, end - start)
        return across(x, start, seam, radius), Rod(
            "cylinder", (x, seam, 0), (x, end, 0), radius, BLUE
        )

    def upright(start: float, end: float, radius: float) -> tuple[Rod, Rod]:
        seam = end - math.copysign(CAP, end - start)
        return (
            Rod("cylinder", (0, 0, start), (0, 0, seam), radius, GREY),
            Rod("cylinder", (0, 0, seam), (0, 0, end), radius, BLUE),
        )

    def tube(length: float, y: float, radius: float) -> Rod:
        return Rod("capsule", (-0.02, y, 0), (0.02 - length, y, 0), radius, SILVER)

    def collar(x: float, toward: float, radius: float) -> Rod:
        end = x + toward * 1.6 * radius
        return Rod("cylinder", (x, upper_y, 0), (end, upper_y, 0), 0.99 * radius, GREY)

    shoulder_seam, elbow_seam = upper_y + 1.04 * shoulder, upper_y + 1.26 * elbow
    wrist_seam = -d4 + 1.8 * wrist
    solids = (
        (Rod("cylinder", (0, 0, 0), (0, 0, neck), size.foot, GREY),),
        (*upright(neck - d1, 1.18 * shoulder, shoulder), across(0, 0, shoulder_seam, shoulder)),
        (
            *lidded(0, shoulder_seam, upper_y - 1.17 * shoulder, shoulder),
            collar(0, -1, shoulder),
            tube(upper, upper_y, size.tubes[0]),
            collar(-upper, 1, elbow),
            *lidded(-upper, elbow_seam, upper_y - 1.17 * elbow, elbow),
        ),
        (
            across(0, elbow_seam, fore_y + 0.5 * elbow, 0.97 * elbow),
            Rod("capsule", (0, fore_y, 0), (-0.8 * elbow, fore_y, 0), 0.9 * elbow, GREY),
            tube(fore, fore_y, size.tubes[1]),
            *lidded(-fore, wrist_seam, fore_y + 1.4 * wrist, wrist),
        ),
        (across(0, wrist_seam + d4, 0, wrist), *upright(-1.32 * wrist, 1.4 * wrist, wrist)),
        (
            Rod("cylinder", (0, 0, d5 - 1.32 * wrist), (0, 0, 0), wrist, GREY),
            *lidded(0, flange - d6, 1.42 * wrist, wrist),
        ),
        (Rod("cylinder", (0, flange - d6, 0), (0, -d6, 0), wrist, SILVER),),
    )
    mass, sideways = size.masses, (0, -1, 0)
    links = (
        Link("base", mass[0], solids[0]),
        Link("shoulder", mass[1], solids[1], (0, 0, d1)),
        Link("upper_arm", mass[2], solids[2], axis=sideways),
        Link("forearm", mass[3], solids[3], (-upper, 0, 0), axis=sideways),
        Link("wrist_1", mass[4], solids[4], (-fore, -d4, 0), axis=sideways),
        Link("wrist_2", mass[5], solids[5], (0, 0, -d5), axis=(0, 0, -1)),
        Link("wrist_3", mass[6], solids[6], axis=sideways),
    )
    return Chain(links, (0, -d6, 0), (math.pi / 2, 0, 0), nested=((4, 6),))


UR5 = UrSize(
    dh=(0.089159, 0.425, 0.39225, 0.10915, 0.09465, 0.0823),
    masses=(4.0, 3.7, 8.393, 2.33, 1.219, 1.219, 0.1879),
    foot=0.075,
    housings=(0.061, 0.061, 0.04),
    tubes=(0.055, 0.04),
    offsets=(0.13585, 0.0165),
)
UR3E = UrSize(
    dh=(0.15185, 0.24355, 0.2132, 0.13105, 0.08535, 0.0921),
    masses=(2.0, 1.98, 3.4445, 1.437, 0.871, 0.805, 0.261),
    foot=0.065,
    housings=(0.048, 0.04, 0.034),
    tubes=(0.04, 0.034),
    offsets=(0.12, 0.027),
)
UR5E = UrSize(
    dh=(0.1625, 0.425, 0.3922, 0.1333, 0.0997, 0.0996),
    masses=(4.0, 3.761, 8.058, 2.846, 1.37, 1.3, 0.365),
    foot=0.076,
    housings=(0.062, 0.062, 0.041),
    tubes=(0.055, 0.04),
    offsets=(0.138, 0.007),
)
UR10E = UrSize(
    dh=(0.1807, 0.6127, 0.57155, 0.17415, 0.11985, 0.11655),
    masses=(4.0, 7.369, 13.051, 3.989, 2.1, 1.98, 0.615),
    foot=0.096,
    housings=(0.079, 0.062, 0.048),
    tubes=(0.062, 0.048),
    offsets=(0.176, 0.039),
)
