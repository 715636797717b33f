"""Which of the postures that reach a pose an arm should prefer, compiled."""

import math

import numpy as np

from sapwood.core.geometry import Array
from sapwood.drivers.motion.kinematics import Indices, Records, eliminate, kernel

ROOMY_INSET = 0.3
"""A posture nearer than this many radians to a limit is chosen less readily."""
WELL_CONDITIONED = 0.08
"""A posture whose Jacobian has a smaller singular value than this is chosen less readily."""
ALIKE = 0.1
"""Postures with no joint this many radians apart count as one."""
PULLS = 0.65, 1.0
"""A joint with more than a turn is drawn towards home by the first share, so that it never winds
up. The way round that stays nearest home is kept too, in case the short way is blocked."""


@kernel
def _weakness(jac: Array, work: Array) -> float:
    """By what share the least singular value falls short of `WELL_CONDITIONED`, by bisection."""
    low, high, tried, count = 0.0, WELL_CONDITIONED, WELL_CONDITIONED, jac.shape[1]
    rank = min(count, 6)
    while high - low > 1e-6:
        for i in range(6):
            work[i, 6] = 0.0
            for j in range(i, 6):
                work[i, j] = -tried * tried if i == j else 0.0
                for k in range(count):
                    work[i, j] += jac[i, k] * jac[j, k]
        eliminate(work)
        stronger = 0
        for i in range(6):
            stronger += work[i, i] > 0.0
        low, high = (tried, high) if stronger >= rank else (low, tried)
        tried = (low + high) / 2
    return 1.0 - low / WELL_CONDITIONED


@kernel
def weigh(
    joints: Records,
    chain: Indices,
    q: Array,
    home: Array,
    inset: float,
    found: Array,
    jacobians: Array,
    turned: Array,
    costs: Array,
) -> None:
    """Fill `turned` with each of `found` for each of `PULLS`, and `costs` with what those cost."""
    count, work = len(chain), np.empty((6, 7))
    for row in range(len(found)):
        weakness = _weakness(jacobians[row], work)
        for way in range(len(PULLS)):
            out, travel, strayed, cramped = way * len(found) + row, 0.0, 0.0, 0.0
            for k in range(count):
                joint, current, value = joints[chain[k]], q[chain[k]], found[row, k]
                if not joint["slides"]:
                    turns = np.rint((current + PULLS[way] * (home[k] - current) - value) / math.tau)
                    fewest = np.ceil((joint["lower"] + inset - value) / math.tau - 1e-9)
                    most = np.floor((joint["upper"] - inset - value) / math.tau + 1e-9)
                    value += math.tau * min(max(turns, fewest), most)
                # Swinging the first joint or spinning the last is cheap, unlike turning inside out.
                weight = 0.4 if k == count - 1 else 1.6 - 0.6 * k / (count - 1) if k else 0.7
                room = min(value - joint["lower"], joint["upper"] - value)
                travel += (weight * (value - current)) ** 2
                strayed += (weight * (value - home[k])) ** 2
                cramped += max(0.0, 1.0 - room / ROOMY_INSET) ** 2
                turned[out, k] = value
            costs[out] = math.sqrt(travel) + 0.3 * math.sqrt(strayed) + cramped + 2 * weakness**2


@kernel
def keep_distinct(postures: Array, order: Indices, kept: Indices) -> int:
    """Fill `kept` with the rows, taken in `order`, that are like no earlier one; and count them."""
    count = 0
    for place in range(len(order)):
        row, fresh = order[place], True
        for earlier in range(place):
            k = 0
            while (
                k < postures.shape[1]
                and abs(postures[row, k] - postures[order[earlier], k]) < ALIKE
            ):
                k += 1
            if k == postures.shape[1]:
                fresh = False
                break
        kept[count] = row
        count += fresh
    return count
