"""Free paths for one arm, with the rest of the cell standing still. Runs off the tick."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, pairwise

import numpy as np

from sapwood.core.errors import Failure
from sapwood.core.geometry import Array, Pose
from sapwood.drivers.devices.targets import Course, Reach
from sapwood.drivers.motion import ik, rrt
from sapwood.drivers.motion.collision import GIVE, CollisionModel
from sapwood.drivers.motion.lines import TIGHT, follow_lines
from sapwood.drivers.motion.skeleton import Limb

ROOMY = 0.01
"""The metres that a planned path keeps from all that its start and its goal are not nearer to."""
SAMPLES = (1500, 500, 500)
"""The search's budget for the best goal posture, and for each of the next."""
AS_GOOD = 0.7
"""A posture that costs this much more than the best is preferred if the way to it is straight."""
GOOD_ENOUGH = 1.5
"""A posture that costs less than this needs no wider search."""
POSTURES_TRIED = 8
"""From how many free postures a route is tried."""
NEARLY_SINGULAR = 0.05
"""A Jacobian's least singular value, below which a centimetre can take 0.2 rad of the joints."""
UNSTEERABLE = 0.03
"""The same, below which a servo cannot keep the tool on a path."""
FAR_POSTURE = 0.03
"""The share of a course that a posture must gain for each unit that it costs more."""


