"""The calls of some skills in a plan, with what is known of their inputs before the run."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from types import SimpleNamespace
from typing import Any, cast

from sapwood.trees.plan import Input, Node, Plan, Scope, Skill, Subtree

_Call = tuple[str, Node, Mapping[str, Any]]
"""A skill's name, its node, and those of its inputs that are known before the run."""


def calls_of(plan: Plan, skills: Collection[str]) -> list[_Call]:
    """Every call of some skills, through all subtrees."""
    return list(_calls(plan.root, plan.params, skills))


def _calls(node: Node, variables: Mapping[str, Any], skills: Collection[str]) -> Iterator[_Call]:
    kind = node.kind
    if isinstance(kind, Skill) and kind.definition.name in skills:
        yield kind.definition.name, node, _known(kind.inputs, variables)
    for role, child in node.branches():
        if isinstance(kind, Subtree) and not role:
            yield from _calls(child, _known(kind.inputs, variables), skills)
        else:
            yield from _calls(child, variables, skills)


def _known(inputs: Mapping[str, Input], variables: Mapping[str, Any]) -> dict[str, Any]:
    scope, values = cast(Scope, SimpleNamespace(variables=variables)), {}
    for name, given in inputs.items():
        with suppress(Exception):  # It reads something that only a run has.
            values[name] = given.value(scope)
    return values
