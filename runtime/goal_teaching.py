"""Teaching a soft object's goal shape: runs a shipped mission, and writes what it saw."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sapwood.drivers.cell import Cell, load_cell
from sapwood.runtime import api
from sapwood.runtime.checked import SHIPPED, PathLike, bad_option, locate
from sapwood.runtime.report import Report
from sapwood.runtime.set_up import Learnt, choose

if TYPE_CHECKING:
    from sapwood.runtime.hardware import Console

MISSION = SHIPPED / "setup/teach_goal.yaml"


def teach_goal(
    cell: PathLike,
    file: PathLike,
    *,
    arms: Sequence[str] | None = None,
    replace: bool = False,
    out: PathLike = "runs",
    console: "Console | None" = None,
) -> Learnt:
    """Let the operator shape a soft object by guiding `arms`, and save its cloud as a PLY file.

    The default is the cell's only arm. With no arms, the operator props the object in its shape.
    """
    loaded, path = load_cell(locate(cell, "cell")), Path(file)
    if path.suffix.lower() != ".ply":
        raise bad_option(str(file), "a goal is saved as PLY", "Name it like goal.ply.")
    if path.exists() and not replace:
        raise bad_option(str(file), f"there is already '{path}'", "Pass --replace.")
    if path.is_dir() or not os.access(path.resolve().parent, os.W_OK):
        raise bad_option(str(file), f"cannot write '{path}'", "Choose another place.")
    params = teaching_params(loaded, arms)
    return save_goal(
        api.run(MISSION, cell=loaded.path, params=params, out=out, console=console), path
    )


def teaching_params(cell: Cell, arms: Sequence[str] | None) -> dict[str, object]:
    names = [choose("arm", name, cell.arms) for name in ([None] if arms is None else arms)]
    if len(set(names)) != len(names) or len(names) > 2:
        raise bad_option("--arm", "a goal is taught with two different arms at most", "Name fewer.")
    first, *others = names or [choose("arm", next(iter(cell.arms), None), cell.arms)]
    return {"hands": len(names), "first": first, "second": others[0] if others else first}


def save_goal(report: Report, path: Path) -> Learnt:
    """The shape is kept if it was seen, even if the run failed or was stopped afterwards."""
    from sapwood.perception.cloud_files import write_cloud

    points = report.trials[0].metrics.get("points")
    if points is None:
        return Learnt(report)
    try:
        write_cloud(path, np.array(points))
    except OSError as error:
        return Learnt(report, f"{len(points)} points", not_saved=str(error))
    return Learnt(report, f"{len(points)} points", path)
