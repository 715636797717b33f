"""`sapwood eval deformer`."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from sapwood.cli.models import FirstSeed, ModelName, print_table, require_known
from sapwood.cli.options import Jobs, Json
from sapwood.cli.surgery import UNDER, measure_tasks
from sapwood.runtime.checked import as_bad_input
from sapwood.runtime.report import plain

if TYPE_CHECKING:
    from sapwood.training.deformer.mission_evaluation import Row, Summary

HEADINGS = "trials succeeded false errors under start floor RMS nodes steps speed"


def evaluate_deformer(
    trials: Annotated[
        int | None, Option(metavar="N", min=1, help="For each shape and stiffness; 30 by default.")
    ] = None,
    arms: Annotated[list[int] | None, Option(min=1, max=2, help="1 or 2. Both by default.")] = None,
    variant: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="full, network, network-classifier, network-true or network-random. "
            "The default is the first two.",
        ),
    ] = None,
    mesh: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="Make this soft, and use it alone.")
    ] = None,
    scale: Annotated[float, Option(min=1e-6, help="The mesh's.")] = 1.0,
    model: ModelName = "compact",
    seed: FirstSeed = 0,
    jobs: Jobs = None,
    out: Annotated[Path, Option(metavar="DIR", help="Rows are kept here.")] = Path("runs/deformer"),
    as_json: Json = False,
) -> int:
    """Run whole shape-servoing missions on unseen objects and goals. Run it again to resume.

    Unless an option narrows it or names another model, the surgical tasks follow.
    """
    from sapwood.perception.networks.files import DEFORMER_MODELS
    from sapwood.training.deformer import mission_evaluation as evaluation

    require_known("--variant", "variant", variant or (), evaluation.VARIANTS)
    with as_bad_input(f"--model {model}"):
        DEFORMER_MODELS.check(model)
    shapes = [str(mesh.resolve())] if mesh else evaluation.SHAPES
    cases = [
        case
        for name in dict.fromkeys(variant or ("full", "network"))
        for count in dict.fromkeys(arms or (1, 2))
        for case in evaluation.cases(name, count, shapes, trials or 30, seed)
    ]
    rows = evaluation.evaluate(cases, out, model, scale, jobs, _print_row)
    summaries = list(_summaries(rows))
    report: dict[str, object] = {"summary": summaries, "trials": [asdict(row) for row in rows]}
    if not as_json:
        _print_table(summaries)
    if not (arms or variant or mesh) and model == "compact":
        report["surgery"] = measure_tasks(None, trials, seed, jobs, as_json)
    if as_json:
        print(json.dumps(plain(report)))
    return 0


def _print_row(row: Row) -> None:
    case = row.case
    about = f"{case.variant}, {case.arms} arm(s), {Path(case.shape).stem}, seed {case.seed}"
    print(f"{about}: {row.code or row.outcome}, {1000 * row.rms:.1f} mm", file=sys.stderr)


def _summaries(rows: Sequence[Row]) -> Iterator[Summary]:
    from sapwood.training.deformer.mission_evaluation import summarise

    for name, arms in dict.fromkeys((row.case.variant, row.case.arms) for row in rows):
        own = [row for row in rows if (row.case.variant, row.case.arms) == (name, arms)]
        yield summarise(f"{name}, {'one arm' if arms == 1 else 'two arms'}", own)
        for shape, stiffness in sorted({(row.case.shape, row.case.stiffness) for row in own}):
            cell = [r for r in own if (r.case.shape, r.case.stiffness) == (shape, stiffness)]
            yield summarise(f"  {Path(shape).stem}, {stiffness} kPa", cell)


def _print_table(summaries: Sequence[Summary]) -> None:
    lines = []
    for s in summaries:
        counts = s.trials, s.succeeded, s.false_successes, s.errors, s.underrated
        lengths = (1000 * length for length in (s.start, s.floor, s.rms, s.node_rms))
        lines.append([s.label, *counts, *lengths, s.steps, f"{s.speed:.1f}x"])
    print_table(["", *HEADINGS.split()], lines)
    print("Lengths are medians over every run, in mm. Speed is against real time, on one core.")
    print(UNDER)
