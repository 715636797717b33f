"""The inputs and devices of one call of a skill or a subtree."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from sapwood.core.tasks import Live
from sapwood.core.validation import closest, describe, suggest_key
from sapwood.trees import plan
from sapwood.trees.checking.assignment import Uses
from sapwood.trees.checking.binding import Binder, Chosen
from sapwood.trees.checking.context import Context
from sapwood.trees.checking.liveness import keeps_changing, report_frozen
from sapwood.trees.checking.names import Frozen, Known, TreeNames
from sapwood.trees.checking.parameters import Signature
from sapwood.trees.checking.structure import WrittenNode, normalised
from sapwood.trees.checking.values import BROKEN, NameLists
from sapwood.trees.expressions.types import ANY, Type, type_of
from sapwood.trees.registry import not_installed
from sapwood.trees.signature import REQUIRED, InputParameter
from sapwood.trees.sites import Site
from sapwood.trees.vocabulary import MODIFIERS


@dataclass(slots=True)
class Arguments:
    """What a tree is started with."""

    inputs: dict[str, plan.Input] = field(default_factory=dict)
    types: dict[str, Type] = field(default_factory=dict)
    known: dict[str, Known] = field(default_factory=dict)
    devices: Chosen = field(default_factory=dict)
    used: dict[str, list[str]] = field(default_factory=dict)
    """The variables and devices that each input names."""
    frozen: dict[str, Frozen] = field(default_factory=dict)


class CallCompiler:
    """Compiles the calls in one tree."""

    def __init__(self, context: Context, names: TreeNames) -> None:
        self._context, self._report, self._names = context, context.report, names

    def skill(self, node: WrittenNode, uses: Uses) -> tuple[plan.Skill, Type]:
        definition = self._context.skills[node.kind]
        if problem := definition.unreadable():
            self._report.extend([problem])
            return plan.Skill(definition), ANY
        inputs, devices, result = definition.inputs, definition.devices, type_of(definition.result)
        if self._context.expands and node.kind not in self._context.used:
            self._context.used[node.kind] = definition
            if lack := not_installed(definition):
                self._report.add(node.position, *lack)
        given = self._given(node, inputs, devices)
        chosen = (
            Binder(self._report, self._names, node.position).bind(devices, given) if devices else {}
        )
        unbound = any(not chosen[name] and not devices[name].optional for name in devices)
        lists = None if unbound or not given else self._name_lists(chosen)
        arguments = self.arguments(inputs, given, uses, lists)
        for name, value in arguments.inputs.items() if definition.is_behaviour else ():
            if (
                not value.live
                and not isinstance(value.value, plan.Constant)
                and value.value is not BROKEN.run
            ):
                cause = (
                    "a py_trees behaviour is built before the run, so its inputs must be constants"
                )
                self._report.add(
                    given[name], cause, "Give a constant, or make the parameter Live[...]."
                )
        for name, parameter in inputs.items():
            if parameter.live and name not in given and _is_plain(parameter.default):
                arguments.inputs[name] = plan.Input(plan.Constant(parameter.default), live=True)
        bindings = {
            name: plan.Binding(
                chosen[name] if device.many else next(iter(chosen[name]), None),
                device.kind.exclusive,
                device.kind.moves,
            )
            for name, device in devices.items()
        }
        return plan.Skill(definition, arguments.inputs, bindings), result

    def subtree(self, node: WrittenNode, signature: Signature, uses: Uses) -> Arguments:
        given = self._given(node, signature.inputs, signature.devices)
        arguments = self.arguments(signature.inputs, given, uses, defaults=signature.defaults)
        for name in given.keys() & arguments.used.keys():
            declared, used = signature.sites[name], arguments.used[name]
            if not declared.get("live") and keeps_changing(given[name], used, self._names):
                arguments.frozen[name] = Frozen(declared, given[name])
        binder = Binder(self._report, self._names, node.position)
        arguments.devices = binder.bind(signature.devices, signature.defaults | given)
        return arguments

    def arguments(
        self,
        inputs: Mapping[str, InputParameter],
        given: Mapping[str, Site],
        uses: Uses,
        lists: NameLists | None = None,
        defaults: Mapping[str, Site] | None = None,
    ) -> Arguments:
        """Compile the inputs. A tree's `defaults` are values that see no variables."""
        found, values = Arguments(), self._context.values
        for name, parameter in inputs.items():
            site = given.get(name) or (defaults or {}).get(name)
            if site is None:
                continue
            names = self._names if name in given else TreeNames({})
            known = values.known(site, names)
            names.used.clear()
            term = values.value(site, parameter.annotation, names, lists)
            if parameter.live:
                report_frozen(site, names.used, names, self._report)
            elif not isinstance(term.run, plan.Constant):
                found.used[name] = names.used.copy()
            found.inputs[name], found.types[name] = plan.Input(term.run, parameter.live), term.type
            if isinstance(term.run, plan.Constant):
                found.known[name] = Known(term.run.value, known.origin if known else site)
            if reads := names.take_reads():
                uses.reads.setdefault("live" if parameter.live else "kind", []).extend(reads)
        return found

    def _given(
        self, node: WrittenNode, inputs: Mapping[str, InputParameter], devices: Collection[str]
    ) -> dict[str, Site]:
        body, accepted = node.body, [*inputs, *devices]
        if not isinstance(body.value, dict | None):
            first = next((n for n, p in inputs.items() if p.required), next(iter(accepted), None))
            shown = "..." if isinstance(body.value, list) else body.value
            advice = f"Write {node.kind}: {{{first}: {shown}}}" if first else "It takes none."
            self._report.add(
                body, f"expected a mapping of inputs, not {describe(body.value)}", advice
            )
            return {}
        given = {normalised(part.key): part for part in body.parts()} if body.value else {}
        meant = set()
        for key in [key for key in given if key not in accepted]:
            advice = suggest_key(key, accepted) if accepted else "It takes no inputs."
            word, colon, rest = key.partition(":")
            if key in MODIFIERS:
                advice = f"It is a modifier: line it up with '{node.kind}'."
            elif colon:
                advice = f"A colon needs a space after it: {word}: {rest}"
            meant.add(closest(word, accepted))
            self._report.add(
                given.pop(key).key_position, f"'{node.kind}' has no input '{key}'", advice
            )
        for name, parameter in inputs.items():
            if parameter.required and name not in (*given, *meant, *node.strays):
                advice = f"Add `{name}:`, with {type_of(parameter.annotation)}."
                self._report.add(node.position, f"'{node.kind}' needs the input '{name}'", advice)
        return given

    def _name_lists(self, chosen: Chosen) -> NameLists | None:
        """The names that the bound devices declare; for other groups, the whole cell's."""
        cell = self._names.cell
        if cell is None:
            return None
        bound = [cell[name] for names in chosen.values() for name in names]
        lists: dict[str, tuple[str, ...]] = {}
        for devices in (bound, cell.values()):
            settled = set(lists)
            for info in devices:
                for group in info.names.keys() - settled:
                    lists[group] = (*lists.get(group, ()), *info.names[group])
        return lists


def _is_plain(default: object) -> bool:
    """Whether a live input's default is a value that has yet to be made a `Live`."""
    return default is not None and default is not REQUIRED and not isinstance(default, Live)
