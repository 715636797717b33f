"""`sapwood train deformer`."""

import importlib.util
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from sapwood.cli.options import Jobs
from sapwood.runtime.checked import bad_option

COMMAND = "train deformer"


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
    if importlib.util.find_spec("torch") is None:
        advice = 'Run `pip install ".[learned]"` in your clone of Sapwood.'
        raise bad_option(COMMAND, "training needs the extra 'learned'", advice)
    from dataclasses import replace

    from sapwood.training.deformer.train import Settings, train

    settings = Settings(size, seed=seed, mesh=mesh, scale=scale)
    settings = replace(
        settings,
        episodes=episodes or settings.episodes,
        steps=steps or settings.steps,
        trials=settings.trials if trials is None else trials,
    )
    try:
        with stages() as progress:
            trained = train(out, settings, device, jobs, progress)
    except ValueError as error:
        cause, _, advice = str(error).partition("\n")
        if not advice:
            raise
        raise bad_option(settings.command, cause, advice) from error
    except KeyboardInterrupt:
        print("Stopped. Run the same command to resume.", file=sys.stderr)
        return 130
    for result in trained.results:
        print(result)
    print(f"Wrote {trained.path} and {trained.manifest.name}.")
    print(f"Delete {trained.work} unless you will train on its data again.")
    return 0


@contextmanager
def stages() -> Iterator[Callable[[str, int, int, str], None]]:
    """Shows each stage of long work: a bar on a terminal, and otherwise a line for each tenth."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TaskID

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    tasks: dict[str, TaskID] = {}
    tenths: dict[str, int] = {}
    with Progress(
        *columns, "{task.fields[note]}", console=console, disable=not console.is_terminal
    ) as bars:

        def show(stage: str, done: int, total: int, note: str) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage, total=total, completed=done, note=note)
            bars.update(tasks[stage], completed=done, note=note)
            if not console.is_terminal and tenths.get(stage) != 10 * done // total:
                tenths[stage] = 10 * done // total
                print(f"{stage} {done}/{total} {note}".strip(), file=sys.stderr, flush=True)

        yield show
