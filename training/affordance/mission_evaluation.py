"""The whole missions, on generated furniture that the arm moves by contact alone.

Every run counts. A run passes only if the mission reports success and the scene's goal is met.
"""

import importlib
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import median

from sapwood.runtime.batch import map_unordered
from sapwood.runtime.checked import Mission, check_mission
from sapwood.runtime.report import Trial
from sapwood.runtime.simulation import simulate

TIME_LIMIT = 400.0
"""Simulated seconds."""
FIRST_SEED = 20_000
"""Seeds below this one were used in development."""

Progress = Callable[[str, int, int, str], None]


@dataclass(frozen=True, slots=True)
class Suite:
    label: str
    mission: str
    cell: str | None = None
    scene: Path | None = None
    share: float = 1.0
    """Of the number of trials that is asked for."""


SUITES = (
    Suite("open, Franka", "open_cabinet"),
    Suite("close, Franka", "close_cabinet"),
    Suite("open, UR5e", "open_cabinet", "cells/ur5e_table.yaml", share=1 / 3),
)


@dataclass(frozen=True, slots=True)
class Result:
    label: str
    trials: tuple[Trial, ...]
    seconds: tuple[float, ...]
    """Of processor time, for each trial."""

    def summary(self) -> dict[str, object]:
        pairs = zip(self.trials, self.seconds, strict=True)
        return {
            "label": self.label,
            "trials": len(self.trials),
            "passed": sum(trial.passed for trial in self.trials),
            "goal_met": sum(bool(trial.goal_met) for trial in self.trials),
            "false_successes": sum(trial.false_success for trial in self.trials),
            "mission_time": median(trial.mission_time for trial in self.trials),
            "times_real_time": median(trial.mission_time / spent for trial, spent in pairs),
            "failures": {t.seed: t.reason or t.unmet for t in self.trials if not t.passed},
        }

    def __str__(self) -> str:
        return (
            "{label}: {passed} of {trials} passed, {goal_met} met the goal, {false_successes} "
            "false successes; median {mission_time:.0f} s, at {times_real_time:.1f} times real time"
        ).format_map(self.summary())


def evaluate_missions(
    trials: int,
    model: str | Path = "compact",
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
    suites: Sequence[Suite] = SUITES,
) -> list[Result]:
    """Run each suite, on the seeds from `FIRST_SEED + seed` on."""
    results = []
    for suite in suites:
        count, done = max(1, round(trials * suite.share)), list[tuple[Trial, float]]()
        cases = [(suite, model, FIRST_SEED + seed + index) for index in range(count)]
        for timed in map_unordered(_run, cases, jobs):
            done.append(timed)
            if progress:
                progress(suite.label, len(done), count, f"{sum(t.passed for t, _ in done)} passed")
        runs, seconds = zip(*sorted(done, key=lambda pair: pair[0].seed), strict=True)
        results.append(Result(suite.label, runs, seconds))
    return results


@cache
def _prepared(suite: Suite, model: str | Path) -> Mission:
    mission = check_mission(suite.mission, suite.cell, suite.scene, {"model": str(model)})
    for name in mission.modules:
        importlib.import_module(name)
    return mission


def _run(case: tuple[Suite, str | Path, int]) -> tuple[Trial, float]:
    mission, began = _prepared(*case[:2]), time.process_time()
    with tempfile.TemporaryDirectory() as records:
        trial = simulate(mission, case[2], Path(records), TIME_LIMIT)
    return trial, time.process_time() - began
