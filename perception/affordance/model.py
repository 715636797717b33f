"""A trained model, asked about raw clouds: in metres, in the world's frame, with z up."""

from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike

from sapwood.core.geometry import Array, Pose, nearest_rotation
from sapwood.perception.affordance.encoding import SIZES, Sample, encode_far, encode_near
from sapwood.perception.affordance.gripper_view import Grips, occupancy
from sapwood.perception.affordance.maps import (
    ACTIONS,
    Action,
    CoarseMap,
    FineMap,
    Proposal,
    distinct,
)
from sapwood.perception.affordance.networks import (
    HYPOTHESES,
    Networks,
    Variant,
    describe,
    propagate,
    stack,
)
from sapwood.perception.networks.files import AFFORDANCE_MODELS
from sapwood.perception.networks.inputs import finite_points
from sapwood.perception.networks.weights import restore

CANDIDATES = 40
"""The best points of the near cloud, at which the actor proposes and the critic judges."""
PROPOSALS = 12
APART = 0.02
"""Metres between two proposals' tools."""


class AffordanceModel:
    """A cloud is one view of everything but the robot, and `camera` is where it was seen from.

    The methods raise `TooFewPoints` where it shows too little, and ValueError for a wrong shape.
    """

    def __init__(self, networks: Networks, variant: Variant = "joined") -> None:
        self.networks = networks
        self.variant = variant

    def coarse(self, cloud: ArrayLike, camera: ArrayLike, action: Action) -> CoarseMap:
        """Where a closer look is likely to find something to pull or push."""
        if action not in ACTIONS:
            raise ValueError(f"the action is {' or '.join(ACTIONS)}, not {action!r}")
        eye = _point(camera, "camera")
        far = encode_far(finite_points(cloud, np.float32), eye, self.networks.size.far)
        return self.score_far(far, eye, action)

    def fine(
        self, cloud: ArrayLike, camera: ArrayLike, far: CoarseMap, around: ArrayLike
    ) -> FineMap:
        """How to carry out `far`'s action, within 12 cm of the point that was zoomed in on."""
        eye, centre = _point(camera, "camera"), _point(around, "point to look round")
        near = encode_near(finite_points(cloud, np.float32), eye, centre, self.networks.size.near)
        return self.score_near(near, eye, far)

    @torch.inference_mode()
    def score_far(self, sample: Sample, camera: Array, action: Action) -> CoarseMap:
        logits, closing, features, summary = self.networks.coarse(stack([sample]))
        scores = logits[0, :, ACTIONS.index(action)].sigmoid().double().numpy()
        approaches = closing[0].numpy() @ sample.frame.rotation.T
        points = sample.points.astype(float)
        return CoarseMap(
            action, points, scores, camera, approaches, features[0].numpy(), summary[0].numpy()
        )

    @torch.inference_mode()
    def score_near(
        self, near: Sample, camera: Array, far: CoarseMap, only: int | None = None
    ) -> FineMap:
        """With `only`, grips are proposed at that point of the sample, whatever it scores."""
        network, action = self.networks.fine[self.variant], ACTIONS.index(far.action)
        told = torch.from_numpy(propagate(far, near, self.variant))
        features = network(stack([near]), told[None])[0]
        scores = network.scorer(features)[:, action].sigmoid().double().numpy()
        best = np.argsort(-scores, kind="stable")[:CANDIDATES] if only is None else np.array([only])
        rows = best.repeat(HYPOTHESES)
        actions, points = torch.full((len(rows),), action), near.points[rows].astype(float)
        steps, rotations, openings = (
            part.flatten(0, 1).double().numpy()
            for part in network.propose(features[best], actions[: len(best)])
        )
        turn = near.frame.rotation
        grips = Grips(points + steps @ turn.T, turn @ rotations, openings)
        described = torch.from_numpy(describe(grips, points, near))
        cells = torch.from_numpy(occupancy(near.surface, grips))
        grades = network.judge(features[rows], described, cells, actions).sigmoid().double().numpy()
        proposals = tuple(
            Proposal(
                points[i],
                Pose(grips.positions[i], nearest_rotation(grips.rotations[i])),
                float(openings[i]),
                float(grades[i]),
            )
            for i in distinct(grips.positions, grades, PROPOSALS, APART)
        )
        return FineMap(far.action, near.points.astype(float), scores, camera, proposals)


def load_model(name: str | Path = "compact") -> AffordanceModel:
    """A shipped model's name, or a path. Raises ValueError with a cause and a suggestion."""
    return AffordanceModel(AFFORDANCE_MODELS.load(name, _read))


def warm_up() -> None:
    """Compile the kernels and load the shipped model, so that no tick waits for either."""
    cloud = np.random.default_rng(0).uniform((0.5, -0.1, -0.1), (0.51, 0.1, 0.1), (4000, 3))
    model, camera = load_model(), np.zeros(3)
    model.fine(cloud, camera, model.coarse(cloud, camera, "pull"), cloud[0]).over(cloud)


def _read(path: Path) -> Networks:
    header, arrays, _ = (stored := AFFORDANCE_MODELS.format).read(path)
    return restore(Networks(SIZES[header.size]), arrays, path, stored.remedy)


def _point(point: ArrayLike, what: str) -> Array:
    place = np.array(point, float)
    if place.shape != (3,) or not np.isfinite(place).all():
        raise ValueError(f"the {what} must be three finite numbers, not {place}")
    return place
