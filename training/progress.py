"""Telling the caller how far long work has got."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from sapwood.runtime.batch import map_unordered

Item = TypeVar("Item")
Result = TypeVar("Result")

Progress = Callable[[str, int, int, str], None]
"""Is told the stage, how much of it is done, its total, and a note."""
StageProgress = Callable[[int, int, str], None]
"""The same within one stage: `partial(progress, stage)`."""


def silent(*_: object) -> None:
    """Either kind of progress, for a caller who does not care."""


def map_in_order(
    work: Callable[[Item], Result], items: Sequence[Item], jobs: int | None, progress: StageProgress
) -> list[Result]:
    """`map_unordered`, counting the results as they come and then putting them in order."""
    done: dict[int, Result] = {}
    for number, result in map_unordered(partial(_numbered, work), list(enumerate(items)), jobs):
        done[number] = result
        progress(len(done), len(items), "")
    return [done[number] for number in range(len(items))]


def _numbered(work: Callable[[Item], Result], item: tuple[int, Item]) -> tuple[int, Result]:
    return item[0], work(item[1])
