"""Runs one test over its seeds. The record of a run that fails is kept."""

from __future__ import annotations

import re
import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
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
from sapwood.runtime.simulation import load_libraries, simulate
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
    seconds: float
    """How long it really took."""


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
    """It travels to each worker without its cases, which are read again there."""

    tests: list[tuple[Path, str]]
    """The file and the name of each."""
    out: Path
    cases: dict[tuple[Path, str], Case]

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"cases": {}}

    def __call__(self, item: tuple[int, int]) -> tuple[int, Run]:
        """The item is a test's number and a seed."""
        number, seed = item
        path, _ = test = self.tests[number]
        if test not in self.cases:
            self.cases.update({(path, case.name): case for case in load_cases(path)})
        return number, _run(self.cases[test], seed, self.out)


def run_cases(
    cases: Sequence[Case], out: Path, jobs: int | None = None
) -> Generator[Verdict, None, None]:
    """In order. Only seeds that are simulated are worth spreading, over workers that all share."""
    tests = [(case.site.document.path, case.name) for case in cases]
    work = _Work(tests, out, dict(zip(tests, cases, strict=True)))
    items = [(n, seed) for n, case in enumerate(cases) if case.physics for seed in case.seeds]
    done = defaultdict[int, list[Run]](list)
    with closing(map_unordered(work, items, jobs)) as simulated:
        for number, case in enumerate(cases):
            own = [(number, seed) for seed in case.seeds]
            results = simulated if case.physics else map_unordered(work, own, 1)
            while len(done[number]) < len(own):
                owner, run = next(results)
                done[owner].append(run)
            runs = sorted(done.pop(number), key=lambda run: run.trial.seed)
            seconds, problems = sum(run.seconds for run in runs), _problems(case, runs)
            yield Verdict(case.name, case.position, case.physics, seconds, runs, problems)


def _run(case: Case, seed: int, out: Path) -> Run:
    began = time.perf_counter()
    with tempfile.TemporaryDirectory(prefix="sapwood-test-") as folder:
        trial, started, lasted, whole = _trial(case, seed, Path(folder)), [], 0.0, True
        if trial.code == "stopped" and "keyboard" in str(trial.reason):
            raise KeyboardInterrupt
        if trial.record:
            record = Record(trial.record)
            events = (e for _, e in record.events() if e.kind is Kind.STARTED)
            nodes = ((record.nodes[e.node or 0], e.inner) for e in events)
            started = [node for node, inner in nodes if inner == node.wrapped]
            lasted, whole = record.end, bool(record.result) and not record.damaged
        found = list(misses(case.expected, trial, started))
        if not whole:
            found = [("", f"its steps are unknown: {'; '.join(trial.warnings)}")]
        kept = _keep(trial.record, case.name, out) if found and trial.record else None
    reached = frozenset(place_of(node) for node in {node.id: node for node in started}.values())
    return Run(replace(trial, record=kept), found, reached, lasted, time.perf_counter() - began)


def _trial(case: Case, seed: int, folder: Path) -> Trial:
    mission, limit = case.mission, case.time_limit or TIME_LIMIT
    with ExitStack() as stack:
        if case.runs_plugins:
            stack.enter_context(global_generators_seeded(seed))
            stack.enter_context(blackboard_kept())
            mission = mission.afresh(mission.settings)
        if case.physics:
            load_libraries(mission)
            if mission.scene:
                prepare_scene(mission.scene)
            stack.enter_context(threadpool_limits(1))
            return simulate(mission, seed, folder, limit)
        clock = Clock(1 / mission.cell.rate) if mission.cell else Clock()
        case.stage = Stage(mission, clock, case.changes, case.events, seed)
        return rehearse(mission, case.stage, clock, seed, folder, limit)


def _keep(record: Path, name: str, out: Path) -> Path:
    """In a folder of its own, so that no other test's record is overwritten."""
    make_folder(out, "--out")
    words = "-".join(re.findall(r"\w+", f"test {name}"))
    folder = Path(tempfile.mkdtemp(prefix=f"{words[:40]}-", dir=out))
    shutil.copytree(record.parent, folder, dirs_exist_ok=True)
    return folder / record.name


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
