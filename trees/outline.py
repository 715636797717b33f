"""A plan as a plain tree of labels, for drawing."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cache

from sapwood.core.problems import Position
from sapwood.core.recorded_nodes import RecordedNode
from sapwood.core.snapshots import BRIEF, WHOLE, Snapshots
from sapwood.trees import plan
from sapwood.trees.checking.structure import WrittenNode
from sapwood.trees.expressions.functions import as_text
from sapwood.trees.vocabulary import BRANCHES, COMPOSITES, MODIFIERS

_LONGEST_DETAIL = 100
_BARE = plan.Modifiers()
_SHOWN = [key for key in ("need", "code", *MODIFIERS) if key not in (*BRANCHES, "name")]


@dataclass(frozen=True, slots=True)
class DescribedNode(plan.Node):
    """A node that remembers how it was written."""

    written: WrittenNode | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, slots=True)
class Outline:
    """One node. All of its text is the user's own, so escape it before drawing it."""

    id: int
    label: str
    modifiers: tuple[str, ...]
    """Outermost first, as written: `retry: 2`."""
    position: Position
    children: tuple[Outline, ...]
    detail: str = ""
    """Its inputs, condition or text, shortened."""
    role: str = ""
    """`finally`, `recover`, `else`, `default` or `case ...`; empty for an ordinary child."""


def outline(mission: plan.Plan) -> Outline:
    """The whole tree, with its subtrees expanded."""
    return _outline(mission.root, "")


def recorded_nodes(mission: plan.Plan, snapshots: Snapshots | None = None) -> list[RecordedNode]:
    """The tree as a record has it: the root first, and parents before their children."""
    take, found = (snapshots or Snapshots()).take, []
    for node in mission.root.walk():
        kind, (modifiers, detail) = node.kind, _as_written(node)
        inputs = kind.inputs if isinstance(kind, plan.Skill | plan.Subtree) else {}
        bindings = kind.bindings if isinstance(kind, plan.Skill) else {}
        most = WHOLE if isinstance(kind, plan.Subtree) else BRIEF
        given = {name: each.value for name, each in inputs.items()}
        found.append(
            RecordedNode(
                node.id,
                node.label,
                node.position,
                tuple((role, child.id) for role, child in node.branches()),
                *kind_and_name(kind),
                detail,
                modifiers,
                node.modifiers != _BARE,
                {n: take(v.value, most) for n, v in given.items() if isinstance(v, plan.Constant)},
                {name: binding.names for name, binding in bindings.items()},
            )
        )
    return found


def kind_and_name(kind: plan.Kind) -> tuple[str, str]:
    """`skill` or `subtree` with its name, or else the language's word twice."""
    if isinstance(kind, plan.Skill):
        return "skill", kind.definition.name
    if isinstance(kind, plan.Subtree):
        return "subtree", kind.name
    return ("reactive_" * getattr(kind, "reactive", False) + _word(type(kind).__name__),) * 2


@cache
def _word(class_name: str) -> str:
    return re.sub("(?<=.)(?=[A-Z])", "_", class_name).lower()


def _outline(node: plan.Node, role: str) -> Outline:
    children = tuple(_outline(child, role) for role, child in node.branches())
    modifiers, detail = _as_written(node)
    return Outline(node.id, node.label, modifiers, node.position, children, detail, role)


def _as_written(node: plan.Node) -> tuple[tuple[str, ...], str]:
    """Its modifiers, and its detail."""
    written = node.written if isinstance(node, DescribedNode) else None
    if written is None:
        return (), ""
    modifiers = tuple(
        f"{key}: {as_text(written.keys[key].value)}" for key in _SHOWN if key in written.keys
    )
    value = None if written.kind in COMPOSITES else written.body.value
    detail = (
        as_text(value)[1:-1] if isinstance(value, dict) else "" if value is None else as_text(value)
    )
    if node.label != written.kind:
        detail = f"{written.kind} {detail}"
    detail = " ".join(detail.split())
    if len(detail) > _LONGEST_DETAIL:
        detail = detail[: _LONGEST_DETAIL - 3] + "..."
    return modifiers, detail
