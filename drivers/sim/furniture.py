"""A trial's doors, drawers and lids, whether generated or read from a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import mujoco
import numpy as np

from sapwood.core.geometry import Array, Pose
from sapwood.drivers.sim.object_specs import ObjectSpec
from sapwood.perception.mesh import join_meshes
from sapwood.perception.shapes.articulated.catalogue import DESIGN, chosen_part, generate_furniture
from sapwood.perception.shapes.articulated.furniture import Furniture
from sapwood.perception.shapes.articulated.physics import (
    furniture_spec,
    lock,
    set_limits,
    set_resistance,
)
from sapwood.perception.shapes.shape import Shape


@dataclass(frozen=True, slots=True)
class Mover:
    """A door, drawer or lid, by the name of its joint."""

    name: str
    shut: float
    """The joint's position."""
    travel: float
    """From shut to wide open, which may be negative."""
    lever: float
    """Metres that its free edge moves for each unit of the joint."""
    start: float

    def share(self, position: float) -> float:
        return abs((position - self.shut) / self.travel)


@dataclass(frozen=True, slots=True, eq=False)
class Assembly:
    """Bodies and joints, and their surface with everything shut."""

    spec: mujoco.MjSpec
    shape: Shape
    movers: tuple[Mover, ...]
    clearance: float = 0.0
    """Metres by which it is raised when it is fixed, so that no door drags on the ground."""
    design: Furniture | None = None
    """If it is generated."""


def generated(
    category: str, item: ObjectSpec, sizes: Mapping[str, float], rng: np.random.Generator
) -> Assembly:
    drawn = {key: value.draw(rng) for key, value in item.given(*DESIGN, "handle_friction").items()}
    drawn |= sizes
    design = generate_furniture(category, rng, **drawn)
    spec = furniture_spec(design)
    if item.colour:
        rgba = (*np.divide(item.colour.draw(rng), 255), 1)
        for geom in (geom for geom in spec.geoms if not geom.name):
            geom.rgba = rgba
    movers = tuple(Mover(part.name, 0.0, part.travel, part.lever, 0.0) for part in design.parts)
    return Assembly(spec, Shape(join_meshes(design.meshes()), ()), movers, design=design)


def adjusted(assembly: Assembly, item: ObjectSpec, rng: np.random.Generator) -> Assembly:
    """Opened, locked, jammed or stiffened as the scene says. This changes its `spec`."""
    state = {key: v.draw(rng) for key, v in item.given("locked", "jams_at", "resistance").items()}
    movers = list(assembly.movers)
    if not movers and (keys := [*state, *item.given("open")]):
        raise ValueError(
            f"it has no door, drawer or lid for `{keys[0]}` to act on\n"
            "Give the file a hinge or a slide."
        )
    if item.open:
        names = [mover.name for mover in movers]
        index = names.index(chosen_part(names, item.part.draw(rng) if item.part else None, rng))
        ajar = movers[index]
        movers[index] = replace(ajar, start=ajar.shut + item.open.draw(rng) * ajar.travel)
    for mover in movers:
        if "resistance" in state:
            set_resistance(assembly.spec.joint(mover.name), state["resistance"], mover.lever)
        if state.get("locked") or state.get("jams_at") == mover.share(mover.start):
            lock(assembly.spec, mover.name, mover.start, mover.lever)
        elif "jams_at" in state:
            beyond = mover.share(mover.start) > state["jams_at"]
            ends = mover.shut + mover.travel * np.array([beyond, state["jams_at"]])
            set_limits(assembly.spec, mover.name, *ends)
    return replace(assembly, movers=tuple(movers))


@lru_cache(maxsize=1)
def outline(design: Furniture, movers: tuple[Mover, ...]) -> Array:
    """Points all over a generated piece as it starts, with its open parts."""
    meshes = zip(design.meshes(), design.poses([mover.start for mover in movers]), strict=True)
    return np.concatenate([pose.apply(mesh.vertices) for mesh, pose in meshes])


def floor_behind(design: Furniture, movers: Sequence[Mover], name: str | None) -> Pose:
    """The middle of the floor behind a door or under a lid, or in a drawer, as the trial starts."""
    names = [part.name for part in design.parts]
    index = names.index(chosen_part(names, name or names[0], np.random.default_rng(0)))
    part = design.parts[index]
    floor = Pose().shifted((*part.space.mean(axis=0)[:2], part.space[0, 2]))
    return part.motion(movers[index].start) @ floor if part.name.startswith("drawer") else floor
