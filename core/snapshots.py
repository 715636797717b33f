"""Values as a record holds them: strict JSON, from which no class or code is ever looked up.

Numbers, text, lists and plain mappings stand for themselves. Anything else is a mapping whose `$`
says what it was. An object keeps its small fields, less those with `repr=False`, and the properties
that its class lists in `recorded_too`. It comes back as a `StandIn`.
"""

from __future__ import annotations

import math
import zlib
from collections.abc import Iterable, Mapping, Sized
from contextlib import suppress
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import msgspec
import numpy as np
from pydantic import BaseModel

from sapwood.core.geometry import Pose
from sapwood.core.stand_ins import StandIn, member

WHOLE, BRIEF = 20_000, 200
"""How many values are kept of a result, which replay needs, and of an input or a variable."""
SMALL_ARRAY = 64
"""A longer array in an object's field is kept only if the mission names that field."""
DEEPEST = 12

_AS_THEY_ARE = frozenset({type(None), bool, int, str})


class Snapshots:
    """`named` are the fields that a mission may read, which are kept even if they are computed."""

    def __init__(self, named: Iterable[str] = ()) -> None:
        self.named = frozenset(named)
        self._forms: dict[type, _Form] = {}
        self._left = 0

    def take(self, value: object, most: int = BRIEF) -> Any:
        """What the value is now. It never raises, whatever a user's class does."""
        self._left = most
        try:
            return self._take(value, 0, most)
        except Exception:
            return _cut(type(value).__name__)

    def _take(self, value: Any, depth: int, longest: int) -> Any:
        self._left -= 1
        if type(value) in _AS_THEY_ARE:
            return value
        if isinstance(value, float):
            return float(value) if math.isfinite(value) else {"$": "float", "text": str(value)}
        if type(value) is StandIn:
            saved = value.__saved__
            return saved if saved["$"] == "cut" else self._object(value, depth)
        if isinstance(value, Pose):
            position, rotation = value.position.tolist(), value.rotation.tolist()
            if math.isfinite(sum(position) + sum(map(sum, rotation))):
                stamp = self._take(value.stamp, depth, longest)
                return {"$": "pose", "position": position, "rotation": rotation, "stamp": stamp}
            return _cut("a pose that is not finite")
        if isinstance(value, np.ndarray):
            return self._array(value, depth, longest)
        if isinstance(value, Enum):
            return {"$": "member", "value": self._take(value.value, depth, 0), "text": f"{value}"}
        if isinstance(value, np.generic):
            return self._take(value.item(), depth, longest)
        if isinstance(value, PurePath):
            return {"$": "path", "text": str(value)}
        if isinstance(value, str | int):
            return str(value) if isinstance(value, str) else int(value)
        if depth >= DEEPEST or self._left < 0:
            return _cut(type(value).__name__) | _checksum(value, longest)
        if isinstance(value, list | tuple | set | frozenset | range | Mapping):
            return self._collection(value, depth + 1, longest)
        return self._object(value, depth)

    def _array(self, array: np.ndarray[Any, Any], depth: int, longest: int) -> Any:
        if array.size > min(longest, self._left) or array.dtype.kind not in "biufU":
            text = f"an array of {' x '.join(map(str, array.shape))}"
            return _cut(text, array.shape[:1]) | _checksum(array, longest)
        items = array.tolist()
        if array.dtype.kind == "f" and not math.isfinite(array.sum()):
            items = self._take(items, depth, longest)
        self._left -= array.size
        return {"$": "array", "items": items, "type": array.dtype.name}

    def _collection(self, items: Any, depth: int, longest: int) -> Any:
        if len(items) > self._left:
            return _cut(f"{len(items)} items", [len(items)]) | _checksum(items, longest)
        if isinstance(items, Mapping):
            taken = {key: self._take(item, depth, longest) for key, item in items.items()}
            if all(type(key) is str and key != "$" for key in taken):
                return taken
            return {"$": "mapping", "items": [[self._take(k, depth, 0), taken[k]] for k in taken]}
        listed = [self._take(item, depth, longest) for item in items]
        if hasattr(items, "_fields"):
            return self._object(items, depth) | {"items": listed}
        return listed

    def _object(self, value: Any, depth: int) -> dict[str, Any]:
        kind, taken = type(value), {}
        if kind is StandIn:
            found, names = dict(value.__saved__), [n for n in vars(value) if n[0] != "_"]
        else:
            form = self._forms.get(kind) or self._forms.setdefault(kind, _form(kind, self.named))
            found, names = {"$": "object", "types": form.types}, form.names
            if form.loose:
                own = [name for name in getattr(value, "__dict__", ()) if name[0] != "_"]
                names = list(dict.fromkeys(names + own))
            with suppress(Exception):
                found |= {"length": len(value)} if form.sized else {}
                found |= {"text": str(value)[:1000]} if form.has_text else {}
        for name in names:
            try:
                longest = WHOLE if name in self.named else SMALL_ARRAY
                taken[name] = self._take(getattr(value, name), depth + 1, longest)
            except Exception:
                continue
        return found | {"fields": taken}


