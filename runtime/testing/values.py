"""A stub's result or a device's reading, from what the test file writes and the type it must have.

A test gives only the fields that its mission reads. Nobody should have to write a point cloud.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel

from sapwood.core.geometry import Pose
from sapwood.core.snapshots import Snapshots
from sapwood.core.stand_ins import StandIn
from sapwood.core.units import Dimension, Quantity, Vector
from sapwood.core.validation import describe
from sapwood.runtime.checked import SHIPPED
from sapwood.trees.checking.names import TreeNames
from sapwood.trees.checking.values import ValueCompiler
from sapwood.trees.expressions.types import ANY, Type, fields_of, fits, item_type, type_of_value
from sapwood.trees.plan import Constant
from sapwood.trees.scope import own_copy
from sapwood.trees.sites import Report, Site

Maker = Callable[[float], Any]
"""Makes the value anew, as if it had been sensed at a stamp."""
STUB = "the stub"
"""What a stand-in calls its source, when a field is read that the test did not give."""


class Values:
    """Mistakes go to the report."""

    def __init__(self, report: Report) -> None:
        self._report, self._compiler = report, ValueCompiler(report, SHIPPED)

    def maker(self, site: Site, wanted: Type) -> Maker:
        value, wanted = site.value, _member_for(site.value, wanted)
        if wanted.kind == "object" and not _reads_itself(wanted.cls):
            return self._object(site, wanted.cls)
        if wanted.kind in ("list", "tuple") and isinstance(value, list):
            fixed = wanted.parts if len(wanted.parts) == len(value) else ()
            item = item_type(wanted) or ANY
            items = [self.maker(p, fixed[p.key] if fixed else item) for p in site.parts()]
            return lambda stamp: [make(stamp) for make in items]
        if wanted.kind in ("mapping", "record") and isinstance(value, dict):
            kinds = dict(zip(wanted.keys, wanted.parts, strict=False))
            rest = wanted.parts[0] if wanted.kind == "mapping" else ANY
            parts = {p.key: self.maker(p, kinds.get(p.key, rest)) for p in site.parts()}
            return lambda stamp: {key: make(stamp) for key, make in parts.items()}
        run = self._compiler.value(site, _annotation(wanted), TreeNames({})).run
        found = run.value if isinstance(run, Constant) else None
        if isinstance(found, Pose):
            return lambda stamp: dataclasses.replace(found, stamp=stamp)
        return lambda _: np.array(found) if wanted.kind == "vector" else own_copy(found)

    def _object(self, site: Site, kind: type) -> Maker:
        known = fields_of(kind)
        if not isinstance(site.value, dict):
            cause = f"expected the fields of a {kind.__name__}, not {describe(site.value)}"
            self._report.add(site, cause, f"Write a mapping, with any of: {', '.join(known)}.")
            return blank(Type("object", cls=kind)) or (lambda _: None)
        given = self._report.fields(site, known)
        return _object_maker(kind, {name: self.maker(p, known[name]) for name, p in given.items()})


def blank(wanted: Type) -> Maker | None:
    """For a stub that gives no result: nothing, an empty list or an object with no fields."""
    kinds = {member.kind: member for member in wanted.members}
    if "object" in kinds and not _reads_itself(kinds["object"].cls):
        return _object_maker(kinds["object"].cls, {})
    if "list" in kinds:
        return lambda _: []
    return (lambda _: None) if "none" in kinds else None


def _object_maker(kind: type, given: dict[str, Maker]) -> Maker:
    """The real class, if every field that it needs is given, and otherwise a stand-in."""
    declared = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    missing = dataclasses.MISSING
    needed = {f.name for f in declared if f.default is missing and f.default_factory is missing}
    stored = {f.name for f in declared if f.init}
    known, defaults = (
        fields_of(kind),
        {f.name: f.default for f in declared if f.default is not missing},
    )
    lists = [f.name for f in declared if f.name in known and known[f.name].kind == "list"]

    def make(stamp: float) -> object:
        fields = {"stamp": stamp} if "stamp" in known else {}
        fields |= {name: part(stamp) for name, part in given.items()}
        if stored and needed <= fields.keys() <= stored:
            return kind(**fields)
        held: dict[str, object] = {name: [] for name in lists} | defaults | fields
        saved = {"$": "object", "types": [kind.__name__], "text": f"a stubbed {kind.__name__}"}
        return StandIn(saved | {"fields": Snapshots().take(held)}, held, kind, None, STUB)

    return make


def _reads_itself(kind: type) -> bool:
    return hasattr(kind, "__get_pydantic_core_schema__") or issubclass(kind, BaseModel)


def _member_for(value: object, wanted: Type) -> Type:
    """Of a union, the alternative that the value looks like."""
    shape = type_of_value(value).kind
    like = {"record": ("object", "mapping"), "tuple": ("list", "vector")}.get(shape, ())
    members = sorted(wanted.members, key=lambda member: member.kind == "none")
    alike = [member for member in members if member.kind in (shape, *like)]
    return next(iter(alike or [m for m in members if fits(type_of_value(value), m)] or members))


def _annotation(wanted: Type) -> Any:
    if wanted.kind in ("number", "vector"):
        return _numeric(wanted.kind, wanted.dimension, wanted.whole)
    if wanted.kind == "text" and wanted.keys:
        return Literal[wanted.keys]
    plain = {"bool": bool, "text": str, "none": None, "list": list, "tuple": list, "mapping": dict}
    return wanted.cls or plain.get(wanted.kind, Any)


@cache
def _numeric(kind: str, dimension: Dimension | None, whole: bool) -> Any:
    if kind == "vector":
        return Annotated[Any, Vector(dimension)] if dimension else list
    return Annotated[float, Quantity(dimension)] if dimension else int if whole else Any
