"""The three servoing missions, judged from ground truth. Every run counts."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import starmap
from pathlib import Path
from statistics import median

from sapwood.drivers.sim.chance import Chance
from sapwood.drivers.sim.scene import prepare_scene
from sapwood.runtime.checked import Mission, check_mission
from sapwood.training.missions import Timed, run_missions

TIME_LIMIT = 180.0
"""Simulated seconds."""


@dataclass(frozen=True, slots=True)
class Case:
    mission: str
    trials: int
    """Unless another number is asked for."""
    cell: str | None = None
    scene: str | None = None


CASES = {
    "wrist": Case("approach_object", 50),
    "room": Case("approach_object", 50, "husky_ur5_room", "carton_by_room_camera"),
    "track": Case("track_object", 10),
    "fetch": Case("fetch_object", 30),
}


@dataclass(frozen=True, slots=True)
class Row:
    case: str
    seed: int
    passed: bool
    false_success: bool
    reason: str | None
    metrics: dict[str, float]
    mission_time: float
    speed: float
    """Simulated seconds for each second of processor time."""


@dataclass(frozen=True, slots=True)
class Summary:
    case: str
    trials: int
    passed: int
    false_successes: int
    collisions: int
    errors: dict[str, tuple[float, float]]
    """The median and the worst of each measure, in metres or radians. A run that has no value
    counts as infinite."""
    mission_time: float
    speed: float


def evaluate_missions(
    model: str = "carton",
    cases: Sequence[str] = tuple(CASES),
    *,
    mesh: Path | None = None,
    scale: float = 1.0,
    trials: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> Iterator[Row]:
    """Yield each run's row as it ends. A `mesh` takes the carton's place. Raises `InvalidInput`."""
    prepare = partial(_mission, Path(model) if Path(model).is_file() else model, mesh, scale)
    runs = [(case, seed + n) for case in cases for n in range(trials or CASES[case].trials)]
    return starmap(_row, run_missions(prepare, runs, TIME_LIMIT, jobs))


def summarise(rows: Sequence[Row]) -> Iterator[Summary]:
    for case in CASES:
        if own := [row for row in rows if row.case == case]:
            errors = {}
            for name in ("position_error", "angle_error", "tracking_rms"):
                if any(name in row.metrics for row in own):
                    values = [row.metrics.get(name, math.inf) for row in own]
                    errors[name] = median(values), max(values)
            yield Summary(
                case,
                len(own),
                sum(row.passed for row in own),
                sum(row.false_success for row in own),
                sum(bool(row.metrics.get("collided")) for row in own),
                errors,
                median(row.mission_time for row in own),
                median(row.speed for row in own),
            )


def _mission(model: Path | str, mesh: Path | None, scale: float, name: str) -> Mission:
    case = CASES[name]
    mission = check_mission(case.mission, case.cell, case.scene, {"object": str(model)})
    if not (mesh and (scene := mission.scene)):
        return mission
    own = {"shape": None, "mesh": Chance((mesh,)), "scale": Chance((scale,))}
    objects = {**scene.spec.objects, "target": scene.spec.objects["target"].model_copy(update=own)}
    scene = replace(scene, spec=scene.spec.model_copy(update={"objects": objects}))
    prepare_scene(scene)
    return replace(mission, scene=scene)


def _row(case: str, run: Timed) -> Row:
    trial = run.trial
    verdict = trial.passed, trial.false_success, run.reason
    return Row(case, trial.seed, *verdict, trial.metrics, trial.mission_time, run.speed)
