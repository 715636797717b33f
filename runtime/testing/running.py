"""Runs one test over its seeds. The record of a run that fails is kept."""

from __future__ import annotations

import importlib
import re
import shutil
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from threadpoolctl import threadpool_limits

from sapwood.core.clock import Clock
from sapwood.core.events import Kind
from sapwood.core.problems import Position, Problem
from sapwood.core.record_reader import Record
from sapwood.drivers.sim.scene import prepare_scene
from sapwood.runtime.api import TIME_LIMIT
from sapwood.runtime.batch import map_unordered
from sapwood.runtime.isolation import blackboard_kept, global_generators_seeded
from sapwood.runtime.outputs import make_folder
from sapwood.runtime.report import Trial
from sapwood.runtime.simulation import simulate
from sapwood.runtime.testing.cases import Case, load_cases
from sapwood.runtime.testing.coverage import Place, place_of
from sapwood.runtime.testing.judging import Miss, misses
from sapwood.runtime.testing.rehearsal import Stage, rehearse

SHOWN_SEEDS = 5


@dataclass(frozen=True, slots=True)
class Run:
    """One seed of a test. `trial.record` is None unless something missed."""

    trial: Trial
    misses: list[Miss]
    reached: frozenset[Place]
    lasted: float
    """Seconds, holds included."""


@dataclass(frozen=True, slots=True)
class Verdict:
    """How one test went."""

    name: str
    position: Position
    physics: bool
    seconds: float
    runs: list[Run]
    problems: list[Problem]
    """Empty if it passed."""

    @property
    def passed(self) -> bool:
        return not self.problems

    @property
    def reached(self) -> set[Place]:
        return {place for run in self.runs for place in run.reached}


@dataclass(frozen=True)
class _Work:
    """It travels to each worker without its case, which is read again there."""

    path: Path
    name: str
    out: Path

    @cached_property
    def case(self) -> Case:
        return next(case for case in load_cases(self.path) if case.name == self.name)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "case"}

    def __call__(self, seed: int) -> Run:
        with tempfile.TemporaryDirectory(prefix="sapwood-test-") as folder:
            trial, started, lasted, whole = self._trial(seed, Path(folder)), [], 0.0, True
            if trial.code == "stopped" and "keyboard" in str(trial.reason):
                raise KeyboardInterrupt
            if trial.record:
                record = Record(trial.record)
                events = (e for _, e in record.events() if e.kind is Kind.STARTED)
                nodes = ((record.nodes[e.node or 0], e.inner) for e in events)
                started = [node for node, inner in nodes if inner == node.wrapped]
                lasted, whole = record.end, bool(record.result) and not record.damaged
            found = list(misses(self.case.expected, trial, started))
            if not whole:
                found = [("", f"its steps are unknown: {'; '.join(trial.warnings)}")]
            kept = self._keep(trial.record) if found and trial.record else None
        reached = frozenset(place_of(node) for node in {node.id: node for node in started}.values())
        return Run(replace(trial, record=kept), found, reached, lasted)

    def _trial(self, seed: int, folder: Path) -> Trial:
        case, mission = self.case, self.case.mission
        limit = case.time_limit or TIME_LIMIT
        with ExitStack() as stack:
            if case.runs_plugins:
                stack.enter_context(global_generators_seeded(seed))
                stack.enter_context(blackboard_kept())
                mission = mission.afresh(mission.settings)
            if case.physics:
                if mission.scene:
                    prepare_scene(mission.scene)
                for name in mission.modules:  # One that is loaded later would escape the limit.
                    importlib.import_module(name)
                stack.enter_context(threadpool_limits(1))
                return simulate(mission, seed, folder, limit)
            clock = Clock(1 / mission.cell.rate) if mission.cell else Clock()
            case.stage = Stage(mission, clock, case.changes, case.events, seed)
            return rehearse(mission, case.stage, clock, seed, folder, limit)

    def _keep(self, record: Path) -> Path:
        """In a folder of its own, so that no other test's record is overwritten."""
        make_folder(self.out, "--out")
        words = "-".join(re.findall(r"\w+", f"test {self.name}"))
        folder = Path(tempfile.mkdtemp(prefix=f"{words[:40]}-", dir=self.out))
        shutil.copytree(record.parent, folder, dirs_exist_ok=True)
        return folder / record.name


def run_case(case: Case, out: Path, jobs: int | None = None) -> Verdict:
    """Only seeds that are simulated are worth spreading over processes."""
    began, work = time.perf_counter(), _Work(case.site.document.path, case.name, out)
    vars(work)["case"] = case
    results = map_unordered(work, case.seeds, jobs if case.physics else 1)
    runs = sorted(results, key=lambda run: run.trial.seed)
    problems = _problems(case, runs)
    return Verdict(
        case.name, case.position, case.physics, time.perf_counter() - began, runs, problems
    )


def _problems(case: Case, runs: list[Run]) -> list[Problem]:
    def place(key: str) -> Position:
        return case.site.document.position((*case.site.loc, "expect", key), key=True)

    failed, needed = [run for run in runs if run.misses], case.expected.success_rate
    passed, problems = len(runs) - len(failed), []
    enough = passed >= needed * len(runs) - 1e-9
    if enough and not (failed := [r for r in failed if not all(key for key, _ in r.misses)]):
        longest = max(run.lasted for run in runs)
        if all(run.trial.outcome == "success" for run in runs) and (vain := case.unplayed(longest)):
            cause = f"this never happened: the mission had succeeded after {longest:g} s"
            return [Problem(vain, cause, "Make it earlier, or give a stub a time that it `takes`.")]
        return []
    if len(runs) > 1 and not enough:
        seeds = ", ".join(str(run.trial.seed) for run in failed)
        cause = f"{passed} of {len(runs)} seeds passed, and {100 * needed:g}% must"
        problems.append(Problem(place("success_rate"), cause, f"These did not: {seeds}."))
    for run in failed[:SHOWN_SEEDS]:
        seed = f"seed {run.trial.seed}: " * (len(runs) > 1)
        problems += [Problem(place(key), seed + cause) for key, cause in run.misses]
        if run.trial.record:
            problems[-1] = replace(problems[-1], suggestion=f"Its record is {run.trial.record}")
    return problems
