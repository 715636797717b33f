"""Sets and judges retraction, joining and wrapping, from ground truth.

The measures are those of the DeformerNet paper.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from sapwood.core.geometry import Array
from sapwood.drivers.sim.items import stream
from sapwood.drivers.sim.soft_specs import SoftGoal
from sapwood.drivers.sim.soft_world import SoftWorld
from sapwood.drivers.sim.surgical_specs import Connected, Retracted, Wrapped
from sapwood.perception.servoing.curves import (
    at_shares,
    frechet_distance,
    lengths_along,
    smoothed,
    split,
)
from sapwood.perception.servoing.cylinders import Cylinder, coverage
from sapwood.perception.servoing.placed_goal import unit

PINS_CLEAR = 0.03
"""Metres by which a drawn plane must have the pins on its good side."""
DRAWS = 200
CURVE_POINTS = 9
"""How many points of a drawn curve the mission is given."""
UP = np.array([0.0, 0.0, 1.0])


@dataclass(slots=True)
class SurgicalJudge:
    world: SoftWorld
    seed: int
    measures: dict[str, float]
    _asked: dict[str, Array] = field(default_factory=dict)

    def brief(self, goal: SoftGoal, given: Mapping[str, object]) -> dict[str, object]:
        """What is drawn for the mission, unless it was `given`. Raises `ValueError`."""
        rng = stream(self.seed, "goal", *goal.objects)
        match goal:
            case Retracted():
                drawn = dict(zip(("point", "normal"), self._plane(goal, rng), strict=True))
            case Connected():
                drawn = {"curve": self._arch(goal, rng)}
            case _:
                drawn = {}
        told = {name: value for name, value in drawn.items() if given.get(name) is None}
        self._asked |= {name: np.array(told.get(name, given.get(name)), float) for name in drawn}
        return {name: value.tolist() for name, value in told.items()}

    def reasons(self, goal: SoftGoal) -> Iterator[str]:
        """Why a goal is not met."""
        self.measures["true_strain"] = max(self.world.flexes[name].strain for name in goal.objects)
        match goal:
            case Retracted():
                yield from self._retracted(goal)
            case Connected():
                yield from self._connected(goal)
            case Wrapped():
                yield from self._wrapped(goal)

    def _retracted(self, goal: Retracted) -> Iterator[str]:
        flex, point, normal = (
            self.world.flexes[goal.object],
            self._asked["point"],
            self._asked["normal"],
        )
        start, now = (((x - point) @ unit(normal)).min() for x in (flex.shape.nodes, flex.nodes))
        self.measures |= {"start_past": float(start), "true_past": float(now)}
        self.measures |= {"start_passed": float(start >= 0), "true_passed": float(now >= 0)}
        if now < 0:
            yield f"{goal.object} is {-1000 * now:.1f} mm on the wrong side of the plane"

    def _connected(self, goal: Connected) -> Iterator[str]:
        flexes, curve = [self.world.flexes[name] for name in goal.tubes], self._asked["curve"]
        lines = [self._backbone(flex.name, flex.nodes) for flex in flexes]
        rests = [self._backbone(flex.name, flex.shape.nodes) for flex in flexes]
        self.measures["start_apart"] = math.dist(rests[0][-1], rests[1][-1])
        self.measures["true_apart"] = apart = math.dist(lines[0][-1], lines[1][-1])
        if apart > goal.within:
            yield f"the ends are {1000 * apart:.1f} mm apart, more than {1000 * goal.within:g} mm"
        if len(np.unique(curve.reshape(-1, 3).round(3), axis=0)) < 2:
            yield "the curve has no length"
            return
        if math.dist(curve[0], lines[0][0]) > math.dist(curve[-1], lines[0][0]):
            curve = curve[::-1]
        first, second = (lengths_along(line)[-1] for line in rests)
        parts = split(smoothed(curve), first / (first + second))
        for key, pair in (("start_frechet", rests), ("true_frechet", lines)):
            even = [at_shares(line, np.linspace(0, 1, len(parts[0]))) for line in pair]
            self.measures[key] = off = sum(map(frechet_distance, even, parts))
        if off > goal.curve_within:
            yield f"the tubes are {1000 * off:.0f} mm from the curve, by Fréchet distance"

    def _wrapped(self, goal: Wrapped) -> Iterator[str]:
        flex, (pose, points) = self.world.flexes[goal.object], self.world.rigid(goal.around)
        middle = (points.min(axis=0) + points.max(axis=0)) / 2
        radius, length = np.hypot(*(points - middle)[:, :2].T).max(), np.ptp(points[:, 2])
        cylinder = Cylinder(pose.apply(middle), pose.rotation[:, 2], radius, length)
        for key, nodes in (("start_coverage", flex.shape.nodes), ("true_coverage", flex.nodes)):
            surface = flex.shape.surface(nodes)
            self.measures[key] = covered = coverage(cylinder, surface.vertices[surface.faces])
        if covered < goal.at_least:
            yield f"{covered:.1%} of {goal.around} is covered, less than {goal.at_least:.0%}"

    def _plane(self, goal: Retracted, rng: np.random.Generator) -> tuple[Array, Array]:
        item = self.world.items[goal.object]
        line = self._backbone(goal.object, item.shape.nodes)
        x, y, _ = line[0] - line[-1]
        for _ in range(DRAWS):
            point = line[0] + goal.at.draw(rng) * (line[-1] - line[0])
            turn, lean = math.atan2(y, x) + goal.turn.draw(rng), goal.lean.draw(rng)
            normal = np.array([math.cos(turn), math.sin(turn), math.tan(lean)]) * math.cos(lean)
            if ((item.shape.nodes[item.pinned] - point) @ normal).min() >= PINS_CLEAR:
                return point, normal
        raise ValueError(
            f"no such plane has the pins of '{goal.object}' on its good side\nMake `at` larger."
        )

    def _arch(self, goal: Connected, rng: np.random.Generator) -> Array:
        """A Bézier curve that leaves each pin along its tube, and bulges to the right length."""
        a, b = (self._backbone(name, self.world.items[name].shape.nodes) for name in goal.tubes)
        length = goal.stretch.draw(rng) * (lengths_along(a)[-1] + lengths_along(b)[-1])
        middle, aside = (a[0] + b[0]) / 2, unit(np.cross(UP, b[0] - a[0]))
        aside *= math.copysign(1, aside @ (a[-1] + b[-1] - 2 * middle))
        rise = goal.rise.draw(rng)
        t = np.linspace(0, 1, 100)[:, None]
        shares = np.hstack([math.comb(4, k) * t**k * (1 - t) ** (4 - k) for k in range(5)])
        for bulge in np.linspace(0, 2 * length, 1000):
            top = middle + bulge * (math.cos(rise) * aside + math.sin(rise) * UP)
            curve = shares @ [a[0], (2 * a[0] + a[-1]) / 3, top, (2 * b[0] + b[-1]) / 3, b[0]]
            if lengths_along(curve)[-1] >= length:
                break
        return at_shares(curve, np.linspace(0, 1, CURVE_POINTS))

    def _backbone(self, name: str, nodes: Array) -> Array:
        """The middles of an object's sections, from its pinned end."""
        item = self.world.items[name]
        if not len(item.pinned):
            raise ValueError(f"'{name}' is not pinned\nGive it `soft: {{pinned: -x}}`.")
        along = item.pose.inverse().apply(item.shape.nodes)[:, 0].round(6)
        if along[item.pinned].mean() > along.mean():
            along = -along
        return np.array([nodes[along == x].mean(axis=0) for x in np.unique(along)])
