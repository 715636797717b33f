"""`sapwood eval affordance`."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from sapwood.cli.models import ModelName, print_table, require_torch, stages
from sapwood.cli.options import Jobs, Json
from sapwood.runtime.checked import as_bad_input

if TYPE_CHECKING:
    from sapwood.training.affordance.evaluation import Cell


def evaluate_affordance(
    trials: Annotated[
        int, Option(metavar="N", min=0, max=100_000, help="Interactions in each cell of the table.")
    ] = 200,
    missions: Annotated[
        int, Option(metavar="N", min=0, max=100_000, help="Trials of each whole mission.")
    ] = 20,
    model: ModelName = "compact",
    seed: Annotated[int, Option(metavar="N", min=0, help="Seeds the furniture.")] = 0,
    pictures: Annotated[
        Path | None, Option(metavar="DIR", file_okay=False, help="Save the first maps here.")
    ] = None,
    jobs: Jobs = None,
    as_json: Json = False,
) -> int:
    """Pull and push unseen furniture with a flying gripper, with ablations, then with an arm."""
    require_torch("eval affordance")
    from sapwood.perception.affordance.model import load_model
    from sapwood.training.affordance.evaluation import evaluate
    from sapwood.training.affordance.mission_evaluation import evaluate_missions

    with as_bad_input(f"--model {model}"):
        load_model(model)
    with stages() as progress:
        cells = evaluate(model, trials, seed, jobs, partial(progress, "trials"), pictures)
        runs = evaluate_missions(missions, model, seed, jobs, progress) if missions else []
    if as_json:
        report = {"interactions": [cell.summary() for cell in cells]}
        print(json.dumps(report | {"missions": [run.summary() for run in runs]}))
    else:
        print_cells(cells)
        for run in runs:
            print(run)
    return 0


def print_cells(cells: Sequence[Cell]) -> None:
    tried = [cell for cell in cells if cell.group != "nothing"]
    if not tried:
        return
    rows: dict[str, list[str]] = {}
    for cell in tried:
        rows.setdefault(cell.method, [cell.method]).append(f"{cell.moved:.3f} ({cell.good:.2f})")
    print_table(["", *dict.fromkeys(f"{c.action}, {c.group}" for c in tried)], rows.values())
    print(
        f"Shares of {len(tried[0].attempts)} first attempts that moved a joint by 0.01 rad or m.\n"
        "In brackets, those that were also a firm grasp of a handle, or a push with leverage."
    )
    for cell in cells:
        if cell.group == "nothing":
            print(f"With nothing to {cell.action}, {cell.promising:.3f} of scenes seem promising.")
