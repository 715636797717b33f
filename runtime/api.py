"""All that the commands do, from Python.

    from sapwood.runtime.api import sim

    report = sim("pick_and_place", trials=10)
    print(report.summary)

A mission, cell or scene is a path or the name of a shipped one. Bad input raises `InvalidInput`
before anything moves; whatever happens in a run is in its `Report`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sapwood.core.collector import collector_paused
from sapwood.core.problems import InvalidInput, Problem
from sapwood.core.validation import suggest
from sapwood.runtime.checked import (
    Mission,
    PathLike,
    bad_option,
    check_file,
    check_mission,
    locate,
    skills_for,
)
from sapwood.runtime.report import Report, Trial

if TYPE_CHECKING:
    from sapwood.runtime.doctor import Finding
    from sapwood.runtime.hardware import Console
    from sapwood.runtime.replay.replaying import Replay
    from sapwood.runtime.session import Watcher
    from sapwood.runtime.testing.running import Verdict
    from sapwood.runtime.testing.suite import Suite
    from sapwood.runtime.viewing import View
    from sapwood.runtime.viewing_live import Monitor
    from sapwood.trees.signature import SkillDefinition

__all__ = [
    "InvalidInput",
    "Mission",
    "Problem",
    "Report",
    "Trial",
    "check",
    "doctor",
    "new",
    "replay",
    "run",
    "schema",
    "show",
    "sim",
    "skills",
    "test",
    "view",
]

TIME_LIMIT = 1800.0
"""Simulated seconds after which a mission that has not ended is a failure."""


@collector_paused()
def check(
    mission: PathLike,
    *,
    cell: PathLike | None = None,
    scene: PathLike | None = None,
    params: Mapping[str, object] | None = None,
) -> Mission | None:
    """Validate a mission, its cell and its scene without connecting to anything.

    A library of subtrees can be checked too, and gives None.
    """
    return check_file(mission, cell, scene, params or {})


def sim(
    mission: PathLike,
    *,
    cell: PathLike | None = None,
    scene: PathLike | None = None,
    params: Mapping[str, object] | None = None,
    seed: int = 0,
    trials: int = 1,
    jobs: int | None = None,
    out: PathLike = "runs",
    video: PathLike | bool = False,
    time_limit: float = TIME_LIMIT,
    watchers: Sequence[Watcher] = (),
    on_trial: Callable[[Trial], None] | None = None,
    sweep: Mapping[str, Sequence[object]] | None = None,
    report: PathLike | None = None,
    resume: PathLike | None = None,
    ray: str | None = None,
    monitor: Monitor | None = None,
) -> Report:
    """Simulate a mission, with the seeds from `seed` on. It never touches hardware.

    `jobs` defaults to all cores and never changes a result. `video` is a .mp4, .gif or .png, or
    True for an .mp4 beside each record. `watchers` are called after each tick, so with them all
    trials run in this process. `on_trial` is called as each trial ends.

    `sweep` runs the seeds for each combination of those parameters' values. A batch leaves an HTML
    page, at `report` or in `out`, and a journal that `resume` takes. `ray` is a cluster's address.
    A `monitor` shows one trial in a web page, which can also hold, step and stop it.
    """
    from sapwood.runtime.batch import in_cluster, on_cluster
    from sapwood.runtime.sweeps import Batch
    from sapwood.runtime.trials import Trials, check_batch

    watchers = [*watchers, monitor] if monitor else watchers
    asked = Trials(mission, cell, scene, params or {}, Path(out), video, time_limit, watchers)
    with ExitStack() as stack:
        if monitor and (trials != 1 or sweep or resume):
            advice = "Run the batch without it, and open a record with `sapwood view`."
            raise bad_option("--view", "the monitor follows one trial", advice)
        if monitor and (ray is not None or in_cluster()):
            raise bad_option("--view", "a run on a cluster cannot be watched", "Leave out --ray.")
        if monitor:
            check_batch(seed, trials, jobs)  # Now, or an address would be given for nothing.
            asked.check()
            stack.enter_context(monitor.showing(asked.mission, simulated=True))
        stack.enter_context(on_cluster(ray))
        return Batch(asked, seed, trials, sweep or {}).run(jobs, report, resume, on_trial)


def run(
    mission: PathLike,
    *,
    cell: PathLike | None = None,
    params: Mapping[str, object] | None = None,
    out: PathLike = "runs",
    yes: bool = False,
    console: Console | None = None,
    watchers: Sequence[Watcher] = (),
    monitor: Monitor | None = None,
) -> Report:
    """Run a mission on hardware. It never simulates.

    The operator is at the terminal, unless a `console` stands in for it. `yes` skips the
    terminal's confirmation, never a mission's prompts. A `monitor` adds a web page.
    """
    checked = check_mission(mission, cell, None, params, simulated=False)
    from sapwood.runtime.hardware import run_on_hardware
    from sapwood.runtime.terminal import Terminal

    watchers = [*watchers, monitor] if monitor else watchers
    with monitor.showing(checked, simulated=False) if monitor else ExitStack():
        return Report((run_on_hardware(checked, Path(out), console or Terminal(yes), watchers),))


def view(
    path: PathLike,
    *,
    cell: PathLike | None = None,
    scene: PathLike | None = None,
    params: Mapping[str, object] | None = None,
    host: str | None = None,
    port: int = 0,
) -> View:
    """Serve a record, or a mission that is checked at each save, at the result's `url`.

    Close it, or use it in a `with`. It listens on loopback unless a `host` is given.
    """
    from sapwood.runtime.viewing import MissionView, RecordView, is_record

    if not is_record(path):
        return MissionView(path, cell, scene, params or {}, host, port)
    if cell or scene or params:
        cause = "a record has its own cell, scene and parameters"
        raise bad_option(str(path), cause, "Leave out --cell, --scene and --set.")
    return RecordView(path, host, port)


def replay(
    record: PathLike, *, mission: PathLike | None = None, params: Mapping[str, object] | None = None
) -> Replay:
    """Feed a record's results through its tree, or an edited `mission`, to the first difference.

    It needs no simulator, and runs no code that the record carries.
    """
    from sapwood.runtime.replay import replaying

    return replaying.replay(record, mission, params or {})


def test(
    *paths: PathLike,
    only: str | None = None,
    junit: PathLike | None = None,
    out: PathLike = "runs",
    jobs: int | None = None,
    on_test: Callable[[Verdict], None] | None = None,
) -> Suite:
    """Run the mission tests in some files or folders, or those whose names have `only` in them.

    The records of failed runs go to `out`. `on_test` is called as each test ends.
    """
    from sapwood.runtime.testing.suite import run_tests

    return run_tests(paths or ".", only, Path(junit) if junit else None, Path(out), jobs, on_test)


test.__test__ = False  # type: ignore[attr-defined]  # Or pytest would collect it when imported.


def doctor(cell: PathLike) -> list[Finding]:
    """Connect to each of a cell's real devices and examine it. Nothing moves."""
    from sapwood.drivers.cell import load_cell
    from sapwood.runtime.doctor import examine

    return examine(load_cell(locate(cell, "cell")))


