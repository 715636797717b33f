"""`sapwood train deformer`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from sapwood.cli.options import Jobs
from sapwood.cli.training import require_torch, resumable
from sapwood.runtime.checked import bad_option


def train_deformer(
    out: Annotated[
        Path, Option(metavar="PATH", help="A .safetensors file, or a folder for one.")
    ] = Path("models"),
    mesh: Annotated[
        Path | None,
        Option(metavar="FILE", help="Train on this closed mesh: z up, and pinned at its -x end."),
    ] = None,
    scale: Annotated[float, Option(help="Metres in one unit of the mesh.")] = 1.0,
    size: Annotated[Literal["compact", "paper"], Option(help="`paper` needs a GPU.")] = "compact",
    episodes: Annotated[
        int | None, Option(min=1, max=50_000, metavar="N", help="Episodes to simulate.")
    ] = None,
    steps: Annotated[int | None, Option(min=1, metavar="N", help="Steps of training.")] = None,
    trials: Annotated[
        int | None, Option(min=0, metavar="N", help="Trials that score the finished model.")
    ] = None,
    seed: Annotated[int, Option(min=0, metavar="N", help="Seeds the data and the training.")] = 0,
    device: Annotated[
        str | None, Option(metavar="NAME", help="As torch names it. The default is a GPU, or cpu.")
    ] = None,
    jobs: Jobs = None,
) -> int:
    """Train the shape-servoing networks. After an interruption, the same command resumes."""
    if jobs is not None and jobs < 1:
        raise bad_option(
            f"--jobs {jobs}", "--jobs must be 1 or more", "Leave it out for all cores."
        )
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
