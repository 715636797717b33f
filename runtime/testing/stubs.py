"""Puts a test's stubs into a plan."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from sapwood.core.errors import Failure
from sapwood.core.tasks import RunContext, current_activity, sleep, stamp
from sapwood.core.validation import suggest
from sapwood.runtime.testing.specs import Reply
from sapwood.runtime.testing.values import Maker, Values, blank
from sapwood.trees import plan
from sapwood.trees.expressions.types import ANY, Type, type_of
from sapwood.trees.outline import kind_and_name
from sapwood.trees.result import RuleBroken
from sapwood.trees.sites import Report, Site
from sapwood.trees.substitution import as_skill, substituted

MISTAKE = "test_file"
"""The code of an error that is the test's own fault, and that no test can expect."""
MOST_CALLS = 20_000
"""Of stubs, in one run. More is a loop that never ends."""


@dataclass(frozen=True, slots=True)
class Stub:
    """Each call takes the next reply, and the last one is given again and again."""

    site: Site
    replies: list[Reply]

    def sites(self) -> Iterator[tuple[Site, Reply]]:
        listed = self.site.parts() if isinstance(self.site.value, list) else [self.site]
        return zip(listed, self.replies, strict=True)


class Stubbing:
    """`others` is for the skills that no stub names. Its calls are counted skill by skill."""

    def __init__(
        self,
        stubs: Mapping[str, Stub],
        others: Stub | None,
        change_readings: Callable[[Site], None],
    ) -> None:
        self._stubs, self._others, self._change_readings = stubs, others, change_readings
        self.applied: set[str | None] = set()
        """The names whose stubs some node has taken."""
        self._calls: Counter[str] = Counter()
        self._run: RunContext | None = None

    def check_names(self, mission: plan.Plan, report: Report) -> None:
        nodes = list(mission.root.walk())
        names = {name for node in nodes if is_call(node) for name in names_of(node)}
        for name, stub in self._stubs.items():
            if name not in names:
                known = any(name in names_of(node) for node in nodes)
                cause = (
                    "is neither a skill nor a subtree"
                    if known
                    else "matches nothing in the mission"
                )
                report.add(
                    stub.site.key_position, f"the stub '{name}' {cause}", suggest(name, names)
                )
        for stub in filter(None, (*self._stubs.values(), self._others)):
            if len(stub.replies) > 1 and any(reply.real for reply in stub.replies):
                report.add(stub.site, "`real` cannot be one of several replies", "Write it alone.")

    def apply(self, mission: plan.Plan, report: Report) -> plan.Plan:
        values = Values(report)

        def choose(node: plan.Node) -> plan.Skill | None:
            if not isinstance(node.kind, plan.Skill | plan.Subtree):
                return None
            key = next((name for name in names_of(node) if name in self._stubs), None)
            self.applied.add(key)
            others = self._others if isinstance(node.kind, plan.Skill) else None
            stub = others if key is None else self._stubs[key]
            if stub is None or stub.replies[0].real:
                return None
            results = [_result(node, *each, values, report) for each in stub.sites()]
            return as_skill(node.kind, self._function(key or names_of(node)[1], stub, results))

        return replace(mission, root=substituted(mission.root, choose))

    def _function(self, key: str, stub: Stub, results: list[Maker]) -> Callable[..., Any]:
        sites = [site for site, _ in stub.sites()]

        async def stubbed(**_: object) -> object:
            index = min(self._count(key), len(results) - 1)
            reply = stub.replies[index]
            await sleep(math.inf if reply.hang else reply.takes)
            if reply.readings:
                self._change_readings(sites[index]["readings"])
            if reply.error is not None:
                raise RuleBroken(reply.error, "exception")
            if reply.fail is not None or reply.code is not None:
                raise Failure(reply.fail or "its stub fails", reply.code or "failed")
            return results[index](stamp())

        return stubbed

    def _count(self, key: str) -> int:
        """The calls before this one, in this run."""
        if (run := current_activity.get().context) is not self._run:
            self._run, self._calls = run, Counter()
        self._calls[key] += 1
        if self._calls[key] > MOST_CALLS:
            reason = f"the stub '{key}' was called {MOST_CALLS:,} times, so some loop never ends"
            raise RuleBroken(reason, MISTAKE)
        return self._calls[key] - 1


def names_of(node: plan.Node) -> tuple[str, str]:
    """Its label, and the name of its skill, subtree or kind."""
    return node.label, kind_and_name(node.kind)[1]


def is_call(node: plan.Node) -> bool:
    return isinstance(node.kind, plan.Skill | plan.Subtree)


def definition_of(node: plan.Node) -> Any:
    return node.kind.definition if isinstance(node.kind, plan.Skill) else None


def _result(node: plan.Node, site: Site, reply: Reply, values: Values, report: Report) -> Maker:
    name = names_of(node)[1]
    gives: Type = (
        node.kind.gives or ANY
        if isinstance(node.kind, plan.Subtree)
        else type_of(definition_of(node).result)
    )
    if "result" in reply.model_fields_set:
        if gives.kind == "none":
            report.add(site["result"].key_position, f"'{name}' gives no result", "Remove it.")
            return lambda _: None
        return values.maker(site["result"], gives)
    if not node.modifiers.as_:
        return lambda _: None

    def lacking(_: float) -> None:
        advice = f"Add {name}: {{result: ...}} to `stubs`, with {gives}"
        raise RuleBroken(f"its result is stored, but its stub gives none. {advice}", MISTAKE)

    return blank(gives) or lacking
