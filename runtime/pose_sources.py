"""The pose models that a mission names. They need torch, which a mission with markers does not."""

from sapwood.core.extras import how_to_install, missing_from_extra
from sapwood.core.problems import Problem
from sapwood.trees.known_calls import calls_of
from sapwood.trees.plan import Node, Plan

LEARNED = "sapwood.perception.pose.learned"
_FINDERS = ("search", "estimate_pose")


def pose_models(plan: Plan) -> dict[str | None, Node]:
    """Each with a node that looks for it. None stands for an object that only the run decides."""
    if not any(skill.name in _FINDERS for skill in plan.skills):
        return {}
    sought = [(inputs.get("object"), node) for _, node, inputs in calls_of(plan, _FINDERS)]
    return {model: node for model, node in sought if model is None or isinstance(model, str)}


def lacking_torch(plan: Plan) -> list[Problem]:
    nodes = [*pose_models(plan).values()]
    if not (nodes and (missing := missing_from_extra("learned"))):
        return []
    cause = f"a pose model needs the extra 'learned' ({', '.join(missing)})"
    advice = f"{how_to_install('learned')} Or look for a marker."
    return [Problem(nodes[0].position, cause, advice)]


def load_pose_models(plan: Plan) -> None:
    """Now, and not in the run."""
    for model in filter(None, pose_models(plan)):
        from sapwood.perception.pose.sources import open_source

        open_source(model)