@collector_paused()
def show(
    mission: PathLike, *, cell: PathLike | None = None, params: Mapping[str, object] | None = None
) -> str:
    """The mission's tree, drawn as text."""
    from sapwood.runtime.drawing import draw
    from sapwood.trees.outline import outline

    plan = check_mission(mission, cell, None, params, simulated=False).plan
    return "\n".join(map(str, draw(outline(plan))))


def skills(
    name: str | None = None, *, mission: PathLike | None = None
) -> list[SkillDefinition[..., Any]]:
    """Every skill, or the one of that name. A mission adds those of its plugins."""
    known = skills_for(mission)
    if name is not None and name not in known:
        raise bad_option(name, f"there is no skill '{name}'", suggest(name, known))
    return [known[key] for key in sorted(known) if name in (None, key)]


def schema(kind: str = "mission", *, mission: PathLike | None = None) -> dict[str, Any]:
    """The JSON Schema of a "mission", "cell", "scene" or "test". A mission adds its skills."""
    from sapwood.runtime.project import schema_of

    return schema_of(kind, skills_for(mission))


def new(folder: PathLike, *, like: str | None = None) -> list[Path]:
    """Start a project in a folder, and return the files made. Nothing is overwritten.

    `like` names a shipped mission to start from, as `--from` does.
    """
    from sapwood.runtime.project import create_project

    return create_project(Path(folder), like)
