"""Which things are joined, directly or through others."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components


def components(links: ArrayLike, count: int) -> NDArray[np.intp]:
    """A label for each of `count` things. `links` has two rows: the ends of each link."""
    starts, ends = np.asarray(links)
    graph = coo_array((np.ones(len(starts), bool), (starts, ends)), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1], np.intp)
