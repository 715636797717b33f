"""The three surgical missions, by the DeformerNet paper's measures. Every run counts."""

import math
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean, median

from sapwood.runtime.batch import map_unordered
from sapwood.runtime.checked import Mission, check_mission
from sapwood.runtime.simulation import simulate

TRIALS = {"retract_tissue": 100, "connect_tubes": 30, "wrap_tissue": 30}
"""The missions, and how often each is run unless another number is asked for."""
TIME_LIMIT = 180.0
"""Simulated seconds."""


@dataclass(frozen=True, slots=True)
class Row:
    mission: str
    seed: int
    outcome: str
    code: str | None
    false_success: bool
    metrics: dict[str, float]
    """Empty if the run ended in an error."""
    speed: float
    """Simulated seconds for each second of processor time."""


@dataclass(frozen=True, slots=True)
class Measure:
    mission: str
    label: str
    metric: str
    """The trial has it as `start_` and as `true_`."""
    scale: float
    """From the metric to the unit in `label`."""
    on_error: float
    """What a run that ended in an error counts as."""
    paper: float


MEASURES = (
    Measure("retract_tissue", "planes passed, %", "passed", 100, 0, 95),
    Measure("connect_tubes", "ends apart, mm", "apart", 1000, math.inf, 27),
    Measure("connect_tubes", "Fréchet distance, mm", "frechet", 1000, math.inf, 86),
    Measure("wrap_tissue", "coverage, %", "coverage", 100, 0, 93.8),
)


@dataclass(frozen=True, slots=True)
class Summary:
    mission: str
    measure: str
    trials: int
    succeeded: int
    false_successes: int
    errors: int
    start: float
    mean: float
    worst: float
    paper: float
    speed: float


def evaluate(
    missions: Sequence[str], trials: int | None = None, first_seed: int = 0, jobs: int | None = None
) -> Iterator[Row]:
    """Yield each run's row as it ends."""
    cases = [(name, first_seed + n) for name in missions for n in range(trials or TRIALS[name])]
    return map_unordered(_Runner(), cases, jobs, lost=_lost)


def summarise(rows: Sequence[Row]) -> Iterator[Summary]:
    for measure in MEASURES:
        own = [row for row in rows if row.mission == measure.mission]
        if not own:
            continue
        starts, ends = (
            [
                measure.scale * row.metrics.get(when + measure.metric, measure.on_error)
                for row in own
            ]
            for when in ("start_", "true_")
        )
        yield Summary(
            measure.mission,
            measure.label,
            len(own),
            sum(row.outcome == "success" for row in own),
            sum(row.false_success for row in own),
            sum(row.outcome == "error" for row in own),
            fmean(starts),
            fmean(ends),
            max(ends) if measure.on_error else min(ends),
            measure.paper,
            median(row.speed for row in own),
        )


@dataclass
class _Runner:
    missions: dict[str, Mission] = field(default_factory=dict)

    def __call__(self, case: tuple[str, int]) -> Row:
        name, seed = case
        if name not in self.missions:
            self.missions[name] = check_mission(name)
        began = time.process_time()
        with tempfile.TemporaryDirectory() as records:
            trial = simulate(self.missions[name], seed, Path(records), TIME_LIMIT)
        speed = trial.mission_time / (time.process_time() - began)
        metrics = {} if trial.outcome == "error" else trial.metrics
        return Row(name, seed, trial.outcome, trial.code, trial.false_success, metrics, speed)


def _lost(case: tuple[str, int]) -> Row:
    return Row(*case, "error", "lost_worker", False, {}, 0.0)
