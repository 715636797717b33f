"""Checks a mission and compiles it to a plan, without connecting to anything."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from functools import cache
from pathlib import Path

from sapwood.core.collector import collector_paused
from sapwood.core.documents import Document, parse_document
from sapwood.core.problems import InvalidInput, Position
from sapwood.core.resources import ResourceInfo
from sapwood.core.validation import suggest
from sapwood.trees.awaits import forgotten_awaits
from sapwood.trees.checking.assignment import Uses
from sapwood.trees.checking.binding import Binder
from sapwood.trees.checking.calls import Arguments, CallCompiler
from sapwood.trees.checking.context import Context
from sapwood.trees.checking.hazards import check_hazards
from sapwood.trees.checking.names import TreeNames
from sapwood.trees.checking.nodes import compile_tree
from sapwood.trees.checking.parameters import Signature, SignatureReader, class_types
from sapwood.trees.checking.structure import StructureReader, check_expansion, normalised
from sapwood.trees.checking.values import BROKEN, ValueCompiler
from sapwood.trees.depth import too_deep
from sapwood.trees.expressions.types import type_of
from sapwood.trees.loader import MissionFile
from sapwood.trees.plan import Condition, Plan
from sapwood.trees.registry import SkillRegistry
from sapwood.trees.sites import Report, Site
from sapwood.trees.vocabulary import RESERVED


def compile_mission(
    file: MissionFile,
    skills: SkillRegistry,
    resources: Sequence[ResourceInfo] | None,
    overrides: Mapping[str, object] | None = None,
    *,
    passed_before: bool = False,
) -> Plan:
    """The mission's plan. Raises `InvalidInput` with every problem that it has.

    An override is YAML text, as `--set` gives it, or a Python value. `resources` is None when the
    cell could not be read: all but the devices is then checked, and the plan must not be run.
    A mission that `passed_before`, when its skills' types were known, is not asked for a lost `=`.
    """
    report = Report(file.problems, trusting=passed_before)
    return _compile(file, skills, resources, overrides or {}, report, needs_tree=True)


def check_library(file: MissionFile, skills: SkillRegistry) -> None:
    """Check a file that has subtrees and no tree. Its devices are checked where it is included."""
    _compile(file, skills, None, {}, Report(file.problems), needs_tree=False)


def compile_condition(
    text: str, position: Position, resources: Sequence[ResourceInfo]
) -> Condition:
    """A condition on devices' state, written at `position`. Raises `InvalidInput`."""
    lines = [""] * (position.line - 1) + [position.source_line]
    document = Document(
        Path(position.file), lines, text, start=(position.line - 1, position.column - 1)
    )
    report, names = Report(), TreeNames({info.name: info for info in resources})
    term = ValueCompiler(report).condition(Site.of(document), names)
    report.raise_if_any()
    return Condition(str(text).removeprefix("=").strip(), term.run)


