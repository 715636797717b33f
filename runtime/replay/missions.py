"""The plan to replay: the record's own mission, or the user's edit of it."""

from __future__ import annotations

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

from sapwood.core.documents import parse_document
from sapwood.core.record_reader import Record
from sapwood.core.resources import Resource, ResourceInfo
from sapwood.core.snapshots import WHOLE, Snapshots, restore
from sapwood.core.tasks import Live
from sapwood.drivers.cell import load_cell
from sapwood.drivers.inventory import inventory
from sapwood.runtime.checked import SHIPPED, PathLike, locate, skills_for
from sapwood.runtime.replay.steps import alike
from sapwood.trees import plan
from sapwood.trees.checker import compile_mission
from sapwood.trees.checking.parameters import SYNONYMS, TYPES, class_types
from sapwood.trees.loader import mission_from, read_mission
from sapwood.trees.registry import SkillRegistry
from sapwood.trees.signature import SkillDefinition
from sapwood.trees.substitution import substituted


def recorded_plan(record: Record, params: Mapping[str, object]) -> plan.Plan:
    """From the record's text and signatures alone: no plugin is run, and no file is looked for."""
    language, texts = record.metadata("language"), record.files
    file = mission_from([parse_document(texts[name], Path(name)) for name in language["files"]])
    kinds, devices = _device_kinds(), recorded_devices(record)
    skills = SkillRegistry(
        skills=[_described(name, each, kinds) for name, each in language["skills"].items()],
        installed=False,
    )
    known = {*TYPES, *SYNONYMS, *class_types(skills, devices)} - {"file"}
    for tree in (file.top, *file.subtrees.values()):
        for declared in (tree.value.get("params") or {}).values():
            if isinstance(declared, dict):
                declared |= {
                    k: "any" for k in ("type", "of") if declared.get(k, "any") not in known
                }
    compiled_with = partial(compile_mission, file, skills, devices, passed_before=True)
    compiled = unchanged = compiled_with(_settings(record))
    if params:
        compiled = compiled_with(_settings(record) | dict(params))
    take, before = Snapshots().take, {node.id: node.kind for node in unchanged.root.walk()}

    def is_kept(now: object, then: object) -> bool:
        return now is then or alike(take(now, WHOLE), take(then, WHOLE))

    def with_recorded_inputs(node: plan.Node) -> plan.Subtree | None:
        """A constant such as a model is known only by what the record holds of it."""
        if not isinstance(kind := node.kind, plan.Subtree):
            return None
        saved = record.nodes[node.id].constants if node.id in record.nodes else {}
        then = cast(plan.Subtree, before[node.id]).inputs
        held = {
            name: plan.Constant(restore(value, {}))
            for name, value in saved.items()
            if name in then and is_kept(kind.inputs[name].value, then[name].value)
        }
        inputs = {n: replace(i, value=held.get(n, i.value)) for n, i in kind.inputs.items()}
        return replace(kind, inputs=inputs)

    root = substituted(compiled.root, with_recorded_inputs)
    changed = {n: v for n, v in compiled.params.items() if not is_kept(v, unchanged.params.get(n))}
    return replace(compiled, root=root, params=restore(record.about["params"], {}) | changed)


def edited_plan(
    record: Record, mission: PathLike, params: Mapping[str, object]
) -> tuple[plan.Plan, dict[str, type]]:
    """The user's own mission, with the record's devices and settings, and its skills' classes."""
    file = read_mission(locate(mission), SHIPPED)
    names = {info.name: info.names for info in inventory(load_cell(file.cell))} if file.cell else {}
    devices = [
        replace(
            info,
            names={
                g: (*had, *names.get(info.name, {}).get(g, ())) for g, had in info.names.items()
            },
        )
        for info in recorded_devices(record)
    ]
    declared = file.top.value.get("params") or {}
    kept = {name: value for name, value in _settings(record).items() if name in declared}
    skills = skills_for()
    compiled = compile_mission(file, skills, devices, kept | dict(params))
    used = SkillRegistry(skills=compiled.skills, installed=False)
    return compiled, {kind.__name__: kind for kind in class_types(used).values()}


def recorded_devices(record: Record) -> list[ResourceInfo]:
    kinds = _device_kinds()
    return [
        ResourceInfo(
            device["name"],
            kinds[device["kind"]],
            device["mount"],
            dict.fromkeys(device["fields"], Any),
            {group: tuple(names) for group, names in device["names"].items()},
        )
        for device in record.metadata("language")["devices"]
    ]


def _settings(record: Record) -> dict[str, object]:
    return {name: restore(value, {}) for name, value in record.about["settings"].items()}


def _device_kinds() -> dict[str, type[Resource]]:
    found = [Resource]
    for kind in found:
        found += [
            each for each in kind.__subclasses__() if each.__module__.startswith("sapwood.drivers.")
        ]
    return {kind.__name__: kind for kind in found}


def _described(
    name: str, signature: Mapping[str, Any], kinds: Mapping[str, type[Resource]]
) -> SkillDefinition[..., Any]:
    """A skill that takes the same devices and inputs, of any type, and does nothing."""

    def function(**_: object) -> Any:
        """Replay puts the recorded result in its place."""

    hints: dict[str, Any] = {
        n: Live[Any] if live else Any for n, live in signature["inputs"].items()
    }
    required = set()
    for parameter, (kind, many, optional) in signature["devices"].items():
        hints[parameter] = Sequence[kinds[kind]] if many else kinds[kind]  # type: ignore[valid-type]
        required |= set() if optional else {parameter}
    keyword, empty = inspect.Parameter.KEYWORD_ONLY, inspect.Parameter.empty
    parameters = [
        inspect.Parameter(n, keyword, default=empty if n in required else None) for n in hints
    ]
    function.__annotations__ = hints
    function.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return SkillDefinition(name, function)
