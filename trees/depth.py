"""Refuses a tree whose nodes and modifiers nest too deep for Python's stack."""

from dataclasses import fields

from sapwood.core.problems import Problem
from sapwood.trees.plan import Modifiers, Node

MAX_LEVELS = 200
"""Nodes and their modifiers on any path from the root. Stopping takes three frames for each."""

_MODIFIERS = [field.name for field in fields(Modifiers)]
_BARE = Modifiers()


def too_deep(root: Node) -> list[Problem]:
    """The first node that lies past the limit, if any."""
    pending = [(root, 1)]
    while pending:
        node, level = pending.pop()
        if node.modifiers != _BARE:
            level += sum(bool(getattr(node.modifiers, name)) for name in _MODIFIERS)
        if level > MAX_LEVELS:
            cause = f"the tree is deeper than the limit of {MAX_LEVELS} nodes and modifiers"
            return [Problem(node.position, cause, "Flatten it.")]
        pending += [(child, level + 1) for _, child in node.branches()]
    return []