@collector_paused()
def _compile(
    file: MissionFile,
    skills: SkillRegistry,
    resources: Sequence[ResourceInfo] | None,
    overrides: Mapping[str, object],
    report: Report,
    needs_tree: bool,
) -> Plan:
    skills, failed = skills.with_plugins(
        {path: site.position for path, site in file.plugins.items()}
    )
    report.extend(failed)
    if needs_tree and file.is_library:
        advice = "Add `tree:`, or name this file in a mission's `include:`."
        report.add(file.top, "this file has no tree to run", advice)
    for name, site in file.subtrees.items():
        if name in RESERVED or name in skills:
            what = "a skill" if name in skills else "a word of the language"
            report.add(site.key_position, f"'{name}' is already {what}", "Rename the subtree.")
    defined = {
        name: site
        for name, site in file.subtrees.items()
        if name not in RESERVED and name not in skills
    }

    def inputs_of(name: str) -> Collection[str]:
        try:
            return skills[name].parameters if name in skills else signature(name).sites
        except Exception:  # A control node, or a signature that is reported where it is called.
            return ()

    values = ValueCompiler(report, file.shipped)
    signatures = SignatureReader(
        report, values, cache(lambda: class_types(skills, resources or ()))
    )
    signature = cache(lambda name: signatures.read(defined[name].get("params")))
    reader = StructureReader(
        report, skills, defined, inputs_of, file.lacks_definitions or bool(failed)
    )
    subtrees = {name: reader.subtree(site) for name, site in defined.items()}
    top = reader.tree("", {"tree": file.top["tree"]} if file.top.get("tree") else {})
    check_expansion(top, subtrees, report)

    cell_is_missing = file.top.get("cell") and not file.cell
    names = TreeNames(
        None if resources is None or cell_is_missing else {r.name: r for r in resources}
    )
    context = Context(report, values, skills, subtrees, signature)
    own = signatures.read(file.top.get("params"))
    arguments = _mission_arguments(context, own, overrides, names, file.top)
    root, _ = compile_tree(context, top, own, arguments, names)
    check_hazards(root, report)
    report.extend(too_deep(root))
    for definition in context.used.values():
        report.extend(forgotten_awaits(definition))

    context.expands = False
    for name, tree in subtrees.items():
        if name not in context.called:
            calls = CallCompiler(context, TreeNames(None))
            defaults = calls.arguments(
                signature(name).inputs, {}, Uses(), defaults=signature(name).defaults
            )
            check_hazards(
                compile_tree(context, tree, signature(name), defaults, TreeNames(None))[0], report
            )
    report.raise_if_any()
    params = {name: known.value for name, known in arguments.known.items()}
    return Plan(root, params, tuple(context.used.values()))


def _mission_arguments(
    context: Context,
    signature: Signature,
    overrides: Mapping[str, object],
    names: TreeNames,
    top: Site,
) -> Arguments:
    report, given = context.report, {}
    for key, value in overrides.items():
        name, option = normalised(key), f"--set {key}"
        if name not in signature.sites:
            advice = (
                suggest(name, signature.sites)
                if signature.sites
                else "The mission has no `params`."
            )
            report.add(Position(option), f"unknown parameter '{name}'", advice)
            continue
        wanted = signature.inputs[name].annotation if name in signature.inputs else str
        is_text = any(member.kind == "text" for member in type_of(wanted).members)
        try:
            given[name] = _override(Path(option), value, is_text)
        except InvalidInput as error:
            report.extend(error.problems)
    for name, parameter in signature.inputs.items():
        if parameter.required and name not in map(normalised, overrides):
            advice = f"Run with --set {name}=VALUE, or give it a `default`."
            report.add(
                signature.sites[name].key_position, f"the parameter '{name}' has no value", advice
            )
    calls = CallCompiler(context, TreeNames({}))
    calls.arguments(
        signature.inputs,
        {},
        Uses(),
        defaults={n: signature.defaults[n] for n in given.keys() & signature.defaults},
    )
    arguments = calls.arguments(signature.inputs, given, Uses(), defaults=signature.defaults)
    for name, value in arguments.inputs.items():
        if name not in arguments.known and value.value is not BROKEN.run:
            where = given.get(name) or signature.defaults[name]
            report.add(where, "a parameter's value must be known at load", "Give a constant.")
    binder = Binder(report, names, (top.get("params") or top).key_position)
    arguments.devices = binder.bind(signature.devices, signature.defaults | given)
    return arguments


def _override(option: Path, value: object, is_text: bool) -> Site:
    """Text for a text parameter stays as it is, even `007` or `a: b`."""
    if isinstance(value, tuple):
        value = list(value)
    if not isinstance(value, str):
        return Site.of(Document(option, [""], value))
    if is_text and not (len(value) > 1 and value[0] == value[-1] and value[0] in "'\""):
        return Site.of(Document(option, [value], f"={value!r}" if value.startswith("=") else value))
    document = parse_document(value, option)
    if document.problems:
        raise InvalidInput(document.problems)
    return Site.of(document)
