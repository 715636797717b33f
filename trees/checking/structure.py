"""The first pass: which node each mapping is, how they nest, and how large the whole would be."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from sapwood.core.problems import Position
from sapwood.core.validation import closest, describe, suggest_key
from sapwood.trees.checking.spellings import Spellings
from sapwood.trees.plan import MAX_DEPTH
from sapwood.trees.sites import Report, Site
from sapwood.trees.vocabulary import (
    BRANCHES,
    COMPANIONS,
    COMPOSITES,
    ELSEWHERE,
    MODIFIERS,
    NODES,
    SUBTREE_KEYS,
)

MAX_NODES = 50_000
"""In a mission, once its aliases and subtrees are expanded."""
_TOO_MANY = (
    f"the tree has more than the limit of {MAX_NODES:,} nodes, once expanded",
    "Use `repeat` or `for_each` in place of copies.",
)
_TOO_DEEP = f"the tree is deeper than the limit of {MAX_DEPTH} nodes", "Flatten it."


def normalised(name: object) -> str:
    """A name as Python's parser spells it, so that accents match however they were typed."""
    return unicodedata.normalize("NFKC", str(name))


@dataclass(slots=True)
class WrittenNode:
    """A node as it was written. `kind` is empty if it could not be made out."""

    kind: str
    position: Position
    body: Site
    """The value under the kind's key."""
    keys: dict[str, Site] = field(default_factory=dict)
    """Its modifiers and companions."""
    strays: Collection[object] = ()
    """Keys beside it that do not belong there, and have been reported."""
    children: list[WrittenNode] = field(default_factory=list)
    """Of a composite, or a switch's cases."""
    branches: dict[str, WrittenNode] = field(default_factory=dict)
    _writes: Counter[str] | None = None

    @property
    def written(self) -> list[tuple[object, Site]]:
        """The variables that its own `as` or `set` writes, and where."""
        stored = self.keys.get("as") or self.body.get("as")
        found: list[tuple[object, Site]] = [(stored.value, stored)] if stored else []
        if self.kind == "set" and isinstance(self.body.value, dict):
            found += [(part.key, part) for part in self.body.parts()]
        return found

    @property
    def writes(self) -> Counter[str]:
        """In how many places it and the nodes below it write each variable."""
        if self._writes is None:
            self._writes = Counter(normalised(name) for name, _ in self.written)
            for child in (*self.children, *self.branches.values()):
                self._writes.update(child.writes)
        return self._writes


@dataclass(slots=True)
class WrittenTree:
    """The mission's own tree, or a subtree."""

    name: str
    keys: dict[str, Site]
    root: WrittenNode | None = None
    assigned: dict[str, Position] = field(default_factory=dict)
    """Each variable that `as` or `set` writes, and where it first does."""
    size: int = 0
    depth: int = 0
    calls: list[tuple[WrittenNode, int]] = field(default_factory=list)
    """Its calls of subtrees, each with its depth."""


