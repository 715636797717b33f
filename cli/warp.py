"""`sapwood eval warp`."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Annotated

from typer import Option

from sapwood.cli.options import CellName, Jobs, Json

if TYPE_CHECKING:
    from sapwood.training.warp.evaluation import Row

_ROW = "{:<11} {:<10} {:>8} {:>6} {:>10}  {}"


def evaluate_warp(
    tasks: Annotated[
        list[str] | None,
        Option("--task", metavar="NAME", help="hang_mug, stack_bowl or box_bottle. Repeatable."),
    ] = None,
    tests: Annotated[
        list[str] | None,
        Option("--test", metavar="NAME", help="upright, arbitrary or mission. Repeatable."),
    ] = None,
    meshes: Annotated[
        list[str] | None,
        Option(
            "--mesh", metavar="FILE", help="Move this instead of generated objects. Repeatable."
        ),
    ] = None,
    scale: Annotated[float, Option(metavar="METRES", help="For each unit of a mesh.")] = 1.0,
    up: Annotated[str, Option(metavar="AXIS", help="The axis of a mesh that points up.")] = "z",
    cell: CellName = None,
    trials: Annotated[int, Option(metavar="N", help="For each row.")] = 100,
    seed: Annotated[int, Option(metavar="N", help="The first trial's seed.")] = 0,
    jobs: Jobs = None,
    as_json: Json = False,
) -> int:
    """Measure grasp transfer: the placement test, upright and arbitrary, and whole missions."""
    from sapwood.training.warp.evaluation import evaluate

    shown: list[Row] = []

    def show(row: Row) -> None:
        if not shown:
            print(_ROW.format("task", "test", "passed", "false", "real time", "").rstrip())
        shown.append(row)
        print(_line(row), flush=True)

    rows = evaluate(
        tasks=tasks or (),
        tests=tests or (),
        meshes=meshes or (),
        scale=scale,
        up=up,
        cell=cell,
        trials=trials,
        seed=seed,
        jobs=jobs,
        on_row=None if as_json else show,
    )
    if as_json:
        print(json.dumps({"rows": [row.to_json() for row in rows]}))
    for row in shown:
        for run in (run for run in row.runs if run.reason):
            mesh = f" {row.case.mesh}" if row.case.mesh else ""
            print(f"{row.case.task} {row.case.test}{mesh}, seed {run.seed}: {run.reason}")
    return 0


def _line(row: Row) -> str:
    case, speed = row.case, row.real_time_factor
    extra = (row.false_successes, f"{speed:.0f}x") if speed else ("", "")
    passed = f"{row.passed}/{len(row.runs)}"
    return _ROW.format(case.task, case.test, passed, *extra, case.mesh or "").rstrip()
