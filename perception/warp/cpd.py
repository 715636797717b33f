"""Coherent Point Drift (Myronenko and Song, 2010), with a kernel of low rank.

The source moves to `Y + L w`, where `L L^T` approximates the kernel. Each round matches every
target point softly to the moved points, then solves `(L^T diag(P1) L + alpha sigma^2 I) w =
L^T (P X - diag(P1) Y)`. Columns beyond the third, such as normals, are matched but not moved.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import njit
from scipy.linalg import solve

from sapwood.core.geometry import Array


def kernel_basis(points: Array, scales: Sequence[tuple[float, float]], rank: int) -> Array:
    """`L` for a sum of Gaussian kernels, each given as (width, amplitude).

    This is a pivoted Cholesky factor, so its columns run from coarse to fine.
    """
    factor = np.zeros((rank, len(points)))
    left = np.full(len(points), float(sum(amplitude**2 for _, amplitude in scales)))
    negligible = 1e-12 * left[0]
    for k in range(rank):
        pivot = left.argmax()
        if left[pivot] < negligible:
            return factor[:k].T
        squared = np.square(points - points[pivot]).sum(axis=1)
        column = sum(a**2 * np.exp(-squared / (2 * width**2)) for width, a in scales)
        factor[k] = (column - factor[:k, pivot] @ factor[:k]) / np.sqrt(left[pivot])
        left -= factor[k] ** 2
    return factor.T


def drift(
    source: Array, moved: Array, target: Array, basis: Array, variance: float, alpha: float
) -> tuple[Array, float]:
    """One round of expectation and maximisation: the new `w`, and the new variance."""
    centre = target.mean(axis=0)
    padding = ((0, 6 - target.shape[1]), (0, 0))
    ours, theirs = (
        np.pad((p - centre).T, padding).astype(np.float32, "C") for p in (moved, target)
    )
    sums = _expect(ours, theirs, np.float32(0.5 / variance)).astype(float)
    mass, pull = sums[0][:, None], sums[1:].T
    start = source - centre[:3]
    rooted = basis * np.sqrt(mass)
    stiffness = rooted.T @ rooted + alpha * variance * np.eye(basis.shape[1])
    weights: Array = solve(stiffness, basis.T @ (pull - mass * start), assume_a="pos")
    now = start + basis @ weights
    scatter = np.square(target - centre)[:, :3].sum() + (now * (mass * now - 2 * pull)).sum()
    return weights, max(float(scatter / (3 * mass.sum())), 1e-12)


def register(
    source: Array, target: Array, alpha: float, beta: float, rounds: int = 50, rank: int = 60
) -> Array:
    """The source moved onto the target by plain CPD, with a kernel of width `beta`."""
    basis, moved = kernel_basis(source, [(beta, 1.0)], rank), source
    offset = np.square(source.mean(axis=0) - target.mean(axis=0))
    variance = float((source.var(axis=0) + target.var(axis=0) + offset).mean())
    for _ in range(rounds):
        weights, variance = drift(source, moved, target, basis, variance, alpha)
        moved = source + basis @ weights
    return moved


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _expect(moved: Any, target: Any, sharpness: Any) -> Any:
    """`P1` and the three columns of `P X`, as rows, without ever holding `P`."""
    size = moved.shape[1]
    sums, odds = np.zeros((4, size), np.float32), np.empty(size, np.float32)
    bits = odds.view(np.int32)
    for n in range(target.shape[1]):
        x, y, z, a, b, c = target[:, n]
        for m in range(size):
            dx, dy, dz = moved[0, m] - x, moved[1, m] - y, moved[2, m] - z
            da, db, dc = moved[3, m] - a, moved[4, m] - b, moved[5, m] - c
            odds[m] = dx * dx + dy * dy + dz * dz + da * da + db * db + dc * dc
        least = np.int32(0x7F000000)
        for m in range(size):
            least = np.int32(min(least, bits[m]))
        nearest, total = np.int32(least).view(np.float32), np.float32(0)
        for m in range(size):
            # exp(-e) as a series in e / 32, squared five times: unlike exp, this vectorises.
            e = min((odds[m] - nearest) * sharpness, np.float32(25)) * np.float32(1 / 32)
            p = np.float32(1) - e * (np.float32(1) - e * (np.float32(0.5) - e * np.float32(1 / 6)))
            for _ in range(5):
                p *= p
            odds[m] = p
            total += p
        for row, value in enumerate((np.float32(1), x, y, z)):
            share = value / total
            for m in range(size):
                sums[row, m] += share * odds[m]
    return sums
