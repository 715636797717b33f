"""The goals that are watched all through a run: facing an object, and touching nothing."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from sapwood.core.geometry import Array, Pose
from sapwood.drivers.cell import Cell
from sapwood.drivers.sim.approach_specs import Facing
from sapwood.drivers.sim.physics import Physics
from sapwood.drivers.sim.script_specs import GoalSpec
from sapwood.perception.pose.stances import TILT, stances

STANDOFF = 0.3
"""Metres, when neither the goal nor the mission gives one."""
CAUGHT_UP = 0.02
"""Following counts from when the tool first comes this many metres near its place."""
SAMPLE_PERIOD = 0.05
"""Seconds between two measurements of following."""


class FacingWatch:
    def __init__(self, goal: Facing, cell: Cell, physics: Physics) -> None:
        self._goal, self._physics, self._arms = goal, physics, list(cell.arms)
        self._item = item = physics.named(goal.object)[0]
        points = item.shape.mesh.vertices
        self._object_from_target, self._corners = Pose(), np.array([points.min(0), points.max(0)])
        if goal.marker and item.marker:
            self._object_from_target, self._corners = item.marker.pose, np.zeros((2, 3))
        self._errors: list[float] = []
        self._following, self._due = False, 0.0
        self.brief({})

    def brief(self, params: Mapping[str, object]) -> None:
        def setting(name: str, default: float) -> float:
            values = getattr(self._goal, name), params.get(name)
            return next((value for value in values if isinstance(value, int | float)), default)

        self._standoff, self._tilt = setting("standoff", STANDOFF), setting("tilt", TILT)

    def watch(self) -> None:
        """Every sample counts, from catching up with the object until it is hidden."""
        if self._goal.rms and self._physics.time >= self._due - 1e-9:
            self._due = self._physics.time + SAMPLE_PERIOD
            distance = self._error()[0]
            self._following = not self._hidden and (self._following or distance < CAUGHT_UP)
            self._errors += [distance] * self._following

    def judge(self, measures: dict[str, float]) -> Iterator[str]:
        goal, name = self._goal, self._item.name
        if self._hidden:
            yield f"{name} is hidden"
        elif goal.rms is None:
            distance, angle = self._error()
            measures |= {"position_error": distance, "angle_error": angle}
            if distance > goal.within or angle > goal.angle:
                off = f"{1000 * distance:.1f} mm and {math.degrees(angle):.1f} deg"
                yield f"the tool is {off} from facing {name}"
        elif not self._following:
            yield f"the tool has not caught up with {name}"
        if goal.rms and self._errors:
            rms, time = math.sqrt(np.square(self._errors).mean()), len(self._errors) * SAMPLE_PERIOD
            measures |= {"tracking_rms": rms, "tracking_time": time}
            if rms > goal.rms:
                yield f"the tool followed {name} with an RMS error of {1000 * rms:.1f} mm"
            if time < goal.during:
                yield f"the tool followed {name} for only {time:.1f} s"

    @property
    def _hidden(self) -> bool:
        return self._physics.bodies[self._item.name].start in self._physics.hidden

    def _error(self) -> tuple[float, float]:
        """From the stance that some arm's tool is nearest to."""
        errors = []
        for arm in self._arms:
            target = self._physics.pose(self._item.name) @ self._object_from_target
            tool = target.inverse() @ self._physics.site_pose(f"{arm}/tool")
            places = stances(target.rotation, self._corners, self._standoff, self._tilt)
            tool = _turned_to_x(tool, self._corners.mean(axis=0)) if self._goal.round else tool
            best = max(places, key=lambda s: np.vdot(s.target_from_tool.rotation, tool.rotation))
            errors.append(best.target_from_tool.distance_to(tool))
        return min(errors)


def _turned_to_x(tool: Pose, centre: Array) -> Pose:
    x, y, _ = tool.position - centre
    return Pose(centre) @ Pose.from_xyz_rpy(rpy=(0, 0, -math.atan2(y, x))) @ tool.shifted(-centre)


class CollisionWatch:
    """Notes the first contact of a robot with anything. Grippers may touch the `allowed`."""

    def __init__(self, allowed: Sequence[str], cell: Cell, physics: Physics) -> None:
        self._physics, self._first = physics, ""
        self._allowed = {item.name for name in allowed for item in physics.named(name)}
        self._grippers = set(cell.grippers)
        self._robot = np.isin(physics.model.geom_bodyid, physics.robot_bodies)

    def brief(self, params: Mapping[str, object]) -> None:
        """It needs no settings."""

    def watch(self) -> None:
        physics = self._physics
        if self._first or not physics.data.ncon:
            return
        geoms, depths = physics.data.contact.geom, physics.data.contact.dist
        touching = geoms[self._robot[geoms].any(axis=1) & (depths < 0)]
        for bodies in physics.model.geom_bodyid[touching].tolist():
            robot, other = map(physics.describe, sorted(bodies, key=lambda body: body or math.inf))
            if robot not in self._grippers or other not in {robot, *self._allowed}:
                self._first = f"{robot} hit {other} at {physics.time:.2f} s"

    def judge(self, measures: dict[str, float]) -> Iterator[str]:
        measures["collided"] = bool(self._first)
        if self._first:
            yield self._first


def watches(
    goals: Sequence[GoalSpec], cell: Cell, physics: Physics
) -> list[FacingWatch | CollisionWatch]:
    facing = [FacingWatch(goal.facing, cell, physics) for goal in goals if goal.facing]
    allowed = [goal.touches_only for goal in goals if goal.touches_only is not None]
    return [*facing, *(CollisionWatch(names, cell, physics) for names in allowed)]
