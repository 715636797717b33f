"""A trained model, asked about raw clouds of the object alone, in metres in the world's frame."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from numpy.typing import ArrayLike

from sapwood.core.geometry import Array
from sapwood.perception.deformer.encoding import DENSE, SIZES, Action, encode
from sapwood.perception.deformer.networks import Networks, stack
from sapwood.perception.deformer.pinch import APART, DEPTH
from sapwood.perception.networks.files import DEFORMER_MODELS
from sapwood.perception.networks.inputs import finite_points
from sapwood.perception.networks.sampling import Points, spread
from sapwood.perception.networks.weights import restore

FEWEST_POINTS = 32
CANDIDATES = 64
"""Points that the classifier tries."""
BLUR = 0.2
"""The distance over which scores are smoothed, as a share of the cloud's RMS radius."""

Method = Literal["dense", "classifier"]


@dataclass(frozen=True, slots=True, eq=False)
class PointScores:
    points: Array
    """Points of the current cloud."""
    scores: Array
    """For each arm, each point's probability of being where to grasp. Arms are in no order."""

    def ranked(self, arm: int = 0) -> Array:
        """The points, best first."""
        return self.points[np.argsort(-self.scores[arm])]

    def best(self, apart: float = APART) -> Array:
        """The likeliest point for each arm, `apart` metres from the other where there is room."""
        if len(self.scores) == 1:
            return self.ranked()[:1]
        from scipy.spatial.distance import cdist

        gaps = cdist(self.points, self.points)
        joint = np.where(gaps >= min(apart, 0.7 * gaps.max()), np.outer(*self.scores), -1)
        return self.points[list(np.unravel_index(joint.argmax(), joint.shape))]


class Deformer:
    """Each answer is the mean of two: for the clouds as they are, and for their mirror images.

    The methods raise ValueError for a cloud that is too small, or a wrong number of arms.
    """

    def __init__(self, networks: Networks) -> None:
        self.networks = networks

    @torch.inference_mode()
    def predict(self, current: ArrayLike, goal: ArrayLike, tool_points: ArrayLike) -> list[Action]:
        """How to move each of the one or two tools that hold the object at these points."""
        tools = np.array(tool_points, float).reshape(-1, 3)
        _check_arms(len(tools))
        if not np.isfinite(tools).all():
            raise ValueError("a tool's point is NaN or infinite")
        clouds = _prepared(current, "current"), _prepared(goal, "goal")
        samples = [
            encode(*clouds, np.roll(tools, -arm, axis=0), self.networks.size, mirrored=mirrored)
            for arm in range(len(tools))
            for mirrored in (False, True)
        ]
        outputs = self.networks.servo(stack(samples)).double().numpy()
        actions = [sample.frame.decode(row) for sample, row in zip(samples, outputs, strict=True)]
        return [
            sample.frame.decode((sample.frame.encode(plain) + sample.frame.encode(mirrored)) / 2)
            for sample, plain, mirrored in zip(
                samples[::2], actions[::2], actions[1::2], strict=True
            )
        ]

    @torch.inference_mode()
    def score_points(
        self, current: ArrayLike, goal: ArrayLike, arms: int = 1, method: Method = "dense"
    ) -> PointScores:
        """Where to grasp the object, as it lies at rest, so as to bring it to the goal."""
        _check_arms(arms)
        points, wanted = _prepared(current, "current"), _prepared(goal, "goal")
        score = {"dense": self._dense, "classifier": self._classify}[method]
        coarse = score(points, wanted, arms).double().numpy()
        squared = np.square(points[: coarse.shape[1], None] - points).sum(axis=2, dtype=float)
        shares = np.exp(-squared / (2 * BLUR**2 * points.var(axis=0).sum() + 1e-12)) + 1e-30
        scores = coarse @ shares / shares.sum(axis=0)
        return PointScores(points.astype(float), scores / scores.sum(axis=1, keepdims=True))

    def _dense(self, points: Points, goal: Points, arms: int) -> torch.Tensor:
        size, nothing = self.networks.size, np.zeros((0, 3))
        samples = [encode(points, goal, nothing, size, mirrored=side) for side in (False, True)]
        logits: torch.Tensor = self.networks.dense(stack(samples))[0]
        plain, mirrored = logits[:, arms - 1 : 2 * arms - 1].softmax(2)
        if (plain * mirrored.flip(0)).sum() > (plain * mirrored).sum():
            mirrored = mirrored.flip(0)
        both: torch.Tensor = plain + mirrored
        return both

    def _classify(self, points: Points, goal: Points, arms: int) -> torch.Tensor:
        tools = points[:CANDIDATES] - (0, 0, DEPTH)
        samples = [encode(points, goal, tool, self.networks.size) for tool in tools]
        logits: torch.Tensor = self.networks.classifier(stack(samples))
        return logits[:, arms - 1].softmax(0).expand(arms, -1)


def load_model(name: str | Path = "compact") -> Deformer:
    """A shipped model's name, or a path. Raises ValueError with a cause and a suggestion."""
    return DEFORMER_MODELS.load(name, _read)


def warm_up() -> None:
    """Compile the kernels and load the shipped model, so that no tick waits for either."""
    cloud = np.random.default_rng(0).uniform(0, 0.1, (2 * DENSE, 3))
    model = load_model()
    model.predict(cloud, cloud, model.score_points(cloud, cloud, 2).best())


def _read(path: Path) -> Deformer:
    header, arrays, _ = (stored := DEFORMER_MODELS.format).read(path)
    return Deformer(restore(Networks(SIZES[header.size]), arrays, path, stored.remedy))


def _prepared(cloud: ArrayLike, which: str) -> Points:
    points = finite_points(cloud, float, f"{which} cloud")
    if len(points) < FEWEST_POINTS:
        raise ValueError(f"the {which} cloud has {len(points)} points, and needs {FEWEST_POINTS}")
    return spread(points, DENSE)


def _check_arms(arms: int) -> None:
    if arms not in (1, 2):
        raise ValueError(f"the model serves one arm or two, not {arms}")
