"""Refuses a mission that fits shapes with one category model and transfers with another."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from types import SimpleNamespace
from typing import Any, cast

from sapwood.core.problems import Problem
from sapwood.trees.plan import Input, Node, Plan, Scope, Skill, Subtree

_Call = tuple[str, Node, Mapping[str, Any]]
"""A skill's name, its node, and those of its inputs that are known before the run."""


def disagreements(plan: Plan) -> list[Problem]:
    """Each model of a demonstration must be one that some `find_shape` of the mission uses."""
    used = {skill.name for skill in plan.skills}
    if not {"find_shape", "transfer_grasp"} <= used:
        return []
    calls = calls_of(plan, ("find_shape", "transfer_grasp"))
    models = [inputs.get("model") for name, _, inputs in calls if name == "find_shape"]
    if None in models:
        return []
    problems = []
    for _, node, inputs in calls:
        given = inputs.get("demonstration", [])
        for shown in given if isinstance(given, list) else [given]:
            sightings = [shown.child, shown.parent][: 1 + ("transfer_placement" in used)]
            problems += [_problem(node, s.fit.model, models) for s in sightings]
    return [problem for problem in problems if problem]


def _problem(node: Node, needed: Any, models: list[Any]) -> Problem | None:
    if any(model.sha256 == needed.sha256 for model in models):
        return None
    fitted = " and ".join(dict.fromkeys(f"{model.name} ({model.sha256[:8]})" for model in models))
    cause = (
        f"the demonstration was made with another category model: {needed.name} "
        f"({needed.sha256[:8]}), while `find_shape` here uses {fitted}"
    )
    advice = "Use the model that it was made with, or record the demonstration again."
    return Problem(node.position, cause, advice)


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
