"""What the passes over one mission share."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count

from sapwood.trees.checking.parameters import Signature
from sapwood.trees.checking.structure import WrittenTree
from sapwood.trees.checking.values import ValueCompiler
from sapwood.trees.registry import Definition, SkillRegistry
from sapwood.trees.sites import Report


@dataclass(slots=True)
class Context:
    """One compilation."""

    report: Report
    values: ValueCompiler
    skills: SkillRegistry
    subtrees: Mapping[str, WrittenTree]
    signature: Callable[[str], Signature]
    """Of a subtree."""
    ids: Iterator[int] = field(default_factory=count)
    used: dict[str, Definition] = field(default_factory=dict)
    called: set[str] = field(default_factory=set)
    expands: bool = True
    """False while checking subtrees that the mission does not call."""