class Planner:
    def __init__(
        self,
        model: CollisionModel,
        limb: Limb,
        q: Array,
        ignore: frozenset[str],
        clearance: float = 0.0,
        berth: float = 0.0,
    ) -> None:
        """`clearance` is the metres that a goal must keep from the surroundings.

        `berth` is those that a path keeps from clouds and meshes, where there is room.
        """
        self.model, self.limb, self.q = model, limb, q
        self._ignore = {limb.name: ignore}
        self._tight = model.margins(TIGHT, self._ignore)
        self._tight[~model.levers[limb.chain].any(axis=0)] = -np.inf
        if clearance > TIGHT:
            still = np.array([part.frame == 0 and part.owner == part.label for part in model.parts])
            surroundings = still[model.pairs["a"]] | still[model.pairs["b"]]
            self._tight[surroundings & np.isfinite(self._tight)] = clearance
        self._floors = model.floors(q, self._tight)
        self._roomy = np.where(model.pairs["give"] == GIVE, ROOMY, max(berth, ROOMY))
        self._obstruction = ""

    def to_pose(self, target: Pose, generator: np.random.Generator) -> list[Array]:
        """The corners of a path, as the cell's postures."""
        ik.check_pose(self.limb, self.q, target)
        goals = list(islice(self._free_postures(target, ik.EXHAUSTIVE, ik.WIDE), len(SAMPLES)))
        if not goals:
            reason = f"{self.limb.name} cannot reach {target}: {self._why_none(target)}"
            raise Failure(reason, code="unreachable")
        return self._plan(goals, generator)

    def to_joints(self, goal: Array, generator: np.random.Generator) -> list[Array]:
        limb = self.limb
        beyond = np.maximum(limb.lower - goal, goal - limb.upper)
        if beyond[joint := int(beyond.argmax())] > 0:
            low, high, value = np.degrees([limb.lower[joint], limb.upper[joint], goal[joint]])
            raise Failure(
                f"{limb.name} cannot reach that posture: {value:.1f} deg is beyond the limit of "
                f"joint {limb.joint_names[joint]}, which goes from {low:.1f} to {high:.1f} deg",
                code="unreachable",
            )
        if obstruction := self._obstructed(goal):
            reason = f"{limb.name} cannot reach that posture: {obstruction}"
            raise Failure(reason, code="unreachable")
        return self._plan([(goal, 0.0)], generator)

    def reach(self, route: Sequence[Pose]) -> Reach:
        """The best free posture at a route's first pose from which its lines can be followed."""
        try:
            for pose in route:
                ik.check_pose(self.limb, self.q, pose)
        except Failure as failure:
            return Reach(None, reason=failure.reason)
        if not route:
            return Reach(None, reason="the route has no poses")
        reason, lines = "", [[pose] for pose in route[1:]]
        for joints, _ in islice(self._free_postures(route[0], ik.WIDE, ik.NEAR), POSTURES_TRIED):
            start = self.limb.with_joints(self.q, joints)
            way = follow_lines(self.model, [self.limb], start, lines, self._ignore)
            if (stop := way.stop) is None:
                travel = float(np.linalg.norm(joints - self.q[self.limb.chain]))
                jacobians = self.limb.along(way.path[::-4].copy())[1]
                weakest = np.linalg.svd(jacobians, compute_uv=False)[:, -1].min()
                return Reach(joints, travel, near_singularity=bool(weakest < NEARLY_SINGULAR))
            reason = reason or stop.reason
            if stop.by_hand:
                break
        return Reach(None, reason=reason or self._why_none(route[0]))

    def furthest(self, course: Course, later: CollisionModel, ignore: frozenset[str]) -> Reach:
        """The posture from which a course goes furthest. Its sequels are checked in `later`."""
        limb, first, ignored = self.limb, course.route[0], {self.limb.name: ignore}
        for pose in (*course.route, *(pose for poses in course.sequels for pose in poses)):
            ik.check_pose(limb, self.q, pose)
        best, reason, merit = None, "", -math.inf
        for joints, cost in islice(self._free_postures(first, ik.WIDE, ik.WIDE), POSTURES_TRIED):
            if 1 - FAR_POSTURE * cost <= merit:
                break
            start, lines = limb.with_joints(self.q, joints), [[p] for p in course.route[1:]]
            way = follow_lines(self.model, [limb], start, lines, ignored)
            if way.stop:
                reason = reason or way.stop.reason
                continue
            shares = [_share(later, limb, way.path[-1], s, ignored) for s in course.sequels]
            progress = float(np.mean(shares)) if shares else 1.0
            if progress - FAR_POSTURE * cost > merit:
                travel = float(np.linalg.norm(joints - self.q[limb.chain]))
                best, merit = Reach(joints, travel, "", progress), progress - FAR_POSTURE * cost
        return best or Reach(None, reason=reason or self._why_none(first), progress=0.0)

    def _free_postures(self, target: Pose, most: int, least: int) -> Iterator[tuple[Array, float]]:
        """Best first, searching from more seeds only when the postures so far have been used up."""
        self._obstruction, tried = "", np.zeros((0, len(self.limb.chain)))
        for seeds in (n for n in (ik.NEAR, ik.WIDE, ik.EXHAUSTIVE) if least <= n <= most):
            any_free = False
            for joints, cost in zip(*ik.postures(self.limb, self.q, target, seeds), strict=True):
                if seeds == ik.NEAR and cost > GOOD_ENOUGH:
                    break
                if (np.abs(tried - joints).max(axis=1) < 0.1).any():
                    continue
                tried = np.concatenate([tried, joints[None]])
                pair = self._nearest_pair(joints)
                if pair < 0:
                    any_free = True
                    yield joints, float(cost)
                    continue
                mover, other = self.model.sides(pair)
                if mover.hand_of == self.limb.name and other.frame == 0:
                    self._obstruction = self.model.explain(pair)[0]
                    return  # The hand is at the same place in every posture.
                self._obstruction = self._obstruction or self.model.explain(pair)[0]
            if any_free and seeds > ik.NEAR:
                return

    def _why_none(self, target: Pose) -> str:
        return self._obstruction or ik.why_no_posture(self.limb, self.q, target)

    def _nearest_pair(self, joints: Array) -> int:
        """The pair that is furthest inside its margin at a posture, or -1."""
        gaps = self.model.gaps(self.limb.with_joints(self.q, joints), self._floors)
        inside = np.flatnonzero(gaps < self._floors)
        return int(inside[gaps[inside].argmin()]) if len(inside) else -1

    def _obstructed(self, joints: Array) -> str:
        pair = self._nearest_pair(joints)
        return "" if pair < 0 else self.model.explain(pair)[0]

    def _plan(
        self, goals: list[tuple[Array, float]], generator: np.random.Generator
    ) -> list[Array]:
        start, best = self.q[self.limb.chain], goals[0][1]
        corridor = _Corridor(self, goals[0][0], self._roomy)
        for goal, cost in goals:
            if cost <= best + AS_GOOD:
                way = corridor if goal is goals[0][0] else _Corridor(self, goal, self._roomy)
                if way.advance(start, goal) == 1.0:
                    return [self.q, self.limb.with_joints(self.q, goal)]
        obstruction = self.model.explain(corridor.last_pair)[0]
        searches: list[tuple[Array, Array | float, int]] = [
            (goal, ROOMY, n) for (goal, _), n in zip(goals, SAMPLES, strict=False)
        ]
        if self._roomy.max(initial=0) > ROOMY:
            searches.insert(0, (goals[0][0], self._roomy, SAMPLES[1]))
        for goal, margin, samples in [*searches, (goals[0][0], TIGHT, SAMPLES[0])]:
            if path := _Corridor(self, goal, margin).search(samples, generator):
                return [self.limb.with_joints(self.q, corner) for corner in path]
        reason = f"{self.limb.name} found no free path; on the direct one, {obstruction}"
        raise Failure(reason, code="no_path")

    def margins_to(self, goal: Array, margin: Array | float) -> tuple[Array, Array]:
        """The margins for a path to a goal, and the floors for leaving the start."""
        model, wide = self.model, np.where(self._tight > -np.inf, margin, -np.inf)
        leaving = model.floors(self.q, wide)
        arriving = model.floors(self.limb.with_joints(self.q, goal), wide)
        arriving = np.maximum(arriving, self._floors - GIVE)
        margins = np.minimum(np.maximum(leaving, self._tight), arriving)
        return margins, np.minimum(margins, leaving)


