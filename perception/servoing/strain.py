"""An upper estimate of how far a body is stretched, over any 3 cm of it.

The lattice shows most of the stretch. The rest is round a pinch, which gathers its load into less
material than a cell holds, and no camera sees under the hand. So the estimate is

    the largest principal stretch of any tetrahedron  +  GATHERING sqrt(stress at a pinch).

That stress is the model's, over Young's modulus, so it does not depend on the material.
"""

from collections.abc import Sequence

import numpy as np

from sapwood.core.geometry import Array
from sapwood.perception.servoing.body import Grip
from sapwood.perception.servoing.elasticity import Elastic

PINCH_AREA = 0.025**2
"""Square metres of material that bear a pinch's pull."""
GATHERING = 0.4
"""Chosen to lie above the simulator's most stretched edge, not in the middle of its scatter."""


def most_strain(elastic: Elastic, nodes: Array, balanced: Array, grips: Sequence[Grip]) -> float:
    """1 is to twice its length. The grips' pulls are those that hold the model at `balanced`."""
    rest, corners = elastic.lattice.nodes, elastic.lattice.tetrahedra
    before, after = (x[corners[:, 1:]] - x[corners[:, :1]] for x in (rest, nodes))
    stretch = np.linalg.svdvals(np.linalg.solve(before, after)).max()
    pulls = [stiffness @ (places - balanced) for stiffness, places in map(elastic.hold_of, grips)]
    stress = max(map(np.linalg.norm, pulls), default=0.0) / PINCH_AREA
    return float(stretch - 1 + GATHERING * np.sqrt(stress))
