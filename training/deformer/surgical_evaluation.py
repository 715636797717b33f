"""The three surgical missions, by the DeformerNet paper's measures. Every run counts."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import starmap
from statistics import fmean, median

from sapwood.runtime.checked import check_mission
from sapwood.training.deformer.mission_evaluation import strain_underrated
from sapwood.training.missions import Timed, run_missions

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
    underrated: int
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
    return starmap(_row, run_missions(check_mission, cases, TIME_LIMIT, jobs))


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
            sum(strain_underrated(row.metrics) for row in own),
            fmean(starts),
            fmean(ends),
            max(ends) if measure.on_error else min(ends),
            measure.paper,
            median(row.speed for row in own),
        )


def _row(mission: str, run: Timed) -> Row:
    trial = run.trial
    metrics = {} if trial.outcome == "error" else trial.metrics
    ending = trial.outcome, trial.code, trial.false_success
    return Row(mission, trial.seed, *ending, metrics, run.speed)
