"""A caller's cloud, checked before a network sees it."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray


def finite_points(cloud: ArrayLike, dtype: DTypeLike, what: str = "cloud") -> NDArray[Any]:
    """Without those that are NaN or infinite. Raises ValueError for a shape other than (n, 3)."""
    points = np.asarray(cloud, dtype)
    if points.ndim != 2 or points.shape[1] != 3:
        raise ValueError(f"the {what} has the shape {points.shape}, not (n, 3)")
    return points if np.isfinite(points).all() else points[np.isfinite(points).all(axis=1)]
