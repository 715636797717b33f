"""The commands for bringing up a real cell."""

from __future__ import annotations

import json
import math
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from sapwood.cli.options import Json, Out, Yes
from sapwood.cli.running import print_report
from sapwood.runtime import api
from sapwood.runtime.checked import bad_option

if TYPE_CHECKING:
    from sapwood.runtime.set_up import Learnt

CellFile = Annotated[str, Argument(metavar="CELL", help="The cell's file.")]
ArmName = Annotated[str | None, Option(metavar="NAME", help="The arm, if there are several.")]
Save = Annotated[
    str | None, Option(metavar="FILE", help="Write a changed copy, and leave the cell as it is.")
]


def doctor(cell: CellFile, as_json: Json = False) -> int:
    """Connect to each device, and report its versions, latency and problems. Nothing moves."""
    findings = api.doctor(cell)
    if as_json:
        print(json.dumps({"devices": [asdict(finding) for finding in findings]}))
    for finding in () if as_json else findings:
        latency = "" if finding.latency is None else f", latency {finding.latency * 1000:.0f} ms"
        print(f"{finding.device}: {'PROBLEM' if finding.problems else 'ok'}{latency}")
        for line in (*(f"{key}: {text}" for key, text in finding.about.items()), *finding.problems):
            print(f"    {line}")
    return 3 if any(finding.problems for finding in findings) else 0


def calibrate(
    cell: Annotated[str | None, Argument(metavar="[CELL]", help="The cell's file.")] = None,
    board: Annotated[str | None, Option(metavar="FILE.pdf", help="Make the board.")] = None,
    camera: Annotated[str | None, Option(metavar="NAME", help="If there are several.")] = None,
    arm: ArmName = None,
    square: Annotated[str | None, Option(metavar="LENGTH", help="If not 28 mm as printed.")] = None,
    views: Annotated[int | None, Option(metavar="N", help="16 by default.")] = None,
    by_hand: Annotated[bool, Option("--by-hand", help="Guide the arm to every view.")] = False,
    scene: Annotated[
        str | None, Option("--sim", metavar="SCENE", help="Rehearse it in this simulated scene.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="For --sim.")] = 0,
    save: Save = None,
    out: Out = "runs",
    yes: Yes = False,
) -> int:
    """Find where a wrist or fixed camera sits, and write it into the cell."""
    from sapwood.runtime import set_up
    from sapwood.runtime.terminal import Terminal

    if board:
        set_up.write_board(board)
        print(f"made {board}. Print it at 100%, and glue it to something flat.")
        return 0
    if cell is None:
        raise bad_option("calibrate", "no cell is given", "Name one, or pass --board board.pdf.")
    learnt = set_up.calibrate(
        cell,
        camera,
        arm=arm,
        square=square,
        views=views,
        by_hand=by_hand,
        scene=scene,
        seed=seed,
        save=save,
        out=out,
        console=Terminal(yes),
    )
    if learnt.value:
        found = learnt.report.trials[0].metrics["calibration"]
        print(
            f"{found.views} views, residual {found.residual:.2f} pixels, estimated error "
            f"{found.position_error * 1000:.1f} mm and {math.degrees(found.angle_error):.2f} deg"
        )
    return print_learnt("pose", learnt)


def print_learnt(key: str, learnt: Learnt) -> int:
    if learnt.value is None:
        return print_report(learnt.report, as_json=False)
    print(f"{key}: {learnt.value}")
    if learnt.not_saved:
        print(f"It could not be saved, so copy it by hand. {learnt.not_saved}")
        return 3
    print(f"saved in {learnt.saved}" if learnt.saved else "A rehearsal is saved only with --save.")
    return 0
