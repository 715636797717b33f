"""How far things are open, and how hard the robots have pushed them."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from sapwood.drivers.sim.physics import Physics
from sapwood.drivers.sim.script_specs import GoalSpec

HALF_OPEN = 0.5
"""The share of its travel that opens a part, when a goal gives no `by`."""
AJAR = 0.01
"""Metres by which the free edge of a closed part may stand out, when a goal gives no `within`."""


def openings(physics: Physics, name: str) -> dict[str, float]:
    """How far each of an object's parts is open, as a share of its travel."""
    item = physics.items[name]
    return {
        mover.name: mover.share(float(physics.data.joint(item.joint_name(mover)).qpos[0]))
        for mover in item.movers
    }


def why_not_opened(physics: Physics, name: str, part: str | None, by: float) -> str | None:
    """One part is enough."""
    if not (shares := _chosen(physics, name, part)):
        return _lacking(name, part)
    widest = max(shares, key=shares.__getitem__)
    if shares[widest] >= by - 1e-3:
        return None
    return f"{name} is not opened to {by:.0%}: {widest} is {shares[widest]:.1%} open"


def why_not_closed(physics: Physics, name: str, part: str | None, within: float) -> str | None:
    if not (shares := _chosen(physics, name, part)):
        return _lacking(name, part)
    sweeps = {mover.name: abs(mover.travel) * mover.lever for mover in physics.items[name].movers}
    gap, widest = max((share * sweeps[key], key) for key, share in shares.items())
    if gap <= within:
        return None
    return f"{name} is not closed: {widest} is {shares[widest]:.1%} open, {gap * 100:.1f} cm"


def why_not_released(physics: Physics, name: str) -> str | None:
    others = [touch.other for touch in physics.touches(physics.bodies[name])]
    robots = [body for body in others if body in physics.robot_bodies]
    return f"{physics.describe(robots[0])} is still touching {name}" if robots else None


class FurnitureWatch:
    """Keeps the greatest net force of the robots on furniture. A grip's squeeze cancels out."""

    def __init__(self, goals: Sequence[GoalSpec], physics: Physics) -> None:
        limits = [goal.gentle for goal in goals if goal.gentle]
        self._limits = [(item.name, most) for name, most in limits for item in physics.named(name)]
        names = [name for goal in goals if (name := goal.opened or goal.closed)]
        self._judged = [item.name for name in names for item in physics.named(name)]
        self._peaks = dict.fromkeys([*self._judged, *(name for name, _ in self._limits)], 0.0)
        self._physics = physics

    def brief(self, params: Mapping[str, object]) -> None:
        """It needs no settings."""

    def watch(self) -> None:
        physics = self._physics
        for name, peak in self._peaks.items():
            touches = physics.touches(physics.bodies[name]) if physics.data.ncon else ()
            if forces := [touch.force for touch in touches if touch.other in physics.robot_bodies]:
                self._peaks[name] = max(peak, float(np.linalg.norm(np.sum(forces, axis=0))))

    def judge(self, measures: dict[str, float]) -> Iterator[str]:
        if self._peaks:
            measures["peak_contact_force"] = max(self._peaks.values())
        if shares := [s for name in self._judged for s in openings(self._physics, name).values()]:
            measures["share_open"] = max(shares)
        for name, most in self._limits:
            if (peak := self._peaks[name]) > most:
                yield f"{name} felt {peak:.0f} N, more than {most:g} N"


def _chosen(physics: Physics, name: str, part: str | None) -> dict[str, float]:
    return {key: share for key, share in openings(physics, name).items() if part in (None, key)}


def _lacking(name: str, part: str | None) -> str:
    return f"{name} has no part '{part}'" if part else f"{name} has no door, drawer or lid"
