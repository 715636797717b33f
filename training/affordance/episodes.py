"""One room: a far view, a few near ones, and the interactions that were tried in it."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from sapwood.core.geometry import Array
from sapwood.perception.affordance.encoding import SIZES, TooFewPoints, encode_far, encode_near
from sapwood.perception.affordance.maps import ACTIONS
from sapwood.training.affordance.rooms import far_view, near_view, training_room
from sapwood.training.affordance.tries import Trier, Tries, joined
from sapwood.training.affordance.views import Studio, View

SIZE = SIZES["compact"]
"""Its samples are where blind tries are made."""
DISTURBED, BLIND = (36, 14), (28, 8)
"""Tries of each kind in a near view, for a pull and a push."""


@dataclass(frozen=True, slots=True, eq=False)
class Episode:
    far: View
    nears: list[View]
    arounds: Array
    """The point that each near view zoomed in on."""
    tries: Tries
    """They belong to the room, so each serves every view that shows its place."""


def record_episode(rng: Generator, zoomed: bool) -> Episode:
    """One that is not `zoomed` has only its far view and surveys, at a third of the cost."""
    while True:
        with suppress(TooFewPoints):
            return _record(rng, zoomed)


def _record(rng: Generator, zoomed: bool) -> Episode:
    room = training_room(rng)
    studio, trier = Studio(room, rng, varied=True), Trier(room)
    far = studio.view(far_view(room, rng, whole=rng.random() < 0.5))
    sample = encode_far(far.cloud, far.camera.position, SIZE.far)
    pulls = joined(trier.survey_pulls(0.06, np.zeros(3), np.inf))
    pushes = joined(trier.survey_pushes(*far.truth(sample.points), 22, round_behind=not zoomed))
    if not zoomed:
        return Episode(far, [], np.zeros((0, 3)), joined([pulls, pushes]))
    spots = [_spot(tries, rng) for tries in (pulls, pushes) if tries["grade"].any()]
    if len(spots) < 2 or rng.random() < 0.3:  # Most likely on something that stands out.
        chances = sample.features[:, 11].astype(float) ** 3
        row = rng.choice(len(chances), p=chances / chances.sum())
        spots.append((sample.points[row], sample.frame.rotation @ sample.features[row, 3:6]))
    nears, arounds, found = [], [], [pulls, pushes]
    for point, approach in spots:
        distance, way = rng.uniform(0.27, 0.45), approach + rng.normal(0, rng.uniform(0.05, 0.5), 3)
        near = studio.view(near_view(point, way, distance), distance)
        with suppress(TooFewPoints):
            found.append(_explore(trier, near, point, rng))
            nears.append(near)
            arounds.append(point)
    return Episode(far, nears, np.array(arounds, float).reshape(-1, 3), joined(found))


def _spot(surveyed: Tries, rng: Generator) -> tuple[Array, Array]:
    """Near a good interaction, as a coarse map's best point would be."""
    chances = surveyed["grade"].astype(float) ** 3
    row = rng.choice(surveyed, p=chances / chances.sum())
    return row["position"] + rng.normal(0, 0.018, 3), row["rotation"][:, 2]


def _explore(trier: Trier, near: View, around: Array, rng: Generator) -> Tries:
    sample = encode_near(near.cloud, near.camera.position, around, SIZE.near)
    normals = sample.features[:, 3:6] @ sample.frame.rotation.T
    surveys = (
        joined(trier.survey_pulls(0.03, around, 0.12)),
        joined(trier.survey_pushes(*near.truth(sample.points), 9)),
    )
    found = list(surveys)
    for action, surveyed, disturbed, blind in zip(ACTIONS, surveys, DISTURBED, BLIND, strict=True):
        rows = rng.integers(len(normals), size=blind)
        found += trier.disturbed(surveyed[surveyed["grade"] > 0], disturbed, rng)
        found += trier.blind(action, sample.points[rows].astype(float), normals[rows], rng)
    return joined(found)
