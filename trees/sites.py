"""Values that know where they were written, and the report in which problems collect."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any, NoReturn

from sapwood.core.documents import Document
from sapwood.core.problems import InvalidInput, Position, Problem
from sapwood.core.validation import Loc, Mistake, closest, describe, suggest_key


@dataclass(slots=True)
class Site:
    """One value in a document."""

    document: Document
    loc: Loc
    value: Any

    @classmethod
    def of(cls, document: Document) -> Site:
        return cls(document, (), document.data)

    def __getitem__(self, key: object) -> Site:
        return Site(self.document, (*self.loc, key), self.value[key])

    def get(self, key: str) -> Site | None:
        return self[key] if isinstance(self.value, dict) and key in self.value else None

    def parts(self) -> list[Site]:
        """The values in a mapping or a list."""
        keys = self.value if isinstance(self.value, dict) else range(len(self.value))
        return [self[key] for key in keys]

    @property
    def key(self) -> Any:
        return self.loc[-1] if self.loc else ""

    @property
    def position(self) -> Position:
        return self.document.position(self.loc)

    @property
    def key_position(self) -> Position:
        return self.document.position(self.loc, key=True)

    @property
    def rest_of_line(self) -> str:
        position = self.position
        return self.document.lines[position.line - 1][position.column - 1 :]

    @property
    def is_quoted(self) -> bool:
        return self.rest_of_line.startswith(('"', "'", "|", ">"))

    def position_in_text(self, offset: int) -> Position:
        """The place of one character of a text value, or its start if it has escapes or folds."""
        start, line = self.position, self.rest_of_line
        quote = int(line.startswith(('"', "'")))
        if line.startswith(self.value[: offset + 1], quote):
            return replace(start, column=start.column + quote + offset)
        return start


class Report:
    """The problems found so far. One in a subtree is reported once, however often it is called."""

    def __init__(self, problems: Iterable[Problem] = (), *, trusting: bool = False) -> None:
        self._problems = dict.fromkeys(problems)
        self.trusting = trusting
        """Whether text that could be read as an expression is taken to be meant as text."""
        self.count = len(self._problems)
        """Goes up with every `add`, so that a caller can tell whether a step found anything."""

    @property
    def problems(self) -> list[Problem]:
        """In the order of their files, lines and columns."""
        files = list(dict.fromkeys(problem.position.file for problem in self._problems))
        return sorted(
            self._problems,
            key=lambda p: (files.index(p.position.file), p.position.line, p.position.column),
        )

    def add(self, where: Site | Position, cause: str, suggestion: str) -> None:
        position = where.position if isinstance(where, Site) else where
        self.extend([Problem(position, cause, suggestion)])

    def extend(self, problems: Iterable[Problem]) -> None:
        for problem in problems:
            self._problems[problem] = None
            self.count += 1

    def add_mistakes(self, document: Document, mistakes: Iterable[Mistake]) -> None:
        self.extend(mistake.within(document) for mistake in mistakes)

    def stop(self, where: Site | Position, cause: str, suggestion: str) -> NoReturn:
        """Add a problem after which checking cannot go on."""
        self.add(where, cause, suggestion)
        raise InvalidInput(self.problems)

    def raise_if_any(self) -> None:
        if self._problems:
            raise InvalidInput(self.problems)

    def entries(self, site: Site | None, example: str) -> dict[Any, Site]:
        """The values of a mapping, which may be absent or empty."""
        if site is None or site.value is None:
            return {}
        if not isinstance(site.value, dict):
            self.add(site, f"expected a mapping, not {describe(site.value)}", f"Write {example}")
            return {}
        return {part.key: part for part in site.parts()}

    def fields(
        self, site: Site, known: Collection[str], required: Collection[str] = ()
    ) -> dict[str, Site]:
        """The values of a mapping with fixed keys."""
        found = self.entries(site, f"one with the keys {', '.join(known)}.")
        unknown = [key for key in found if key not in known]
        for key in unknown:
            self.add(found.pop(key).key_position, f"unknown key '{key}'", suggest_key(key, known))
        for key in required if isinstance(site.value, dict | None) else ():
            if key not in found and key not in [closest(word, known) for word in unknown]:
                self.add(site.key_position, f"'{key}' is missing", f"Add `{key}:`.")
        return found
