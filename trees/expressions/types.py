"""The checker's view of types.

It reports only what cannot work: a union fits wherever one of its members does. Whatever gets
past it is validated again when the mission runs.
"""

from __future__ import annotations

import collections.abc as abc
import contextlib
import inspect
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property, lru_cache
from pathlib import PurePath
from typing import Any, Literal, get_args, get_origin, get_type_hints, is_typeddict

import numpy as np
from pydantic import BaseModel

from sapwood.core.resources import Names
from sapwood.core.units import Dimension, Quantity, Vector
from sapwood.trees.signature import split_annotated, union_members

Kind = Literal[
    "any", "none", "bool", "number", "text", "vector", "list", "tuple", "record", "mapping",
    "object", "union",
]  # fmt: skip

_LARGEST_TYPE = 200
_WORDS = {"any": "any value", "none": "null", "bool": "true or false", "text": "text"}


@dataclass(frozen=True, slots=True)
class Type:
    """A type. A `tuple` has a type for each position and a `record` for each key."""

    kind: Kind
    dimension: Dimension | None = None
    """None for a bare number, which is in SI units and takes whichever dimension is needed."""
    whole: bool = False
    parts: tuple[Type, ...] = ()
    keys: tuple[Any, ...] = ()
    """A record's keys, or the only values that some text can have."""
    group: str = ""
    """For text that names something in the cell: what kind of thing."""
    cls: Any = None
    size: int = 1

    @property
    def members(self) -> tuple[Type, ...]:
        return self.parts if self.kind == "union" else (self,)

    def only(self, *kinds: Kind) -> Type | None:
        """The part of this type that is of one of these kinds, if there is one."""
        found = [member for member in self.members if member.kind in (*kinds, "any")]
        return join(found) if found else None

    def __str__(self) -> str:
        if self.kind == "number":
            return str(self.dimension or ("a whole number" if self.whole else "a number"))
        if self.kind == "vector":
            unit = self.dimension.symbol if self.dimension else None
            return {"m": "a point", "": "a direction", None: "an array"}.get(
                unit, f"a vector in {unit}"
            )
        if self.kind == "union":
            return " or ".join(dict.fromkeys(map(str, self.parts)))
        if self.kind == "object":
            name = self.cls.__name__
            return f"{'an' if name[0] in 'AEIOU' else 'a'} {name}"
        if self.kind in ("list", "tuple"):
            item = item_type(self)
            return "a list" if item is None or item.kind == "any" else f"a list (each {item})"
        return _WORDS.get(self.kind, "a mapping")


ANY, NONE, BOOL, TEXT = Type("any"), Type("none"), Type("bool"), Type("text")
BARE, WHOLE = Type("number"), Type("number", whole=True)


def number(dimension: Dimension | None) -> Type:
    return Type("number", dimension)


def container(kind: Kind, parts: Iterable[Type], keys: Iterable[Any] = ()) -> Type:
    """A type made of others. One that has grown too large to be worth following is simplified."""
    parts = tuple(parts)
    size = 1 + sum(part.size for part in parts)
    if size <= _LARGEST_TYPE:
        return Type(kind, parts=parts, keys=tuple(keys), size=size)
    if kind == "union":
        return ANY
    item = join(parts)
    outer: Kind = "list" if kind in ("list", "tuple") else "mapping"
    return container(outer, [item if item.size < _LARGEST_TYPE else ANY])


def join(types: Iterable[Type]) -> Type:
    """The type of a value that may be of any of these."""
    members = list(dict.fromkeys(member for each in types for member in each.members))
    if ANY in members or not members:
        return ANY
    if any(m.kind == "number" and m.dimension for m in members):
        members = [m for m in members if m not in (BARE, WHOLE)]
    elif BARE in members and WHOLE in members:
        members.remove(WHOLE)
    return members[0] if len(members) == 1 else container("union", members)


