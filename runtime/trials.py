"""Simulates a mission over many seeds."""

import importlib
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

from threadpoolctl import threadpool_limits

from sapwood.core.problems import InvalidInput
from sapwood.runtime.batch import map_unordered
from sapwood.runtime.checked import Mission, PathLike, bad_option, check_mission
from sapwood.runtime.isolation import blackboard_kept, global_generators_seeded
from sapwood.runtime.recording import make_folder
from sapwood.runtime.report import Report, Trial
from sapwood.runtime.session import Session, Watcher
from sapwood.runtime.signals import stopping_on_signals
from sapwood.runtime.simulation import simulate

MAX_TRIALS = 100_000
MAX_JOBS = 256
_DIED = "its process died: a library crashed, or memory ran out (fewer --jobs need less)"


@dataclass
class _Underway:
    """The session that is ticking in this process, if one is."""

    session: Session | None = None
    interrupted: bool = False

    def __call__(self, session: Session) -> None:
        self.session = None if session.engine.result else session

    def interrupt(self, reason: str) -> None:
        self.interrupted = True
        if self.session is None:
            raise KeyboardInterrupt
        self.session.stop(reason)


@dataclass(frozen=True)
class Trials:
    """What was asked for. It travels to each worker, which reads the files for itself, once."""

    path: PathLike
    cell: PathLike | None
    scene: PathLike | None
    params: Mapping[str, object]
    out: Path
    video: PathLike | bool
    time_limit: float
    watchers: Sequence[Watcher] = ()
    several: bool = False
    _underway: _Underway = field(default_factory=_Underway)

    @cached_property
    def mission(self) -> Mission:
        mission = check_mission(self.path, self.cell, self.scene, self.params)
        if mission.scene:
            from sapwood.drivers.sim.scene import prepare_scene

            prepare_scene(mission.scene)
        return mission

    def __call__(self, seed: int) -> Trial:
        video = self.video if isinstance(self.video, bool) else Path(self.video)
        if isinstance(video, Path) and self.several:
            video = video.with_stem(f"{video.stem}-seed{seed}")
        watchers: list[Watcher] = [self._underway, *self.watchers]
        mission = self.mission
        for name in mission.modules:  # A library that is loaded later would escape the limit.
            importlib.import_module(name)
        with ExitStack() as stack:
            if mission.file.plugins:
                stack.enter_context(global_generators_seeded(seed))
            if mission.file.plugins and self.several:
                stack.enter_context(blackboard_kept())
                try:
                    mission = mission.afresh(self.params)
                except InvalidInput as invalid:
                    return _not_run(seed, f"a plugin no longer loads: {invalid}")
            if mission.modules:
                stack.enter_context(threadpool_limits(1))
            return simulate(mission, seed, self.out, self.time_limit, video, watchers)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "mission"}

    def run(
        self, seed: int, count: int, jobs: int | None, on_trial: Callable[[Trial], None] | None
    ) -> Report:
        """Ctrl-C ends the batch, and the report has the trials that were finished."""
        check_batch(seed, count, jobs)
        if not 0 < self.time_limit <= math.inf:
            typed = f"--time-limit {self.time_limit}"
            raise bad_option(typed, "the time limit must be positive", "Give it in seconds.")
        work = replace(self, several=count > 1)
        work._check_outputs(work.mission)
        done: list[Trial] = []
        seeds, lost = range(seed, seed + count), partial(_not_run, reason=_DIED)
        results = map_unordered(work, seeds, 1 if self.watchers else jobs, lost)
        signals = stopping_on_signals(work._underway.interrupt)
        with suppress(KeyboardInterrupt), closing(results), signals:
            for trial in results:
                done.append(trial)
                if on_trial:
                    on_trial(trial)
                if work._underway.interrupted:
                    break
        return Report(tuple(sorted(done, key=lambda t: t.seed)), interrupted=len(done) < count)

    def _check_outputs(self, mission: Mission) -> None:
        if self.video and mission.cell is None:
            raise bad_option("--video", "there is no cell to film", "Leave out --video.")
        if not isinstance(self.video, bool):
            from sapwood.runtime.video import ENCODINGS

            path, typed = Path(self.video), f"--video {self.video}"
            if path.suffix.lower() not in ENCODINGS or path.is_dir():
                advice = f"Name a file that ends in {', '.join(ENCODINGS)}."
                raise bad_option(typed, f"cannot make a video called '{path.name}'", advice)
            make_folder(path.parent, "--video")
        make_folder(self.out, "--out")


def check_batch(seed: int, count: int, jobs: int | None) -> None:
    """Raises InvalidInput if `--seed`, `--trials` or `--jobs` is out of range."""
    _require_within("--seed", seed, 0, 2**63)
    _require_within("--trials", count, 1, MAX_TRIALS)
    _require_within("--jobs", 1 if jobs is None else jobs, 1, MAX_JOBS)


def _not_run(seed: int, reason: str) -> Trial:
    return Trial(seed, "error", reason, None, 0.0, 0.0, {}, [], None, "exception")


def _require_within(option: str, value: int, least: int, most: int) -> None:
    if not least <= value <= most:
        advice = f"Give a whole number from {least} to {most}."
        raise bad_option(f"{option} {value}", f"{option} is out of range", advice)
