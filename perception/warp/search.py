"""The search for the best shape and pose: many rough starts, pruned as the fit gets finer."""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from scipy.linalg import eigh

from sapwood.core.geometry import Array, rotation_from_rpy
from sapwood.perception.warp.category import CategoryModel, Floats
from sapwood.perception.warp.neighbours import CROPPED
from sapwood.perception.warp.observation import Observation
from sapwood.perception.warp.solver import Constraints, Stage, refine

YAWS = 12
UPS = 42
"""Directions tried for the object's upright axis, each with a few yaws."""
DISTINCT = 0.35
"""Radians between two orientations that count as different."""
LOOSE_ENDS = 0.004
"""With a greater share of the points unexplained, other shapes are tried in the same pose."""


@dataclass(frozen=True, slots=True)
class Effort:
    observed: int
    modelled: int
    components: int
    steps: int
    scale: float
    """The robust loss's scale as a share of the object's size, unless the noise is greater."""
    emphasis: float = 1.0


ROUGH = Effort(80, 320, 3, 7, 0.06)
MEDIUM = Effort(220, 800, 10, 7, 0.03)
RESHAPE = Effort(350, 900, 64, 5, 0.03)
FINE = Effort(700, 4096, 64, 8, 0.0)
POLISH = Effort(700, 4096, 64, 6, 0.0, emphasis=4.0)


@dataclass(frozen=True, slots=True, eq=False)
class Guess:
    rotation: Array
    state: Array
    """The position relative to the observation's centre, the log scales, and the latent."""
    cost: float = np.inf
    residuals: Array = field(default_factory=lambda: np.zeros(0))


@dataclass(frozen=True, slots=True, eq=False)
class Search:
    model: CategoryModel
    seen: Observation
    upright: bool
    support: float
    """The z of the surface beneath, relative to the observation's centre, or NaN."""
    endless: bool
    """Whether to draw back what runs on past the cloud's ends, since nothing else would."""

    @property
    def cut(self) -> float:
        """The z below which points may have been removed along with the support, or NaN."""
        if self.upright and np.isnan(self.support):
            return float(self.seen.points[:, 2].min())
        return self.support + CROPPED

    def finalists(self) -> list[Guess]:
        """Best first. They differ in orientation, so the rest are the best's rivals."""
        if self.upright:
            guesses = self._improve([self._start(turn) for turn in _yaws(YAWS)], ROUGH)[:6]
        else:
            guesses = self._any_way_up()
        guesses = self._improve(guesses, MEDIUM)
        close = [guess for guess in guesses if guess.cost < 1.6 * guesses[0].cost + 10]
        best, *rivals = self._improve(_distinct(close, self.model.traits.turns, 3), FINE)
        if self.model.telling.any() and np.mean(best.residuals > self.seen.tolerance) > LOOSE_ENDS:
            # One arm of a handle can settle on the wall beside it, so try other handles.
            shifts = np.pad(_telling_shifts(self.model), ((0, 0), (6, 0)))
            others = self._improve([Guess(best.rotation, best.state + s) for s in shifts], RESHAPE)
            best = min(best, *self._improve(others[:1], FINE), key=lambda guess: guess.cost)
        return [best, *rivals]

    def upside_down(self) -> Guess:
        """The best fit of an object that stands on its head."""
        starts = [self._start(turn * [1, -1, -1]) for turn in _yaws(YAWS)]
        return self._improve(self._improve(self._improve(starts, ROUGH)[:3], MEDIUM)[:1], FINE)[0]

    def polish(self, guess: Guess) -> Guess:
        """Fit a handle or a peg more closely, once it is known to have been seen."""
        return self._improve([guess], POLISH)[0]

    def _any_way_up(self) -> list[Guess]:
        """Find the likely upright axes first, and then the yaw about each."""
        starts = [self._start(up @ turn) for up in _ups() for turn in _yaws(4)]
        guesses = _distinct(self._improve(starts, ROUGH), self.model.traits.turns, 16)
        axes = _distinct(self._improve(guesses, MEDIUM), 0, 3)
        spun = [Guess(g.rotation @ turn, g.state) for g in axes for turn in _yaws(YAWS)[1:]]
        flipped = [self._start(axes[0].rotation * [1, -1, -1] @ turn) for turn in _yaws(YAWS)]
        return axes + self._improve(spun, ROUGH)[:6] + self._improve(flipped, ROUGH)[:2]

    def _start(self, rotation: Array) -> Guess:
        mean, state = self.model.points[0, :400], np.zeros(5 + len(self.model.points))
        state[3:6] = np.clip(np.log(1.05 * self.seen.size / np.sqrt(mean.var(axis=0).sum())), -1, 1)
        state[:3] = -rotation @ mean.mean(axis=0) * np.exp(state[3])
        return Guess(rotation, state)

    def _improve(self, guesses: list[Guess], effort: Effort) -> list[Guess]:
        model, seen = self.model, self.seen
        rows, count, _ = model.points.shape
        modelled = min(effort.modelled, count)
        stage = Stage(
            effort.observed,
            modelled,
            min(effort.components, rows - 1),
            effort.steps,
            float(max(effort.scale * model.traits.size, 1.5 * seen.noise, 0.0012)),
            float(0.8 * _spacing(model) * np.sqrt(count / modelled)),
            effort.emphasis,
        )
        spread = max(2 * model.traits.size_spread, 0.25)
        limits = Constraints(self.upright, self.support, spread, self.cut, self.endless)
        category, data = (
            (_layout(model), model.telling),
            (seen.points, seen.towards, seen.sightlines),
        )
        improved = []
        for guess in guesses:
            rotation, state = guess.rotation.copy(), guess.state.copy()
            cost, residuals = refine(category, data, stage, limits, rotation, state)
            improved.append(Guess(rotation, state, cost, residuals))
        return sorted(improved, key=lambda guess: guess.cost)


