"""The networks alone, in closed loop, with grippers that have no arms.

Each trial draws an object and a goal that training never saw. Nothing but the servo network moves
the grippers. Every trial counts, whatever became of it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.random import Generator

from sapwood.core.geometry import Array, Pose
from sapwood.drivers.sim.flex import Material
from sapwood.perception.deformer.metrics import goal_rms, node_rms
from sapwood.perception.deformer.model import FEWEST_POINTS, Deformer, load_model
from sapwood.perception.deformer.pinch import pinch
from sapwood.perception.shapes.soft import SOFT_SHAPES, SoftShape
from sapwood.training.deformer.bench import Bench
from sapwood.training.deformer.episodes import draw_grasp, draw_move, length_of
from sapwood.training.deformer.views import Cameras, look
from sapwood.training.progress import StageProgress, map_in_order, silent

Points = Literal["dense", "classifier", "true", "random"]
"""Where the object is grasped: where a network says, where the goal's maker did, or anywhere."""

POINTS: tuple[Points, ...] = ("dense", "classifier", "true", "random")
KINDS = tuple(product(("box", "cylinder", "hemi_ellipsoid"), (1e3, 5e3, 1e4)))
"""The paper's three shapes by three stiffnesses. Trials take them in turn."""
STREAM = 7102
"""Trials draw from `default_rng([STREAM, seed, arms, trial])`, which training never does."""
VALIDATION_SEED = 1_000_000
"""For a model's manifest and for choosing settings. `evaluate` defaults to another."""
CAMERAS = Cameras(np.array([[0.1, 0.6, 0.38], [0.1, -0.6, 0.38]]), 0.08, 0.004, 0.025)
MOST_STEPS = 8
CONVERGED = (0.003, 0.05)
"""Metres and radians. The loop ends when every tool is asked to move by less."""


@dataclass(frozen=True, slots=True)
class Trial:
    """Errors are in metres. The clouds that they compare have no gripper in the way."""

    number: int
    start: float
    final: float
    floor: float
    """Between two scans of the goal itself."""
    nodes_at_start: float
    nodes: float
    grasp: float
    """From the grasp to the one that made the goal."""
    steps: int


@dataclass(frozen=True, slots=True)
class Result:
    arms: int
    points: Points
    trials: tuple[Trial, ...]

    def median(self, error: str) -> float:
        return float(np.median([getattr(trial, error) for trial in self.trials]))

    def __str__(self) -> str:
        start, final, floor, nodes = (
            1000 * self.median(error) for error in ("start", "final", "floor", "nodes")
        )
        return (
            f"{('One arm', 'Two arms')[self.arms - 1]}, {self.points} points, median of "
            f"{len(self.trials)}: from {start:.1f} to {final:.1f} mm RMS (floor {floor:.1f} mm), "
            f"node error {nodes:.1f} mm"
        )

    def summary(self) -> dict[str, object]:
        """Medians in millimetres, and the mean number of steps."""
        errors = ("start", "final", "floor", "nodes_at_start", "nodes", "grasp")
        return {
            "arms": self.arms,
            "points": self.points,
            "trials": len(self.trials),
            **{f"{error}_mm": round(1000 * self.median(error), 1) for error in errors},
            "steps": round(float(np.mean([trial.steps for trial in self.trials])), 1),
        }


def evaluate(
    model: str | Path = "compact",
    trials: int = 90,
    *,
    arms: Sequence[int] = (1, 2),
    points: Sequence[Points] = POINTS,
    seed: int = 0,
    shape: SoftShape | None = None,
    jobs: int | None = None,
    progress: StageProgress = silent,
) -> list[Result]:
    """A result for each number of arms and choice of points. The choices meet the same goals."""
    load_model(model)
    items = list(product(arms, range(trials)))
    outcomes = map_in_order(_Trials(model, points, seed, shape), items, jobs, progress)
    done = dict(zip(items, outcomes, strict=True))
    return [
        Result(count, choice, tuple(done[count, number][column] for number in range(trials)))
        for count in arms
        for column, choice in enumerate(points)
        if trials
    ]


