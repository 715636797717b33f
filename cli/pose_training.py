"""`sapwood train pose`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from sapwood.cli.options import Jobs
from sapwood.cli.training import Device, ModelOut, Seed, Size, check_jobs, require_torch, resumable
from sapwood.runtime.checked import bad_option

if TYPE_CHECKING:
    from sapwood.perception.pose.subject import Subject


def train_pose(
    mesh: Annotated[
        str, Argument(metavar="MESH", help="A textured OBJ, GLB or PLY file, or `carton`.")
    ],
    out: ModelOut = Path("models"),
    scale: Annotated[float, Option(help="Metres in one unit of the mesh.")] = 1.0,
    colour: Annotated[
        str | None, Option(metavar="'#RRGGBB'", help="For a plain part whose mesh has no texture.")
    ] = None,
    size: Size = "compact",
    steps: Annotated[int | None, Option(min=1, metavar="N", help="Steps of training.")] = None,
    start: Annotated[
        str, Option(metavar="MODEL", help="The pose model, or ResNet-18 weights, to start from.")
    ] = "carton",
    trials: Annotated[
        int | None, Option(min=1, metavar="N", help="Images on which the model is tried.")
    ] = None,
    seed: Seed = 0,
    device: Device = None,
    jobs: Jobs = None,
) -> int:
    """Train a model that finds one object's pose. After an interruption, the command resumes."""
    check_jobs(jobs)
    if not 0 < scale < float("inf"):
        advice = "For a mesh in millimetres, write --scale 0.001."
        raise bad_option(f"--scale {scale}", "--scale is a positive number", advice)
    require_torch("train pose")
    from dataclasses import replace

    from sapwood.training.pose.train import Settings, train

    settings = Settings(mesh, scale, colour, size, seed=seed, start=start)
    settings = replace(settings, steps=steps or settings.steps, trials=trials or settings.trials)
    trained = resumable(
        settings.command, lambda show: train(out, settings, device, jobs, show, _describe)
    )
    if trained is None:
        return 130
    print(trained.check)
    print(f"Wrote {trained.path}, {trained.manifest.name} and {trained.sheet.name}.")
    return 0


def _describe(subject: "Subject") -> None:
    """Wrong units that are still plausible can be noticed only by the user."""
    sides = " x ".join(f"{1000 * side:.0f}" for side in subject.sides)
    print(f"The object is {sides} mm. If that is wrong, stop and set --scale.", flush=True)
    if len(subject.look_symmetries) > 1:
        print("It looks the same from several sides, so any of those poses may be given.")
