"""What the expressions of one tree can see: its variables with their types, and the devices."""

from __future__ import annotations

import keyword
from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from sapwood.core.problems import Position
from sapwood.core.resources import ResourceInfo
from sapwood.core.validation import closest, describe, suggest
from sapwood.trees.checking.spellings import Spellings
from sapwood.trees.checking.structure import WrittenNode, normalised
from sapwood.trees.expressions.compiler import WORDS
from sapwood.trees.expressions.syntax import BadExpression
from sapwood.trees.expressions.terms import Term
from sapwood.trees.expressions.types import ANY, Type, join, type_of
from sapwood.trees.sites import Report, Site
from sapwood.trees.vocabulary import GIVEN_NAMES


@dataclass(frozen=True, slots=True)
class Read:
    """A read of a variable that `as` or `set` writes, `offset` characters into a text value."""

    name: str
    site: Site
    offset: int


@dataclass(frozen=True, slots=True)
class Known:
    """A parameter's value, known at load, and where it was written."""

    value: object
    origin: Site


@dataclass(frozen=True, slots=True)
class Frozen:
    """A parameter that does not say whether it is live, and the changing value that it is given."""

    declared: Site
    given: Site


@dataclass(slots=True)
class TreeNames:
    """The names in one call of one tree."""

    cell: Mapping[str, ResourceInfo] | None
    """None where the devices are not known, and so are not checked."""
    assigned: Mapping[str, Position] = field(default_factory=dict)
    devices: dict[str, str | None] = field(default_factory=dict)
    """Its device parameters, and the device that each one is."""
    inherited: tuple[str, ...] = ()
    """The devices of the subtrees that called it."""
    types: ChainMap[str, Type] = field(default_factory=ChainMap)
    fixed: dict[str, Type] = field(default_factory=dict)
    """Names that cannot be written: items, live parameters, and those that modifiers give."""
    known: dict[str, Known] = field(default_factory=dict)
    reads: list[Read] = field(default_factory=list)
    """Collected until `take_reads`."""
    used: list[str] = field(default_factory=list)
    """The variables and devices that expressions have named, until it is cleared."""
    changing: set[str] = field(default_factory=set)
    """The live parameters, and those in `frozen`."""
    frozen: dict[str, Frozen] = field(default_factory=dict)
    """Parameters that are read once, though what the caller gives keeps changing."""
    together: list[tuple[WrittenNode, WrittenNode]] = field(default_factory=list)
    """Each enclosing parallel, race or reactive node, with its child that leads here."""
    _spellings: Spellings | None = None

    def resembling(self, name: str) -> set[str]:
        """The variables and devices of which an unknown name may be a misspelling."""
        self._spellings = self._spellings or Spellings([*self.assigned, *self.types])
        return {*self._spellings.near(name), *self.fixed, *self.devices, *(self.cell or ())}

    def take_reads(self) -> list[Read]:
        reads, self.reads = self.reads, []
        return reads

    def is_variable(self, name: str) -> bool:
        return name in self.fixed or name in self.assigned or name in self.types

    @contextmanager
    def giving(self, names: Mapping[str, Type]) -> Iterator[None]:
        before, self.fixed = self.fixed, {**self.fixed, **names}
        yield
        self.fixed = before

    @contextmanager
    def branch(self) -> Iterator[None]:
        """Around nodes that may not run: afterwards a variable has its old type or its new one."""
        self.types.maps.insert(0, {})
        yield
        for name, new in self.types.maps.pop(0).items():
            self.types[name] = join([self.types.get(name, new), new])

    def new_name(self, value: object, where: Position, report: Report) -> str | None:
        """The name, if a variable may have it."""
        name = normalised(value)
        if not isinstance(value, str) or not name.isidentifier():
            advice = "Use letters, digits and '_', with no '=' and no spaces."
            report.add(where, f"expected a variable's name, not {describe(value)}", advice)
        elif keyword.iskeyword(name) or name in WORDS or name in GIVEN_NAMES:
            report.add(
                where, f"'{name}' has a meaning of its own in expressions", "Choose another name."
            )
        elif name in self.fixed or name in self.devices:
            report.add(where, f"'{name}' is read-only here", "Choose another name.")
        else:
            return name
        return None


@dataclass(slots=True)
class Lookup:
    """Resolves the names of one expression, which begins `start` characters into `site`."""

    names: TreeNames
    site: Site
    start: int = 0
    reads: list[Read] = field(default_factory=list)
    used: list[str] = field(default_factory=list)
    """Every variable and device that was found."""

    def variable(self, name: str, offset: int, known_set: frozenset[str]) -> Term:
        names = self.names
        if names.is_variable(name):
            self.used.append(name)
            if name not in names.fixed and name not in known_set and name in names.assigned:
                self.reads.append(Read(name, self.site, self.start + offset))
            type_ = names.fixed.get(name) or names.types.get(name, ANY)
            return Term(type_, lambda scope: scope.variables[name])
        if name in GIVEN_NAMES:
            raise BadExpression(
                f"'{name}' exists only {GIVEN_NAMES[name]}", "Move it there.", offset
            )
        if names.cell is None and f"{name}." in str(self.site.value):
            return Term(ANY, lambda scope: None)
        choices = names.resembling(name)
        if close := closest(name, choices):
            advice = suggest(name, [close])
        else:
            define = "Set it with `set` or `as`, or add it to `params`."
            advice = (
                f'{suggest(name, choices) if choices else define} If it is text, write "{name}".'
            )
        raise BadExpression(f"unknown name '{name}'", advice, offset)

    def device(self, name: str) -> tuple[str, Mapping[str, Type] | None] | None:
        cell = self.names.cell or {}
        if self.names.is_variable(name) or not (name in self.names.devices or name in cell):
            return None
        self.used.append(name)
        info = cell.get(self.names.devices.get(name, name) or "")
        if info is None:
            return name, None
        return info.name, _FieldTypes(info.fields)


class _FieldTypes(Mapping[str, Type]):
    def __init__(self, annotations: Mapping[str, object]) -> None:
        self._annotations = annotations

    def __getitem__(self, name: str) -> Type:
        return type_of(self._annotations[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._annotations)

    def __len__(self) -> int:
        return len(self._annotations)
