"""Reads a mission with its cell and scene, and checks them together. Connects to nothing."""

from __future__ import annotations

import os
import pkgutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import sapwood.missions
import sapwood.skills
from sapwood.core.problems import InvalidInput, Position, Problem
from sapwood.core.validation import suggest
from sapwood.core.workers import warm_up_modules
from sapwood.drivers.cell import Cell, load_cell
from sapwood.drivers.inventory import inventory
from sapwood.drivers.mesh_checks import bad_objects, bad_obstacles
from sapwood.runtime.model_agreement import disagreements
from sapwood.runtime.pose_sources import LEARNED, lacking_torch, load_pose_models, pose_models
from sapwood.trees.checker import check_library, compile_condition, compile_mission
from sapwood.trees.loader import MissionFile, read_mission
from sapwood.trees.plan import Condition, Plan
from sapwood.trees.registry import SkillRegistry

if TYPE_CHECKING:
    from sapwood.drivers.sim.scene import Scene

SHIPPED = Path(sapwood.missions.__file__).parent

PathLike = str | os.PathLike[str]
T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Mission:
    """A mission that has passed the check, with all that it runs in."""

    file: MissionFile
    plan: Plan
    cell: Cell | None
    scene: Scene | None
    pause_when: Condition | None
    settings: Mapping[str, object] = field(default_factory=dict)
    """The parameters that were set, as they were given."""
    adapt: Callable[[Plan], Plan] | None = None
    """What is done to its plan each time that it is compiled, such as a test's stubbing."""

    @property
    def name(self) -> str:
        return self.file.path.stem

    @property
    def modules(self) -> list[str]:
        """The heavy modules that a run needs."""
        motion = ["sapwood.drivers.motion.setup"] if self.cell else []
        learned = [LEARNED] if pose_models(self.plan) else []
        return (
            motion + learned + sorted({name for skill in self.plan.skills for name in skill.loads})
        )

    def afresh(self, params: Mapping[str, object]) -> Mission:
        """The same mission with its plugins imported again, and so without what they remember."""
        plan = compile_mission(self.file, skills_for(), inventory(self.cell), params)
        return replace(self, plan=self.adapt(plan) if self.adapt else plan, settings=params)

    def warm_up(self) -> None:
        """Import and compile now what would otherwise delay a tick."""
        warm_up_modules(self.modules)
        load_pose_models(self.plan)


def bad_option(typed: str, cause: str, suggestion: str) -> InvalidInput:
    """The error for an argument or option, which is shown as it would be typed."""
    return InvalidInput([Problem(Position("<options>", 1, 1, typed), cause, suggestion)])


@contextmanager
def as_bad_input(typed: str) -> Iterator[None]:
    """Reports a `ValueError` that has a cause and a suggestion as the user's mistake."""
    try:
        yield
    except ValueError as error:
        cause, _, advice = str(error).partition("\n")
        if not advice:
            raise
        raise bad_option(typed, cause, advice) from error


def locate(name: PathLike, kind: str = "mission") -> Path:
    """The user's file of that name, with or without its `.yaml`, or else the shipped one."""
    folder = SHIPPED if kind == "mission" else SHIPPED / f"{kind}s"
    for start in (Path(), folder, SHIPPED):
        for spelling in (os.fspath(name), f"{os.fspath(name)}.yaml"):
            if os.path.isfile(start / spelling):  # noqa: PTH113  # `is_file` raises on long names.
                return start / spelling
    beside = Path(name).parent
    nearby = beside.glob("*.y*ml") if os.path.isdir(beside) else ()  # noqa: PTH112
    choices = [*map(str, nearby), *(path.stem for path in folder.glob("*.yaml"))]
    typed = os.fspath(name) if kind == "mission" else f"--{kind} {os.fspath(name)}"
    raise bad_option(typed, f"there is no {kind} '{os.fspath(name)}'", suggest(name, choices))


def skills_for(mission: PathLike | None = None) -> SkillRegistry:
    """The shipped and installed skills, and those of a mission's plugins."""
    modules = pkgutil.iter_modules(sapwood.skills.__path__, "sapwood.skills.")
    skills = SkillRegistry([module.name for module in modules])
    if mission is not None:
        plugins = read_mission(locate(mission), SHIPPED).plugins
        skills, problems = skills.with_plugins({p: site.position for p, site in plugins.items()})
        if problems:
            raise InvalidInput(problems)
    return skills


def check_file(
    path: PathLike, cell: PathLike | None, scene: PathLike | None, params: Mapping[str, object]
) -> Mission | None:
    """Check a mission, or else a library of subtrees, for which there is nothing to return."""
    file = read_mission(locate(path), SHIPPED)
    if file.is_library:
        check_library(file, skills_for())
        return None
    return check_mission(file, cell, scene, params)


def check_mission(
    mission: PathLike | MissionFile,
    cell: PathLike | None = None,
    scene: PathLike | None = None,
    params: Mapping[str, object] | None = None,
    *,
    simulated: bool = True,
) -> Mission:
    """Raises `InvalidInput` with the problems of all the files. Hardware has no use for a scene."""
    problems: list[Problem] = []

    def attempt(step: Callable[[], T]) -> T | None:
        try:
            return step()
        except InvalidInput as invalid:
            problems.extend(invalid.problems)
            return None

    file = mission if isinstance(mission, MissionFile) else read_mission(locate(mission), SHIPPED)
    cell_path = locate(cell, "cell") if cell else file.cell
    scene_path = locate(scene, "scene") if scene else file.scene
    loaded = attempt(lambda: load_cell(cell_path)) if cell_path else None
    cell_is_bad = not loaded and bool(cell_path or file.top.get("cell"))
    resources = inventory(loaded)
    known = None if cell_is_bad else resources
    plan = attempt(lambda: compile_mission(file, skills_for(), known, params))
    problems += disagreements(plan) + lacking_torch(plan) if plan else []
    pause_when = staged = None
    if loaded and (text := loaded.pause_when):
        where = loaded.position("pause_when")
        pause_when = attempt(lambda: compile_condition(text, where, resources))
    if simulated and scene_path and not cell_is_bad:
        staged = attempt(lambda: _load_scene(scene_path, loaded))
    problems += bad_obstacles(loaded) if loaded else []
    problems += bad_objects(staged) if staged else []
    if problems or plan is None:
        raise InvalidInput(problems)
    return Mission(file, plan, loaded, staged, pause_when, params or {})


def _load_scene(path: Path, cell: Cell | None) -> Scene:
    from sapwood.drivers.sim.scene import load_scene

    if cell is None:
        advice = "Add `cell:` to the mission, or pass --cell."
        raise InvalidInput([Problem(Position(str(path)), "a scene needs a cell", advice)])
    return load_scene(path, cell)
