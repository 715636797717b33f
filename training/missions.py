"""Runs whole missions for an evaluation, and times them. Every run counts, however it ends."""

import importlib
import tempfile
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, TypeVar

from sapwood.core.problems import InvalidInput
from sapwood.runtime.batch import map_unordered
from sapwood.runtime.checked import Mission
from sapwood.runtime.report import Trial
from sapwood.runtime.simulation import simulate

Case = TypeVar("Case", bound=Hashable)


@dataclass(frozen=True, slots=True)
class Timed:
    trial: Trial
    seconds: float
    """Of processor time."""

    @property
    def speed(self) -> float:
        """Simulated seconds for each second of processor time."""
        return self.trial.mission_time / self.seconds if self.seconds else 0.0

    @property
    def reason(self) -> str | None:
        """Why it did not pass, or None."""
        return None if self.trial.passed else self.trial.reason or "; ".join(self.trial.unmet)


def run_missions(
    prepare: Callable[[Case], Mission],
    runs: Sequence[tuple[Case, int]],
    time_limit: float,
    jobs: int | None,
) -> Iterator[tuple[Case, Timed]]:
    """Yield each run, of a case with a seed, as it ends. A process prepares each case once.

    They are all prepared here first, so that `InvalidInput` is raised before any is run.
    """
    for case in dict.fromkeys(case for case, _ in runs):
        prepare(case)
    return map_unordered(_Runner(prepare, time_limit), runs, jobs, lost=_lost)


def timed_run(mission: Mission, seed: int, time_limit: float) -> Timed:
    """Its record is not kept, and its imports are not timed."""
    for name in mission.modules:
        importlib.import_module(name)
    began = time.process_time()
    try:
        with tempfile.TemporaryDirectory() as records:
            trial = simulate(mission, seed, Path(records), time_limit)
    except (
        InvalidInput
    ) as invalid:  # Nothing that the scene asks for could be drawn with this seed.
        return _not_run(seed, invalid.problems[0].cause, "bad_scene")
    return Timed(trial, time.process_time() - began)


def _lost(run: tuple[Case, int]) -> tuple[Case, Timed]:
    return run[0], _not_run(run[1], "its process died", "lost_worker")


def _not_run(seed: int, reason: str, code: str) -> Timed:
    return Timed(Trial(seed, "error", reason, None, 0.0, 0.0, {}, [], None, code), 0.0)


@dataclass
class _Runner(Generic[Case]):
    prepare: Callable[[Case], Mission]
    time_limit: float
    missions: dict[Case, Mission] = field(default_factory=dict)

    def __call__(self, run: tuple[Case, int]) -> tuple[Case, Timed]:
        case, seed = run
        if case not in self.missions:
            self.missions[case] = self.prepare(case)
        return case, timed_run(self.missions[case], seed, self.time_limit)