def validate(
    model: Path,
    trials: int,
    shape: SoftShape | None,
    jobs: int | None,
    progress: StageProgress,
) -> list[Result]:
    """The scores of a model that has just been trained."""
    seed, points = VALIDATION_SEED, POINTS[::2]
    return evaluate(
        model, trials, points=points, seed=seed, shape=shape, jobs=jobs, progress=progress
    )


@dataclass(frozen=True, slots=True)
class _Trials:
    model: str | Path
    points: Sequence[Points]
    seed: int
    shape: SoftShape | None

    def __call__(self, item: tuple[int, int]) -> list[Trial]:
        arms, number = item
        rng = np.random.default_rng([STREAM, self.seed, arms, number])
        family, young = KINDS[number % len(KINDS)]
        bench = Bench(self.shape or SOFT_SHAPES[family](rng), Material(young))
        rest, rest_nodes = _scan(bench, rng), bench.nodes
        true = _make_goal(bench, arms, rng)
        goal, again, goal_nodes = _scan(bench, rng), _scan(bench, rng), bench.nodes
        model, outcomes = load_model(self.model), []
        for choice in self.points:
            rng = np.random.default_rng([STREAM, self.seed, arms, number, POINTS.index(choice) + 1])
            bench.reset()
            if choice in ("true", "random"):
                grasp = true if choice == "true" else draw_grasp(bench, arms, rng)
            else:
                best = model.score_points(rest, goal, arms, choice).best()
                grasp = [pinch(point, rng.uniform(-np.pi, np.pi)) for point in best]
            steps = _servo(model, bench, goal, rng) if bench.grasp(grasp) else 0
            final = goal_rms(goal, _scan(bench, rng))
            clouds = goal_rms(goal, rest), final, goal_rms(goal, again)
            nodes = node_rms(goal_nodes, rest_nodes), node_rms(goal_nodes, bench.nodes)
            outcomes.append(Trial(number, *clouds, *nodes, _grasp_error(grasp, true), steps))
        return outcomes


def _make_goal(bench: Bench, arms: int, rng: Generator) -> list[Pose]:
    """Deform the object at random, and return the grasp that did it."""
    for _ in range(50):
        bench.reset()
        grasp = draw_grasp(bench, arms, rng)
        if bench.grasp(grasp) and bench.move(draw_move(grasp, length_of(bench), rng)[1]):
            return grasp
    raise ValueError(
        "the object could not be grasped and moved without turning inside out\n"
        "Check its scale, and that it has z up and its length along x."
    )


def _servo(model: Deformer, bench: Bench, goal: Array, rng: Generator) -> int:
    """Follow the network until it is content, and return the number of moves."""
    for step in range(MOST_STEPS):
        tools, seen = bench.tools, look(bench.surface, bench.tools, CAMERAS, rng)
        if len(seen) < FEWEST_POINTS:
            return step
        actions = model.predict(seen, goal, [tool.position for tool in tools])
        pairs = list(zip(actions, tools, strict=True))
        if np.less(
            [tool.distance_to(action.apply(tool)) for action, tool in pairs], CONVERGED
        ).all():
            return step
        for gain in (1, 0.5):  # A move that wrecks the object is undone, and half of it is tried.
            if bench.move([action.apply(tool, gain) for action, tool in pairs]):
                break
    return MOST_STEPS


def _scan(bench: Bench, rng: Generator) -> Array:
    return look(bench.surface, [], CAMERAS, rng)


def _grasp_error(grasp: Sequence[Pose], true: Sequence[Pose]) -> float:
    chosen, wanted = (np.array([tool.position for tool in tools]) for tools in (grasp, true))
    return min(node_rms(wanted, chosen), node_rms(wanted, chosen[::-1]))
