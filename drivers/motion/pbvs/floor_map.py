"""The obstacles as seen from above, and a base's ways among them."""

import math
from itertools import product

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from sapwood.core.geometry import Array
from sapwood.drivers.motion.collision import CollisionModel
from sapwood.drivers.motion.distance import CYLINDER, ROOM
from sapwood.drivers.motion.solids import Solid
from sapwood.perception.solids import thinned

CLEARANCE = 0.1
"""Metres that a planned way keeps between the base and anything."""
HEIGHTS = (0.05, 1.3)
"""What lies between these heights is in the way of a base and the arm that it carries."""
SPACING = 0.04
"""Metres between the points of an outline."""
CELL, MOST_CELLS = 0.125, 80
"""The grid's spacing in metres, which grows where a side would have more cells."""
DETOUR = 2.0
"""Metres by which the grid reaches beyond the base and the target."""
SQUEEZE = 8.0
"""The cost of a metre where there is room to pass, but not to turn."""


class FloorMap:
    def __init__(
        self, model: CollisionModel, base: str, start: Array, target: Array, others: Array
    ) -> None:
        """`start` is where the base is. The `target` and `others` are points to keep clear of."""
        self._start, corners = start, np.vstack([start, target])
        low, high = corners.min(axis=0) - DETOUR, corners.max(axis=0) + DETOUR
        fixed = [p for p in model.parts if p.frame == 0 and p.form.kind != ROOM]
        points = np.concatenate([np.zeros((0, 3)), *map(_points_of, fixed)])
        points = points[(points[:, 2] > HEIGHTS[0]) & (points[:, 2] < HEIGHTS[1]), :2]
        points = thinned(points, SPACING / 2)
        self._tree = KDTree(np.vstack([points, target, others]))
        chassis = np.concatenate([_points_of(p) for p in model.parts if p.owner == base])
        # A base's solids ride on its yaw joint, whose frame may be turned from its own.
        yaw = next(p.frame for p in model.parts if p.owner == base) - 1
        turns = [model.joints[j]["parent_from_joint"][:, :3] for j in range(yaw - 2, yaw + 1)]
        chassis = (chassis @ (turns[0] @ turns[1] @ turns[2]).T)[:, :2]
        self._half = np.abs(chassis).max(axis=0)
        self.turning = float(np.linalg.norm(chassis, axis=1).max()) + CLEARANCE
        """The room round its centre that the base needs to turn."""
        self._search(low, high)

    def room(self, points: Array) -> Array:
        """The distance from each point to the nearest obstacle, as far as it matters."""
        found = self._tree.query(points, distance_upper_bound=self.turning)[0]
        return np.asarray(np.minimum(found, self.turning))

    def fits(self, place: Array, clearance: float = CLEARANCE) -> bool:
        """Whether the base can stand at an x, y and yaw."""
        near = self._tree.query_ball_point(place[:2], math.hypot(*self._half) + clearance)
        cosine, sine = math.cos(place[2]), math.sin(place[2])
        local = (self._tree.data[near] - place[:2]) @ np.array([[cosine, -sine], [sine, cosine]])
        beyond = np.maximum(np.abs(local) - self._half, 0.0)
        return not (np.linalg.norm(beyond, axis=1) < clearance).any()

    def costs(self, points: Array) -> Array:
        """About the metres to drive to each point, or infinity."""
        return np.asarray(self._costs[self._cells(points)])

    def way(self, goal: Array) -> list[Array]:
        """The corners of a way to a point whose cost is finite, from the base's own place."""
        cell, points = int(self._cells(goal)), [goal]
        while (cell := int(self._before[cell])) >= 0:
            points.append(self._grid[cell])
        points = [self._start, *points[-2:0:-1], goal]
        corners, index = [self._start], 0
        while index < len(points) - 1:
            later = range(len(points) - 1, index + 1, -1)
            index = next((k for k in later if self._clear(points[index], points[k])), index + 1)
            corners.append(points[index])
        return corners

    def _clear(self, start: Array, end: Array) -> bool:
        room = self.room(np.linspace(start, end, 2 + int(math.dist(start, end) / CELL)))
        return bool(room.min() >= min(room[0], room[-1]) - SPACING)

    def _cells(self, points: Array) -> Array:
        steps = np.rint((points - self._grid[0]) / self._cell).astype(int)
        return np.asarray(np.ravel_multi_index(tuple(steps.T), self._shape, mode="clip"))

    def _search(self, low: Array, high: Array) -> None:
        self._cell = max(CELL, float((high - low).max()) / MOST_CELLS)
        self._shape = rows, columns = tuple(int(n) + 1 for n in (high - low) / self._cell)
        self._grid = low + self._cell * np.indices(self._shape).reshape(2, -1).T
        room = self.room(self._grid)
        toll = np.where(room < self.turning, SQUEEZE, 1.0)
        toll[room < self._half.min() + CLEARANCE / 2] = np.inf
        first = int(self._cells(self._start))
        toll[first] = SQUEEZE
        number, edges = np.arange(rows * columns).reshape(rows, columns), []
        for i, j in ((0, 1), (1, 0), (1, 1), (1, -1)):
            a = number[: rows - i, max(-j, 0) : columns - max(j, 0)].ravel()
            b = a + i * columns + j
            edges.append((self._cell * math.hypot(i, j) * (toll[a] + toll[b]) / 2, a, b))
        lengths, a, b = (np.concatenate(part) for part in zip(*edges, strict=True))
        graph = coo_array((lengths, (a, b)), shape=(len(toll), len(toll)))
        costs, before = dijkstra(graph, False, [first], return_predecessors=True)
        self._costs, self._before = costs[0], before[0]


def _points_of(solid: Solid) -> Array:
    """A tree's leaves, or points all over a box or a cylinder, in the frame that carries it."""
    form = solid.form
    if form.tree is not None:
        nodes = form.tree.nodes
        return solid.centred.apply(nodes[nodes[:, 4] == 0, :3])
    half = np.add(form.half, form.padding)
    axes = [np.linspace(-h, h, min(2 + int(2 * h / SPACING), 200)) for h in half]
    faces = []
    for fixed, end in product(range(3), (0, -1)):
        sides = [axis[[end]] if k == fixed else axis for k, axis in enumerate(axes)]
        faces.append(np.stack(np.meshgrid(*sides), axis=-1).reshape(-1, 3))
    points = np.concatenate(faces)
    if form.kind == CYLINDER:
        points[:, :2] /= np.maximum(np.hypot(*points[:, :2].T) / half[0], 1.0)[:, None]
    return solid.pose.apply(points)
