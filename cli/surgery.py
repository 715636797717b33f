"""`sapwood eval surgery`."""

import json
import sys
from dataclasses import asdict
from typing import Annotated

from typer import Option

from sapwood.cli.options import Json
from sapwood.runtime.checked import bad_option
from sapwood.runtime.report import plain

HEADINGS = "trials succeeded false errors start mean worst paper speed"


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
    seed: Annotated[int, Option(metavar="N", min=0, help="The first.")] = 0,
    jobs: Annotated[int | None, Option(metavar="N", min=1, help="All cores by default.")] = None,
    as_json: Json = False,
) -> int:
    """Run the three surgical missions, and measure them as the DeformerNet paper does."""
    from sapwood.core.validation import suggest
    from sapwood.training.deformer.surgical_evaluation import TRIALS

    for name in task or ():
        if name not in TRIALS:
            raise bad_option(f"--task {name}", f"there is no task '{name}'", suggest(name, TRIALS))
    report, table = measure_tasks(task, trials, seed, jobs)
    print(json.dumps(plain(report)) if as_json else table)
    return 0


def measure_tasks(
    tasks: list[str] | None, trials: int | None, seed: int, jobs: int | None
) -> tuple[dict[str, object], str]:
    """Every trial and their summary, and the summary as a table."""
    from sapwood.training.deformer.surgical_evaluation import TRIALS, evaluate, summarise

    rows = []
    for row in evaluate(list(dict.fromkeys(tasks or TRIALS)), trials, seed, jobs):
        print(f"{row.mission}, seed {row.seed}: {row.code or row.outcome}", file=sys.stderr)
        rows.append(row)
    summaries = list(summarise(rows))
    lines = [" " * 36 + "".join(f"{heading:>10}" for heading in HEADINGS.split())]
    for s in summaries:
        counts = "".join(f"{n:10d}" for n in (s.trials, s.succeeded, s.false_successes, s.errors))
        values = "".join(f"{value:10.1f}" for value in (s.start, s.mean, s.worst, s.paper))
        lines.append(f"{s.mission:16}{s.measure:20}{counts}{values}{s.speed:9.1f}x")
    lines.append(
        "Measures are from ground truth, over every run. Speed is against real time, on one core."
    )
    return {"summary": [*map(asdict, summaries)], "trials": [*map(asdict, rows)]}, "\n".join(lines)
