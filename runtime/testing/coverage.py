"""The parts of a mission that no test reached."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from sapwood.core.problems import Position
from sapwood.core.recorded_nodes import RecordedNode
from sapwood.runtime.checked import SHIPPED, Mission
from sapwood.trees import plan

Place = tuple[str, int, int, str]
"""A node as it is written, which every call of its subtree shares."""


@dataclass(frozen=True, slots=True)
class Branch:
    """A node that never started, although the one above it did."""

    position: Position
    label: str
    role: str
    """`recover`, `else`, `case red` and so on, or empty for an ordinary child."""

    def __str__(self) -> str:
        role = f" ({self.role})" * bool(self.role)
        return f"{self.position.file}:{self.position.line}: {self.label}{role}"


@dataclass(frozen=True, slots=True)
class Coverage:
    """Counts nodes as they are written. Shipped subtrees count only in a shipped mission."""

    nodes: int
    reached: int
    unreached: list[Branch]


def place_of(node: plan.Node | RecordedNode) -> Place:
    position = node.position
    return str(Path(position.file).resolve()), position.line, position.column, node.label


def coverage(missions: Iterable[Mission], reached: Collection[Place]) -> Coverage:
    written: set[Place] = set()
    unreached: dict[Place, Branch] = {}
    for mission in missions:
        own = {place_of(node) for node in mission.plan.root.walk()}
        if not mission.file.path.resolve().is_relative_to(SHIPPED.resolve()):
            own = {place for place in own if not Path(place[0]).is_relative_to(SHIPPED.resolve())}
        written |= own
        for role, node in _unreached("", mission.plan.root, reached):
            if place_of(node) in own:
                unreached[place_of(node)] = Branch(node.position, node.label, role)
    branches = [unreached[place] for place in sorted(unreached)]
    return Coverage(len(written), len(written.intersection(reached)), branches)


def _unreached(
    role: str, node: plan.Node, reached: Collection[Place]
) -> Iterator[tuple[str, plan.Node]]:
    """A node whose `if` was never true has not started, though its `else` may have."""
    started = place_of(node) in reached
    if not started:
        yield role, node
    for below, child in node.branches():
        if started or (below == "else" and any(place_of(n) in reached for n in child.walk())):
            yield from _unreached(below, child, reached)
