"""The groups `sapwood train` and `sapwood eval`, and what their models' commands share."""

import importlib.util
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from typer import Option, Typer

from sapwood.core.extras import how_to_install
from sapwood.runtime.checked import bad_option

Result = TypeVar("Result")
Show = Callable[[str, int, int, str], None]

ModelOut = Annotated[Path, Option(metavar="PATH", help="A .safetensors file, or a folder for one.")]
Size = Annotated[Literal["compact", "paper"], Option(help="`paper` needs a GPU.")]
Seed = Annotated[int, Option(min=0, metavar="N", help="Seeds the data and the training.")]
Device = Annotated[
    str | None, Option(metavar="NAME", help="As torch names it. The default is a GPU, or cpu.")
]

train = Typer(help="Make a model, in your own folder.", rich_markup_mode=None)
evaluate = Typer(help="Measure a model on unseen objects and seeds.", rich_markup_mode=None)


def check_jobs(jobs: int | None) -> None:
    if jobs is not None and jobs < 1:
        raise bad_option(
            f"--jobs {jobs}", "--jobs must be 1 or more", "Leave it out for all cores."
        )


def require_torch(command: str) -> None:
    if importlib.util.find_spec("torch") is None:
        raise bad_option(command, "it needs the extra 'learned'", how_to_install("learned"))


@contextmanager
def as_bad_input(command: str) -> Iterator[None]:
    """Reports a `ValueError` that has a cause and a suggestion as the user's mistake."""
    try:
        yield
    except ValueError as error:
        cause, _, advice = str(error).partition("\n")
        if not advice:
            raise
        raise bad_option(command, cause, advice) from error


def resumable(command: str, work: Callable[[Show], Result]) -> Result | None:
    """Does work that shows its stages. None if the user stopped it."""
    try:
        with as_bad_input(command), stages() as progress:
            return work(progress)
    except KeyboardInterrupt:
        print("Stopped. Run the same command to resume.", file=sys.stderr)
        return None


@contextmanager
def stages() -> Iterator[Show]:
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
