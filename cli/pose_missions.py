"""`sapwood eval pose --missions`."""

import json
import math
import sys
from dataclasses import asdict
from pathlib import Path

from sapwood.cli.models import print_table, require_known
from sapwood.runtime.checked import bad_option
from sapwood.runtime.report import plain

HEADINGS = "trials passed false collided seconds speed"
MEASURES = {
    "position_error": ("final error", 1000, "mm"),
    "angle_error": ("and", math.degrees(1), "deg"),
    "tracking_rms": ("RMS error", 1000, "mm"),
}


def measure_missions(
    model: str,
    names: str,
    mesh: Path | None,
    scale: float,
    trials: int | None,
    seed: int,
    jobs: int | None,
    as_json: bool,
) -> int:
    from sapwood.training.pose.mission_evaluation import CASES, evaluate_missions, summarise

    cases = list(CASES if names == "all" else dict.fromkeys(map(str.strip, names.split(","))))
    require_known("--missions", "case", cases, CASES)
    if mesh and not mesh.is_file():
        raise bad_option(f"--mesh {mesh}", f"there is no file '{mesh}'", "Check its path.")
    if model != "carton" and not mesh:
        advice = "Add --mesh with the file that it was trained on."
        raise bad_option(f"eval pose {model}", "the scenes need this model's mesh", advice)
    rows = []
    for row in evaluate_missions(
        model, cases, mesh=mesh, scale=scale, trials=trials, seed=seed, jobs=jobs
    ):
        print(f"{row.case}, seed {row.seed}: {row.reason or 'passed'}", file=sys.stderr, flush=True)
        rows.append(row)
    summaries = list(summarise(rows))
    if as_json:
        report = {"summary": [*map(asdict, summaries)], "trials": [*map(asdict, rows)]}
        print(json.dumps(plain(report)))
        return 0
    lines = []
    for s in summaries:
        errors = " ".join(
            f"{label} {factor * s.errors[name][0]:.2f} ({factor * s.errors[name][1]:.2f}) {unit}"
            for name, (label, factor, unit) in MEASURES.items()
            if name in s.errors
        )
        counts = s.trials, s.passed, s.false_successes, s.collisions
        lines.append([s.case, *counts, s.mission_time, f"{s.speed:.1f}x", errors])
    print_table(["", *HEADINGS.split(), ""], lines)
    print("Times and errors are medians over every run, with the worst in brackets.")
    return 0
