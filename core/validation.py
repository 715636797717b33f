"""Validation by pydantic, with each error turned into a position, a cause and a suggestion."""

from __future__ import annotations

import difflib
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    PlainValidator,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import ErrorDetails

from sapwood.core.problems import InvalidInput, Problem

if TYPE_CHECKING:
    from sapwood.core.documents import Document

Loc: TypeAlias = tuple[Any, ...]
"""The keys and indices that lead to a value in a document."""
Model = TypeVar("Model", bound=BaseModel)

_LISTED_CHOICES = 24


def closest(word: object, choices: Iterable[object]) -> str | None:
    """The choice that `word` is most likely a misspelling of."""
    by_lower = {str(choice).lower(): str(choice) for choice in choices}
    close = difflib.get_close_matches(str(word)[:80].lower(), by_lower, n=1, cutoff=0.65)
    return by_lower[close[0]] if close else None


def suggest(word: object, choices: Iterable[object]) -> str:
    """A sentence that offers the closest choice, or else lists them."""
    names = sorted(map(str, choices))
    if close := closest(word, names):
        return f"Did you mean '{close}'?"
    if not names:
        return "There are none to choose from."
    more = ", ..." if len(names) > _LISTED_CHOICES else "."
    return f"Choose from: {', '.join(names[:_LISTED_CHOICES])}{more}"


def suggest_key(key: object, choices: Iterable[object]) -> str:
    """The same for an unknown key, which may be what a comma has cut off a sentence."""
    if " " in str(key) and not closest(key, choices := list(choices)):
        return "A comma ends a value inside {...}. If this is part of a text, quote the text."
    return suggest(key, choices)


def describe(value: object) -> str:
    """A value in a few words, for the end of "expected a length, not ..."."""
    if value is None:
        return "an empty value"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return f"the text {value[:60]!r}"
    if isinstance(value, int | float):
        return f"the number {value}"
    if isinstance(value, list | tuple):
        return f"a list of {len(value)}"
    return "a mapping" if isinstance(value, Mapping) else f"a {type(value).__name__}"


@dataclass(frozen=True, slots=True)
class _UnknownKey:
    """Stands in for an unknown key's value, since pydantic's error does not name the model."""

    choices: tuple[str, ...]


