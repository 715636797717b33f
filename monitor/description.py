"""A mission as the page takes it: its tree, its files and its problems."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sapwood.core.problems import Problem
from sapwood.core.recorded_nodes import RecordedNode

BRANCHES = ("recover", "finally", "else")
"""The roles of children that a leaf can have too."""


def is_control(node: RecordedNode) -> bool:
    """Whether it only orders its children, and has no name of its own."""
    has_steps = any(role not in BRANCHES for role, _ in node.children)
    return has_steps and node.kind != "subtree" and node.kind in (node.label, "")


def description(
    name: str,
    nodes: Sequence[RecordedNode],
    sources: Mapping[str, str],
    problems: Iterable[Problem] = (),
    *,
    recorded: bool = False,
) -> dict[str, Any]:
    roles = {child: role for node in nodes for role, child in node.children}
    return {
        "name": name,
        "recorded": recorded,
        "sources": dict(sources),
        "nodes": [
            {
                "id": node.id,
                "label": node.label,
                "kind": "control" if is_control(node) else node.kind,
                "role": roles.get(node.id, ""),
                "detail": node.detail,
                "modifiers": node.modifiers,
                "file": node.position.file,
                "line": node.position.line,
                "source": node.position.source_line,
                "children": [child for _, child in node.children],
            }
            for node in nodes
        ],
        "problems": [
            {
                "file": problem.position.file,
                "line": problem.position.line,
                "cause": problem.cause,
                "suggestion": problem.suggestion,
            }
            for problem in problems
        ],
    }
