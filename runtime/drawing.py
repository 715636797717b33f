"""Draws a mission's tree as lines of text."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from sapwood.trees.outline import Outline


@dataclass(frozen=True, slots=True)
class Line:
    node: Outline
    branches: str
    """The strokes that join it to the lines above."""

    @property
    def label(self) -> str:
        return f"{self.node.role}: {self.node.label}" if self.node.role else self.node.label

    @property
    def detail(self) -> str:
        modifiers = ", ".join(self.node.modifiers)
        return f"  {self.node.detail}".rstrip() + f"  [{modifiers}]" * bool(modifiers)

    def __str__(self) -> str:
        return self.branches + self.label + self.detail


def draw(
    root: Outline, is_open: Callable[[Outline], bool] = lambda _: True, limit: int | None = None
) -> list[Line]:
    """A line for each node, leaving out what is below those that are not open."""

    def lines(node: Outline, own: str, below: str) -> Iterator[Line]:
        yield Line(node, own)
        for child in node.children if is_open(node) else ():
            stroke, rest = ("└─ ", "   ") if child is node.children[-1] else ("├─ ", "│  ")
            yield from lines(child, below + stroke, below + rest)

    return list(islice(lines(root, "", ""), limit))