def type_of(annotation: Any) -> Type:
    """The checker's type for a Python annotation."""
    return _type_of_class(annotation) if type(annotation) is type else _type_of(annotation)


def _type_of(annotation: Any) -> Type:
    bare, metadata = split_annotated(annotation)
    for item in metadata:
        if isinstance(item, Quantity | Vector):
            return Type("number" if isinstance(item, Quantity) else "vector", item.dimension)
        if isinstance(item, Names):
            return _named(type_of(bare), item.group)
    if len(members := union_members(bare)) > 1:
        return join(map(type_of, members))
    origin, arguments = get_origin(bare) or bare, get_args(bare)
    if origin is Literal:
        words = [a for a in arguments if isinstance(a, str)]
        others = [type_of(type(a)) for a in arguments if not isinstance(a, str)]
        return join(others + [Type("text", keys=tuple(words))] * bool(words))
    if origin is None or origin is type(None):
        return NONE
    if not isinstance(origin, type) or origin in (Any, object) or issubclass(origin, Enum):
        return ANY
    if issubclass(origin, bool | np.bool_):
        return BOOL
    if issubclass(origin, int | float | np.number):
        return WHOLE if issubclass(origin, int | np.integer) else BARE
    if issubclass(origin, str | PurePath):
        return TEXT
    if issubclass(origin, np.ndarray):
        return Type("vector")
    if origin is tuple and arguments and arguments[-1] is not ...:
        return container("tuple", map(type_of, arguments))
    if origin in (list, tuple, set, frozenset, abc.Sequence, abc.Collection, abc.Iterable, abc.Set):
        return container("list", [type_of(arguments[0]) if arguments else ANY])
    if origin in (dict, abc.Mapping) or is_typeddict(origin):
        return container("mapping", [type_of(arguments[1]) if len(arguments) == 2 else ANY])
    return Type("object", cls=origin)


_type_of_class = lru_cache(maxsize=512)(_type_of)


def _named(base: Type, group: str) -> Type:
    if base.kind == "text":
        return replace(base, group=group)
    return replace(base, parts=tuple(_named(part, group) for part in base.parts))


def _hints(owner: Any) -> dict[str, Any]:
    try:
        return get_type_hints(owner, include_extras=True)
    except (NameError, TypeError):
        return dict.fromkeys(getattr(owner, "__annotations__", ()), Any)


@lru_cache(maxsize=512)
def fields_of(cls: type) -> Mapping[str, Type]:
    """All that an expression may read of an object: its public annotated fields and properties."""
    if issubclass(cls, BaseModel):
        found = {name: field.rebuild_annotation() for name, field in cls.model_fields.items()}
    else:
        found = {n: hint for n, hint in _hints(cls).items() if "ClassVar" not in str(hint)[:16]}
    for base in reversed(cls.__mro__):
        for name, member in vars(base).items() if base not in BaseModel.__mro__ else ():
            if isinstance(member, property | cached_property) and not name.startswith("_"):
                getter = member.fget if isinstance(member, property) else member.func
                found[name] = _hints(getter).get("return", Any)
    return {name: type_of(hint) for name, hint in found.items() if not name.startswith("_")}


def readable_fields(owner: Type) -> Mapping[str, Type] | None:
    """The fields of a value of this type, or None where they are known only at run time."""
    if owner.kind == "object":
        return fields_of(owner.cls) or None
    found: dict[str, list[Type]] = {}
    for member in owner.members:
        fields: Mapping[str, Type] = {}
        if member.kind == "object":
            fields = fields_of(member.cls)
        elif member.kind == "record":
            fields = dict(zip(map(str, member.keys), member.parts, strict=True))
        elif member.kind == "vector":
            fields = dict.fromkeys("xyz", number(member.dimension))
        elif member.kind == "tuple" and len(member.parts) == 3:
            fields = dict(zip("xyz", member.parts, strict=True))
        if member.kind in ("any", "mapping") or (member.kind == "object" and not fields):
            return None
        for name, field in fields.items():
            found.setdefault(name, []).append(field)
    return {name: join(types) for name, types in found.items()}


