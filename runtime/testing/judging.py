"""Compares what a run did with what its test expects."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

from sapwood.core.recorded_nodes import RecordedNode
from sapwood.runtime.report import Trial, plain
from sapwood.runtime.testing.rehearsal import NO_READING
from sapwood.runtime.testing.specs import Expected
from sapwood.runtime.testing.stubs import MISTAKE
from sapwood.runtime.testing.values import STUB
from sapwood.trees.checking.values import plain_quantity
from sapwood.trees.expressions.functions import as_text
from sapwood.trees.plan import Constant

LISTED = 30
"""Steps or log lines in one message."""

Miss = tuple[str, str]
"""The key under `expect` that does not hold, and what happened instead.

With no key, it is one that no `success_rate` excuses."""
_LEFT_OUT = (f"{STUB} does not hold", NO_READING)


def misses(expected: Expected, trial: Trial, started: Sequence[RecordedNode]) -> Iterator[Miss]:
    """`started` has each start of each node, in order."""
    yield from _ending(expected, trial)
    skills = [node for node in started if node.kind == "skill"]
    ran = f"The skills were: {_listed([node.label for node in skills])}"
    remaining = iter(started)
    for index, name in enumerate(expected.order):
        if not any(_is(node, name) for node in remaining):
            after = f" after {expected.order[index - 1]}" * bool(index)
            yield "order", f"{name} did not start{after}. {ran}"
            break
    steps = expected.steps
    if steps is not None and not (len(steps) == len(skills) and all(map(_is, skills, steps))):
        yield "steps", f"the steps differ. {ran}"
    for name in expected.never:
        if node := next((node for node in started if _is(node, name)), None):
            yield "never", f"{name} started, at {node.position}"
    for name, wanted in expected.calls.items():
        if (count := sum(_is(node, name) for node in started)) != wanted:
            yield "calls", f"{name} started {count} time{'s' * (count != 1)}, not {wanted}"
    lines = iter(trial.log)
    if lost := next((part for part in expected.log if not any(part in x for x in lines)), None):
        yield "log", f"no line has {lost!r}, in that order. The log was: {_listed(trial.log)}"
    for name, wanted in expected.metrics.items():
        if name not in trial.metrics:
            yield "metrics", f"there is no metric '{name}'. There are: {_listed([*trial.metrics])}"
        elif not _equal(found := plain(trial.metrics[name]), wanted):
            yield "metrics", f"{name} is {as_text(found)}, not {as_text(wanted)}"
    if expected.within is not None and trial.mission_time > expected.within + 1e-6:
        yield "within", f"it took {trial.mission_time:g} s, not {expected.within:g} s or less"


def _ending(expected: Expected, trial: Trial) -> Iterator[Miss]:
    why = f" ({trial.code}): {trial.reason}" if trial.reason else ""
    ended = f"it ended in {trial.outcome}{why}".replace("in stopped", "stopped")
    says_why = expected.code is not None or expected.reason is not None
    outcome = expected.outcome or (None if says_why else "success")
    left_out = trial.outcome == "error" and any(words in why for words in _LEFT_OUT)
    if trial.code == MISTAKE or left_out:
        yield "", str(trial.reason)
    elif outcome not in (None, trial.outcome):
        yield "outcome", f"expected {outcome}, but {ended}"
    elif expected.code not in (None, trial.code):
        yield "code", f"expected the code {expected.code}, but {ended}"
    elif expected.reason is not None and expected.reason not in (trial.reason or ""):
        yield "reason", f"expected the reason to have {expected.reason!r}, but {ended}"
    elif trial.code in ("time_limit", "held") and expected.code is None:
        yield "outcome", f"the mission did not end by itself: {trial.reason}"
    if expected.goal is not None and trial.goal_met is None:
        yield "goal", "the goal could not be judged"
    elif expected.goal is False and trial.goal_met:
        yield "goal", "the goal was met"
    elif (expected.goal and not trial.goal_met) or (expected.goal is None and trial.false_success):
        yield "goal" * bool(expected.goal), f"the goal was not met: {'; '.join(trial.unmet)}"


def _is(node: RecordedNode, name: str) -> bool:
    return name in (node.label, node.name)


def _listed(texts: Sequence[str]) -> str:
    return ", ".join(texts[:LISTED]) + ", ..." * (len(texts) > LISTED) or "none"


def _equal(found: Any, wanted: Any) -> bool:
    if isinstance(found, list) and isinstance(wanted, list):
        return len(found) == len(wanted) and all(map(_equal, found, wanted))
    if type(found) in (int, float):
        quantity = plain_quantity(wanted)
        wanted = quantity.run.value if quantity and isinstance(quantity.run, Constant) else wanted
        return type(wanted) in (int, float) and math.isclose(found, wanted, abs_tol=1e-9)
    return type(found) is type(wanted) and found == wanted
