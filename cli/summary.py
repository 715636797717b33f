"""A report in a few lines of text."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from sapwood.runtime.report import Report, Trial, plain
from sapwood.runtime.reporting.findings import by_setting, label, pass_rate

LISTED_TRIALS = 20
"""Of the trials that did not pass, this many are described."""


def summarise(report: Report) -> Iterator[str]:
    if len(report.trials) == 1 and not report.interrupted:
        yield from _one(report.trials[0])
        yield from [f"report: {_short(report.page)}"] if report.page else []
        return
    missed = [trial for trial in report.trials if not trial.passed]
    for trial in missed[:LISTED_TRIALS]:
        which = f"seed {trial.seed} {label(trial.swept)}".strip()
        yield f"{which}: {_verdict(trial)}: {trial.reason or '; '.join(trial.unmet)}"
        yield f"  again: {trial.command}"
    if len(missed) > LISTED_TRIALS:
        yield f"... and {len(missed) - LISTED_TRIALS} more. --json lists them all."
    yield from dict.fromkeys(f"warning: {w}" for trial in report.trials for w in trial.warnings)
    for name, trials in by_setting(report.trials).items():
        yield f"{name}: passed {pass_rate(trials)}" if name else f"passed {pass_rate(trials)}"
    summary = report.summary
    line = f"{summary.succeeded} of {summary.trials} succeeded"
    if summary.goal_met is not None:
        line += f", {summary.goal_met} met the goal, {summary.false_successes} false successes"
    yield line + " (interrupted)" * report.interrupted
    if times := {trial.record: trial.mission_time for trial in report.trials if trial.record}:
        yield f"mean mission time {fmean(times.values()):.1f} s"
        yield f"records in {_short(Path(os.path.commonpath([path.parent for path in times])))}"
    if report.page:
        yield f"report: {_short(report.page)}"
    if report.interrupted and report.journal:
        yield f"to go on, add: --resume {shlex.quote(_short(report.journal))}"


def _one(trial: Trial) -> Iterator[str]:
    yield f"{_verdict(trial)} after {trial.mission_time:.1f} s"
    if trial.reason:
        yield f"  {trial.reason}"
    yield from (f"  goal: {reason}" for reason in trial.unmet)
    yield from (f"  warning: {warning}" for warning in trial.warnings)
    for name, value in trial.metrics.items():
        yield f"  {name}: {value:.6g}" if isinstance(value, float) else f"  {name}: {plain(value)}"
    for kind, path in (("record", trial.record), ("video", trial.video)):
        if path:
            yield f"{kind}: {_short(path)}"
    if not trial.passed and trial.command:
        yield f"again: {trial.command}"


def _verdict(trial: Trial) -> str:
    if trial.false_success:
        return "FALSE SUCCESS (the mission succeeded, but the goal is not met)"
    return trial.outcome + ", goal met" * bool(trial.goal_met)


def _short(path: Path) -> str:
    return min(str(path), os.path.relpath(path), key=len)
