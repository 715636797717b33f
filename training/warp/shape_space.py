"""From specimens to a category model: a canonical shape, its warps onto the rest, and their PCA."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from sapwood.core.geometry import Array
from sapwood.perception.warp.category import ROUND, CategoryModel, Traits
from sapwood.perception.warp.cpd import drift, kernel_basis
from sapwood.training.progress import Progress
from sapwood.training.warp.remeshing import divided, simplified
from sapwood.training.warp.specimen import POINTS, Specimen, gaps, turned, unit


@dataclass(frozen=True, slots=True)
class Settings:
    """Lengths are shares of the object's size."""

    components: int = 24
    kernel: tuple[tuple[float, float], ...] = ((2.0, 0.6), (0.7, 0.2), (0.25, 0.05))
    """The width and amplitude of each Gaussian."""
    stages: tuple[tuple[int, int, int], ...] = ((600, 50, 30), (1200, 130, 14), (POINTS, 260, 8))
    """Points, kernel rank and rounds, from coarse to fine."""
    alpha: float = 5.0
    """The warp's stiffness."""
    normal_weight: float = 2.5
    """A unit of difference between normals counts as this many standard deviations of position."""
    longest_edge: float = 0.2
    """The canonical mesh is divided until no edge is longer, so that it bends with the warp."""
    symmetric_within: float = 0.05
    """The gap that a turn or a reflection may leave, at all but 2% of the points."""


@dataclass(frozen=True, slots=True)
class Scores:
    """Metres from each training surface to its warp, as root mean squares."""

    canonical: str
    warped: dict[str, float]
    """After Coherent Point Drift."""
    reconstructed: dict[str, float]
    """After keeping only the model's components."""


def build_model(
    name: str, specimens: Sequence[Specimen], settings: Settings, progress: Progress
) -> tuple[CategoryModel, Scores]:
    canonical = choose_canonical(specimens)
    mesh = divided(simplified(canonical.mesh), settings.longest_edge)
    nodes = np.vstack([canonical.points, mesh.vertices])
    basis = kernel_basis(nodes, settings.kernel, settings.stages[-1][1])
    warps, normals = [], []
    for done, specimen in enumerate(specimens):
        progress("Warping", done, len(specimens), "")
        moved, facing = _warp(canonical, specimen, nodes, basis, settings)
        warps.append(moved)
        normals.append(facing)
    progress("Warping", len(specimens), len(specimens), "")

    count = min(settings.components, len(specimens) - 1)
    surfaces = np.array(warps)[:, :POINTS].reshape(len(warps), -1)
    axes = np.linalg.svd(surfaces - surfaces.mean(axis=0), full_matrices=False)[0][:, :count]
    mixing = np.vstack([np.full(len(warps), 1 / len(warps)), axes.T / np.sqrt(len(warps))])
    modes = np.tensordot(mixing, np.array(warps) - np.mean(warps, axis=0), 1)
    normal_modes = np.tensordot(mixing, np.array(normals) - np.mean(normals, axis=0), 1)
    modes[0], normal_modes[0] = np.mean(warps, axis=0), np.mean(normals, axis=0)
    rebuilt = modes[0] + np.tensordot(axes * np.sqrt(len(warps)), modes[1:], 1)

    sizes = np.log([specimen.size for specimen in specimens])
    size, turns = float(np.exp(sizes.mean())), _turns(specimens, settings.symmetric_within)
    mirror = _mirror(specimens, settings.symmetric_within)
    model = CategoryModel(
        Traits(name=name, turns=turns, mirror=mirror, size=size, size_spread=float(sizes.std())),
        (size * modes[:, :POINTS]).astype(np.float32),
        normal_modes.astype(np.float32),
        (size * modes[:, POINTS:]).astype(np.float32),
        mesh.faces,
        _telling(canonical) & (turns == 1),
    )
    errors = (
        {s.name: _error(s, w, n) for s, w, n in zip(specimens, shapes, normals, strict=True)}
        for shapes in (warps, rebuilt)
    )
    return model, Scores(canonical.name, *errors)


