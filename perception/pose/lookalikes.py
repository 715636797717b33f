"""The poses that one pose is easily mistaken for.

An object may be nearly symmetric, as a mug is but for its handle. And any object that is nearly its
own mirror image has the same outline when it is mirrored in depth.
"""

import numpy as np
from scipy.spatial import KDTree

from sapwood.core.geometry import Array, Pose, rotation_from_rotvec
from sapwood.perception.pose.subject import Subject
from sapwood.perception.sampling import sample_surface

TURNS = 18
"""Equal parts of a whole turn that are tried about each axis."""
KEPT = 0.8
"""The share of the surface that must fit."""
NEAR_FIT = 0.02
"""Of the diameter: how well it must fit, as a root mean square."""
DISTINCT = 0.3
"""Radians. Two turns that differ by less are one."""


class Lookalikes:
    def __init__(self, subject: Subject) -> None:
        edges = subject.corners[[4, 2, 1]] - subject.corners[0]
        axes = edges / np.linalg.norm(edges, axis=1, keepdims=True)
        self._centre = subject.centre
        self._mirrors = np.eye(3) - 2 * axes[:, :, None] * axes[:, None]
        self._turns = _near_symmetries(subject, axes)

    def of(self, pose: Pose) -> list[Pose]:
        centre = pose.apply(self._centre)
        in_depth = np.eye(3) - 2 * np.outer(centre, centre) / (centre @ centre)
        mirrored = in_depth @ pose.rotation @ self._mirrors
        flips = [Pose(centre - rotation @ self._centre, rotation) for rotation in mirrored]
        return [*flips, *(pose @ turn for turn in self._turns)]


def _near_symmetries(subject: Subject, axes: Array) -> list[Pose]:
    """The half turns, and whichever other turns nearly keep the shape but change the look."""
    surface, probes = (
        KDTree(sample_surface(subject.mesh, 4000)[0]),
        sample_surface(subject.mesh, 120)[0],
    )
    middle, known, found = probes.mean(axis=0), list(subject.look_symmetries[:, :3, :3]), []
    for axis in axes:
        for part in range(1, TURNS):
            rotation = rotation_from_rotvec(axis * part * 2 * np.pi / TURNS)
            turn, misfit = _settled(Pose.about(middle, rotation), probes, surface)
            new = np.einsum("nij,ij->n", known, turn.rotation).max() < 1 + 2 * np.cos(DISTINCT)
            if new and (misfit < NEAR_FIT * subject.diameter or 2 * part == TURNS):
                known.append(turn.rotation)
                found.append(turn)
    return found


def _settled(turn: Pose, probes: Array, surface: KDTree) -> tuple[Pose, float]:
    """Shifted so that most of the probes lie on the surface, and how far off those are."""
    for _ in range(8):
        moved = turn.apply(probes)
        gaps, nearest = map(np.asarray, surface.query(moved))
        kept = np.argsort(gaps)[: int(KEPT * len(gaps))]
        turn = turn.shifted(2 * (surface.data[nearest] - moved)[kept].mean(axis=0))
    return turn, float(np.sqrt(np.square(gaps[kept]).mean()))
