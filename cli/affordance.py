"""`sapwood train affordance` and `sapwood eval affordance`."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from sapwood.cli.options import Json
from sapwood.cli.training import Device, ModelOut, Seed, Size, require_torch, resumable, stages
from sapwood.runtime.checked import bad_option

if TYPE_CHECKING:
    from sapwood.training.affordance.evaluation import Cell

Jobs = Annotated[int | None, Option(metavar="N", min=1, help="Processes. All cores by default.")]


def train_affordance(
    out: ModelOut = Path("models"),
    size: Size = "compact",
    episodes: Annotated[
        int | None, Option(min=1, max=50_000, metavar="N", help="Rooms to try interactions in.")
    ] = None,
    steps: Annotated[int | None, Option(min=1, metavar="N", help="For each network.")] = None,
    trials: Annotated[
        int | None, Option(min=0, metavar="N", help="Trials that score the finished model.")
    ] = None,
    seed: Seed = 0,
    device: Device = None,
    jobs: Jobs = None,
) -> int:
    """Train the networks that find where to pull and push. The same command resumes."""
    require_torch("train affordance")
    from sapwood.training.affordance.train import Settings, train

    usual = Settings()
    trials = usual.trials if trials is None else trials
    settings = Settings(size, episodes or usual.episodes, steps or usual.steps, seed, trials)
    trained = resumable(settings.command, partial(train, out, settings, device, jobs))
    if trained is None:
        return 130
    _print_table(trained.results)
    print(f"Wrote {trained.path} and {trained.manifest.name}.")
    print(f"Delete {trained.work} unless you will train on its data again.")
    return 0


def evaluate_affordance(
    trials: Annotated[
        int, Option(metavar="N", min=0, max=100_000, help="Interactions in each cell of the table.")
    ] = 200,
    missions: Annotated[
        int, Option(metavar="N", min=0, max=100_000, help="Trials of each whole mission.")
    ] = 20,
    model: Annotated[str, Option(metavar="NAME", help="A shipped model, or a file.")] = "compact",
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

    try:
        load_model(model)
    except ValueError as error:
        raise bad_option(f"--model {model}", *str(error).partition("\n")[::2]) from error
    with stages() as progress:
        cells = evaluate(model, trials, seed, jobs, partial(progress, "trials"), pictures)
        runs = evaluate_missions(missions, model, seed, jobs, progress) if missions else []
    if as_json:
        report = {"interactions": [cell.summary() for cell in cells]}
        print(json.dumps(report | {"missions": [run.summary() for run in runs]}))
    else:
        _print_table(cells)
        for run in runs:
            print(run)
    return 0


def _print_table(cells: Sequence[Cell]) -> None:
    tried = [cell for cell in cells if cell.group != "nothing"]
    if not tried:
        return
    print(" " * 20, *dict.fromkeys(f"{c.action + ', ' + c.group:>14}" for c in tried), sep="")
    for method in dict.fromkeys(cell.method for cell in tried):
        row = (f"{c.moved:>7.3f} ({c.good:.2f})" for c in tried if c.method == method)
        print(f"{method:20}", *row, sep="")
    print(
        f"Shares of {len(tried[0].attempts)} first attempts that moved a joint by 0.01 rad or m.\n"
        "In brackets, those that were also a firm grasp of a handle, or a push with leverage."
    )
    for cell in cells:
        if cell.group == "nothing":
            print(f"With nothing to {cell.action}, {cell.promising:.3f} of scenes seem promising.")