class StructureReader:
    """`inputs_of` gives the inputs of a skill or subtree, for suggestions."""

    def __init__(
        self,
        report: Report,
        skills: Collection[str],
        subtrees: Collection[str],
        inputs_of: Callable[[str], Collection[str]],
        tolerant: bool,
    ) -> None:
        self._report, self._subtrees, self._inputs_of = report, subtrees, inputs_of
        self._kinds = {*NODES, *skills, *subtrees}
        self._spellings = Spellings(self._kinds)
        self._tolerant = tolerant
        self._count = 0

    def subtree(self, site: Site) -> WrittenTree:
        is_node = isinstance(site.value, list) or (
            isinstance(site.value, dict)
            and "tree" not in site.value
            and self._kinds & set(site.value)
        )
        if is_node:
            self._report.add(
                site, "a subtree's nodes go under the key `tree:`", "Add `tree:` above them."
            )
            return self.tree(site.key, {"tree": site})
        return self.tree(site.key, self._report.fields(site, SUBTREE_KEYS, ["tree"]))

    def tree(self, name: str, keys: dict[str, Site]) -> WrittenTree:
        tree = WrittenTree(name, keys)
        if "tree" in keys:
            tree.root = self._node(keys["tree"], tree, 1)
        return tree

    def _node(self, site: Site, tree: WrittenTree, depth: int) -> WrittenNode:
        self._count += 1
        tree.size, tree.depth = tree.size + 1, max(tree.depth, depth)
        if depth > MAX_DEPTH or self._count > MAX_NODES:
            self._report.stop(site, *(_TOO_DEEP if depth > MAX_DEPTH else _TOO_MANY))
        node = self._identify(site)
        if node.kind in self._subtrees:
            tree.calls.append((node, depth))
        for name, where in node.written:
            tree.assigned.setdefault(normalised(name), where.position)
        for child in self._children(node):
            node.children.append(self._node(child, tree, depth + 1))
        for key in BRANCHES:
            if key in node.keys:
                node.branches[key] = self._node(node.keys[key], tree, depth + 1)
        return node

    def _children(self, node: WrittenNode) -> list[Site]:
        if node.kind == "switch":
            return list(
                self._report.entries(node.keys.get("cases"), "`value: node` for each.").values()
            )
        if node.kind not in COMPOSITES:
            return []
        if isinstance(node.body.value, list) and node.body.value:
            return node.body.parts()
        cause = f"'{node.kind}' needs a list of one node or more, not {describe(node.body.value)}"
        self._report.add(node.body, cause, "Begin each child's line with '- '.")
        node.kind = ""
        return []

    def _identify(self, site: Site) -> WrittenNode:
        value, nothing = site.value, Site(site.document, site.loc, None)
        if isinstance(value, list):
            return WrittenNode("sequence", site.position, site)
        if isinstance(value, str):
            if value not in self._kinds:
                self._unknown(value, site.position)
            return WrittenNode(value if value in self._kinds else "", site.position, nothing)
        if not isinstance(value, dict) or not value:
            advice = "Name a skill, a subtree or a control node. `succeed` does nothing."
            self._report.add(site, f"expected a node, not {describe(value)}", advice)
            return WrittenNode("", site.position, nothing)
        keys = {key: site[key] for key in value if key in MODIFIERS or key in COMPANIONS}
        others = [site[key] for key in value if key not in keys]
        body = next((part for part in others if part.key in self._kinds), None)
        if body is None:
            if others and others[0].key != "then":
                self._unknown(others[0].key, others[0].key_position)
            else:
                cause = f"'{next(iter(value))}' modifies a node, but there is none here"
                self._report.add(
                    site, cause, "Put a skill, or `sequence:` and its steps, beside it."
                )
            return WrittenNode("", site.position, nothing, keys)
        others = [other for other in others if other is not body]
        for other in others:
            self._stray(other, body.key)
        for key in [key for key in keys if key in COMPANIONS and COMPANIONS[key][0] != body.key]:
            self._stray(keys.pop(key), body.key)
        return WrittenNode(body.key, body.key_position, body, keys, [other.key for other in others])

    def _unknown(self, word: object, position: Position) -> None:
        first, colon, rest = str(word).partition(":")
        if colon and first in self._kinds:
            self._report.add(position, "a colon needs a space after it", f"Write {first}: {rest}")
        elif not self._tolerant:
            known = ELSEWHERE.get(str(word).lower()) or closest(word, self._spellings.near(word))
            listed = "`sapwood skills` lists the skills. Your own need `plugins:` or `include:`."
            advice = f"Did you mean '{known}'?" if known else listed
            self._report.add(position, f"unknown node '{word}'", advice)

    def _stray(self, site: Site, kind: str) -> None:
        key, cause = site.key, f"unknown key '{site.key}' beside '{kind}'"
        if key in self._inputs_of(kind):
            advice = f"It is an input: indent it under '{kind}:'."
        elif key in self._kinds:
            cause = f"one node cannot be both '{kind}' and '{key}'"
            advice = "Make them items of a list, each beginning with '- '."
        elif key in COMPANIONS:
            advice = f"It belongs beside '{COMPANIONS[key][0]}'."
        else:
            own = [word for word, (owner, _) in COMPANIONS.items() if owner == kind]
            advice = suggest_key(ELSEWHERE.get(key, key), [*MODIFIERS, *own])
        self._report.add(site.key_position, cause, advice)


def check_expansion(top: WrittenTree, subtrees: Mapping[str, WrittenTree], report: Report) -> None:
    """Refuse a tree that would expand past the limits, before any of it is expanded.

    A call that closes a cycle is reported and blanked, so that the rest can be checked.
    """
    measured: dict[int, tuple[int, int]] = {}

    def measure(tree: WrittenTree, chain: list[str], above: int) -> tuple[int, int]:
        size, depth = tree.size, tree.depth
        for call, level in tree.calls if id(tree) not in measured else ():
            if call.kind in chain:
                cycle = " -> ".join([*chain[chain.index(call.kind) :], call.kind])
                advice = "Use `repeat`, `until` or `retry` to run it again."
                report.add(
                    call.position, f"the subtree '{call.kind}' calls itself: {cycle}", advice
                )
                call.kind = ""
                continue
            if above + level >= MAX_DEPTH:
                report.stop(call.position, *_TOO_DEEP)
            inner = measure(subtrees[call.kind], [*chain, call.kind], above + level)
            size, depth = size + inner[0], max(depth, level + inner[1])
            if size > MAX_NODES or depth > MAX_DEPTH:
                report.stop(call.position, *(_TOO_DEEP if depth > MAX_DEPTH else _TOO_MANY))
        return measured.setdefault(id(tree), (size, depth))

    for tree in (top, *subtrees.values()):
        measure(tree, [tree.name], 0)
