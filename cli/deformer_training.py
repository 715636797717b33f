"""`sapwood train deformer`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from sapwood.cli.options import Jobs
from sapwood.cli.training import Device, ModelOut, Seed, Size, check_jobs, require_torch, resumable
from sapwood.runtime.checked import bad_option


def train_deformer(
    out: ModelOut = Path("models"),
    mesh: Annotated[
        Path | None,
        Option(metavar="FILE", help="Train on this closed mesh: z up, and pinned at its -x end."),
    ] = None,
    scale: Annotated[float, Option(help="Metres in one unit of the mesh.")] = 1.0,
    size: Size = "compact",
    episodes: Annotated[
        int | None, Option(min=1, max=50_000, metavar="N", help="Episodes to simulate.")
    ] = None,
    steps: Annotated[int | None, Option(min=1, metavar="N", help="Steps of training.")] = None,
    trials: Annotated[
        int | None, Option(min=0, metavar="N", help="Trials that score the finished model.")
    ] = None,
    seed: Seed = 0,
    device: Device = None,
    jobs: Jobs = None,
) -> int:
    """Train the shape-servoing networks. After an interruption, the same command resumes."""
    check_jobs(jobs)
    if not 0 < scale < float("inf") or (scale != 1 and mesh is None):
        advice = "Write it like --mesh liver.stl --scale 0.001."
        raise bad_option(f"--scale {scale}", "--scale is a positive number, for --mesh", advice)
    require_torch("train deformer")
    from dataclasses import replace

    from sapwood.training.deformer.train import Settings, train

    settings = Settings(size, seed=seed, mesh=mesh, scale=scale)
    settings = replace(
        settings,
        episodes=episodes or settings.episodes,
        steps=steps or settings.steps,
        trials=settings.trials if trials is None else trials,
    )
    trained = resumable(settings.command, partial(train, out, settings, device, jobs))
    if trained is None:
        return 130
    for result in trained.results:
        print(result)
    print(f"Wrote {trained.path} and {trained.manifest.name}.")
    print(f"Delete {trained.work} unless you will train on its data again.")
    return 0
