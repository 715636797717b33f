"""A scene: what only the simulator knows. Loading it checks it against the cell."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, StrictBool

from sapwood.core.documents import Document, load_document
from sapwood.core.problems import InvalidInput, Position, Problem
from sapwood.core.units import Angle, Duration, Number
from sapwood.core.validation import Loc, Spec, validate
from sapwood.drivers.cell import Cell
from sapwood.drivers.sim.approach_specs import Start
from sapwood.drivers.sim.chance import Chance
from sapwood.drivers.sim.object_specs import ObjectSpec, PoseChance
from sapwood.drivers.sim.scene_checks import scene_mistakes
from sapwood.drivers.sim.script_specs import EventSpec, GoalSpec


class CameraFlaws(Spec):
    mounting_error: PoseChance | None = None
    """Where the lens really is, in the frame that the cell gives it."""
    noise: Chance[Annotated[Number, Field(ge=0, le=20)]] = Chance((1.0,))
    """A multiple of the usual error in depth."""
    stereo: StrictBool | None = None
    """In place of the cell's setting."""
    latency: Chance[Annotated[Duration, Field(ge=0, le=10)]] = Chance((0.03,))


class BaseFlaws(Spec):
    distance_drift: Chance[Annotated[Number, Field(ge=-0.5, le=0.5)]] = Chance((0.0,))
    """The share by which odometry overstates each distance."""
    heading_drift: Chance[Angle] = Chance((0.0,))
    """The turn that odometry wrongly adds for each metre driven."""
    start: Start | None = None
    """Without one it starts at the origin."""
    start_error: PoseChance | None = None
    """Where odometry has it at the start, in the frame of where it is."""


class SceneSpec(Spec):
    version: Literal[1] = 1
    description: str = ""
    objects: dict[str, ObjectSpec] = Field(default_factory=dict)
    inputs: dict[str, StrictBool] = Field(default_factory=dict)
    """The inputs' values at the start. Others start false."""
    cameras: dict[str, CameraFlaws] = Field(default_factory=dict)
    bases: dict[str, BaseFlaws] = Field(default_factory=dict)
    events: tuple[EventSpec, ...] = ()
    goal: tuple[GoalSpec, ...] = ()


@dataclass(frozen=True, slots=True, eq=False)
class Scene:
    spec: SceneSpec
    document: Document | None = None

    def position(self, *loc: str | int, key: bool = False) -> Position:
        return self.document.position(loc, key=key) if self.document else Position("scene")

    def problem(self, loc: Loc, error: Exception) -> Problem:
        return Problem.of(self.position(*loc), error)


def load_scene(path: Path | str, cell: Cell) -> Scene:
    """Raises `InvalidInput` with every problem that shows without reading a mesh."""
    document = load_document(Path(path))
    scene = Scene(validate(SceneSpec, document), document)
    if problems := [mistake.within(document) for mistake in scene_mistakes(scene.spec, cell)]:
        raise InvalidInput.in_order(problems)
    return scene


def prepare_scene(scene: Scene) -> None:
    """Read every mesh and model, and cache its convex parts. Raises `InvalidInput`."""
    from sapwood.drivers.sim.sources import check_sources

    check_sources(scene)
