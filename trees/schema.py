"""The JSON Schema of mission files, for completion and hover text in an editor.

It is in draft 7, which editors support best, and is looser than the checker: it cannot know a
file's own subtrees or the type of an expression, so it accepts both.
"""

from __future__ import annotations

import warnings
from typing import Any

from pydantic import ConfigDict, TypeAdapter

from sapwood.core.units import Duration
from sapwood.trees.checking.parameters import KEYS, TYPES, class_types
from sapwood.trees.expressions.functions import as_text
from sapwood.trees.expressions.types import type_of
from sapwood.trees.registry import Definition, SkillRegistry
from sapwood.trees.signature import InputParameter
from sapwood.trees.vocabulary import (
    BRANCHES,
    COMPANIONS,
    COMPOSITES,
    FILE_KEYS,
    MODIFIERS,
    NODES,
    SUBTREE_KEYS,
)

Schema = dict[str, Any]

_NODE: Schema = {"$ref": "#/definitions/node"}
_NODES: Schema = {"type": "array", "items": _NODE, "minItems": 1}
_EXPRESSION: Schema = {"type": "string", "pattern": "^="}
_TEXT: Schema = {"type": "string"}
_CONDITION: Schema = {"type": ["string", "boolean"]}
_BOOL: Schema = {"anyOf": [{"type": "boolean"}, _EXPRESSION]}
_COUNT: Schema = {"anyOf": [{"type": "integer", "minimum": 0}, _EXPRESSION]}
_PATHS: Schema = {"type": ["array", "string", "null"], "items": _TEXT}
_BOUNDS = {"gt": "exclusiveMinimum", "ge": "minimum", "lt": "exclusiveMaximum", "le": "maximum"}
_DEEPEST_VALUE = 12


def _described(schema: Schema, description: str) -> Schema:
    """In draft 7, whatever stands beside a `$ref` is ignored."""
    return {**({"allOf": [schema]} if "$ref" in schema else schema), "description": description}


def _mapping(about: dict[str, str], schemas: dict[str, Schema], *required: str) -> Schema:
    properties = {key: _described(schemas.get(key, {}), text) for key, text in about.items()}
    closed = {"type": "object", "properties": properties, "additionalProperties": False}
    return closed | ({"required": list(required)} if required else {})


def _with_expressions(schema: Any, shared: Schema, depth: int = 0) -> Any:
    """Pydantic's schema in draft 7, with an expression allowed in place of every part."""
    if not isinstance(schema, dict) or depth > _DEEPEST_VALUE:
        return {} if isinstance(schema, dict) else schema
    if "$ref" in schema:
        target = shared[schema["$ref"].rpartition("/")[2]]
        schema = target | {key: value for key, value in schema.items() if key != "$ref"}
    notes = {key: schema[key] for key in ("description", "default") if key in schema}
    own: Schema = {}
    for key, value in schema.items():
        if key in ("anyOf", "oneOf", "prefixItems"):
            parts = [_with_expressions(part, shared, depth + 1) for part in value]
            own["items" if key == "prefixItems" else "anyOf"] = parts
        elif key in ("items", "additionalProperties"):
            own.setdefault(key, _with_expressions(value, shared, depth + 1))
        elif key == "properties":
            own[key] = {n: _with_expressions(part, shared, depth + 1) for n, part in value.items()}
        elif key not in ("title", "$defs", "discriminator", "format", *notes):
            own[_BOUNDS.get(key, key)] = value
    if own.get("type") == "boolean":
        own = {"anyOf": [own, {"type": "string", "pattern": "^(on|off|yes|no)$"}]}
    return {"anyOf": [own, _EXPRESSION], **notes}


def _value(annotation: Any) -> Schema:
    config = ConfigDict(arbitrary_types_allowed=True)
    try:
        with warnings.catch_warnings(action="ignore"):
            whole = TypeAdapter(tuple[annotation], config=config).json_schema()
    except Exception:  # It has no written form, so only an expression can give one.
        members = getattr(annotation, "__args__", ())
        return (
            {"anyOf": [_EXPRESSION, *map(_value, members)]}
            if type_of(annotation).kind == "union"
            else {}
        )
    found: Schema = _with_expressions(whole["prefixItems"][0], whole.get("$defs", {}))
    return found


def _about(parameter: InputParameter) -> str:
    notes = [str(type_of(parameter.annotation))]
    notes += ["read on every tick"] * parameter.live
    notes += [] if parameter.required else [f"default {as_text(parameter.default)}"]
    return f"{parameter.description} ({'; '.join(notes)})".strip()