def _share(
    model: CollisionModel,
    limb: Limb,
    q: Array,
    poses: Sequence[Pose],
    ignore: Mapping[str, frozenset[str]],
) -> float:
    """How much of the way through some poses can be followed from `q`."""
    lines = follow_lines(model, [limb], q, [[pose] for pose in poses], ignore)
    weakest = np.linalg.svd(limb.along(lines.path)[1], compute_uv=False)[:, -1]
    sound = int(np.append(weakest < UNSTEERABLE, True).argmax())
    if lines.stop is None and sound == len(lines.path):
        return 1.0
    steps = sum(ik.steps_between(*stage) for stage in pairwise([limb.pose_at(q), *poses]))
    return max(sound - 1, 0) / (steps + 1)


class _Corridor:
    """The space that is searched for a path to one goal."""

    def __init__(self, planner: Planner, goal: Array, margin: Array | float) -> None:
        self._model, self._limb, self._goal = planner.model, planner.limb, goal
        self._start = planner.q[planner.limb.chain]
        self._margins, self._leaving = planner.margins_to(goal, margin)
        self._edge = np.stack([planner.q, planner.q])
        self.last_pair = -1

    def advance(self, start: Array, end: Array) -> float:
        self._edge[0, self._limb.chain], self._edge[1, self._limb.chain] = start, end
        floors = self._leaving.copy() if (start == self._start).all() else self._margins
        share, self.last_pair = self._model.sweep(self._edge, self._margins, floors)
        return 1.0 if self.last_pair < 0 else min(share, 0.999)

    def free(self, corners: list[Array]) -> bool:
        """Most lines that are blocked are found so by a look at a few postures, which is cheap."""
        for share in (0.5, 0.2, 0.8):
            for start, end in pairwise(corners):
                self._edge[0, self._limb.chain] = start + share * (end - start)
                if (self._model.gaps(self._edge[0], self._leaving) < self._leaving).any():
                    return False
        return all(self.advance(start, end) == 1.0 for start, end in pairwise(corners))

    def search(self, samples: int, generator: np.random.Generator) -> list[Array] | None:
        limb, ends = self._limb, np.stack([self._start, self._goal])
        lower = np.maximum(limb.lower + ik.LIMIT_INSET, ends.min(axis=0) - math.pi)
        upper = np.minimum(limb.upper - ik.LIMIT_INSET, ends.max(axis=0) + math.pi)

        def sample(newest: Array) -> Array:
            """Mostly near the direct line, so that paths are modest; at times round the tree."""
            kind, scatter = generator.random(), generator.normal(size=len(newest))
            if kind < 0.3:
                return np.asarray(generator.uniform(lower, upper))
            if kind < 0.7:
                near = ends[0] + generator.random() * (ends[1] - ends[0]) + 0.5 * scatter
            else:
                near = newest + generator.uniform(0.02, 0.3) * scatter
            return np.asarray(np.clip(near, lower, upper))

        opening, closing = map(self._way_out, ends)
        inner = rrt.connect(opening, closing, sample, self.advance, samples)
        return inner and rrt.shorten(inner, self.free, generator)

    def _way_out(self, joints: Array) -> list[Array]:
        """A tool that is hemmed in, as in a bin, gets out best backwards or upwards."""
        limb, q = self._limb, self._limb.with_joints(self._edge[0], joints)
        pose, best = limb.pose_at(q), [joints]
        for offset in (-0.2 * pose.rotation[:, 2], np.array([0.0, 0.0, 0.2])):
            traced = ik.trace(limb, q, ik.line(pose, pose.shifted(offset), 24))[0][::6]
            way = [joints]
            for before, after in pairwise(traced):
                if self.advance(before, after) < 1.0:
                    break
                way.append(after)
            best = max(best, way, key=len)
            if len(way) == len(traced) > 2:
                break
        return best
