"""First attempts with the flying gripper on furniture that no model was trained on.

Each trial is a new piece in a new room, seen whole from the front by stereo. Half of the pulls
start shut and half up to 60% open, and pushes start 10% to 90% open. The best spot is zoomed in on
and the best proposal tried, whatever they score. The ablations share the trial's room and views.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sapwood.core.geometry import Array
from sapwood.perception.affordance.encoding import NEAR_RADIUS, TooFewPoints, encode_near
from sapwood.perception.affordance.maps import ACTIONS, PROMISING, Action, CoarseMap, Proposal
from sapwood.perception.affordance.model import AffordanceModel, load_model
from sapwood.perception.affordance.networks import Variant
from sapwood.perception.affordance.pictures import save_map
from sapwood.perception.shapes.articulated.catalogue import HELD_OUT, SEEN, generate_furniture
from sapwood.perception.shapes.articulated.furniture import Furniture
from sapwood.runtime.outputs import make_folder
from sapwood.training.affordance.bench import Bench
from sapwood.training.affordance.grading import grade
from sapwood.training.affordance.rooms import ZOOM, far_view, furnished, near_view
from sapwood.training.affordance.views import Studio, View
from sapwood.training.progress import StageProgress, map_in_order, silent

OURS = "coarse to fine"
METHODS = (OURS, "far view only", "random coarse point", "random fine point", "separate encoders")
GROUPS = {"seen": SEEN, "new": HELD_OUT, "nothing": SEEN}
"""The last has no handles to pull, or nothing open to push."""
GOOD = 0.6
"""The grade of a firm grasp of a handle, or of a push on the outer face with leverage."""
STREAM, VALIDATION_STREAM = 7321, 7311
PICTURED = 8
"""Trials of each cell whose maps can be saved."""


class Trial(NamedTuple):
    action: Action
    group: str
    number: int

    @property
    def category(self) -> str:
        return GROUPS[self.group][self.number % len(GROUPS[self.group])]


class Attempt(NamedTuple):
    moved: bool = False
    grade: float = 0.0
    score: float = 0.0
    """The lesser of the spot's and the proposal's."""


@dataclass(frozen=True, slots=True)
class Cell:
    """One method's attempts at one action on one group of furniture."""

    action: Action
    group: str
    method: str
    categories: tuple[str, ...]
    attempts: tuple[Attempt, ...]

    @property
    def moved(self) -> float:
        """The share that succeeded by the paper's rule."""
        return fmean(attempt.moved for attempt in self.attempts)

    @property
    def good(self) -> float:
        return fmean(attempt.grade >= GOOD for attempt in self.attempts)

    @property
    def promising(self) -> float:
        """The share that a mission would have tried."""
        return fmean(attempt.score >= PROMISING for attempt in self.attempts)

    def summary(self) -> dict[str, object]:
        moved, grades, scores = np.array(self.attempts, float).T
        kinds = np.array(self.categories)
        shares = {"moved": self.moved, "good": self.good, "promising": self.promising}
        shares |= {"mean_score": scores.mean(), "mean_grade": grades.mean()}
        shares |= {f"moved_{kind}": moved[kinds == kind].mean() for kind in np.unique(kinds)}
        names = {"action": self.action, "group": self.group, "method": self.method}
        return {**names, "trials": len(moved), **{k: round(v, 3) for k, v in shares.items()}}


def evaluate(
    model: str | Path = "compact",
    trials: int = 200,
    seed: int = 0,
    jobs: int | None = None,
    progress: StageProgress = silent,
    pictures: Path | None = None,
    groups: Sequence[str] = tuple(GROUPS),
    stream: int = STREAM,
) -> list[Cell]:
    """`trials` for each action and group. With `pictures`, the first maps are saved there."""
    load_model(model)
    if pictures:
        make_folder(pictures, "--pictures")
    wanted = [Trial(a, group, n) for a in ACTIONS for group in groups for n in range(trials)]
    found = map_in_order(partial(_run, model, stream, seed, pictures), wanted, jobs, progress)
    cells = []
    for start in range(0, len(wanted), trials or 1):
        own, outcomes = wanted[start : start + trials], found[start : start + trials]
        categories = tuple(trial.category for trial in own)
        for method in outcomes[0]:
            attempts = tuple(outcome[method] for outcome in outcomes)
            cells.append(Cell(own[0].action, own[0].group, method, categories, attempts))
    return cells


