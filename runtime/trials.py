"""Simulates a mission as it was asked for, with one seed after another."""

import json
import math
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from threadpoolctl import threadpool_limits

from sapwood.core.collector import collector_paused
from sapwood.core.problems import InvalidInput
from sapwood.runtime.api import TIME_LIMIT
from sapwood.runtime.checked import Mission, PathLike, bad_option, check_mission, locate
from sapwood.runtime.isolation import blackboard_kept, global_generators_seeded
from sapwood.runtime.outputs import make_folder
from sapwood.runtime.report import Trial, plain
from sapwood.runtime.session import Session, Watcher
from sapwood.runtime.simulation import load_libraries, simulate

MAX_TRIALS = 100_000
MAX_JOBS = 256


@dataclass
class Underway:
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
    swept: dict[str, str] = field(default_factory=dict)
    """Those of the parameters that a sweep has chosen, as they would be typed."""
    tag: str = ""
    """In a sweep, what sets the names of this combination's records and videos apart."""
    underway: Underway = field(default_factory=Underway)

    @cached_property
    @collector_paused()
    def mission(self) -> Mission:
        mission = check_mission(self.path, self.cell, self.scene, self.params)
        if mission.scene:
            from sapwood.drivers.sim.scene import prepare_scene

            prepare_scene(mission.scene)
        return mission

    @property
    def is_read(self) -> bool:
        return "mission" in vars(self)

    def forget(self) -> None:
        """Free the memory of the checked mission."""
        vars(self).pop("mission", None)

    def __getstate__(self) -> dict[str, object]:
        """With the files themselves in place of their names, so that a cluster is sent them."""
        state = {name: value for name, value in vars(self).items() if name != "mission"}
        named = (("path", "mission"), ("cell", "cell"), ("scene", "scene"))
        return state | {key: locate(state[key], kind) for key, kind in named if state[key]}

    def __call__(self, seed: int) -> Trial:
        video = self.video if isinstance(self.video, bool) else Path(self.video)
        if isinstance(video, Path) and self.several:
            video = video.with_stem("-".join(filter(None, (video.stem, self.tag, f"seed{seed}"))))
        watchers: list[Watcher] = [self.underway, *self.watchers]
        mission = self.mission
        load_libraries(mission)
        with ExitStack() as stack:
            if mission.file.plugins:
                stack.enter_context(global_generators_seeded(seed))
            if mission.file.plugins and self.several:
                stack.enter_context(blackboard_kept())
                try:
                    mission = mission.afresh(self.params)
                except InvalidInput as invalid:
                    return Trial.unstarted(
                        seed, f"a plugin no longer loads: {invalid}", "exception"
                    )
            if mission.modules:
                stack.enter_context(threadpool_limits(1))
            return simulate(mission, seed, self.out / self.tag, self.time_limit, video, watchers)

    def settings(self) -> list[str]:
        return [f"{name}={as_typed(value)}" for name, value in self.params.items()]

    def words(self) -> list[str]:
        """The command that asks for this, without its seed."""
        name = os.fspath(self.path)
        words = ["sapwood", "sim", "./" * name.startswith("-") + name]
        words += ["--cell", os.fspath(self.cell)] if self.cell else []
        words += ["--scene", os.fspath(self.scene)] if self.scene else []
        words += [word for setting in self.settings() for word in ("--set", setting)]
        return words + ["--time-limit", str(self.time_limit)] * (self.time_limit != TIME_LIMIT)

    def check(self) -> None:
        """Raises InvalidInput for a mistake in the files or options, and makes the folders."""
        if not 0 < self.time_limit <= math.inf:
            typed = f"--time-limit {self.time_limit}"
            raise bad_option(typed, "the time limit must be positive", "Give it in seconds.")
        if self.mission.cell is None and self.video:
            raise bad_option("--video", "there is no cell to film", "Leave out --video.")
        if not isinstance(self.video, bool):
            from sapwood.runtime.video import ENCODINGS

            path, typed = Path(self.video), f"--video {self.video}"
            if path.suffix.lower() not in ENCODINGS or path.is_dir():
                advice = f"Name a file that ends in {', '.join(ENCODINGS)}."
                raise bad_option(typed, f"cannot make a video called '{path.name}'", advice)
            make_folder(path.parent, "--video")
        make_folder(self.out, "--out")


def as_typed(value: object) -> str:
    """A parameter's value as it would stand after `--set NAME=`."""
    return value if isinstance(value, str) else json.dumps(plain(value), ensure_ascii=False)


def check_batch(seed: int, count: int, jobs: int | None) -> None:
    """Raises InvalidInput if `--seed`, `--trials` or `--jobs` is out of range."""
    _require_within("--seed", seed, 0, 2**63)
    _require_within("--trials", count, 1, MAX_TRIALS)
    _require_within("--jobs", 1 if jobs is None else jobs, 1, MAX_JOBS)


def _require_within(option: str, value: int, least: int, most: int) -> None:
    if not least <= value <= most:
        advice = f"Give a whole number from {least} to {most}."
        raise bad_option(f"{option} {value}", f"{option} is out of range", advice)
