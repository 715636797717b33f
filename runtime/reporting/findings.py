"""Figures drawn from many trials: rates with their intervals, kinds of failure, and spreads."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from sapwood.runtime.report import Trial, plain

CONFIDENCE = 0.95
BINS = 24
_NUMBER = re.compile(r"(?<![\w.])[-+]?\d+(?:\.\d+)?(?:e[-+]?\d+)?")


@dataclass(frozen=True, slots=True)
class Rate:
    count: int
    of: int

    @property
    def share(self) -> float:
        return self.count / self.of if self.of else 0.0

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's, which stays sensible when all or none passed."""
        z2 = NormalDist().inv_cdf((1 + CONFIDENCE) / 2) ** 2
        half = math.sqrt(z2 * (self.count * (1 - self.share) + z2 / 4))
        middle, total = self.count + z2 / 2, self.of + z2
        return max(0.0, (middle - half) / total), min(1.0, (middle + half) / total)

    def __str__(self) -> str:
        low, high = self.interval
        ends = f"{math.floor(low * 1000) / 10:g}% to {math.ceil(high * 1000) / 10:g}%"
        return f"{self.count} of {self.of} ({CONFIDENCE:.0%} interval {ends})"


def pass_rate(trials: Sequence[Trial]) -> Rate:
    """A trial passes if it succeeds and, where there is a goal, meets it."""
    return Rate(sum(trial.passed for trial in trials), len(trials))


def by_setting(trials: Sequence[Trial]) -> dict[str, list[Trial]]:
    """The trials of each combination of a sweep, by its label."""
    groups = defaultdict(list)
    for trial in trials:
        groups[label(trial.swept)].append(trial)
    return dict(groups)


def label(swept: Mapping[str, str]) -> str:
    return " ".join(f"{name}={value}" for name, value in swept.items())


@dataclass(frozen=True, slots=True)
class Misses:
    """Trials that ended at one node with one code."""

    trials: list[Trial]

    @property
    def first(self) -> Trial:
        return self.trials[0]

    @property
    def kind(self) -> str:
        return "false success" if self.first.false_success else self.first.outcome

    @property
    def reasons(self) -> list[list[Trial]]:
        """The trials with one reason, apart from the numbers in it. The commonest come first."""
        groups = defaultdict(list)
        for trial in self.trials:
            groups[_NUMBER.sub("#", why(trial))].append(trial)
        return sorted(groups.values(), key=len, reverse=True)

    @property
    def seeds(self) -> dict[str, list[int]]:
        """By the label of the sweep's combination."""
        return {name: [t.seed for t in group] for name, group in by_setting(self.trials).items()}


def misses(trials: Sequence[Trial]) -> list[Misses]:
    """False successes first, and then the commonest."""
    groups = defaultdict(list)
    for trial in trials:
        if not trial.passed:
            groups[trial.outcome, trial.position, trial.node, trial.code].append(trial)
    found = map(Misses, groups.values())
    return sorted(found, key=lambda group: (not group.first.false_success, -len(group.trials)))


def why(trial: Trial) -> str:
    if trial.reason is None:
        return "; ".join(trial.unmet)
    return trial.reason.removeprefix(f"{trial.position}: {trial.node}: ")


def skill_times(trials: Sequence[Trial]) -> dict[str, float]:
    """The mean seconds in each skill for one trial, the longest first."""
    totals: dict[str, float] = defaultdict(float)
    for trial in trials:
        for name, seconds in trial.skill_times.items():
            totals[name] += seconds / len(trials)
    return dict(sorted(totals.items(), key=lambda entry: -entry[1]))


@dataclass(frozen=True, slots=True)
class Spread:
    """A histogram of one number. `passed` and `missed` count the trials in each bin."""

    name: str
    least: float
    median: float
    most: float
    passed: list[int]
    missed: list[int]


def spreads(trials: Sequence[Trial]) -> list[Spread]:
    """Of the mission's time, and of each metric that is a number."""
    columns = defaultdict(list)
    for trial in trials:
        for name, value in (("Mission time (s)", trial.mission_time), *trial.metrics.items()):
            if isinstance(number := plain(value), int | float):
                columns[name].append((number, trial.passed))
    return [_spread(name, np.array(rows, float)) for name, rows in columns.items()]


def _spread(name: str, rows: np.ndarray) -> Spread:
    values, passed = rows[:, 0], rows[:, 1] > 0
    least, median, most = np.quantile(values, [0, 0.5, 1])
    along = (values - least) / (most - least) if most > least else np.full(len(values), 0.5)
    good, bad = (np.histogram(along[part], BINS, (0, 1))[0].tolist() for part in (passed, ~passed))
    return Spread(name, least, median, most, good, bad)