class Spec(BaseModel):
    """Base of everything that is read from a user's file."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False, protected_namespaces=()
    )

    @model_validator(mode="before")
    @classmethod
    def _mark_unknown_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict) or cls.model_config.get("extra") != "forbid":
            return data
        known = tuple(field.alias or name for name, field in cls.model_fields.items())
        return {
            key: value if key in known or key in cls.model_fields else _UnknownKey(known)
            for key, value in data.items()
        }


@dataclass(frozen=True, slots=True)
class Folders:
    """Where relative paths are looked up. Validators get it as `info.context`."""

    folder: Path = Path()
    shipped: Path | None = None
    """Tried when `folder` has no such file."""

    def find(self, name: object) -> Path:
        """The existing file of that name. Raises `ValueError("cause\\nsuggestion")`."""
        if not isinstance(name, str | Path) or not str(name):
            raise ValueError(f"expected a file's path, not {describe(name)}\nWrite a path.")
        relative = os.path.expanduser(str(name).replace("\\", "/"))  # noqa: PTH111
        tried = [folder / relative for folder in (self.folder, self.shipped) if folder]
        for path in tried:
            if os.path.isfile(path):  # noqa: PTH113  # `Path.is_file` raises on a long name.
                return path
        near = [
            str(Path(relative).parent / entry.name)
            for path in tried
            if os.path.isdir(path.parent)  # noqa: PTH112
            for entry in path.parent.glob("*.*")
        ]
        close = closest(relative, near)
        advice = (
            f"Did you mean '{close}'?" if close else f"Paths start from {self.folder.resolve()}."
        )
        raise ValueError(f"there is no file '{name}'\n{advice}")


def find_file(name: object, info: ValidationInfo) -> Path:
    """For validators: the existing file that a document names."""
    return (info.context if isinstance(info.context, Folders) else Folders()).find(name)


FilePath: TypeAlias = Annotated[Path, PlainValidator(find_file, json_schema_input_type=str)]


@dataclass(frozen=True, slots=True)
class Mistake:
    """A problem whose place is still a path into the data."""

    loc: Loc
    cause: str
    suggestion: str
    at_key: bool = False
    expected: str = ""
    """Set if the value is of the wrong kind altogether."""

    def within(self, document: Document) -> Problem:
        return Problem(document.position(self.loc, key=self.at_key), self.cause, self.suggestion)


_EXPECTED = {
    "string": ("text", "Put it in quotes."),
    "int": ("a whole number", "Write it like 3."),
    "float": ("a number", "Write it like 0.5, with no unit."),
    "bool": ("true or false", "Write true or false."),
    **dict.fromkeys(("list", "tuple", "set", "sequence", "frozen"), ("a list", "Write [a, b].")),
    **dict.fromkeys(("dict", "model", "dataclass"), ("a mapping", "Write {key: value}.")),
}
_BOUNDS = {"gt": "more than", "ge": "at least", "lt": "less than", "le": "at most"}


def _explain(error: ErrorDetails, loc: Loc) -> Mistake:
    kind, value, context = error["type"], error["input"], error.get("ctx", {})
    last = error["loc"][-1] if error["loc"] else ""
    if kind in ("extra_forbidden", "unexpected_keyword_argument", "invalid_key"):
        known = isinstance(value, _UnknownKey)
        advice = suggest_key(last, value.choices) if known else "Remove it."
        return Mistake(loc, f"unknown key '{last}'", advice, at_key=True)
    if kind == "missing":
        if isinstance(last, int):
            return Mistake(loc, f"the list has only {len(value)} items", "Add what is missing.")
        return Mistake(loc, f"'{last}' is missing", f"Add `{last}:`.", at_key=True)
    if kind in ("value_error", "assertion_error"):
        cause, _, advice = str(context["error"]).partition("\n")
        expected = re.match(r"expected (.*), not ", cause)
        return Mistake(
            loc, cause, advice or "Correct it.", expected=expected[1] if expected else ""
        )
    if kind in ("literal_error", "enum"):
        choices = [choice.strip("'") for choice in re.split(", | or ", context["expected"])]
        cause = f"expected {context['expected']}, not {describe(value)}"
        return Mistake(loc, cause, suggest(value, choices), expected=context["expected"])
    if kind == "union_tag_invalid":
        tags = [tag.strip("'") for tag in context["expected_tags"].split(", ")]
        return Mistake(loc, f"unknown kind '{context['tag']}'", suggest(context["tag"], tags))
    if kind == "is_instance_of":
        cause = f"expected a {context['class']}, not {describe(value)}"
        return Mistake(loc, cause, "YAML cannot spell one: pass a skill's result, as =NAME.")
    for key, words in _BOUNDS.items():
        if key in context:
            bound = f"{words} {context[key]:g}"
            return Mistake(loc, f"{value} is out of range", f"It must be {bound}, in SI units.")
    if (
        kind.endswith(("_type", "_parsing", "_from_float", "_str"))
        and kind.split("_")[0] in _EXPECTED
    ):
        wanted, advice = _EXPECTED[kind.split("_")[0]]
        if value is None:
            advice = "Give it a value."
        elif isinstance(value, str) and wanted.endswith("number") and value.isdecimal():
            advice = "Remove the quotes."
        return Mistake(loc, f"expected {wanted}, not {describe(value)}", advice, expected=wanted)
    message = error["msg"].replace(" after validation", "").replace("Tuple", "List")
    return Mistake(loc, message[:1].lower() + message[1:], "Correct it.")


def _contains(data: object, part: object) -> bool:
    if isinstance(data, list | tuple):
        return isinstance(part, int) and part < len(data)
    return isinstance(data, Mapping) and part in data


def likeliest(branches: Sequence[list[Mistake]], value: object, loc: Loc) -> list[Mistake]:
    """Of the ways in which a value misses each member of a union, the one that was meant."""
    near = [b for b in branches if not any(m.expected and m.loc == loc for m in b)]
    if near:
        return min(near, key=lambda branch: (sum(m.at_key for m in branch), len(branch)))
    wanted = " or ".join(dict.fromkeys(m.expected for b in branches for m in b if m.expected))
    cause = f"expected {wanted}, not {describe(value)}"
    return [replace(branches[0][0], loc=loc, cause=cause, expected=wanted)]


def _sort_out(errors: list[ErrorDetails], depth: int, data: Any, loc: Loc) -> list[Mistake]:
    """Follow the errors' paths through the data. A step not in it names a union's member."""
    found: list[Mistake] = []
    groups: dict[Any, list[ErrorDetails]] = {}
    for error in errors:
        rest = error["loc"][depth:]
        if not rest or (len(rest) == 1 and error["type"] == "missing"):
            found.append(_explain(error, loc))
        elif rest == ("[key]",):
            found.append(replace(_explain(error, loc), at_key=True))
        else:
            groups.setdefault(rest[0], []).append(error)
    branches, inner = [], []
    for part, group in groups.items():
        if _contains(data, part):
            inner += _sort_out(group, depth + 1, data[part], (*loc, part))
        else:
            branches.append(_sort_out(group, depth + 1, data, loc))
    misspelt = {m.suggestion for m in inner if m.at_key and len(m.loc) == len(loc) + 1}
    found = [m for m in found if f"Did you mean {m.cause.split(' is m')[0]}?" not in misspelt]
    return found + inner + (likeliest(branches, data, loc) if branches else [])


def mistakes_in(error: ValidationError, data: object, loc: Loc = ()) -> list[Mistake]:
    """One mistake for each thing wrong with `data`, which lies at `loc` in its document."""
    errors = error.errors(include_url=False)
    # pydantic counts only a tuple's good items, and so calls one with a bad item too short.
    holders = {each["loc"][:end] for each in errors for end in range(len(each["loc"]))}
    errors = [each for each in errors if each["type"] != "too_short" or each["loc"] not in holders]
    return list(dict.fromkeys(_sort_out(errors, 0, data, loc)))


def validate(model: type[Model], document: Document, shipped: Path | None = None) -> Model:
    """The document as a model. Raises `InvalidInput` with every problem in it."""
    try:
        return model.model_validate(document.data, context=Folders(document.path.parent, shipped))
    except ValidationError as error:
        mistakes = mistakes_in(error, document.data)
        raise InvalidInput.in_order(mistake.within(document) for mistake in mistakes) from None
