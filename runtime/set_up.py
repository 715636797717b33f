"""Calibrating cameras and teaching poses: each runs a shipped mission and writes in the cell."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sapwood.core.geometry import Pose
from sapwood.core.problems import InvalidInput
from sapwood.core.validation import suggest
from sapwood.drivers.cell import Cell, load_cell
from sapwood.runtime import api
from sapwood.runtime.cell_editing import Written, edit_cell, one_line, written_joints, written_pose
from sapwood.runtime.checked import SHIPPED, PathLike, bad_option, locate
from sapwood.runtime.report import Report

if TYPE_CHECKING:
    from sapwood.runtime.hardware import Console


@dataclass(frozen=True, slots=True)
class Learnt:
    """A set-up run, and what it found if it succeeded."""

    report: Report
    value: str | None = None
    """As it stands in a cell file."""
    saved: Path | None = None
    not_saved: str | None = None
    """Why it could not be written."""


def calibrate(
    cell: PathLike,
    camera: str | None = None,
    *,
    arm: str | None = None,
    square: str | float | None = None,
    views: int | None = None,
    by_hand: bool = False,
    scene: PathLike | None = None,
    seed: int = 0,
    save: PathLike | None = None,
    out: PathLike = "runs",
    console: "Console | None" = None,
) -> Learnt:
    """Find a camera's pose, and write it into the cell, or into a copy called `save`.

    Given a `scene`, it is rehearsed in simulation, and then nothing is written without `save`.
    The trial's metric `calibration` has the residual and the estimated errors.
    """
    loaded = load_cell(locate(cell, "cell"))
    camera = choose("camera", camera, loaded.cameras)
    mount = loaded.cameras[camera].on
    arm = choose("arm", arm or (mount if mount in loaded.arms else None), loaded.arms)
    if mount not in (None, arm, loaded.arms[arm].on):
        cause = f"{camera} is on {mount or 'nothing'}, which does not carry {arm}"
        raise bad_option(f"--arm {arm}", cause, "Name an arm on the camera's own mount.")
    target = _target(loaded, save) if save or not scene else None
    given = {"camera": camera, "arm": arm, "square": square, "views": views, "by_hand": by_hand}
    params = {name: value for name, value in given.items() if value is not None}
    options: dict[str, Any] = {"cell": loaded.path, "params": params, "out": out}
    mission = SHIPPED / "setup/calibrate.yaml"
    if scene:
        report = api.sim(mission, scene=scene, seed=seed, **options)
    else:
        report = api.run(mission, console=console, **options)
    if report.exit_status:
        return Learnt(report)
    pose: Pose = report.trials[0].metrics["calibration"].pose
    if mount and mount != arm:  # It was found in the frame of the arm's foot.
        pose = loaded.arms[arm].pose @ pose
    return _write(report, loaded, ("devices", camera, "pose"), written_pose(pose), target)


def teach_pose(
    cell: PathLike,
    name: str,
    *,
    arm: str | None = None,
    cartesian: bool = False,
    replace: bool = False,
    save: PathLike | None = None,
    out: PathLike = "runs",
    console: "Console | None" = None,
) -> Learnt:
    """Free an arm, and name the posture in which the operator leaves it, or its tool's pose."""
    loaded = load_cell(locate(cell, "cell"))
    arm = choose("arm", arm, loaded.arms)
    if not re.fullmatch(r"[^\W\d]\w*", name):
        raise bad_option(name, f"'{name}' cannot name a pose", "Use letters, digits and _.")
    if name in loaded.arms[arm].poses and not replace:
        raise bad_option(name, f"{arm} already has a pose '{name}'", "Pass --replace.")
    target, mission = _target(loaded, save), SHIPPED / "setup/teach_pose.yaml"
    report = api.run(mission, cell=loaded.path, params={"arm": arm}, out=out, console=console)
    if report.exit_status:
        return Learnt(report)
    found: Mapping[str, Any] = report.trials[0].metrics
    value = written_pose(found["pose"]) if cartesian else written_joints(found["joints"])
    return _write(report, loaded, ("devices", arm, "poses", name), value, target)


def write_board(path: PathLike) -> None:
    """Make the calibration board as a PDF."""
    from sapwood.perception.calibration.board import write_sheet

    if Path(path).suffix.lower() != ".pdf":
        raise bad_option(f"--board {path}", "the board is a PDF", "Name it like board.pdf.")
    try:
        write_sheet(Path(path))
    except OSError as error:
        cause = f"cannot write '{path}': {error.strerror}"
        raise bad_option(f"--board {path}", cause, "Choose another place.") from None


def choose(kind: str, name: str | None, known: Collection[str]) -> str:
    """The device that an option names, or the only one of its kind."""
    if name is None and len(known) == 1:
        return next(iter(known))
    if name not in known:
        cause = f"the cell has no {kind} '{name}'" if name else f"say which {kind} with --{kind}"
        raise bad_option(f"--{kind} {name or ''}", cause, suggest(name or "", known))
    return str(name)


def _target(cell: Cell, save: PathLike | None) -> Path:
    """Refuse now, not after the operator's work, a file that cannot be written."""
    target = Path(save or cell.path)
    typed = f"--save {save}" if save else str(target)
    if SHIPPED.resolve() in target.resolve().parents:
        advice = "Pass --save FILE, or make a cell of your own with `sapwood new`."
        raise bad_option(typed, "a shipped cell cannot be changed", advice)
    real = target.resolve()
    if real.exists() and not real.samefile(cell.path):
        raise bad_option(typed, f"there is already '{target}'", "Name a new file.")
    read_only = real.exists() and not (real.stat().st_mode & 0o222 and os.access(real, os.W_OK))
    if read_only or not target.parent.is_dir() or not os.access(real.parent, os.W_OK):
        raise bad_option(typed, f"cannot write '{target}'", "Choose another place with --save.")
    return target


def _write(
    report: Report, cell: Cell, keys: Sequence[str], value: Written, target: Path | None
) -> Learnt:
    try:
        if target:
            edit_cell(cell.path, keys, value, target)
    except (InvalidInput, OSError) as error:
        return Learnt(report, one_line(value), not_saved=str(error))
    return Learnt(report, one_line(value), target)
