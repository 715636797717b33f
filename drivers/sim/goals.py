"""Judges a scene's goal from ground truth. Each test returns why it is not met, or None."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.spatial import ConvexHull

from sapwood.core.geometry import Array
from sapwood.drivers.cell import Cell
from sapwood.drivers.sim.building import geoms_of
from sapwood.drivers.sim.furniture_goals import (
    AJAR,
    HALF_OPEN,
    why_not_closed,
    why_not_opened,
    why_not_released,
)
from sapwood.drivers.sim.gripper import SimGripper
from sapwood.drivers.sim.hanging import passes_through
from sapwood.drivers.sim.physics import Physics, Touch
from sapwood.drivers.sim.script_specs import GoalSpec

NEAR = 0.05
"""Metres, when a goal gives no `within`."""
UPRIGHT = np.radians(10)
WALL_TOLERANCE = 0.003
"""Metres by which an object may reach past a container's outside."""
ROCKING = 10.0
"""An object that rocks where it lies counts as put down, up to this many times a calm speed."""
STRAY_SUPPORT = 0.1
"""The share of an object's weight that may rest on something other than its support."""


@dataclass(frozen=True, slots=True)
class Verdict:
    reasons: tuple[str, ...]
    """One for each part of the goal that is not met."""
    measures: Mapping[str, float] = field(default_factory=dict)

    @property
    def met(self) -> bool:
        return not self.reasons


