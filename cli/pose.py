"""`sapwood eval pose`."""

import json
import math
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from sapwood.cli.locating import MODEL_HELP
from sapwood.cli.models import FirstSeed, print_table, require_torch, stages
from sapwood.cli.options import Jobs, Json
from sapwood.runtime.checked import as_bad_input

if TYPE_CHECKING:
    from sapwood.training.pose.evaluation import Accuracy


def evaluate_pose(
    model: Annotated[str, Argument(metavar="MODEL", help=MODEL_HELP)] = "carton",
    mesh: Annotated[
        Path | None, Option(metavar="FILE", help="Draw this, and not the model's copy of it.")
    ] = None,
    clutter: Annotated[
        list[Path] | None, Option(metavar="FILE", help="A mesh to strew about too. Repeatable.")
    ] = None,
    scale: Annotated[float, Option(min=1e-9, help="Metres in one unit of those meshes.")] = 1.0,
    images: Annotated[
        int, Option(min=1, max=10_000, metavar="N", help="With the object, and as many without.")
    ] = 100,
    seed: FirstSeed = 0,
    missions: Annotated[
        str | None,
        Option(metavar="CASES", help="Run missions instead: all, or of wrist,room,track,fetch."),
    ] = None,
    trials: Annotated[
        int | None,
        Option(min=1, max=10_000, metavar="N", help="Of each case. By default 50, 50, 10 and 30."),
    ] = None,
    jobs: Jobs = None,
    as_json: Json = False,
) -> int:
    """Measure a pose model on images from MuJoCo's OpenGL renderer, or in missions."""
    require_torch("eval pose")
    if missions is not None:
        from sapwood.cli.pose_missions import measure_missions

        return measure_missions(model, missions, mesh, scale, trials, seed, jobs, as_json)
    from sapwood.training.pose.evaluation import WITHIN, evaluate

    with as_bad_input(f"eval pose {model}"), stages() as show:
        result = evaluate(
            model,
            mesh=mesh,
            clutter=clutter or (),
            scale=scale,
            images=images,
            seed=seed,
            jobs=jobs,
            progress=partial(show, "images"),
        )
    if as_json:
        print(json.dumps(result.to_json()))
        return 0
    rows = [
        _row("refined", result.refined, images),
        _row("refined, and its print right too", result.strict, images),
        _row("belief maps alone", result.beliefs, images),
    ]
    print_table(["", f"within {1000 * WITHIN:g} mm", "median"], rows)
    print(f"Not found in {result.missed} of {images} images.")
    print(f"Found falsely in {result.false_detections} of {images} images without it.")
    return 0


def _row(name: str, accuracy: "Accuracy", images: int) -> list[str]:
    median = f"{1000 * accuracy.median:.1f} mm" if math.isfinite(accuracy.median) else "missed"
    return [name, f"{accuracy.right} of {images}", median]
