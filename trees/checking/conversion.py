"""Validation of one value against one annotation, at load and while the mission runs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from sapwood.core.validation import Folders, Mistake, mistakes_in
from sapwood.trees.expressions.types import type_of

_CONFIG = ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False)


class Unfit(ValueError):
    """What is wrong with a value. Each `loc` starts from the value itself."""

    def __init__(self, mistakes: list[Mistake]) -> None:
        super().__init__(f"{mistakes[0].cause}. {mistakes[0].suggestion}")
        self.mistakes = mistakes


class Converter:
    """Turns what a mission gives into what an annotation asks for."""

    def __init__(self, annotation: Any) -> None:
        self.annotation = annotation
        self.type = type_of(annotation)
        self.classes = tuple(member.cls for member in self.type.members if member.cls)
        self._adapter: TypeAdapter[tuple[Any]] | None = None

    def prepare(self) -> Callable[..., tuple[Any]]:
        """Build the validator, which is too slow to do in a tick."""
        if self._adapter is None:
            # In a tuple, since pydantic takes no settings for a dataclass or a model alone.
            self._adapter = TypeAdapter(tuple[self.annotation], config=_CONFIG)  # type: ignore[name-defined]
        return self._adapter.validate_python

    def __call__(self, value: object, folders: Folders) -> Any:
        if self.annotation is Any or isinstance(value, self.classes):
            return value
        try:
            return self.prepare()((value,), context=folders)[0]
        except ValidationError as error:
            found = mistakes_in(error, (value,))
            raise Unfit(
                [Mistake(m.loc[1:], m.cause, m.suggestion, m.at_key) for m in found]
            ) from None
