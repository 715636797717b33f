"""Recording a demonstration, from a person at a real arm or a scripted one in the simulator."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from sapwood.core.validation import suggest
from sapwood.drivers.cell import load_cell
from sapwood.perception.storage import SUFFIX
from sapwood.perception.warp.category import load_model
from sapwood.perception.warp.demonstration import Demonstration
from sapwood.runtime import api
from sapwood.runtime.checked import (
    SHIPPED,
    Mission,
    PathLike,
    as_bad_input,
    bad_option,
    check_mission,
    locate,
)
from sapwood.runtime.outputs import make_folder, numbered
from sapwood.runtime.report import Report
from sapwood.runtime.set_up import Learnt, choose
from sapwood.runtime.trials import check_batch

if TYPE_CHECKING:
    from sapwood.drivers.sim.simulator import Simulator
    from sapwood.runtime.hardware import Console
    from sapwood.runtime.session import Watcher

MISSION = SHIPPED / "setup/teach_demo.yaml"


def teach_demonstration(
    cell: PathLike,
    save: PathLike,
    child: PathLike,
    parent: PathLike,
    *,
    arm: str | None = None,
    scene: PathLike | None = None,
    script: PathLike | None = None,
    seed: int = 0,
    out: PathLike = "runs",
    console: Console | None = None,
) -> Learnt:
    """Run the teaching mission, and save what was shown in a file that must not exist yet.

    `child` and `parent` are category models, by shipped name or path. Given a `scene`, it is
    simulated, and the person follows `script`: a YAML file, or the name of a shipped task.
    """
    check_batch(seed, 1, None)
    loaded, target = load_cell(locate(cell, "cell")), _new_file(Path(save))
    arm = choose("arm", arm, loaded.arms)
    params = {"arm": arm, "child": _model("child", child), "parent": _model("parent", parent)}
    if (scene is None) != (script is None):
        advice = "Pass both to simulate, or neither to teach a real arm."
        raise bad_option("--sim" if scene else "--script", "--sim and --script go together", advice)
    if scene and script:
        from sapwood.drivers.sim.scene import prepare_scene
        from sapwood.runtime.simulation import simulate

        mission = check_mission(MISSION, loaded.path, scene, params)
        person = _person(mission, arm, script)
        assert mission.scene is not None
        prepare_scene(mission.scene)
        make_folder(Path(out), "--out")
        report = Report((simulate(mission, seed, Path(out), api.TIME_LIMIT, person=person),))
    else:
        report = api.run(MISSION, cell=loaded.path, params=params, out=out, console=console)
    shown = report.trials[0].metrics.get("demonstration")  # It outlives a stop in the last step.
    return _save(report, shown, target) if shown else Learnt(report)


def _model(role: str, reference: PathLike) -> object:
    with as_bad_input(f"--{role} {reference}"):
        return load_model(os.fspath(reference))


def _new_file(path: Path) -> Path:
    """Refuse now, not after the operator's work, a file that cannot be written."""
    if path.suffix != SUFFIX:
        raise bad_option(str(path), f"a demonstration's name ends in {SUFFIX}", "Add that.")
    if path.exists():
        raise bad_option(str(path), f"there is already '{path}'", "Name a new file.")
    make_folder(path.parent, "FILE")
    return path


def _save(report: Report, shown: Demonstration, target: Path) -> Learnt:
    """If the name has been taken meanwhile, the file gets a number."""
    what = f"{shown.child.fit.model.name} to {shown.parent.fit.model.name}"
    path = next(name for name in numbered(target) if not name.exists())
    try:
        shown.save(path)
    except OSError as error:
        return Learnt(report, what, not_saved=f"cannot write '{path}': {error.strerror}")
    return Learnt(report, what, path)


def _person(mission: Mission, arm: str, script: PathLike) -> Callable[[Simulator], Watcher]:
    from sapwood.training.warp.demonstrator import Demonstrator, read_script
    from sapwood.training.warp.tasks import TASKS

    typed = f"--script {script}"
    if task := TASKS.get(os.fspath(script)):
        names, moves = (task.child, task.parent), task.script
    elif Path(script).is_file():
        moves = written = read_script(Path(script))
        names = written.child, written.parent
    else:
        raise bad_option(typed, f"there is no script '{script}'", suggest(str(script), TASKS))
    objects = mission.scene.spec.objects if mission.scene else {}
    for name in names:
        if name not in objects:
            raise bad_option(typed, f"the scene has no object '{name}'", suggest(name, objects))
        if task and objects[name].shape is None:
            cause = f"this script is for a generated {name}, not a mesh"
            raise bad_option(typed, cause, "Write the poses in a script file.")
    return partial(Demonstrator, arm=arm, names=names, script=moves)