@dataclass(frozen=True, slots=True)
class Judge:
    """Use it while the physics is `awake`."""

    cell: Cell
    physics: Physics
    grippers: Sequence[SimGripper]
    output: Callable[[str], bool]
    start_heights: dict[str, float]

    def verdict(self, goals: Sequence[GoalSpec]) -> Verdict:
        return Verdict(tuple(reason for goal in goals for reason in self._reasons(goal) if reason))

    def _reasons(self, goal: GoalSpec) -> Iterator[str | None]:
        if goal.output is not None:
            for name, wanted in goal.output.items():
                if self.output(name) != wanted:
                    yield f"the output {name} is {'off' if wanted else 'on'}"
            return
        if goal.tool_near is not None:
            yield self._tool_near(goal.tool_near, goal.arm, goal.within or NEAR)
            return
        value = getattr(goal, goal.kind)
        subject, other = value if isinstance(value, tuple) else (value, None)
        for item in self.physics.named(subject):
            if self.physics.bodies[item.name].start in self.physics.hidden:
                yield f"{item.name} is hidden"
            elif goal.kind in ("inside", "on", "hanging"):
                yield self._put_down(goal.kind, item.name, other)
            elif goal.near:
                yield self._near(item.name, self._centre(item.name), other, goal.within or NEAR)
            elif goal.opened:
                yield why_not_opened(self.physics, item.name, goal.part, goal.by or HALF_OPEN)
            elif goal.closed:
                yield why_not_closed(self.physics, item.name, goal.part, goal.within or AJAR)
            elif goal.released:
                yield why_not_released(self.physics, item.name)
            elif goal.upright:
                yield self._upright(item.name, goal.within or UPRIGHT)
            elif goal.lifted:
                rise = self._points(item.name)[:, 2].min() - self.start_heights[item.name]
                yield f"{item.name} rose by only {_cm(rise)}" if rise < other else None
            elif not any(item.name in gripper.pinched() for gripper in self.grippers):
                yield f"{item.name} is not between the fingers of a gripper"

    def _put_down(self, kind: str, name: str, place: str) -> str | None:
        """It is enough for one copy of the place to have it."""
        touches = self.physics.touches(self.physics.bodies[name])
        robots = [touch.other for touch in touches if touch.other in self.physics.robot_bodies]
        test = {"inside": self._inside, "on": self._on, "hanging": self._hanging}[kind]
        others = [item.name for item in self.physics.named(place) if item.name != name]
        why: str | None
        if robots:
            why = f"it is still touching {self.physics.describe(robots[0])}"
        elif place in self.cell.regions and not others:
            inside = self.cell.regions[place].contains(np.add(self._points(name), (0, 0, 1e-3)))
            why = None if inside.all() else "part of it is outside"
        else:
            whys = [test(name, other, touches) for other in others] or ["there is none"]
            why = None if None in whys else whys[0]
        if why is None and kind != "hanging" and not self.physics.calm(name, ROCKING):
            why = "it is still moving"
        return why and f"{name} is not {'hanging on' if kind == 'hanging' else kind} {place}: {why}"

    def _inside(self, name: str, container: str, _: list[Touch]) -> str | None:
        """A tall object may stand or lean above the rim, if its foot is well down inside."""
        pose = self.physics.pose(container)
        if pose.rotation[2, 2] < np.cos(np.pi / 4) and not self.physics.items[container].fixed:
            return f"{container} has tipped over"
        walls, points, centre = self._points(container), self._points(name), self._centre(name)
        bottom, rim, lowest = walls[:, 2].min(), walls[:, 2].max(), points[:, 2].min()
        sides = ConvexHull(walls[:, :2], qhull_options="QJ").equations
        if (beyond := (sides @ (*centre[:2], 1)).max()) > 0:
            return f"it is {_cm(beyond)} outside"
        if centre[2] > rim and lowest > (bottom + rim) / 2:
            return "it is on or above the rim"
        hull = ConvexHull(walls, qhull_options="QJ").equations
        hull = hull[hull[:, 2] < 0.5][:: 1 + len(hull) // 400]
        sunk = points[points[:, 2] < rim - WALL_TOLERANCE][:: 1 + len(points) // 2000]
        if lowest < bottom - WALL_TOLERANCE:
            return "it is underneath"
        if len(sunk) and (sunk @ hull[:, :3].T + hull[:, 3]).max() > WALL_TOLERANCE:
            return "it reaches over the rim and down the outside"
        return None

    def _on(self, name: str, support: str, touches: list[Touch]) -> str | None:
        bodies = self.physics.bodies[support]
        weight = 9.81 * self.physics.model.body_subtreemass[self.physics.bodies[name].start]
        carried = sum(touch.force[2] for touch in touches if touch.other in bodies)
        if carried >= (1 - STRAY_SUPPORT) * weight or (
            carried > 0 and len(_others(touches, bodies)) == 0
        ):
            return None
        strays = _others(touches, bodies)
        if not strays:
            return "it rests on nothing"
        other = self.physics.describe(max(strays, key=lambda touch: touch.force[2]).other)
        return f"it rests {'partly ' if carried > 0 else ''}on {other}"

    def _hanging(self, name: str, rack: str, touches: list[Touch]) -> str | None:
        bodies = self.physics.bodies[rack]
        if strays := _others(touches, bodies):
            return f"it touches {self.physics.describe(strays[0].other)}"
        mesh = self.physics.items[name].shape.mesh.moved(self.physics.pose(name))
        lifting = sorted((t for t in touches if t.force[2] > 0), key=lambda t: -t.force[2])
        pegs = [
            t for t in lifting if passes_through(self._solid(rack, t.other_geom), t.point, mesh)
        ]
        if not pegs:
            return "no peg passes through its handle"
        if sum(t.force[2] for t in pegs) < 0.3 * sum(t.force[2] for t in touches):
            return "its weight is not on the peg"
        return None

    def _near(self, name: str, point: Array, place: str | Array, within: float) -> str | None:
        if isinstance(place, str):
            targets = [self._centre(i.name) for i in self.physics.named(place) if i.name != name]
        else:
            targets, place = [place], str(place.round(3).tolist())
        gap = min((float(np.linalg.norm(target - point)) for target in targets), default=np.inf)
        return (
            f"{name} is {_cm(gap)} from {place}, more than {_cm(within)}" if gap > within else None
        )

    def _tool_near(self, place: str | Array, arm: str | None, within: float) -> str | None:
        whys = [
            self._near(
                f"{name}'s tool", self.physics.site_pose(f"{name}/tool").position, place, within
            )
            for name in ([arm] if arm else self.cell.arms)
        ]
        return None if None in whys else whys[0]

    def _upright(self, name: str, within: float) -> str | None:
        tilt = np.arccos(np.clip(self.physics.pose(name).rotation[2, 2], -1, 1))
        return f"{name} is tilted by {np.degrees(tilt):.0f} deg" if tilt > within else None

    def _points(self, name: str) -> Array:
        return self.physics.pose(name).apply(self.physics.items[name].shape.mesh.vertices)

    def _centre(self, name: str) -> Array:
        """Of mass."""
        return np.array(self.physics.data.subtree_com[self.physics.bodies[name].start])

    def _solid(self, name: str, geom: int) -> Array:
        """The points of one of an object's convex parts."""
        physics, parts = self.physics, self.physics.items[name].shape.convex_parts
        if parts:
            first = geoms_of(physics.model, physics.bodies[name]).start
            return physics.pose(name).apply(parts[geom - first])
        centre, half = physics.model.geom_aabb[geom].reshape(2, 3)
        box = centre + half * (np.indices((2, 2, 2)).reshape(3, -1).T * 2 - 1)
        return np.array(
            box @ physics.data.geom_xmat[geom].reshape(3, 3).T + physics.data.geom_xpos[geom]
        )


def _others(touches: list[Touch], bodies: range) -> list[Touch]:
    return [touch for touch in touches if touch.other not in bodies]


def _cm(metres: float) -> str:
    return f"{metres * 100:.1f} cm"
