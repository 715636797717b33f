"""Refuses a mission that fits shapes with one category model and transfers with another."""

from typing import Any

from sapwood.core.problems import Problem
from sapwood.trees.known_calls import calls_of
from sapwood.trees.plan import Node, Plan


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
