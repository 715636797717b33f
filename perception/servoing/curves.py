"""Space curves, as rows of points."""

import numpy as np

from sapwood.core.geometry import Array


def lengths_along(curve: Array) -> Array:
    """From the first point to each."""
    return np.append(0.0, np.linalg.norm(np.diff(curve, axis=0), axis=1).cumsum())


def at_shares(curve: Array, shares: Array) -> Array:
    """The points at these shares of a curve's length."""
    lengths = lengths_along(curve)
    return np.column_stack([np.interp(shares * lengths[-1], lengths, axis) for axis in curve.T])


def smoothed(points: Array, count: int = 200) -> Array:
    """The spline through some points. Raises `ValueError` unless two of them differ."""
    from scipy.interpolate import CubicSpline

    lengths, distinct = np.unique(lengths_along(points).round(4), return_index=True)
    return np.asarray(CubicSpline(lengths, points[distinct])(np.linspace(0, lengths[-1], count)))


def split(curve: Array, share: float, count: int = 60) -> tuple[Array, Array]:
    """Two evenly spaced parts. Each runs from an end of the curve to where they meet."""
    return (
        at_shares(curve, np.linspace(0, share, count)),
        at_shares(curve, np.linspace(1, share, count)),
    )


def frechet_distance(a: Array, b: Array) -> float:
    """The shortest leash with which two walkers can follow the curves' points, never going back."""
    leash = [0.0] + [np.inf] * len(b)
    for gaps in np.linalg.norm(a[:, None] - b, axis=2).tolist():
        above, leash = leash, [np.inf]
        for j, gap in enumerate(gaps):
            leash.append(max(gap, min(above[j], above[j + 1], leash[j])))
    return leash[-1]
