"""`sapwood train`. An option that is left out takes its default from the method's `Settings`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option, Typer

from sapwood.cli.models import require_torch, stages
from sapwood.cli.options import Jobs
from sapwood.runtime.checked import as_bad_input, bad_option

if TYPE_CHECKING:
    from sapwood.perception.pose.subject import Subject
    from sapwood.training.making import Trained
    from sapwood.training.progress import Progress

ModelOut = Annotated[Path, Option(metavar="PATH", help="A .safetensors file, or a folder for one.")]
Size = Annotated[Literal["compact", "paper"], Option(help="`paper` needs a GPU.")]
Seed = Annotated[int, Option(min=0, metavar="N", help="Seeds the data and the training.")]
Device = Annotated[
    str | None, Option(metavar="NAME", help="As torch names it. The default is a GPU, or cpu.")
]
Trials = Annotated[
    int | None, Option(min=0, metavar="N", help="Trials that score the finished model.")
]
Steps = Annotated[int | None, Option(min=1, metavar="N", help="Steps of training.")]
Scale = Annotated[float, Option(help="Metres in one unit of the mesh.")]

group = Typer(help="Make a model, in your own folder.", rich_markup_mode=None)


def train_warp(
    folder: Annotated[Path, Argument(metavar="DIR", help="About ten meshes of one category.")],
    out: Annotated[
        Path, Option(metavar="PATH", help="A .safetensors file, or a folder for DIR.safetensors.")
    ] = Path("models"),
    replace: Annotated[
        bool, Option("--replace", help="Overwrite a model, which voids its demonstrations.")
    ] = False,
) -> int:
    """Make a category model from meshes that stand along +z, face one way, and are in metres."""
    from sapwood.training.warp.train import train

    with stages() as progress:
        trained = train(folder, out, progress, replace=replace)
    print(trained)
    return 0


def train_deformer(
    out: ModelOut = Path("models"),
    mesh: Annotated[
        Path | None,
        Option(metavar="FILE", help="Train on this closed mesh: z up, and pinned at its -x end."),
    ] = None,
    scale: Scale = 1.0,
    size: Size = "compact",
    episodes: Annotated[
        int | None, Option(min=1, max=50_000, metavar="N", help="Episodes to simulate.")
    ] = None,
    steps: Steps = None,
    trials: Trials = None,
    seed: Seed = 0,
    device: Device = None,
    jobs: Jobs = None,
) -> int:
    """Train the shape-servoing networks. After an interruption, the same command resumes."""
    if not 0 < scale < float("inf") or (scale != 1 and mesh is None):
        advice = "Write it like --mesh liver.stl --scale 0.001."
        raise bad_option(f"--scale {scale}", "--scale is a positive number, for --mesh", advice)
    require_torch("train deformer")
    from sapwood.training.deformer.train import Settings, train

    sizes = _given(episodes=episodes, steps=steps, trials=trials)
    settings = Settings(size, seed=seed, mesh=mesh, scale=scale, **sizes)
    with _resumable(settings.command) as progress:
        trained = train(out, settings, device, jobs, progress)
    for result in trained.results:
        print(result)
    return _wrote(trained)


def train_pose(
    mesh: Annotated[
        str, Argument(metavar="MESH", help="A textured OBJ, GLB or PLY file, or `carton`.")
    ],
    out: ModelOut = Path("models"),
    scale: Scale = 1.0,
    colour: Annotated[
        str | None, Option(metavar="'#RRGGBB'", help="For a plain part whose mesh has no texture.")
    ] = None,
    size: Size = "compact",
    steps: Steps = None,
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
    if not 0 < scale < float("inf"):
        advice = "For a mesh in millimetres, write --scale 0.001."
        raise bad_option(f"--scale {scale}", "--scale is a positive number", advice)
    require_torch("train pose")
    from sapwood.training.pose.train import Settings, sheet_path, train

    sizes = _given(steps=steps, trials=trials)
    settings = Settings(mesh, scale, colour, size, seed=seed, start=start, **sizes)
    with _resumable(settings.command) as progress:
        trained = train(out, settings, device, jobs, progress, _describe)
    print(*trained.results)
    print(f"Wrote {trained.path}, {trained.manifest.name} and {sheet_path(trained.path).name}.")
    return 0


def train_affordance(
    out: ModelOut = Path("models"),
    size: Size = "compact",
    episodes: Annotated[
        int | None, Option(min=1, max=50_000, metavar="N", help="Rooms to try interactions in.")
    ] = None,
    steps: Annotated[int | None, Option(min=1, metavar="N", help="For each network.")] = None,
    trials: Trials = None,
    seed: Seed = 0,
    device: Device = None,
    jobs: Jobs = None,
) -> int:
    """Train the networks that find where to pull and push. The same command resumes."""
    require_torch("train affordance")
    from sapwood.cli.affordance import print_cells
    from sapwood.training.affordance.train import Settings, train

    settings = Settings(size, seed=seed, **_given(episodes=episodes, steps=steps, trials=trials))
    with _resumable(settings.command) as progress:
        trained = train(out, settings, device, jobs, progress)
    print_cells(trained.results)
    return _wrote(trained)


def _given(**options: int | None) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


@contextmanager
def _resumable(command: str) -> Iterator[Progress]:
    try:
        with as_bad_input(command), stages() as progress:
            yield progress
    except KeyboardInterrupt:
        print("Stopped. Run the same command to resume.", file=sys.stderr)
        raise


def _wrote(trained: Trained[Any]) -> int:
    from sapwood.training.making import work_folder

    print(f"Wrote {trained.path} and {trained.manifest.name}.")
    print(f"Delete {work_folder(trained.path)} unless you will train on its data again.")
    return 0


def _describe(subject: Subject) -> None:
    """Wrong units that are still plausible can be noticed only by the user."""
    sides = " x ".join(f"{1000 * side:.0f}" for side in subject.sides)
    print(f"The object is {sides} mm. If that is wrong, stop and set --scale.", flush=True)
    if len(subject.look_symmetries) > 1:
        print("It looks the same from several sides, so any of those poses may be given.")
