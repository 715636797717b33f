"""The three servoing missions, judged from ground truth. Every run counts."""

import math
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median

from sapwood.drivers.sim.chance import Chance
from sapwood.drivers.sim.scene import prepare_scene
from sapwood.runtime.batch import map_unordered
from sapwood.runtime.checked import Mission, check_mission
from sapwood.runtime.simulation import simulate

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
    runner = _Runner(Path(model) if Path(model).is_file() else model, mesh, scale)
    for case in cases:
        runner.mission(case)
    runs = [(case, seed + n) for case in cases for n in range(trials or CASES[case].trials)]
    return map_unordered(replace(runner, missions={}), runs, jobs, lost=_lost)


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


@dataclass
class _Runner:
    model: Path | str
    mesh: Path | None
    scale: float
    missions: dict[str, Mission] = field(default_factory=dict)

    def mission(self, name: str) -> Mission:
        if name not in self.missions:
            case = CASES[name]
            mission = check_mission(
                case.mission, case.cell, case.scene, {"object": str(self.model)}
            )
            if self.mesh and (scene := mission.scene):
                own = {"shape": None, "mesh": Chance((self.mesh,)), "scale": Chance((self.scale,))}
                target = scene.spec.objects["target"].model_copy(update=own)
                objects = {**scene.spec.objects, "target": target}
                scene = replace(scene, spec=scene.spec.model_copy(update={"objects": objects}))
                prepare_scene(scene)
                mission = replace(mission, scene=scene)
            self.missions[name] = mission
        return self.missions[name]

    def __call__(self, run: tuple[str, int]) -> Row:
        mission, began = self.mission(run[0]), time.process_time()
        with tempfile.TemporaryDirectory() as records:
            trial = simulate(mission, run[1], Path(records), TIME_LIMIT)
        reason = trial.reason or "; ".join(trial.unmet) or None
        times = trial.mission_time, trial.mission_time / (time.process_time() - began)
        return Row(*run, trial.passed, trial.false_success, reason, trial.metrics, *times)


def _lost(run: tuple[str, int]) -> Row:
    return Row(*run, False, False, "its process died", {}, 0.0, 0.0)