def _skill(definition: Definition) -> Schema:
    try:
        inputs, devices = definition.inputs, definition.devices
    except Exception:  # The checker says what is wrong with its signature.
        return {"description": definition.description}
    about = {name: _about(parameter) for name, parameter in inputs.items()}
    schemas = {name: _value(parameter.annotation) for name, parameter in inputs.items()}
    for name, device in devices.items():
        about[name] = device.description or f"Which {device.kind.__name__}, if there are several."
        kinds = ["string"] + ["array"] * device.many + ["null"] * device.optional
        schemas[name] = {"type": kinds, "items": _TEXT}
    required = [name for name, parameter in inputs.items() if parameter.required]
    schema = _mapping(about, schemas, *required) | (
        {} if required else {"type": ["object", "null"]}
    )
    return _described(schema, definition.description)


def _node(skills: SkillRegistry) -> Schema:
    duration = _value(Duration)
    template = {"type": ["string", "number", "boolean"]}
    loop = {"item": "The name of each item.", "in": "The list."}
    schemas: dict[str, Schema] = {
        **dict.fromkeys(COMPOSITES, _NODES),
        **dict.fromkeys(BRANCHES, _NODE),
        **dict.fromkeys(("if", "while", "until", "check", "wait_until"), _CONDITION),
        **dict.fromkeys(("wait", "every", "timeout"), duration),
        **dict.fromkeys(("repeat", "retry", "need"), _COUNT),
        "optional": {"anyOf": [_BOOL, {"type": "array", "items": _TEXT}]},
        "invert": _BOOL,
        **dict.fromkeys(("as", "name", "code"), _TEXT),
        "set": {"type": "object"},
        "metric": {"type": "object"},
        "switch": _EXPRESSION,
        "cases": {"type": "object", "additionalProperties": _NODE},
        "for_each": _mapping(
            loop, {"item": _TEXT, "in": {"anyOf": [{"type": "array"}, _EXPRESSION]}}, *loop
        ),
        "log": template,
        "fail": {"type": [*template["type"], "null"]},
        "succeed": {"type": ["null", "object"]},
    }
    about = NODES | {key: text for key, (_, text) in COMPANIONS.items()} | MODIFIERS
    properties = _mapping(about, schemas)["properties"]
    properties |= {name: _skill(definition) for name, definition in skills.items()}
    bare = {name: NODES[name] for name in ("succeed", "fail")}
    bare |= {name: skills[name].summary for name in skills if "required" not in properties[name]}
    needs = {key: [owner] for key, (owner, _) in COMPANIONS.items()}
    needs |= {"else": ["if"], "recover": ["retry"], "for_each": ["do"], "switch": ["cases"]}
    return {
        "anyOf": [
            {
                "type": "object",
                "properties": properties,
                "additionalProperties": {"type": ["object", "null"], "description": "A subtree."},
                "dependencies": needs,
                "minProperties": 1,
            },
            _NODES,
            {"type": "string", "enum": list(bare), "enumDescriptions": list(bare.values())},
            {"type": "string", "pattern": r"^[^\s:]+$", "description": "A subtree with no inputs."},
        ]
    }


def mission_schema(skills: SkillRegistry) -> Schema:
    """The schema of a mission that can call these skills."""
    types = {"anyOf": [{"enum": [*TYPES, *sorted(class_types(skills))]}, _TEXT]}
    settings: Schema = {
        "type": types,
        "of": types,
        "choices": {"type": "array"},
        "live": {"type": "boolean"},
    }
    shorthand = {"type": ["string", "number", "boolean", "array", "null"]}
    params = {
        "type": ["object", "null"],
        "additionalProperties": {"anyOf": [_mapping(KEYS, settings), shorthand]},
    }
    subtree = _mapping(
        SUBTREE_KEYS, {"description": _TEXT, "params": params, "tree": _NODE}, "tree"
    )
    top = {
        **dict.fromkeys(("description", "cell", "scene"), _TEXT),
        **dict.fromkeys(("include", "plugins"), _PATHS),
        "params": params,
        "trees": {"type": ["object", "null"], "additionalProperties": subtree},
        "tree": _NODE,
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Sapwood mission",
        **_mapping(FILE_KEYS, top),
        "definitions": {"node": _node(skills)},
    }
