"""Objects that have only some of another's fields: a recorded or stubbed result or device."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from sapwood.core.resources import Resource

UNKNOWN_TEXT = "\N{OBJECT REPLACEMENT CHARACTER}"
"""Marks, in a log line, the place of an object whose text is not known."""


class StandIn:
    """It passes for a `kind`, whose properties work as far as the fields allow.

    `saved` is its snapshot, and `source` says where it came from when a field is missing.
    """

    def __init__(
        self,
        saved: Mapping[str, Any],
        fields: Mapping[str, object],
        kind: type | None,
        items: Sequence[object] | None,
        source: str,
    ) -> None:
        vars(self).update({name: item for name, item in fields.items() if name[:1] != "_"})
        self.__saved__ = saved
        self._kind, self._items, self._source = kind, items, source

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self._kind or StandIn

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        computed = getattr(self._kind, name, None)
        if isinstance(computed, property | cached_property):
            return computed.__get__(self, None)
        raise AttributeError(f"{self._source} does not hold '{name}' of {self._name()}")

    def __len__(self) -> int:
        if "length" not in self.__saved__:
            raise TypeError(f"{self._source} does not hold the length of {self._name()}")
        return int(self.__saved__["length"])

    def __bool__(self) -> bool:
        return bool(self.__saved__.get("length", True))

    def __getitem__(self, index: Any) -> object:
        return self._listed()[index]

    def __iter__(self) -> Iterator[object]:
        return iter(self._listed())

    def __eq__(self, other: object) -> bool:
        return type(other) is StandIn and self.__saved__ == other.__saved__

    def __hash__(self) -> int:
        return hash(self._name())

    def __repr__(self) -> str:
        whole = self.__saved__["$"] == "object" and "text" in self.__saved__
        return self.__saved__["text"] if whole else f"{UNKNOWN_TEXT}{self._name()}"

    def _name(self) -> str:
        types = self.__saved__.get("types")
        return f"a {types[0]}" if types else str(self.__saved__["text"])

    def _listed(self) -> Sequence[object]:
        if self._items is None:
            raise TypeError(f"{self._source} does not hold the items of {self._name()}")
        return self._items


class DeviceStandIn(Resource):
    """Has nothing but readings, for which it asks `read` by names such as `arm.force`."""

    def __init__(self, name: str, read: Callable[[str], object]) -> None:
        self.name, self._read = name, read

    def __getattr__(self, field: str) -> object:
        if field.startswith("_"):
            raise AttributeError(field)
        return self._read(f"{self.name}.{field}")


def member(value: Any, text: str) -> Any:
    """An enumeration's member: equal to its value, with its own text in a log line."""
    if type(value) not in (str, int, float):
        return value
    methods = {"__format__": lambda *_: text, "__slots__": ()}
    return type("Member", (type(value),), methods)(value)
