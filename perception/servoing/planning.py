"""The finishing controller: finds the tools' poses at which the model best meets a goal.

The skin that was last seen is carried along by the change in the model's equilibrium, so the
model's errors scale with the move and vanish with it. The search is Gauss-Newton, with the
equilibrium's derivative H dx = df from the stiffness matrix H.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sapwood.core.geometry import Array, Pose, rotation_from_rotvec
from sapwood.perception.servoing.body import Grip, Pulls, ShapeGoal, Skin, SoftBody
from sapwood.perception.servoing.elasticity import Elastic, Springs
from sapwood.perception.servoing.hands import clearances
from sapwood.perception.servoing.strain import most_strain

STRIDE = (0.025, 0.3)
"""The most metres and radians that a tool moves in one iteration."""
MOVING = np.repeat([*STRIDE, 0, 0], (3, 3, 3, 1))
LEARNING = np.repeat([0, 0.01, 0.15], (6, 3, 1))
"""Strides of a grip's ten variables: the tool's place and turn, the point's place in metres, and
the logarithm of the spread."""
SAG_STRIDE = 0.6
"""Of the sag's logarithm."""
DAMPING = 0.0004
"""Metres of error that a whole stride must be worth."""
LOYALTY = np.repeat([0, 0.0002, 0.00008, 0.0003], (3, 3, 2, 2))
"""Metres of error that it must be worth to end a stride from where the search began. This keeps
what a cloud cannot show, such as the twist of a cylinder, from wandering."""
DEEPEST = 0.03
"""Metres under the surface at which the middle of a pinch may be."""
SPREAD_RANGE = (0.007, 0.02)
CONVERGED = 0.025
"""The share of a stride below which the search ends."""
SAG_RANGE = (0.02, 4.0)
CLEARANCE = 0.003
"""Metres that imagined hands keep from the table and from each other."""
CLEARANCE_WEIGHT = 30.0
DATA_STIFFNESSES = (0.05, 0.1, 0.2, 0.4, 0.4)
"""How hard a cloud pulls on the lattice in each round of a free fit."""
EASY_STRETCH = (0.45, 1.9)
"""The ratios of an edge's length, to its length at rest, between which it costs nothing."""
STRAIN_COST = 0.025
"""Metres of error that it is worth to spare every edge a further ratio of 1."""


@dataclass(frozen=True, slots=True, eq=False)
class Imagined:
    """A body as the model expects it to be, with its tools somewhere else."""

    grips: tuple[Grip, ...]
    sag: float
    balanced: Array
    nodes: Array
    skin: Skin

    @property
    def poses(self) -> tuple[Pose, ...]:
        return tuple(grip.pose for grip in self.grips)