def apart(a: Guess, b: Guess, turns: int) -> tuple[float, float]:
    """The angle between two upright axes, and the difference in yaw that symmetry leaves."""
    relative = a.rotation.T @ b.rotation
    yaw = np.arctan2(relative[1, 0] - relative[0, 1], relative[0, 0] + relative[1, 1])
    left = np.arccos(np.cos(turns * yaw)) / max(turns, 1)
    return float(np.arccos(relative[2, 2].clip(-1, 1))), float(left)


def _distinct(guesses: list[Guess], turns: int, count: int) -> list[Guess]:
    kept = guesses[:1]
    for guess in guesses[1:]:
        if len(kept) < count and all(max(apart(guess, k, turns)) > DISTINCT for k in kept):
            kept.append(guess)
    return kept


@lru_cache
def _yaws(count: int) -> list[Array]:
    return [rotation_from_rpy((0, 0, 2 * np.pi * k / count)) for k in range(count)]


@lru_cache
def _ups() -> list[Array]:
    """Rotations whose z axes lie on a Fibonacci spiral from straight up to straight down."""
    tilts = np.arccos(np.linspace(1, -1, UPS))
    return [rotation_from_rpy((0, tilt, 2.39996 * k)) for k, tilt in enumerate(tilts)]


@lru_cache(maxsize=16)
def _layout(model: CategoryModel) -> Floats:
    return np.ascontiguousarray(np.concatenate([model.points, model.normals], axis=2).mT)


@lru_cache(maxsize=16)
def _spacing(model: CategoryModel) -> float:
    """Metres between neighbouring points on a plain wall."""
    points, normals = model.points[0], model.normals[0]
    distances = np.linalg.norm(points[:200, None] - points, axis=2)
    distances[(normals[:200] @ normals.T < 0) | (distances == 0)] = np.inf
    return float(np.quantile(distances.min(axis=1), 0.75))


@lru_cache(maxsize=16)
def _telling_shifts(model: CategoryModel) -> Array:
    """Changes of the latent that move a handle or a peg most, and the body's surface least."""
    moves = np.einsum("kij,ij->ki", model.points[1:], model.normals[0]).astype(float)
    part, body = (m @ m.T / m.shape[1] for m in (moves[:, model.telling], moves[:, ~model.telling]))
    directions = eigh(part, body + 0.002**2 * np.eye(len(body)))[1].T[-3:]
    directions *= 2 / np.linalg.norm(directions, axis=1, keepdims=True)
    return np.vstack([directions, -directions])