class _Form(NamedTuple):
    """What is kept of a class's objects. A `loose` one does not declare its fields."""

    types: list[str]
    names: list[str]
    loose: bool
    sized: bool
    has_text: bool


def _form(kind: type, named: frozenset[str]) -> _Form:
    loose = False
    if is_dataclass(kind):
        shown = [field.name for field in fields(kind) if field.repr]
    elif issubclass(kind, BaseModel):
        shown = [name for name, field in kind.model_fields.items() if field.repr]
    else:
        shown, loose = list(getattr(kind, "_fields", ())), True
    shown += [*getattr(kind, "recorded_too", ()), *(n for n in sorted(named) if _is_field(kind, n))]
    names = [name for name in dict.fromkeys(shown) if name[0] != "_"]
    types = [base.__name__ for base in kind.__mro__[:-1]]
    return _Form(types, names, loose, issubclass(kind, Sized), _has_own_text(kind))


def _is_field(kind: type, name: str) -> bool:
    found = getattr(kind, name, None)
    declared = any(name in vars(base).get("__annotations__", ()) for base in kind.__mro__)
    return declared or isinstance(found, property | cached_property)


def _has_own_text(kind: type) -> bool:
    owner = next(base for base in kind.__mro__ if "__str__" in vars(base))
    return owner not in (object, BaseModel, bytes, bytearray)


def _cut(text: str, length: Iterable[int] = ()) -> dict[str, Any]:
    return {"$": "cut", "text": text} | dict(zip(["length"], length, strict=False))


def _checksum(value: Any, longest: int) -> dict[str, int]:
    """Of plain data that is cut, so that replay still sees a change in it."""
    with suppress(Exception):
        if longest == SMALL_ARRAY or not isinstance(value, np.ndarray | list | tuple | dict):
            return {}
        if isinstance(value, np.ndarray):
            if value.size <= WHOLE and value.dtype.kind in "biuf":
                return {"checksum": zlib.crc32(np.ascontiguousarray(value, float).data)}
        elif len(value) <= WHOLE:
            return {"checksum": zlib.crc32(msgspec.json.encode(value, enc_hook=_small))}
    return {}


def _small(array: Any) -> Any:
    if array.size > SMALL_ARRAY:
        raise TypeError("too large for a checksum")
    return array.tolist()


def restore(saved: Any, classes: Mapping[str, type]) -> Any:
    """The value again. An object passes for the one of the caller's `classes` that has its name."""
    if isinstance(saved, list):
        return [restore(item, classes) for item in saved]
    if not isinstance(saved, dict):
        return saved
    match saved.get("$"):
        case None:
            return {key: restore(item, classes) for key, item in saved.items()}
        case "float":
            return float(saved["text"])
        case "pose":
            position, rotation = np.array(saved["position"], float), saved["rotation"]
            return Pose(position, np.array(rotation, float), restore(saved["stamp"], classes))
        case "array":
            plain = saved["type"] in ("float32", "uint8", "int32")
            return np.array(restore(saved["items"], classes), saved["type"] if plain else None)
        case "member":
            return member(restore(saved["value"], classes), saved["text"])
        case "path":
            return Path(saved["text"])
        case "mapping":
            pairs = restore(saved["items"], classes)
            return {tuple(key) if isinstance(key, list) else key: item for key, item in pairs}
    kind = next((classes[name] for name in saved.get("types", ()) if name in classes), None)
    held, items = restore(saved.get("fields", {}), classes), restore(saved.get("items"), classes)
    return StandIn(saved, held, kind, items, "the record")


def readable(saved: Any) -> Any:
    """Plain JSON for people: a pose as `xyz` and `rpy` in degrees, an object as its fields.

    A model is given by its file.
    """
    if isinstance(saved, list):
        return [readable(item) for item in saved]
    if not isinstance(saved, dict):
        return str(saved) if isinstance(saved, float) and not math.isfinite(saved) else saved
    match saved.get("$"):
        case None:
            return {key: readable(item) for key, item in saved.items()}
        case "pose":
            pose = restore(saved, {})
            angles = [f"{math.degrees(angle):z.1f} deg" for angle in pose.rpy]
            return {"xyz": pose.xyz.tolist(), "rpy": angles}
        case "array":
            return readable(saved["items"])
        case "member":
            return readable(saved["value"])
        case "mapping":
            return {str(readable(key)): readable(item) for key, item in saved["items"]}
        case "object":
            held = readable(saved["fields"])
            if held.get("path") and held.get("sha256"):
                return f"{PurePath(held['path']).name} (SHA-256 {held['sha256'][:8]})"
            size = {"length": saved["length"]} if held and "length" in saved else {}
            return size | held or saved.get("text") or f"a {saved['types'][0]}"
    return saved["text"]
