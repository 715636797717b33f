"""A plan with some of its skills and subtrees replaced, for replay and for mission tests."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from sapwood.trees import plan

Chooser = Callable[[plan.Node], plan.Kind | None]
"""Gives what a node is to be instead, or None to keep it."""


@dataclass(frozen=True, slots=True)
class _Substitute:
    name: str
    function: Callable[..., Any]


def substituted(node: plan.Node, choose: Chooser) -> plan.Node:
    """Every node keeps its id, its place and its modifiers."""

    def below(child: plan.Node | None) -> Any:
        return child and substituted(child, choose)

    kind, given = choose(node) or node.kind, node.modifiers
    if isinstance(kind, plan.Composite):
        kind = replace(kind, children=tuple(map(below, kind.children)))
    elif isinstance(kind, plan.Subtree | plan.ForEach):
        kind = replace(kind, body=below(kind.body))
    elif isinstance(kind, plan.Switch):
        cases = tuple((value, below(branch)) for value, branch in kind.cases)
        kind = replace(kind, cases=cases, default=below(kind.default))
    branches = {name: below(getattr(given, name)) for name in ("recover", "finally_", "else_")}
    return replace(node, kind=kind, modifiers=replace(given, **branches))


def as_skill(kind: plan.Skill | plan.Subtree, function: Callable[..., Any]) -> plan.Skill:
    """A leaf with the same inputs, which holds every device that the skill or subtree would."""
    if isinstance(kind, plan.Skill):
        return replace(kind, definition=_Substitute(kind.definition.name, function))
    held: dict[str, plan.Binding] = {}
    for node in kind.body.walk():
        for binding in node.kind.bindings.values() if isinstance(node.kind, plan.Skill) else ():
            for name in binding.devices if binding.commands else ():
                held[f"@{name}"] = replace(binding, names=name)
    return plan.Skill(_Substitute(kind.name, function), kind.inputs, held)
