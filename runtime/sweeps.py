"""Runs a batch: every seed, for every combination of the parameters that are swept."""

import itertools
import json
import math
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from sapwood.core.problems import InvalidInput
from sapwood.core.record_reader import Record
from sapwood.runtime.batch import in_cluster, map_unordered
from sapwood.runtime.batch_inputs import Inputs
from sapwood.runtime.checked import PathLike, bad_option
from sapwood.runtime.journal import Journal
from sapwood.runtime.outputs import make_folder
from sapwood.runtime.report import Report, Trial
from sapwood.runtime.reporting.timing import skill_times
from sapwood.runtime.signals import stopping_on_signals
from sapwood.runtime.trials import MAX_TRIALS, Trials, as_typed, check_batch

MAX_COMBINATIONS = 1_000
_DIED = "its process died: a library crashed, or memory ran out (fewer --jobs need less)"

Item = tuple[int, int]
"""The number of a combination, and a seed."""


@dataclass(frozen=True)
class _Work:
    """Keeps one combination's checked mission at a time."""

    combinations: list[Trials]
    timed: bool
    inputs: Inputs

    def __call__(self, item: Item) -> tuple[Item, Trial]:
        number, seed = item
        for earlier in self.combinations[:number]:
            earlier.forget()
        trials = self.combinations[number]
        if not trials.is_read:
            self.inputs.require_unchanged()
        elif trials.mission.file.plugins:
            self.inputs.require_unchanged(".py")
        trial = trials(seed)
        if self.timed and trial.record:
            with suppress(InvalidInput):  # A full disk, of which the trial has a warning.
                trial = replace(trial, skill_times=skill_times(Record(trial.record)))
        return item, trial

    def lost(self, item: Item) -> tuple[Item, Trial]:
        return item, Trial.unstarted(item[1], _DIED, "exception")


