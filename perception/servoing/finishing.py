"""What the elastic model adds to the networks: better grips, and better actions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sapwood.core.geometry import Pose
from sapwood.perception.cloud import Surface
from sapwood.perception.servoing.body import Grip, ShapeAction, ShapeGoal, SoftBody
from sapwood.perception.servoing.elasticity import Elastic
from sapwood.perception.servoing.hands import pinch_point
from sapwood.perception.servoing.lattice import pinned_at
from sapwood.perception.servoing.matching import CloudGoal
from sapwood.perception.servoing.planning import Imagined, Planner, top_point
from sapwood.perception.servoing.tracking import model_body

CLOSE_FIT, GOOD_FIT = 0.0014, 0.0022
"""Metres. A fit of the grips, or of an action, that leaves no more is not tried from elsewhere."""
LEAST_GAIN = 0.00025
"""Metres, and a share of the error, that an action must be expected to gain."""
LEAST_SHARE = 0.04
DISTINCT = (0.015, 0.25)
"""Metres and radians from the present poses at which a guess is worth a search of its own."""


@dataclass(frozen=True, slots=True, eq=False)
class Fit:
    grips: tuple[Grip, ...]
    sag: float
    error: float


def clamped(body: SoftBody, side: int | None) -> SoftBody:
    """A body at rest, with one of its sides pinned, or none."""
    return weighed(replace(body, lattice=pinned_at(body.lattice, side)), body.sag)


def weighed(body: SoftBody, sag: float) -> SoftBody:
    """A body at rest, with another estimate of its sag."""
    balanced = Elastic(body.lattice, body.surface).settle(body.lattice.nodes, (), sag)
    return replace(body, sag=sag, balanced=balanced)


def fit_grips(body: SoftBody, goal: ShapeGoal, guesses: Sequence[Sequence[Grip]]) -> Fit:
    """The grips and `aim`s with which the model best meets the goal.

    Each guess is a set of grips, with `aim`s to start from. The first good fit ends the search.
    """
    planner, fits = Planner(body), []
    for grips in guesses:
        state = planner.imagine([grip.aim or grip.pose for grip in grips], grips)
        state = planner.improve(state, goal, iterations=5)
        state = planner.improve(state, goal, learn=True, iterations=30)
        fits.append((goal.cost(state.skin), state))
        if fits[-1][0] < CLOSE_FIT:
            break
    best = min(fits, key=lambda fit: fit[0])[1]
    best = planner.improve(best, goal, learn=True, iterations=25)  # No longer loyal to its guess.
    grips = tuple(_regripped(body, grip) for grip in best.grips)
    return Fit(grips, best.sag, goal.error(best.skin))


def refine(body: SoftBody, goal: ShapeGoal, guess: ShapeAction | None) -> ShapeAction:
    """The best action that a search finds from the present poses, a guess and the grips' aims."""
    planner, here, present = Planner(body), body.staying, goal.cost(body.skin)
    starts = [here.targets]
    if guess and (np.divide((guess.distance, guess.angle), DISTINCT) > 1).any():
        starts = [guess.targets, here.targets]
    if present > 4 * GOOD_FIT and all(grip.aim for grip in body.grips):
        starts.insert(0, tuple(grip.aim or grip.pose for grip in body.grips))
    fits: list[tuple[float, Imagined]] = []
    for poses in starts[:: -1 if present < 2 * GOOD_FIT else 1]:
        state = planner.improve(planner.imagine(poses), goal, iterations=14)
        fits.append((goal.cost(state.skin), state))
        if fits[-1][0] < max(GOOD_FIT, present / 5):
            break
    cost, best = min(fits, key=lambda fit: fit[0])
    targets = _bounded(here, best.poses, goal.trusted)
    return replace(
        here,
        targets=targets,
        worthwhile=present - cost > max(LEAST_GAIN, LEAST_SHARE * present),
        expected_error=goal.error(best.skin),
        expected_strain=expected_strain(body, targets),
    )


def expected_strain(body: SoftBody, poses: Sequence[Pose]) -> float:
    """The greater of that at the end of a move and that half-way."""
    planner = Planner(body)
    halfway = [g.pose.part_way_to(pose, 0.5) for g, pose in zip(body.grips, poses, strict=True)]
    return max(planner.strain(planner.imagine(stop)) for stop in (halfway, poses))


def warm_up() -> None:
    """Compile the kernels, on a made-up slab."""
    x, y = np.mgrid[0:0.12:0.004, 0:0.06:0.004].reshape(2, -1)
    points, eyes = np.column_stack([x, y, 0 * x + 0.03]), np.array([(0.0, 0.0, 0.5)])
    body, tool = clamped(model_body(points, eyes, Surface()), 0), Pose(points[-1])
    grip = Grip("arm", tool, tool, tool.position, tool.shifted((0, 0, 0.01)))
    fit_grips(body, CloudGoal(points, eyes), [[grip]])


def _regripped(body: SoftBody, grip: Grip) -> Grip:
    """A grip that has slid, with its tool over its point and the same motion as its aim."""
    start = Pose(pinch_point(top_point(body, grip.point), body.surface), grip.start.rotation)
    return replace(grip, start=start, pose=start, aim=grip.pose @ grip.start.inverse() @ start)


def _bounded(
    here: ShapeAction, poses: Sequence[Pose], trusted: tuple[float, float]
) -> tuple[Pose, ...]:
    """Part of the way there, if all of it is further than the model can be trusted."""
    whole = replace(here, targets=tuple(poses))
    share = 1 / max(1.0, *np.divide((whole.distance, whole.angle), trusted))
    return tuple(a.part_way_to(b, share) for a, b in zip(here.starts, poses, strict=True))