def _run(
    model: str | Path, stream: int, seed: int, pictures: Path | None, trial: Trial
) -> dict[str, Attempt]:
    group = list(GROUPS).index(trial.group)
    rng = np.random.default_rng([stream, seed, ACTIONS.index(trial.action), group, trial.number])
    piece, ours = _piece(trial, rng), load_model(model)
    room = furnished(piece, rng)
    studio, bench = Studio(room, rng, varied=False), Bench(room)
    whole = studio.view(far_view(room, rng, whole=True))
    far = ours.coarse(whole.cloud, whole.camera.position, trial.action)
    spot = far.spots(1)[0]
    close = studio.view(near_view(spot.point, spot.approach), ZOOM)

    def attempt(view: View, around: Array, variant: Variant, blind: bool = False) -> Attempt:
        try:
            best = _propose(AffordanceModel(ours.networks, variant), view, far, around, blind, rng)
        except TooFewPoints:
            return Attempt()
        outcome = bench.attempt(trial.action, best.pose, best.opening)
        earned = grade(room, trial.action, best.pose, outcome)
        return Attempt(outcome.part >= 0, earned, min(spot.score, best.score))

    found = {OURS: attempt(close, spot.point, "joined")}
    if pictures and trial.number < PICTURED:
        name = f"{trial.action}-{trial.group}-{trial.number}-{trial.category}"
        save_map(pictures / f"{name}-far.png", far, whole.cloud)
        if found[OURS].score:
            near = ours.fine(close.cloud, close.camera.position, far, spot.point)
            save_map(pictures / f"{name}-near.png", near, close.cloud)
    if trial.group != "nothing":
        point = _anywhere_on(piece, whole, rng)
        approach = far.approaches[np.linalg.norm(far.points - point, axis=1).argmin()]
        ablations = (
            attempt(whole, spot.point, "far_only"),
            attempt(studio.view(near_view(point, approach), ZOOM), point, "joined"),
            attempt(close, spot.point, "joined", blind=True),
            attempt(close, spot.point, "separate"),
        )
        found |= dict(zip(METHODS[1:], ablations, strict=True))
    return found


def _piece(trial: Trial, rng: Generator) -> Furniture:
    if trial.group == "nothing":
        handle = "none" if trial.action == "pull" else None
        return generate_furniture(trial.category, rng, handle=handle)
    share = rng.uniform(0.1, 0.9) if trial.action == "push" else max(rng.uniform(-0.6, 0.6), 0)
    return generate_furniture(trial.category, rng, open=share)


def _propose(
    model: AffordanceModel, view: View, far: CoarseMap, around: Array, blind: bool, rng: Generator
) -> Proposal:
    """A `blind` one is the best at a point that is drawn evenly from the near cloud."""
    near = encode_near(view.cloud, view.camera.position, around, model.networks.size.near)
    only = None
    if blind:
        surface = near.surface.T[np.linalg.norm(near.surface.T - around, axis=1) < NEAR_RADIUS]
        only = int(np.linalg.norm(near.points - rng.choice(surface), axis=1).argmin())
    return model.score_near(near, view.camera.position, far, only).proposals[0]


def _anywhere_on(piece: Furniture, view: View, rng: Generator) -> Array:
    """A point of the cloud that is of the furniture, and not of the room."""
    true, labels = view.truth(view.cloud)
    middle, half = piece.size * (0, 0, 0.5) + (0, 0, 0.02), piece.size / 2 + 0.01
    own = (labels > 0) | (np.abs(true - middle) < half).all(axis=1)
    return np.array(rng.choice(view.cloud[own]), float)
