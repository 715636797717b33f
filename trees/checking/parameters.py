"""The `params` of a mission or a subtree, read into the same form as a skill's signature."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import AfterValidator

from sapwood.core import units
from sapwood.core.geometry import Pose
from sapwood.core.resources import Resource, ResourceInfo
from sapwood.core.validation import FilePath, describe, suggest
from sapwood.trees.checking.names import TreeNames
from sapwood.trees.checking.values import ValueCompiler
from sapwood.trees.expressions.types import Type, fields_of, type_of
from sapwood.trees.plan import Constant
from sapwood.trees.registry import SkillRegistry
from sapwood.trees.signature import REQUIRED, DeviceParameter, InputParameter
from sapwood.trees.sites import Report, Site

TYPES: dict[str, Any] = {
    "length": units.Length,
    "angle": units.Angle,
    "duration": units.Duration,
    "mass": units.Mass,
    "force": units.Force,
    "torque": units.Torque,
    "pressure": units.Pressure,
    "frequency": units.Frequency,
    "speed": units.Speed,
    "acceleration": units.Acceleration,
    "angular_speed": units.AngularSpeed,
    "angular_acceleration": units.AngularAcceleration,
    "number": units.Number,
    "integer": int,
    "bool": bool,
    "text": str,
    "point": units.Point,
    "direction": units.Direction,
    "pose": Pose,
    "file": FilePath,
    "list": list,
    "any": Any,
}
SYNONYMS = {
    "int": "integer",
    "float": "number",
    "boolean": "bool",
    "str": "text",
    "string": "text",
    "object": "any",
}
KEYS = {
    "type": "Its type, or the kind of device. Left out, it is that of the default.",
    "of": "For a list: the type of its items.",
    "default": "Its value when none is given.",
    "min": "The least value allowed.",
    "max": "The greatest value allowed.",
    "choices": "The only values allowed.",
    "live": "In a subtree: whether to evaluate the caller's expression anew at each read.",
    "description": "What it is for.",
}


@dataclass(slots=True)
class Signature:
    """A tree's parameters. The default of an input or a device is given by its place."""

    inputs: dict[str, InputParameter] = field(default_factory=dict)
    devices: dict[str, DeviceParameter] = field(default_factory=dict)
    defaults: dict[str, Site] = field(default_factory=dict)
    sites: dict[str, Site] = field(default_factory=dict)


