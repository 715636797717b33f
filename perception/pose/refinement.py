"""Fits a rough pose to a colour image, by drawing the mesh and comparing, from coarse to fine."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sapwood.core.geometry import Array, Pose, rotation_from_rotvec
from sapwood.perception.pose.alignment import align
from sapwood.perception.pose.lightening import lighten
from sapwood.perception.pose.lighting import fit_light, paint
from sapwood.perception.pose.lines import WEIGHT, outline_lines, print_lines
from sapwood.perception.pose.scoring import Evidence, compare
from sapwood.perception.pose.sketching import Sketch, Sketcher
from sapwood.perception.pose.subject import Subject
from sapwood.perception.pose.windows import Level, Window
from sapwood.perception.sampling import face_normals

LEVELS = ((24, 1500), (48, 5000), (84, 30_000))
"""For each: the pixels along the side of a square of the object's mean area, and its most faces."""
SIDEWAYS, IN_DEPTH = 0.3, 0.1
"""How far one step is expected to go: in that side, and as a share of the distance."""
FIRM = 0.15
"""The support at which a line counts half as evidence."""


@dataclass(frozen=True, slots=True)
class Step:
    level: int
    reach: int
    """Pixels of that level that are searched on each side of an edge."""
    tolerance: float
    """Pixels by which a match may be off in the end."""
    turn: float = 0.25
    """Radians by which the object is expected to turn."""


@dataclass(frozen=True, slots=True, eq=False)
class Fit:
    pose: Pose
    evidence: Evidence


class Refiner:
    def __init__(self, subject: Subject) -> None:
        mesh = subject.mesh
        self.centre, self.radius = subject.centre, subject.radius
        # A convex body's mean shadow is a quarter of its surface.
        self._side = float(np.sqrt(face_normals(mesh.vertices, mesh.faces)[1].sum() / 4))
        self.sketchers = [
            Sketcher(lighten(mesh, faces), size / self._side) for size, faces in LEVELS
        ]

    def refine(self, window: Window, pose: Pose, steps: Sequence[Step]) -> Fit | None:
        """None if the object leaves the window."""
        fit = None
        for step in steps:
            level = window.level(self.sketchers[step.level].density)
            spacing = 3 if level.density * self._side < 70 else 4
            sketch = self.sketchers[step.level].sketch(pose, level.lens, spacing)
            if sketch is None:
                return None
            fit = self._step(level, sketch, pose, step)
            pose = fit.pose
        return fit

    def turned(self, pose: Pose, rotvec: Array) -> Pose:
        """About the object's centre, and the camera's axes."""
        centre, turn = pose.apply(self.centre), rotation_from_rotvec(rotvec)
        return Pose(turn @ (pose.position - centre) + centre, turn @ pose.rotation)

    def _step(self, level: Level, sketch: Sketch, pose: Pose, step: Step) -> Fit:
        image, lens, centre = sketch.image, level.lens, pose.apply(self.centre)
        drawn, seen = (image.colour, image.normals, image.depth), (sketch.corner, level.colour)
        painted = paint(*drawn, fit_light(*drawn, *seen, level.visible))
        rim = outline_lines(sketch.outline, *painted, *seen, level.visible, step.reach)
        inner = print_lines(*painted, image.depth, *seen, sketch.spacing + 1, step.reach)
        lines, optics = np.concatenate([rim, inner]), (lens.fx, lens.fy, lens.cx, lens.cy)
        shifts = [SIDEWAYS * self._side] * 2 + [IN_DEPTH * max(centre[2], self.radius)]
        leeway = np.array([step.turn] * 3 + shifts)
        motion, support = align(lines, optics, centre, leeway, step.reach / 2, step.tolerance)
        shares = _supported(lines[:, WEIGHT], support, len(rim))
        evidence = Evidence(*shares, *compare(*painted, *seen, level.visible))
        return Fit(self.turned(pose, motion[:3]).shifted(motion[3:]), evidence)


def _supported(weights: Any, support: Any, rim: int) -> tuple[float, float]:
    """The shares of the outline and of the print. A few lines prove little, however well they fit."""
    outline = float(weights[:rim].sum())
    firm = weights[:rim] @ (support[:rim] / (support[:rim] + FIRM))
    held = weights[rim:] @ support[rim:]
    return float(firm / (outline + 2)), float(held / (weights[rim:].sum() + 0.3 * outline + 2))
