"""Where a lattice comes to rest, and how that moves with the forces on it.

Each tetrahedron is neo-Hookean, with energy per volume

    mu/2 (|F|^2 - 3) - mu (J - 1) + (lambda + mu)/2 (J - 1)^2,     J = det F.

Young's modulus is 1: a body that is moved by position takes the same shape however stiff it is,
but for its weight, which `sag` gives. The table pushes without friction.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit
from scipy.linalg.lapack import dpbtrf, dpbtrs

from sapwood.core.geometry import Array
from sapwood.perception.cloud import Surface
from sapwood.perception.servoing.body import Grip, Lattice, Pulls, Skin

POISSON = 0.3
MU, LAMBDA = 1 / (2 + 2 * POISSON), POISSON / ((1 + POISSON) * (1 - 2 * POISSON))
PIN, GRIP, TABLE = 3.0, 1.0, 0.02
"""Stiffnesses on a node, in metres. A cell of the lattice has about 0.03."""
DRAG = 2e-6
"""A stiffness against each step, which keeps a body that nothing holds from drifting."""
SETTLED = 3e-4
"""Metres. Newton's method ends once no node moves by more."""


@dataclass(frozen=True, slots=True, eq=False)
class Springs:
    """Pulls on a skin, as springs whose stiffnesses add up to `stiffness`."""

    skin: Skin
    pulls: Pulls
    stiffness: float


class Elastic:
    """A lattice's mechanics. After `settle`, `response` answers for the state that it found."""

    def __init__(self, lattice: Lattice, surface: Surface) -> None:
        self.lattice = lattice
        corners = lattice.nodes[lattice.tetrahedra]
        frames = np.concatenate([corners, np.ones((len(corners), 4, 1))], axis=2)
        self._volumes = np.abs(np.linalg.det(frames)) / 6
        slopes = np.linalg.inv(frames)[:, :3]
        self._couplings = slopes.transpose(0, 2, 1) @ slopes * self._volumes[:, None, None]
        self.masses = np.bincount(lattice.tetrahedra.ravel(), self._volumes.repeat(4) / 4)
        self._floor = np.minimum(surface.under(lattice.nodes), lattice.nodes[:, 2])
        self._band = 3 * int(np.ptp(lattice.tetrahedra, axis=1).max()) + 3
        self._factor = np.zeros(0)

    def hold_of(self, grip: Grip) -> tuple[Array, Array]:
        """The stiffness with which a grip holds each node, and where."""
        offsets = self.lattice.nodes - grip.point
        stiffness = GRIP * np.exp(-np.square(offsets).sum(axis=1) / (2 * grip.spread**2))
        return stiffness, (grip.pose @ grip.start.inverse()).apply(self.lattice.nodes)

    def settle(
        self,
        nodes: Array,
        grips: Sequence[Grip],
        sag: float,
        springs: Springs | None = None,
        steps: int = 8,
    ) -> Array:
        """The nodes' places at rest, by Newton's method from `nodes`."""
        stiffness = PIN * self.lattice.pinned + 1e-30
        anchors = stiffness[:, None] * self.lattice.nodes
        for held, places in map(self.hold_of, grips):
            stiffness, anchors = stiffness + held, anchors + held[:, None] * places
        material, rows = (self.lattice.tetrahedra, self._volumes, self._couplings), _rows(springs)
        loads = (stiffness, anchors / stiffness[:, None], sag * self.masses, self._floor)
        for _ in range(steps):
            problem = (material, loads, self._supported(rows, nodes))
            # The true Hessian is not always positive. Without its curvature term, it is.
            for curvature in (1.0, 0.97, 0.85, 0.5, 0.0):
                energy, gradient, band = _assemble(nodes, *problem, self._band, curvature)
                self._factor, failed = dpbtrf(band.T, lower=1, overwrite_ab=1)
                if not failed:
                    break
            step = self.response(-gradient[..., None])[..., 0]
            step *= min(1.0, 0.05 / max(np.abs(step).max(), 1e-12))
            while (
                np.abs(step).max() > SETTLED
                and _assemble(nodes + step, *problem, 0, 0.0)[0] > energy
            ):
                step /= 2
            nodes = nodes + step
            if np.abs(step).max() <= SETTLED:
                break
        return nodes

    def response(self, forces: Array) -> Array:
        """How the nodes move under small forces. Both have the shape (nodes, 3, cases)."""
        moves = dpbtrs(self._factor, forces.reshape(-1, forces.shape[2]), lower=1)[0]
        return np.ascontiguousarray(moves).reshape(forces.shape)

    def _supported(self, rows: tuple[Any, ...], nodes: Array) -> tuple[Any, ...]:
        if self.lattice.support is None:
            return rows
        pushes = _rows(Springs(*self.lattice.support(nodes), TABLE))
        return tuple(np.concatenate(pair) for pair in zip(rows, pushes, strict=True))


def _rows(springs: Springs | None) -> tuple[Any, ...]:
    """Each spring's nodes, their weights, its direction, its goal along that and its stiffness."""
    if springs is None:
        none = np.zeros(0)
        return np.zeros((0, 4), np.intp), np.zeros((0, 4)), np.zeros((0, 3)), none, none
    skin, pulls = springs.skin, springs.pulls
    goals = np.einsum("ij,ij->i", skin.points[pulls.rows], pulls.directions) + pulls.gaps
    stiffnesses = springs.stiffness * pulls.weights
    return skin.carriers[pulls.rows], skin.weights[pulls.rows], pulls.directions, goals, stiffnesses


