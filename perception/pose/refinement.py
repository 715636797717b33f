"""Fits a rough pose to a colour image, by drawing the mesh and comparing, from coarse to fine."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sapwood.core.geometry import Array, Pose, rotation_from_rotvec
from sapwood.perception.mesh import Mesh
from sapwood.perception.pose.alignment import align
from sapwood.perception.pose.comparing import compare
from sapwood.perception.pose.crops import projected
from sapwood.perception.pose.lightening import lighten
from sapwood.perception.pose.lighting import fit_light, paint
from sapwood.perception.pose.lines import WEIGHT, outline_lines, print_lines
from sapwood.perception.pose.scoring import Evidence
from sapwood.perception.pose.sketching import Sketch, Sketcher
from sapwood.perception.pose.subject import Subject
from sapwood.perception.pose.windows import Level, Window
from sapwood.perception.sampling import face_normals

LEVELS = ((24, 2500), (48, 7000), (84, 30_000))
"""For each: the pixels along the side of a square of the object's mean area, and its most faces."""
SHRINKAGE = 0.08
"""The share of its area that a mesh may lose by being lightened."""
SIDEWAYS, IN_DEPTH = 0.3, 0.05
"""How far one step is expected to go: in that side, and as a share of the distance."""
FIRM = 0.15
"""The support at which a line counts half as evidence."""
CELL = 0.1
"""Of the radius: the miss at which one of the network's cells agrees by half."""

_Shares = tuple[float, float, float, float, float, float]


@dataclass(frozen=True, slots=True)
class Step:
    level: int
    reach: int
    """Pixels of that level that are searched on each side of an edge."""
    tolerance: float
    """Pixels by which a match may be off in the end."""
    turn: float = 0.18
    """Radians by which the object is expected to turn."""


@dataclass(frozen=True, slots=True, eq=False)
class Fit:
    pose: Pose
    evidence: Evidence


class Refiner:
    def __init__(self, subject: Subject) -> None:
        self._subject, mesh = subject, subject.mesh
        self.centre, self.radius = subject.centre, subject.radius
        # A convex body's mean shadow is a quarter of its surface.
        self.side = float(np.sqrt(_area(mesh) / 4))
        self.sketchers = [
            Sketcher(_lightened(mesh, faces), size / self.side) for size, faces in LEVELS
        ]

    def refine(self, window: Window, pose: Pose, steps: Sequence[Step]) -> Fit | None:
        """None if the object leaves the window."""
        for step in steps:
            level = window.level(self.sketchers[step.level].density)
            spacing = 3 if level.density * self.side < 70 else 4
            sketch = self.sketchers[step.level].sketch(pose, level.lens, spacing)
            if sketch is None:
                return None
            pose, shares = self._step(level, sketch, pose, step)
            size = np.sqrt(np.count_nonzero(sketch.image.depth)) * window.lens.fx / level.lens.fx
        return Fit(pose, Evidence(*shares, backing=self._backing(window, pose), size=float(size)))

    def turned(self, pose: Pose, rotvec: Array) -> Pose:
        """About the object's centre, and the camera's axes."""
        centre, turn = pose.apply(self.centre), rotation_from_rotvec(rotvec)
        return Pose(turn @ (pose.position - centre) + centre, turn @ pose.rotation)

    def _step(self, level: Level, sketch: Sketch, pose: Pose, step: Step) -> tuple[Pose, _Shares]:
        image, lens, centre = sketch.image, level.lens, pose.apply(self.centre)
        drawn, seen = (image.colour, image.normals, image.depth), (sketch.corner, level.colour)
        painted = paint(*drawn, fit_light(*drawn, *seen, level.visible))
        rim = outline_lines(sketch.outline, *painted, *seen, level.visible, step.reach)
        inner = print_lines(*painted, image.depth, *seen, sketch.spacing + 1, step.reach)
        lines, optics = np.concatenate([rim, inner]), (lens.fx, lens.fy, lens.cx, lens.cy)
        shifts = [SIDEWAYS * self.side] * 2 + [IN_DEPTH * max(centre[2], self.radius)]
        leeway = np.array([step.turn] * 3 + shifts)
        motion, support = align(lines, optics, centre, leeway, step.reach / 2, step.tolerance)
        shares = _supported(lines[:, WEIGHT], support, len(rim))
        moved = self.turned(pose, motion[:3]).shifted(motion[3:])
        pixels: tuple[float, float, float, float] = compare(*painted, *seen, level.visible)
        return moved, (*shares, *pixels)

    def _backing(self, window: Window, pose: Pose) -> float | None:
        if not window.look:
            return None
        points = self._subject.labelled(pose).apply(window.look.coordinates)
        misses = projected(window.lens.matrix, points) - window.look.pixels
        near = CELL * self.radius * window.lens.fx / max(pose.apply(self.centre)[2], self.radius)
        return float((1 / (1 + np.square(misses / near).sum(axis=1))).sum() / (len(misses) + 1))


def _lightened(mesh: Mesh, faces: int) -> Mesh:
    """With more faces than that, if so few would spoil its shape."""
    while _area(light := lighten(mesh, faces)) < (1 - SHRINKAGE) * _area(mesh):
        faces *= 2
    return light


def _area(mesh: Mesh) -> float:
    return float(face_normals(mesh.vertices, mesh.faces)[1].sum())


def _supported(weights: Any, support: Any, rim: int) -> tuple[float, float]:
    """The shares of the outline and of the print. A few lines prove little, however they fit."""
    outline = float(weights[:rim].sum())
    firm = weights[:rim] @ (support[:rim] / (support[:rim] + FIRM))
    held = weights[rim:] @ support[rim:]
    return float(firm / (outline + 2)), float(held / (weights[rim:].sum() + 0.3 * outline + 2))
