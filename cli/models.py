"""The group `sapwood eval`, and what the commands that make, measure and use models share."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

from sapwood.core.extras import how_to_install
from sapwood.core.validation import suggest
from sapwood.runtime.checked import bad_option

if TYPE_CHECKING:
    from sapwood.training.progress import Progress

ModelName = Annotated[str, Option(metavar="NAME", help="A shipped model, or a file.")]
FirstSeed = Annotated[int, Option(metavar="N", min=0, help="The first trial's seed.")]

evaluate = Typer(help="Measure a model on unseen objects and seeds.", rich_markup_mode=None)


def require_torch(command: str) -> None:
    if importlib.util.find_spec("torch") is None:
        raise bad_option(command, "it needs the extra 'learned'", how_to_install("learned"))


def require_known(option: str, what: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            cause = f"there is no {what} '{name}'"
            raise bad_option(f"{option} {name}", cause, suggest(name, known))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A column without a heading holds names, and is set to the left. Floats get one decimal."""
    lines = [headings] + [[f"{v:.1f}" if isinstance(v, float) else str(v) for v in r] for r in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    formats = [f"{'>' if name else '<'}{n}" for name, n in zip(headings, widths, strict=True)]
    for line in lines:
        print("  ".join(map(format, line, formats)).rstrip())


@contextmanager
def stages() -> Iterator[Progress]:
    """Shows each stage of long work: a bar on a terminal, and otherwise a line for each tenth."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, TaskID
    from rich.progress import Progress as Bars

    console = Console(stderr=True)
    columns = (*Bars.get_default_columns(), MofNCompleteColumn())
    tasks: dict[str, TaskID] = {}
    tenths: dict[str, int] = {}
    with Bars(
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
