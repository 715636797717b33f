"""The search for the best shape and pose: many rough starts, pruned as the fit gets finer."""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from sapwood.core.geometry import Array, rotation_from_rpy
from sapwood.perception.warp.category import CategoryModel, Floats
from sapwood.perception.warp.observation import Observation
from sapwood.perception.warp.solver import Constraints, Stage, refine

YAWS = 12
UPS = 42
"""Directions tried for the object's upright axis, each with a few yaws."""


@dataclass(frozen=True, slots=True, eq=False)
class Guess:
    rotation: Array
    state: Array
    """The position relative to the observation's centre, the log scales, and the latent."""
    cost: float = np.inf
    residuals: Array = field(default_factory=lambda: np.zeros(0))


def search(model: CategoryModel, seen: Observation, upright: bool, support: float) -> list[Guess]:
    """The finalists, best first. They differ in orientation, so the rest are the best's rivals."""
    size, components = model.traits.size, len(model.points) - 1
    limits = Constraints(upright, support, max(2 * model.traits.size_spread, 0.25))
    modes, data = _layout(model), (seen.points, seen.towards, seen.sightlines)
    spacing, fine = _spacing(model), max(1.5 * seen.noise, 0.0012)

    def improve(
        guesses: list[Guess], observed: int, modelled: int, rank: int, steps: int, scale: float
    ) -> list[Guess]:
        disc = 0.8 * spacing * np.sqrt(modes.shape[2] / modelled)
        stage = Stage(observed, modelled, min(rank, components), steps, max(scale, fine), disc)
        improved = []
        for guess in guesses:
            rotation, state = guess.rotation.copy(), guess.state.copy()
            improved.append(
                Guess(rotation, state, *refine(modes, data, stage, limits, rotation, state))
            )
        return sorted(improved, key=lambda guess: guess.cost)

    def start(rotation: Array) -> Guess:
        mean, state = model.points[0, :400], np.zeros(6 + components)
        state[3:6] = np.clip(np.log(1.05 * seen.size / np.sqrt(mean.var(axis=0).sum())), -1, 1)
        state[:3] = -rotation @ mean.mean(axis=0) * np.exp(state[3])
        return Guess(rotation, state)

    rough, medium = (80, 320, 3, 7, 0.06 * size), (220, 800, 10, 7, 0.03 * size)
    if upright:
        guesses = improve([start(turn) for turn in _yaws(YAWS)], *rough)[:5]
    else:
        guesses = improve([start(up @ turn) for up in _ups() for turn in _yaws(4)], *rough)
        axes = _distinct(improve(_distinct(guesses, model, 16), *medium), model, 3, yaws=False)
        spun = [Guess(g.rotation @ turn, g.state) for g in axes for turn in _yaws(YAWS)[1:]]
        flipped = [start(axes[0].rotation * [1, -1, -1] @ turn) for turn in _yaws(YAWS)]
        guesses = axes + improve(spun, *rough)[:6] + improve(flipped, *rough)[:2]
    guesses = improve(guesses, *medium)
    finalists = _distinct(guesses, model, 2 if upright else 3)
    finalists = [guess for guess in finalists if guess.cost < 1.6 * guesses[0].cost + 10]
    return improve(finalists, len(seen.points), modes.shape[2], components, 10, 0.0)


def apart(a: Guess, b: Guess, turns: int) -> tuple[float, float]:
    """The angle between two upright axes, and the difference in yaw that symmetry leaves."""
    relative = a.rotation.T @ b.rotation
    yaw = np.arctan2(relative[1, 0] - relative[0, 1], relative[0, 0] + relative[1, 1])
    left = np.arccos(np.cos(turns * yaw)) / max(turns, 1)
    return float(np.arccos(relative[2, 2].clip(-1, 1))), float(left)


def _distinct(
    guesses: list[Guess], model: CategoryModel, count: int, yaws: bool = True
) -> list[Guess]:
    turns, kept = model.traits.turns * yaws, guesses[:1]
    for guess in guesses[1:]:
        if len(kept) < count and all(max(apart(guess, k, turns)) > 0.35 for k in kept):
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