class Planner:
    """Imagines one body, starting from how it was last seen."""

    def __init__(self, body: SoftBody) -> None:
        self.body, self.elastic = body, Elastic(body.lattice, body.surface)

    def imagine(self, poses: Sequence[Pose], grips: Sequence[Grip] | None = None) -> Imagined:
        """Move the tools there in small steps. `grips` stand in for the body's own."""
        grips = self.body.grips if grips is None else grips
        pairs = list(zip(grips, poses, strict=True))
        sizes = [np.divide(grip.pose.distance_to(pose), STRIDE).max() for grip, pose in pairs]
        count, balanced = max(math.ceil(max(sizes, default=0)), 1), self.body.balanced
        for step in range(1, count + 1):
            moved = tuple(
                replace(g, pose=g.pose.part_way_to(pose, step / count)) for g, pose in pairs
            )
            balanced = self.elastic.settle(balanced, moved, self.body.sag, steps=3)
        return self._settled(balanced, moved, self.body.sag, 15)

    def improve(
        self,
        state: Imagined,
        goal: ShapeGoal,
        *,
        move: bool = True,
        learn: bool = False,
        iterations: int = 20,
    ) -> Imagined:
        """Search from a state. It may `move` the tools, and `learn` the grips and the sag."""
        count = len(state.grips)
        strides = np.append(np.tile(move * MOVING + learn * LEARNING, count), learn * SAG_STRIDE)
        loyalty = np.square(np.append(np.tile(LOYALTY, count), LOYALTY[-1]))
        state = self._settled(state.balanced, state.grips, state.sag, 1)
        last, gone, ease = np.zeros(len(strides)), np.zeros(len(strides)), 1.0
        for _ in range(iterations):
            motions = self.elastic.response(self._forces(state) * strides)
            matrix, vector = _normal_equations(state.skin, goal.pulls(state.skin), motions)
            matrix, vector = matrix + np.diag(DAMPING**2 + loyalty), vector - loyalty * gone
            if move:
                stiffer, pushed = self._spare_edges(state.balanced, motions)
                matrix, vector = matrix + stiffer, vector + pushed
            if move and not learn:
                matrix, vector = self._keep_clear(state, strides, matrix, vector)
            step = np.linalg.solve(matrix, vector)
            ease = ease * 0.6 if step @ last < 0 else min(1.3 * ease, 1.5)
            last = step = ease * step / max(1.0, ease * np.abs(step).max())
            gone += step
            grips, sag = self._stepped(state, step * strides)
            state = self._settled(state.balanced + motions @ step, grips, sag, 3)
            if np.abs(step).max() < CONVERGED:
                break
        return state

    def drawn_to(self, goal: ShapeGoal, state: Imagined, nodes: Array) -> Array:
        """The nodes once a goal has pulled on the lattice itself, with the tools standing still."""
        for stiffness in DATA_STIFFNESSES:
            skin = self.body.lattice.skin.at(nodes)
            springs = Springs(skin, goal.pulls(skin), stiffness)
            nodes = self.elastic.settle(nodes, state.grips, state.sag, springs, steps=2)
        return nodes

    def strain(self, state: Imagined) -> float:
        return most_strain(self.elastic, state.nodes, state.balanced, state.grips)

    def _spare_edges(self, nodes: Array, motions: Array) -> tuple[Array, Array]:
        """Normal equations that ease the edges which are stretched or crushed the most."""
        a, b = self.body.lattice.edges.T
        rest = np.linalg.norm(self.body.lattice.nodes[a] - self.body.lattice.nodes[b], axis=1)
        spans = (nodes[a] - nodes[b]) / rest[:, None]
        ratios = np.linalg.norm(spans, axis=1)
        gaps = ratios.clip(*EASY_STRETCH) - ratios
        hard = np.flatnonzero(gaps)
        levers = spans[hard] / (ratios * rest)[hard, None]
        slopes = (levers[:, None] @ (motions[a[hard]] - motions[b[hard]]))[:, 0]
        weight = STRAIN_COST**2 / len(rest)
        return weight * slopes.T @ slopes, weight * slopes.T @ gaps[hard]

    def _settled(self, start: Array, grips: tuple[Grip, ...], sag: float, steps: int) -> Imagined:
        balanced = self.elastic.settle(start, grips, sag, steps=steps)
        nodes = self.body.nodes + balanced - self.body.balanced
        return Imagined(grips, sag, balanced, nodes, self.body.skin.at(nodes))

    def _forces(self, state: Imagined) -> Array:
        """On each node, for a unit of each variable: ten for each grip, and then the sag."""
        rest = self.body.lattice.nodes
        forces = np.zeros((len(rest), 3, 10 * len(state.grips) + 1))
        for number, grip in enumerate(state.grips):
            stiffness, places = self.elastic.hold_of(grip)
            own = forces[:, :, 10 * number : 10 * number + 10]
            own[:, :, :3] = np.eye(3)
            own[:, :, 3:6] = np.cross((places - grip.pose.position)[:, None], np.eye(3))
            offsets = rest - grip.point
            growth = np.column_stack([offsets, np.square(offsets).sum(axis=1)])[:, None]
            own[:, :, 6:] = (places - state.balanced)[:, :, None] * growth / grip.spread**2
            own *= stiffness[:, None, None]
        forces[:, 2, -1] = -state.sag * self.elastic.masses
        return forces

    def _stepped(self, state: Imagined, step: Array) -> tuple[tuple[Grip, ...], float]:
        grips = []
        for grip, own in zip(state.grips, step[:-1].reshape(-1, 10), strict=True):
            point = self._within(grip.point, own[6:9]) if own[6:9].any() else grip.point
            spread = float(np.clip(grip.spread * math.exp(own[9]), *SPREAD_RANGE))
            grips.append(replace(grip, pose=_nudged(grip.pose, own), point=point, spread=spread))
        return tuple(grips), float(np.clip(state.sag * math.exp(step[-1]), *SAG_RANGE))

    def _within(self, point: Array, slide: Array) -> Array:
        """A grip's point after a slide, which keeps it inside the body."""
        top = top_point(self.body, point + slide)
        return np.append(top[:2], np.clip(point[2] + slide[2], top[2] - DEEPEST, top[2]))

    def _keep_clear(
        self, state: Imagined, strides: Array, matrix: Array, vector: Array
    ) -> tuple[Array, Array]:
        """Add the hands' clearances that the next step would use up, as stiff wishes."""
        poses, surface = state.poses, self.body.surface
        gaps = clearances(poses, surface)
        if gaps.min() > 2 * STRIDE[0]:
            return matrix, vector
        slopes = np.zeros((len(gaps), len(strides)))
        for hand, pose in enumerate(poses):
            for axis, nudge in enumerate(1e-4 * np.eye(6)):
                moved = [*poses[:hand], _nudged(pose, nudge), *poses[hand + 1 :]]
                slopes[:, 10 * hand + axis] = (clearances(moved, surface) - gaps) / 1e-4
        slopes, short, active = slopes * strides, CLEARANCE - gaps, np.zeros(len(gaps), bool)
        for _ in range(4):
            rows = slopes[active]
            stiffer = matrix + CLEARANCE_WEIGHT * rows.T @ rows
            pushed = vector + CLEARANCE_WEIGHT * rows.T @ short[active]
            step = np.linalg.solve(stiffer, pushed)
            broken = ~active & (slopes @ step / max(1.0, np.abs(step).max()) < short)
            if not broken.any():
                break
            active |= broken
        return stiffer, pushed


def top_point(body: SoftBody, near: Array) -> Array:
    """The point on top of the body, as it was found, that is over a place or nearest to that."""
    skin = body.lattice.skin
    points = skin.points[skin.seen]
    gaps = np.linalg.norm(points[:, :2] - near[:2], axis=1)
    plan = near[:2] if gaps.min() < 0.004 else points[gaps.argmin(), :2]
    return np.array([*plan, points[gaps < gaps.min() + 0.005, 2].max()])


def _nudged(pose: Pose, step: Array) -> Pose:
    return Pose(pose.position + step[:3], rotation_from_rotvec(step[3:6]) @ pose.rotation)


def _normal_equations(skin: Skin, pulls: Pulls, motions: Array) -> tuple[Array, Array]:
    levers = skin.weights[pulls.rows, :, None] * pulls.directions[:, None]
    moves = motions[skin.carriers[pulls.rows]].reshape(len(levers), 12, motions.shape[2])
    slopes = (levers.reshape(-1, 1, 12) @ moves)[:, 0]
    weighted = slopes.T * pulls.weights
    return weighted @ slopes, weighted @ pulls.gaps