@njit(cache=True, nogil=True, fastmath=True)
def _assemble(
    x: Any, material: Any, loads: Any, rows: Any, width: int, curvature: float
) -> tuple[float, Any, Any]:
    """The energy, its gradient and its Hessian's lower band. With no `width`, the energy alone."""
    tetrahedra, volumes, couplings = material
    energy, gradient, band = 0.0, np.zeros(x.shape), np.zeros((x.size, width))
    p, slope, edge = np.empty((4, 3)), np.empty((4, 3)), np.empty(3)
    for t in range(len(tetrahedra)):
        nodes, volume = tetrahedra[t], volumes[t]
        for a in range(4):
            for i in range(3):
                p[a, i] = x[nodes[a], i] - x[nodes[0], i]
        for i in range(3):  # The slope of J with each corner.
            j, k = (i + 1) % 3, (i + 2) % 3
            for a in range(1, 4):
                b, c = a % 3 + 1, (a + 1) % 3 + 1
                slope[a, i] = (p[b, j] * p[c, k] - p[b, k] * p[c, j]) / (6 * volume)
            slope[0, i] = -slope[1, i] - slope[2, i] - slope[3, i]
        swell = slope[1, 0] * p[1, 0] + slope[1, 1] * p[1, 1] + slope[1, 2] * p[1, 2] - 1
        pressure = volume * ((LAMBDA + MU) * swell - MU)
        energy += volume * (-1.5 * MU - MU * swell + (LAMBDA + MU) / 2 * swell**2)
        for a in range(4):
            for i in range(3):
                pull = 0.0
                for b in range(1, 4):
                    pull += MU * couplings[t, a, b] * p[b, i]
                energy += pull * p[a, i] / 2
                gradient[nodes[a], i] += pull + pressure * slope[a, i]
        for a in range(4 if width else 0):
            for b in range(4):
                if nodes[b] < nodes[a]:
                    continue
                c, d = _OPPOSITE[a, b, 0], _OPPOSITE[a, b, 1]
                for i in range(3):
                    edge[i] = curvature * pressure * (p[d, i] - p[c, i]) / (6 * volume)
                for i in range(3):
                    for j in range(i if a == b else 0, 3):
                        value = volume * (LAMBDA + MU) * slope[a, i] * slope[b, j]
                        if i == j:
                            value += MU * couplings[t, a, b]
                        else:
                            value += edge[3 - i - j] if j == (i + 1) % 3 else -edge[3 - i - j]
                        band[3 * nodes[a] + i, 3 * (nodes[b] - nodes[a]) + j - i] += value
    energy += _add_loads(x, loads, gradient, band) + _add_rows(x, rows, gradient, band)
    return energy, gradient, band


def _opposite_edges() -> Any:
    """For corners a and b, the c and d with d2 det / da_i db_j = epsilon_ijk (d - c)_k."""
    table = np.zeros((4, 4, 2), np.intp)
    for a, b in zip(*np.nonzero(1 - np.eye(4)), strict=True):
        c, d = (corner for corner in range(4) if corner not in (a, b))
        table[a, b] = (c, d) if np.linalg.det(np.eye(4)[[c, a, b, d]]) > 0 else (d, c)
    return table


_OPPOSITE = _opposite_edges()


@njit(cache=True, nogil=True, fastmath=True)
def _add_loads(x: Any, loads: Any, gradient: Any, band: Any) -> float:
    stiffness, anchors, weights, floor = loads
    energy = 0.0
    for n in range(len(x)):
        sunk = min(x[n, 2] - floor[n], 0.0)
        energy += weights[n] * x[n, 2] + TABLE / 2 * sunk**2
        gradient[n, 2] += weights[n] + TABLE * sunk
        for i in range(3):
            energy += stiffness[n] / 2 * (x[n, i] - anchors[n, i]) ** 2
            gradient[n, i] += stiffness[n] * (x[n, i] - anchors[n, i])
            if band.shape[1]:
                touching = i == 2 and x[n, 2] <= floor[n]
                band[3 * n + i, 0] += stiffness[n] + DRAG + (TABLE if touching else 0.0)
    return energy


@njit(cache=True, nogil=True, fastmath=True)
def _add_rows(x: Any, rows: Any, gradient: Any, band: Any) -> float:
    carriers, weights, directions, goals, stiffnesses = rows
    energy = 0.0
    for r in range(len(goals)):
        excess = -goals[r]
        for a in range(4):
            for i in range(3):
                excess += weights[r, a] * directions[r, i] * x[carriers[r, a], i]
        energy += stiffnesses[r] / 2 * excess**2
        for a in range(4 if band.shape[1] else 0):
            for i in range(3):
                row = 3 * carriers[r, a] + i
                lever = stiffnesses[r] * weights[r, a] * directions[r, i]
                gradient[carriers[r, a], i] += lever * excess
                for b in range(4):
                    for j in range(3):
                        offset = 3 * carriers[r, b] + j - row
                        if offset >= 0:
                            band[row, offset] += lever * weights[r, b] * directions[r, j]
    return energy
