"""Trees that are well formed, but would fight over a device or never get a motion done."""

from __future__ import annotations

import inspect
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum

from sapwood.trees import plan
from sapwood.trees.checking.assignment import takes_time
from sapwood.trees.sites import Report


class _Route(Enum):
    NONE = "the outcome cannot happen"
    QUICK = "it can be reached within a tick"


_Way = plan.Node | _Route
"""How a node reaches an outcome. A node is a motion or a wait that every way there goes through."""


@dataclass(frozen=True, slots=True)
class _Traits:
    held: dict[str, plan.Node]
    """Each device that it may hold, and a node that does."""
    lasts: bool
    ok: _Way
    failed: _Way


def _then(ways: Iterable[_Way]) -> _Way:
    """One step after another."""
    found: _Way = _Route.QUICK
    for way in ways:
        if way is _Route.NONE:
            return way
        found = way if found is _Route.QUICK else found
    return found


def _either(ways: Iterable[_Way]) -> _Way:
    found: _Way = _Route.NONE
    for way in ways:
        if way is _Route.QUICK:
            return way
        found = way if found is _Route.NONE else found
    return found


def _in_order(steps: Iterable[tuple[_Way, _Way]]) -> tuple[_Way, _Way]:
    """From each child's ways to go on and to end: the ways through all of them, and out early."""
    through: _Way = _Route.QUICK
    early: _Way = _Route.NONE
    for goes_on, ends in steps:
        early = _either([early, _then([through, ends])])
        through = _then([through, goes_on])
    return through, early


def _ways(node: plan.Node, traits: dict[int, _Traits]) -> tuple[_Way, _Way]:
    kind = node.kind
    below = [
        traits[child.id]
        for role, child in node.branches()
        if role not in ("recover", "finally", "else")
    ]
    match kind:
        case plan.Sequence():
            return _in_order((child.ok, child.failed) for child in below)
        case plan.Fallback():
            return _in_order((child.failed, child.ok) for child in below)[::-1]
        case plan.Parallel(need=None):
            return _then(c.ok for c in below), _either(c.failed for c in below)
        case plan.Skill():
            is_motion = inspect.iscoroutinefunction(kind.definition.function) and any(
                binding.moves for binding in kind.bindings.values()
            )
            return (node, node) if is_motion else (_Route.QUICK, _Route.QUICK)
        case plan.Wait():
            return node, _Route.NONE
        case plan.Check():
            return _Route.QUICK, _Route.QUICK
        case plan.Fail():
            return _Route.NONE, _Route.QUICK
    if not below:
        return _Route.QUICK, _Route.NONE
    return _either(c.ok for c in below), _either(c.failed for c in below)


def _traits(node: plan.Node, traits: dict[int, _Traits]) -> _Traits:
    kind, given = node.kind, node.modifiers
    below = [traits[child.id] for _, child in node.branches()]
    held = {name: holder for child in reversed(below) for name, holder in child.held.items()}
    lasts = bool(given.every) or any(child.lasts for child in below)
    lasts |= isinstance(kind, plan.Wait | plan.WaitUntil)
    if isinstance(kind, plan.Skill):
        lasts |= takes_time(kind)
        for binding in kind.bindings.values():
            held.update(dict.fromkeys(binding.devices if binding.exclusive else (), node))
    ok, failed = _ways(node, traits) if not given.every else (_Route.NONE, _Route.NONE)
    failed = _Route.QUICK if given.while_ else failed
    if given.finally_:
        ok, failed = (_then([way, traits[given.finally_.id].ok]) for way in (ok, failed))
    ok, failed = (failed, ok) if given.invert else (ok, failed)
    ok = _either([ok, failed]) if given.optional else ok
    failed = _Route.NONE if given.optional is True else failed
    if given.else_:
        other = traits[given.else_.id]
        ok, failed = _either([ok, other.ok]), _either([failed, other.failed])
    elif given.if_:
        ok = _Route.QUICK
    return _Traits(held, lasts, ok, failed)


def _check_sharing(children: Iterable[_Traits], report: Report) -> None:
    taken: dict[str, plan.Node] = {}
    for child in children:
        clashes = [name for name in child.held if name in taken]
        if clashes:
            first, second = taken[clashes[0]], child.held[clashes[0]]
            cause = (
                f"'{second.label}' and '{first.label}' (line {first.position.line}) would both "
                f"move '{clashes[0]}', in parallel branches"
            )
            report.add(
                second.position, cause, "Put them in a sequence, or give each its own device."
            )
        taken = child.held | taken


def _check_restarts(
    kind: plan.Sequence | plan.Fallback, children: list[_Traits], report: Report
) -> None:
    is_sequence = isinstance(kind, plan.Sequence)
    name = "reactive_sequence" if is_sequence else "reactive_fallback"
    later_lasts = later_moves = False
    for child in reversed(children):
        step = child.ok if is_sequence else child.failed
        if isinstance(step, plan.Node) and (
            later_moves if isinstance(step.kind, plan.Wait) else later_lasts
        ):
            cause = f"'{name}' would start '{step.label}' again on every tick of a later child"
            advice = (
                f"Use `{name.removeprefix('reactive_')}`, or put a `check` before it so that it "
                "is passed over once it is done."
            )
            report.add(step.position, cause, advice)
        later_lasts, later_moves = later_lasts or child.lasts, later_moves or bool(child.held)


def check_hazards(root: plan.Node, report: Report) -> None:
    """Check a whole tree, with its subtrees expanded."""
    nodes = list(root.walk())
    for node in nodes:
        for child in node.kind.children if isinstance(node.kind, plan.Fallback) else ():
            if child.modifiers.if_ and not child.modifiers.else_:
                cause = (
                    "a false `if` succeeds, so the fallback would succeed without doing anything"
                )
                report.add(child.position, cause, "Add `else: fail`, to go on to the next child.")
    if not any(isinstance(node.kind, plan.Skill) and node.kind.bindings for node in nodes):
        return
    traits: dict[int, _Traits] = {}
    for node in reversed(nodes):
        traits[node.id], kind = _traits(node, traits), node.kind
        if isinstance(kind, plan.Parallel | plan.Race):
            _check_sharing((traits[child.id] for child in kind.children), report)
        elif isinstance(kind, plan.Sequence | plan.Fallback) and kind.reactive:
            _check_restarts(kind, [traits[child.id] for child in kind.children], report)