def choose_canonical(specimens: Sequence[Specimen]) -> Specimen:
    """The one with the lowest summed residual to the others, once all have the same extents."""
    clouds = [specimen.points[:400] / specimen.extents * [1, 1, 2] for specimen in specimens]
    everything = np.vstack(clouds)
    squared = np.array([KDTree(cloud).query(everything)[0] ** 2 for cloud in clouds])
    residuals = np.sqrt(squared.reshape(len(clouds), len(clouds), -1).mean(axis=2))
    return specimens[int((residuals + residuals.T).sum(axis=1).argmin())]


def _warp(
    canonical: Specimen, target: Specimen, nodes: Array, basis: Array, settings: Settings
) -> tuple[Array, Array]:
    """The nodes moved onto the target, and the normals of the surface points there."""
    stretch = target.extents / canonical.extents
    goal, facing = target.points / stretch, unit(target.normals * stretch)
    moved, normals, variance = canonical.points, canonical.normals, 0.25**2
    weights = np.zeros((1, 3))
    for count, rank, rounds in settings.stages:
        part = np.ascontiguousarray(basis[:count, :rank])
        moved = nodes[:count] + part[:, : len(weights)] @ weights
        for _ in range(rounds):
            share = settings.normal_weight * np.sqrt(variance)
            ours = np.hstack([moved, share * normals[:count]])
            theirs = np.hstack([goal[:count], share * facing[:count]])
            weights, found = drift(nodes[:count], ours, theirs, part, variance, settings.alpha)
            moved, variance = nodes[:count] + part @ weights, max(found, 0.8 * variance)
        normals = _carried_normals(canonical, basis[:POINTS, : len(weights)] @ weights)
    shifts = basis[:, : len(weights)] @ weights
    return (nodes + shifts) * stretch, unit(normals / stretch)


def _carried_normals(canonical: Specimen, shifts: Array) -> Array:
    """The normals after a warp, from its gradient along the surface around each point."""
    around = KDTree(canonical.points).query(canonical.points, 12)[1]
    before = canonical.points[around] - canonical.points[:, None]
    change = shifts[around] - shifts[:, None]
    spread = before.mT @ before + 1e-3 * np.eye(3)
    gradient = np.eye(3) + np.linalg.solve(spread, before.mT @ change)
    return unit(np.linalg.solve(gradient, canonical.normals[..., None])[..., 0].astype(float))


def _error(target: Specimen, nodes: Array, normals: Array) -> float:
    warp = Specimen("", target.mesh, 1.0, nodes[:POINTS], normals)
    both = np.r_[gaps(target.points, warp), gaps(warp.points, target)]
    return round(float(target.size * np.sqrt(np.square(both).mean())), 5)


def _alike(specimens: Sequence[Specimen], move: Callable[[Array], Array], within: float) -> bool:
    """Whether a motion leaves many of the specimens as they were. Some bottles are oval."""
    left = [np.quantile(gaps(move(s.points[:600]), s), 0.98) for s in specimens]
    return bool(np.quantile(left, 0.4) < within)


def _turns(specimens: Sequence[Specimen], within: float) -> int:
    def survives(angle: float) -> bool:
        return _alike(specimens, lambda points: turned(points, angle), within)

    if survives(np.radians(37)) and survives(np.radians(100)):
        return ROUND
    return next((turns for turns in (8, 6, 5, 4, 3, 2) if survives(2 * np.pi / turns)), 1)


def _mirror(specimens: Sequence[Specimen], within: float) -> float | None:
    if _alike(specimens, lambda points: points * [1, -1, 1], within):
        return 0.0
    return np.pi / 2 if _alike(specimens, lambda points: points * [-1, 1, 1], within) else None


def _telling(canonical: Specimen) -> NDArray[np.bool_]:
    """The points that leave the surface when the shape is turned."""
    left = np.median([gaps(turned(canonical.points, yaw), canonical) for yaw in range(1, 6)], 0)
    return np.asarray(left > 0.35 * left.max())
