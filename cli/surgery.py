"""`sapwood eval surgery`."""

import json
import sys
from dataclasses import asdict
from typing import Annotated

from typer import Option

from sapwood.cli.models import FirstSeed, print_table, require_known
from sapwood.cli.options import Jobs, Json
from sapwood.runtime.report import plain

HEADINGS = "trials succeeded false errors under start mean worst paper speed"
FOOTNOTE = (
    "Measures are from ground truth, over every run. Speed is against real time, on one core."
)
UNDER = "`under` counts the runs that ended more stretched than they reckoned."


def evaluate_surgery(
    task: Annotated[
        list[str] | None,
        Option(
            metavar="NAME", help="retract_tissue, connect_tubes or wrap_tissue. All by default."
        ),
    ] = None,
    trials: Annotated[
        int | None, Option(metavar="N", min=1, help="By default 100 planes, and 30 of the others.")
    ] = None,
    seed: FirstSeed = 0,
    jobs: Jobs = None,
    as_json: Json = False,
) -> int:
    """Run the three surgical missions, and measure them as the DeformerNet paper does."""
    from sapwood.training.deformer.surgical_evaluation import TRIALS

    require_known("--task", "task", task or (), TRIALS)
    report = measure_tasks(task, trials, seed, jobs, as_json)
    if as_json:
        print(json.dumps(plain(report)))
    return 0


def measure_tasks(
    tasks: list[str] | None, trials: int | None, seed: int, jobs: int | None, as_json: bool
) -> dict[str, object]:
    """Every trial and their summary, which is printed too unless `as_json`."""
    from sapwood.training.deformer.surgical_evaluation import TRIALS, evaluate, summarise

    rows = []
    for row in evaluate(list(dict.fromkeys(tasks or TRIALS)), trials, seed, jobs):
        print(f"{row.mission}, seed {row.seed}: {row.code or row.outcome}", file=sys.stderr)
        rows.append(row)
    summaries = list(summarise(rows))
    lines = [
        [
            *(s.mission, s.measure, s.trials, s.succeeded, s.false_successes, s.errors),
            *(s.underrated, s.start, s.mean, s.worst, float(s.paper), f"{s.speed:.1f}x"),
        ]
        for s in summaries
    ]
    if not as_json:
        print_table(["", "", *HEADINGS.split()], lines)
        print(FOOTNOTE, UNDER, sep="\n")
    return {"summary": [*map(asdict, summaries)], "trials": [*map(asdict, rows)]}