def class_types(skills: SkillRegistry, resources: Iterable[ResourceInfo] = ()) -> dict[str, type]:
    """The kinds of device, and the classes that skills take and give: `arm`, `sensed_object`..."""
    found: set[type] = {base for info in resources for base in info.kind.__mro__[:-1]}
    pending: list[Type] = []
    for definition in skills.values():
        try:
            found |= {b for device in definition.devices.values() for b in device.kind.__mro__[:-1]}
            pending += [type_of(given.annotation) for given in definition.inputs.values()]
            pending.append(type_of(definition.result))
        except Exception:  # Reported where the skill is called.
            continue
    for each in pending:
        pending += each.parts
        if each.cls and each.cls not in found:
            found.add(each.cls)
            pending += fields_of(each.cls).values()
    named = {re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", cls.__name__).lower(): cls for cls in found}
    return {name: cls for name, cls in named.items() if cls is not Resource} | {"device": Resource}


class SignatureReader:
    """`classes` is called only when a type is not a built-in one, as it is slow."""

    def __init__(
        self, report: Report, values: ValueCompiler, classes: Callable[[], Mapping[str, type]]
    ) -> None:
        self._report, self._values, self._classes = report, values, classes

    def read(self, params: Site | None) -> Signature:
        signature = Signature()
        for key, site in self._report.entries(params, "each as `name: {type: length}`.").items():
            if name := TreeNames(None).new_name(key, site.key_position, self._report):
                signature.sites[name] = site
                self._parameter(name, site, signature)
        return signature

    def _parameter(self, name: str, site: Site, signature: Signature) -> None:
        is_mapping = isinstance(site.value, dict)
        keys = (
            self._report.fields(site, KEYS)
            if is_mapping or site.value is None
            else {"default": site}
        )
        if isinstance(site.value, str) and SYNONYMS.get(site.value, site.value) in (*TYPES, name):
            advice = f"Write {{type: {site.value}}}, or {{default: {site.value}}} for the text."
            self._report.add(
                site, f"'{site.value}' looks like a type, but stands for a default", advice
            )
            keys = {"type": site}
        default = keys.get("default")
        if default:
            signature.defaults[name] = default
        base = self._named(keys["type"]) if "type" in keys else self._inferred(default)
        if isinstance(base, type) and issubclass(base, Resource):
            signature.devices[name] = DeviceParameter(name, base)
            return
        if base is list:
            item = self._limited(self._named(keys["of"]) if "of" in keys else Any, keys)
            annotation: Any = list if item is Any else list[item]  # type: ignore[valid-type]
        else:
            annotation = self._limited(base, keys)
            if "of" in keys:
                self._report.add(keys["of"].key_position, "'of' is for lists", "Write type: list.")
        if default and default.value is None and annotation is not Any:
            annotation = annotation | None
        live = "live" in keys and self._constant(keys["live"], bool) is True
        signature.inputs[name] = InputParameter(name, annotation, default or REQUIRED, live)

    def _constant(self, site: Site, annotation: Any) -> Any:
        run = self._values.value(site, annotation, TreeNames({})).run
        return run.value if isinstance(run, Constant) else None

    def _named(self, site: Site) -> Any:
        name = SYNONYMS.get(str(site.value), str(site.value))
        if name in TYPES or name in self._classes():
            return TYPES.get(name) or self._classes()[name]
        self._report.add(site, f"unknown type '{name}'", suggest(name, [*TYPES, *self._classes()]))
        return Any

    def _inferred(self, default: Site | None) -> Any:
        found = self._values.value(default, Any, TreeNames({})).type if default else None
        if found and found.kind == "number" and found.dimension:
            return Annotated[float, units.Quantity(found.dimension)]
        if found and found.kind == "number":
            return int if found.whole else float
        return {"bool": bool, "text": str}.get(found.kind, Any) if found else Any

    def _limited(self, base: Any, keys: Mapping[str, Site]) -> Any:
        """The annotation, with `min`, `max` and `choices` applied."""
        kind, bounds = type_of(base).kind, {}
        for key in ("min", "max"):
            if key in keys and kind != "number":
                self._report.add(keys[key].key_position, f"'{key}' is for numbers", "Remove it.")
            elif key in keys and (bound := self._constant(keys[key], base)) is not None:
                bounds[key] = bound
        choices = None
        if listed := keys.get("choices"):
            if (
                isinstance(listed.value, list)
                and listed.value
                and kind in ("number", "text", "any")
            ):
                choices = [self._constant(part, base) for part in listed.parts()]
            else:
                cause = f"expected a list of numbers or of texts, not {describe(listed.value)}"
                self._report.add(listed, cause, "Write [slow, fast].")
        if choices and all(isinstance(choice, str) for choice in choices):
            return Literal[tuple(choices)]
        if not bounds and not choices:
            return base
        words = {"min": "at least", "max": "at most"}
        allowed = [f"{words[key]} {keys[key].value}" for key in bounds]
        allowed += [f"one of {', '.join(map(str, listed.value))}"] if listed and choices else []

        def check(value: Any) -> Any:
            outside = bounds and not bounds.get("min", value) <= value <= bounds.get("max", value)
            if outside or (choices and value not in choices):
                unit = getattr(type_of(base).dimension, "symbol", "")
                shown = f"{value} {unit}".strip()
                raise ValueError(f"{shown} is out of range\nIt must be {' and '.join(allowed)}.")
            return value

        return Annotated[base, AfterValidator(check)]
