"""Mistakes in a user's input, each with its place, its cause and a suggestion."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True, slots=True)
class Position:
    """A place in a file or option. Lines and columns count from 1."""

    file: str
    line: int = 1
    column: int = 1
    source_line: str = ""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


@dataclass(frozen=True, slots=True)
class Problem:
    """One mistake."""

    position: Position
    cause: str
    suggestion: str = ""

    @classmethod
    def of(cls, position: Position, error: Exception) -> Self:
        """From an error that has the cause on its first line, and a suggestion after it."""
        cause, _, suggestion = str(error).partition("\n")
        return cls(position, cause, suggestion)

    def __str__(self) -> str:
        lines = [f"{self.position}: {self.cause}"]
        if self.position.source_line:
            lines += [f"    {self.position.source_line}", f"    {'^':>{self.position.column}}"]
        if self.suggestion:
            lines.append(f"    {self.suggestion}")
        return "\n".join(lines)


class InvalidInput(Exception):
    """Every problem found in the input. Nothing has moved."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(problems)
        super().__init__(self.problems)

    @classmethod
    def in_order(cls, problems: Iterable[Problem]) -> Self:
        """For those of one file, from its top down."""
        return cls(sorted(problems, key=lambda p: (p.position.line, p.position.column)))

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))
