"""The whole missions, on generated furniture that the arm moves by contact alone.

Every run counts. A run passes only if the mission reports success and the scene's goal is met.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

from sapwood.runtime.checked import Mission, check_mission
from sapwood.runtime.report import Trial
from sapwood.training.missions import Timed, run_missions
from sapwood.training.progress import Progress, silent

TIME_LIMIT = 400.0
"""Simulated seconds."""
FIRST_SEED = 20_000
"""Seeds below this one were used in development."""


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
    runs: tuple[Timed, ...]

    @property
    def trials(self) -> list[Trial]:
        return [run.trial for run in self.runs]

    def summary(self) -> dict[str, object]:
        return {
            "label": self.label,
            "trials": len(self.trials),
            "passed": sum(trial.passed for trial in self.trials),
            "goal_met": sum(bool(trial.goal_met) for trial in self.trials),
            "false_successes": sum(trial.false_success for trial in self.trials),
            "mission_time": median(trial.mission_time for trial in self.trials),
            "times_real_time": median(run.speed for run in self.runs),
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
    progress: Progress = silent,
    suites: Sequence[Suite] = SUITES,
) -> list[Result]:
    """Run each suite, on the seeds from `FIRST_SEED + seed` on."""
    results = []
    for suite in suites:
        count, done = max(1, round(trials * suite.share)), list[Timed]()
        runs = [(suite, FIRST_SEED + seed + index) for index in range(count)]
        for _, run in run_missions(partial(_mission, model), runs, TIME_LIMIT, jobs):
            done.append(run)
            progress(suite.label, len(done), count, f"{sum(r.trial.passed for r in done)} passed")
        results.append(Result(suite.label, tuple(sorted(done, key=lambda run: run.trial.seed))))
    return results


def _mission(model: str | Path, suite: Suite) -> Mission:
    return check_mission(suite.mission, suite.cell, suite.scene, {"model": str(model)})