@dataclass(frozen=True)
class Batch:
    base: Trials
    seed: int
    count: int
    """Trials for each combination. All have the same seeds, so that they differ by nothing else."""
    sweep: Mapping[str, Sequence[object]]

    def run(
        self,
        jobs: int | None,
        page: PathLike | None,
        resume: PathLike | None,
        on_trial: Callable[[Trial], None] | None,
    ) -> Report:
        """However the batch ends, the report has the trials that were finished."""
        check_batch(self.seed, self.count, jobs)
        combinations = self._combinations()
        seeds = range(self.seed, self.seed + self.count)
        items = list(itertools.product(range(len(combinations)), seeds))
        if page is not None:
            _check_page(Path(page))
        inputs, journal = Inputs(), None
        if resume or len(items) > 1:
            inputs, journal = self._journal(combinations, resume)
        done = _finished(journal, combinations, seeds) if journal else {}
        on_trial = on_trial or (lambda _: None)
        for trial in done.values():
            on_trial(trial)
        # A cluster has copies of the files, which no edit reaches.
        work = _Work(combinations, bool(journal or page), Inputs() if in_cluster() else inputs)
        missing = [item for item in items if item not in done]
        results = map_unordered(work, missing, 1 if self.base.watchers else jobs, work.lost)
        signals, faults = stopping_on_signals(self.base.underway.interrupt), []
        try:
            with suppress(KeyboardInterrupt), closing(results), signals:
                for item, bare in results:
                    if journal and self.base.underway.interrupted:
                        break  # It was cut short, and so says nothing about the mission.
                    done[item] = trial = _labelled(bare, combinations[item[0]])
                    if journal:
                        journal.add(trial)
                    on_trial(trial)
        except (InvalidInput, OSError) as error:
            if not done:
                raise
            faults.append(f"the batch ended early: {_explained(error)}")
        report = Report(tuple(done[item] for item in sorted(done)), len(done) < len(items))
        if journal:
            report = replace(report, journal=journal.path)
            page = page or journal.path.with_suffix(".html")
            faults += [journal.fault] if journal.fault else []
        report = replace(report, faults=tuple(faults))
        return self._with_page(report, Path(page), len(items)) if page and done else report

    def _with_page(self, report: Report, page: Path, asked: int) -> Report:
        from sapwood.runtime.reporting.page import write_page

        try:
            write_page(page, report, Path(self.base.path).stem, self._command(), asked)
        except OSError as error:
            fault = f"cannot write the report {page}: {error.strerror}"
            return replace(report, faults=(*report.faults, fault))
        return replace(report, page=page.absolute())

    def _combinations(self) -> list[Trials]:
        """All are checked before any is run."""
        if self.base.watchers and in_cluster():
            raise bad_option("--ray", "a run on a cluster cannot be watched", "Leave out --ray.")
        for name, values in self.sweep.items():
            typed = [] if isinstance(values, str) else [as_typed(value) for value in values]
            if name in self.base.params:
                raise bad_option(f"--sweep {name}", f"'{name}' is both set and swept", "Keep one.")
            if not typed or len(set(typed)) < len(typed):
                cause = f"the sweep of '{name}' needs a list of different values"
                raise bad_option(f"--sweep {name}", cause, "Write it like --sweep lift=5cm,8cm.")
        total = math.prod(map(len, self.sweep.values()))
        if total > MAX_COMBINATIONS or total * self.count > MAX_TRIALS:
            cause = f"the sweep has {total:,} combinations, and {total * self.count:,} trials"
            advice = f"Keep to {MAX_COMBINATIONS:,} combinations and {MAX_TRIALS:,} trials."
            raise bad_option("--sweep", cause, advice)
        combinations = []
        for number, values in enumerate(itertools.product(*self.sweep.values()), 1):
            chosen = dict(zip(self.sweep, values, strict=True))
            swept = {name: as_typed(value) for name, value in chosen.items()}
            words = re.sub(r"[^\w.]+", "-", " ".join(itertools.chain(*swept.items())))
            trials = replace(
                self.base,
                params={**self.base.params, **chosen},
                swept=swept,
                tag=f"{number}-{words[:40].strip('-.')}" if swept else "",
                several=total * self.count > 1,
            )
            trials.check()
            combinations.append(trials)
            if number > 1:
                trials.forget()
        return combinations

    def _journal(
        self, combinations: list[Trials], resume: PathLike | None
    ) -> tuple[Inputs, Journal]:
        mission = combinations[0].mission
        settings = [text for trials in combinations for text in trials.settings()]
        inputs = Inputs.of(mission, [*settings, str(self.base.time_limit)])
        if resume:
            return inputs, Journal.resume(Path(resume), inputs.fingerprint)
        return inputs, Journal.begin(self.base.out, mission.name, inputs.fingerprint)

    def _command(self) -> str:
        words = [*self.base.words(), "--seed", str(self.seed), "--trials", str(self.count)]
        for name, values in self.sweep.items():
            words += ["--sweep", f"{name}=[{', '.join(map(as_typed, values))}]"]
        return shlex.join(words)


def _labelled(trial: Trial, asked: Trials) -> Trial:
    command = shlex.join([*asked.words(), "--seed", str(trial.seed)])
    return replace(trial, swept=asked.swept, command=command)


def _finished(journal: Journal, combinations: list[Trials], seeds: range) -> dict[Item, Trial]:
    """A trial whose process died is run again, since the cause may have been the machine's."""
    numbers = {json.dumps(trials.swept): number for number, trials in enumerate(combinations)}
    kept = [trial for trial in journal.trials if trial.seed in seeds and trial.reason != _DIED]
    found = ((numbers.get(json.dumps(trial.swept)), trial) for trial in kept)
    return {(number, trial.seed): trial for number, trial in found if number is not None}


def _explained(error: InvalidInput | OSError) -> str:
    if isinstance(error, OSError):
        return str(error)
    return f"{error.problems[0].cause}. {error.problems[0].suggestion}".strip()


def _check_page(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        cause = f"cannot make a report called '{path.name}'"
        raise bad_option(f"--report {path}", cause, "Name a file that ends in .html.")
    make_folder(path.parent, "--report")