def item_type(owner: Type) -> Type | None:
    """The type of the items, or None if it has none."""
    found: list[Type] = []
    for member in owner.members:
        if member.kind in ("list", "tuple"):
            found += member.parts or [ANY]
        elif member.kind == "vector":
            found.append(number(member.dimension) if member.dimension else ANY)
        elif member.kind == "any" or hasattr(member.cls, "__getitem__"):
            found.append(ANY)
    return join(found) if found else None


def written_forms(wanted: Type) -> list[Type]:
    """The members of a type, each class followed by the forms that it has in YAML."""
    forms = []
    for member in wanted.members:
        forms.append(member)
        if member.kind == "object" and hasattr(member.cls, "written_as"):
            forms += written_forms(type_of(member.cls.written_as))
    return forms


def part_type(wanted: Type, key: object, in_list: bool) -> Type:
    """What is wanted under one key or index of a value that is written out in YAML."""
    found: list[Type] = []
    for form in written_forms(wanted):
        if form.kind == "any":
            return ANY
        if in_list and form.kind == "tuple" and isinstance(key, int):
            found += form.parts[key : key + 1]
        elif in_list and form.kind in ("list", "vector"):
            found.append(item_type(form) or ANY)
        elif not in_list and form.kind == "mapping":
            found += form.parts
        elif not in_list and form.kind == "object" and not hasattr(form.cls, "written_as"):
            with contextlib.suppress(KeyError):
                found.append(fields_of(form.cls)[str(key)])
    return join(found)


def fits(given: Type, wanted: Type) -> bool:
    """Whether a value of one type can be passed where another is wanted."""
    members = [member for member in given.members if member.kind != "none"] or [NONE]
    return any(_fits(member, form) for member in members for form in written_forms(wanted))


def _fits(given: Type, wanted: Type) -> bool:
    if "any" in (given.kind, wanted.kind):
        return True
    if given.kind == wanted.kind and given.kind in ("number", "vector"):
        if wanted.whole:
            return not (given.dimension and given.dimension.symbol)
        # A direction is normalised, so a vector of any dimension gives one.
        is_direction = wanted.kind == "vector" and wanted.dimension == Dimension()
        return is_direction or not given.dimension or wanted.dimension in (None, given.dimension)
    if wanted.kind == "object":
        if given.kind == "object":
            return issubclass(given.cls, wanted.cls) or _has_own_reader(wanted.cls)
        if given.kind == "record" and not hasattr(wanted.cls, "written_as"):
            fields = fields_of(wanted.cls)
            pairs = zip(given.keys, given.parts, strict=True)
            return all(key in fields and fits(part, fields[key]) for key, part in pairs)
        return given.kind == "mapping" or _has_own_reader(wanted.cls)
    if given.kind == wanted.kind == "tuple":
        return all(map(fits, given.parts, wanted.parts))
    if {given.kind, wanted.kind} <= {"list", "tuple", "vector"}:
        items = given.parts if given.kind == "tuple" else [item_type(given) or ANY]
        return all(fits(item, item_type(wanted) or ANY) for item in items)
    if wanted.kind == "mapping" and given.kind in ("record", "mapping"):
        return all(fits(part, wanted.parts[0]) for part in given.parts)
    return given.kind == wanted.kind


def _has_own_reader(cls: type) -> bool:
    """Whether a class validates itself from values that it does not declare."""
    reader = inspect.getattr_static(cls, "__get_pydantic_core_schema__", None)
    return reader is not None and not hasattr(cls, "written_as") and not issubclass(cls, BaseModel)


def type_of_value(value: object) -> Type:
    """The type of a plain value, with no knowledge of where it came from."""
    if isinstance(value, list):
        return container("tuple", map(type_of_value, value))
    if isinstance(value, dict):
        return container("record", map(type_of_value, value.values()), value)
    return type_of(type(value))
