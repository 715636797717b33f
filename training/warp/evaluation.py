"""Measuring grasp transfer: the authors' placement test, and the whole missions."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import Any
from uuid import uuid4

from sapwood.core.documents import load_document
from sapwood.core.validation import suggest
from sapwood.drivers.sim.scene import prepare_scene
from sapwood.drivers.sim.sources import mesh_shape, object_from_file
from sapwood.perception.mesh_files import LARGEST
from sapwood.perception.shapes.shape import Shape
from sapwood.perception.warp.demonstration import load_demonstration
from sapwood.runtime.api import TIME_LIMIT
from sapwood.runtime.batch import map_unordered
from sapwood.runtime.checked import SHIPPED, Mission, PathLike, bad_option, check_mission
from sapwood.runtime.trials import check_batch
from sapwood.training.missions import timed_run
from sapwood.training.warp.placement_test import ORIENTATIONS, attempt, lay_out
from sapwood.training.warp.tasks import TASKS

MISSIONS = {"hang_mug": "mug_on_rack", "stack_bowl": "bowl_on_mug", "box_bottle": "bottle_in_box"}
"""The placement test's task for each mission."""
TESTS = (*ORIENTATIONS, "mission")
AXES = ("x", "y", "z", "-x", "-y", "-z")


@dataclass(frozen=True, slots=True)
class Case:
    """One row of the table."""

    task: str
    test: str
    mesh: Path | None = None
    scale: float = 1.0
    up: str = "z"
    cell: PathLike | None = None


@dataclass(frozen=True, slots=True)
class Run:
    seed: int
    reason: str | None
    """Why it did not pass, or None."""
    false_success: bool = False
    mission_time: float = 0.0
    cpu_time: float = 0.0


@dataclass(frozen=True, slots=True)
class Row:
    case: Case
    runs: tuple[Run, ...] = field(repr=False)

    @property
    def passed(self) -> int:
        return sum(run.reason is None for run in self.runs)

    @property
    def false_successes(self) -> int:
        return sum(run.false_success for run in self.runs)

    @property
    def real_time_factor(self) -> float | None:
        """Simulated seconds for each second of one core, for a whole mission."""
        simulated = sum(run.mission_time for run in self.runs)
        return simulated / sum(run.cpu_time for run in self.runs) if simulated else None

    def to_json(self) -> dict[str, Any]:
        return {
            "task": self.case.task,
            "test": self.case.test,
            "mesh": self.case.mesh and str(self.case.mesh),
            "trials": len(self.runs),
            "passed": self.passed,
            "false_successes": self.false_successes,
            "real_time_factor": self.real_time_factor,
            "failures": [asdict(run) for run in self.runs if run.reason],
        }


def evaluate(
    *,
    tasks: Sequence[str] = (),
    tests: Sequence[str] = (),
    meshes: Sequence[PathLike] = (),
    scale: float = 1.0,
    up: str = "z",
    cell: PathLike | None = None,
    trials: int = 100,
    seed: int = 0,
    jobs: int | None = None,
    on_row: Callable[[Row], None] | None = None,
) -> list[Row]:
    """Run each test of each task, by default all, with the shipped demonstrations.

    Each of `meshes` takes the place of the generated object that is moved, in rows of its own.
    Every run counts, one that ends in an error too.
    """
    check_batch(seed, trials, jobs)
    for option, given, known in (
        ("task", tasks, MISSIONS),
        ("test", tests, TESTS),
        ("up", [up], AXES),
    ):
        for name in given:
            if name not in known:
                raise bad_option(
                    f"--{option} {name}", f"unknown {option} '{name}'", suggest(name, known)
                )
    if meshes and len(tasks) != 1:
        advice = f"Add one --task: {', '.join(MISSIONS)}."
        raise bad_option(f"--mesh {meshes[0]}", "it is not said what the mesh is of", advice)
    moved: list[Path | None] = [Path(mesh) for mesh in meshes]
    cases = [
        Case(task, test, mesh, scale, up, cell)
        for test in tests or TESTS
        for task in tasks or MISSIONS
        for mesh in moved or [None]
    ]
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for case in cases:
            _prepared(case, Path(scratch))
        for row in _rows(cases, range(seed, seed + trials), jobs, Path(scratch)):
            rows.append(row)
            if on_row:
                on_row(row)
    return sorted(rows, key=lambda row: cases.index(row.case))


def _rows(cases: Sequence[Case], seeds: range, jobs: int | None, folder: Path) -> Iterator[Row]:
    """Each as soon as it is complete."""
    runs: dict[Case, list[Run]] = {case: [] for case in cases}
    items = [(case, seed) for case in runs for seed in seeds]
    for case, run in map_unordered(partial(_run, folder), items, jobs, lost=_lost):
        runs[case].append(run)
        if len(runs[case]) == len(seeds):
            yield Row(case, tuple(sorted(runs[case], key=lambda run: run.seed)))


def _lost(item: tuple[Case, int]) -> tuple[Case, Run]:
    return item[0], Run(item[1], "its process died")


def _run(folder: Path, item: tuple[Case, int]) -> tuple[Case, Run]:
    case, seed = item
    mission, child = _prepared(case, folder)
    if case.test in ORIENTATIONS:
        task, shown = MISSIONS[case.task], SHIPPED / f"demos/{case.task}.safetensors"
        layout = lay_out(task, case.test, seed, child)
        return case, Run(seed, attempt(task, load_demonstration(shown), layout))
    run = timed_run(mission, seed, TIME_LIMIT)
    return case, Run(seed, run.reason, run.trial.false_success, run.trial.mission_time, run.seconds)


@lru_cache(maxsize=64)
def _prepared(case: Case, folder: Path) -> tuple[Mission, Shape | None]:
    """The mission, with the user's mesh in its scene, and that mesh stood on the origin."""
    mission = check_mission(SHIPPED / f"{case.task}.yaml", case.cell)
    if case.mesh is None:
        return mission, None
    try:
        shape = mesh_shape(case.mesh, case.scale, LARGEST, case.up)
    except (OSError, ValueError) as error:
        cause, _, advice = str(error).partition("\n")
        raise bad_option(f"--mesh {case.mesh}", cause, advice or "Name a mesh's file.") from None
    assert mission.file.scene is not None
    scene: Any = load_document(mission.file.scene).data
    moved = scene["objects"][TASKS[MISSIONS[case.task]].child]
    del moved["shape"]
    moved |= {"mesh": str(case.mesh.resolve()), "scale": case.scale, "up": case.up}
    (path := folder / f"{uuid4().hex}.yaml").write_text(json.dumps(scene), encoding="utf-8")
    mission = check_mission(mission.file, case.cell, path)
    assert mission.scene is not None
    prepare_scene(mission.scene)
    stood = object_from_file(shape.mesh.vertices, case.up)
    return mission, Shape(shape.mesh.moved(stood), tuple(map(stood.apply, shape.convex_parts)))
