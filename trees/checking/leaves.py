"""Compiles the built-in leaves, noting what each reads."""

from __future__ import annotations

from typing import Annotated, Any

from pydantic import Field

from sapwood.core.units import Duration
from sapwood.trees import plan
from sapwood.trees.checking.assignment import Uses
from sapwood.trees.checking.context import Context
from sapwood.trees.checking.liveness import report_stuck
from sapwood.trees.checking.names import TreeNames
from sapwood.trees.checking.structure import WrittenNode
from sapwood.trees.checking.values import BROKEN, is_expression
from sapwood.trees.expressions.terms import Term, constant
from sapwood.trees.expressions.types import (
    ANY,
    NONE,
    TEXT,
)
from sapwood.trees.sites import Site

_DELAY = Annotated[Duration, Field(ge=0)]


class LeafCompiler:
    """Has a method `_name` for each leaf, and the ways to compile a value that all nodes share."""

    def __init__(self, context: Context, names: TreeNames) -> None:
        self.context, self.report, self.values, self.names = (
            context,
            context.report,
            context.values,
            names,
        )

    def value(self, site: Site, annotation: Any, key: str, uses: Uses) -> Term:
        return self.noting(self.values.value(site, annotation, self.names), key, uses)

    def noting(self, term: Term, key: str, uses: Uses) -> Term:
        if self.names.reads:
            uses.reads.setdefault(key, []).extend(self.names.take_reads())
        return term

    def constant(self, site: Site, annotation: Any) -> Any:
        """A value that shapes the tree, and so must be known at load."""
        run = self.values.value(
            site, annotation, self.names if is_expression(site.value) else TreeNames({})
        ).run
        self.names.take_reads()
        if not isinstance(run, plan.Constant) and run is not BROKEN.run:
            self.report.add(
                site, f"'{site.key}' must be known at load", "Give a constant, or a parameter."
            )
        return getattr(run, "value", None)

    def condition(self, site: Site, key: str, uses: Uses) -> plan.Condition:
        self.names.used.clear()
        uses.tests[key] = self.noting(self.values.condition(site, self.names), key, uses)
        if self.names.frozen and key in ("while", "until", "live"):
            report_stuck(site, self.names.used, self.names, self.report)
        text = site.value if isinstance(site.value, str) else str(site.value).lower()
        return plan.Condition(text.removeprefix("=").strip(), uses.tests[key].run)

    def _check(self, written: WrittenNode, uses: Uses) -> plan.Kind:
        return plan.Check(self.condition(written.body, "kind", uses))

    def _wait_until(self, written: WrittenNode, uses: Uses) -> plan.Kind:
        condition = self.condition(written.body, "live", uses)
        uses.tests["kind"] = uses.tests["live"]
        return plan.WaitUntil(condition)

    def _wait(self, written: WrittenNode, uses: Uses) -> plan.Kind:
        return plan.Wait(self.value(written.body, _DELAY, "kind", uses).run)

    def named_values(self, written: WrittenNode, uses: Uses) -> list[tuple[Site, Term]]:
        example = f"{written.kind}: {{name: =value}}"
        if written.body.value in (None, {}):
            self.report.add(
                written.position, f"'{written.kind}' needs a name and a value", f"Write {example}"
            )
        sites = self.report.entries(written.body, example).values()
        return [(site, self.value(site, Any, "kind", uses)) for site in sites]

    def _set(self, written: WrittenNode, uses: Uses) -> plan.Kind:
        values = {}
        for site, term in self.named_values(written, uses):
            if name := self.names.new_name(site.key, site.key_position, self.report):
                # A later pass of a loop may have put something in place of null.
                values[name], self.names.types[name] = (
                    term.run,
                    ANY if term.type == NONE else term.type,
                )
        return plan.Set(values)

    def _metric(self, written: WrittenNode, uses: Uses) -> plan.Kind:
        return plan.Metric(
            {str(site.key): term.run for site, term in self.named_values(written, uses)}
        )

    def _log(self, written: WrittenNode, uses: Uses) -> plan.Kind:
        return plan.Log(
            self.noting(self.values.template(written.body, self.names), "kind", uses).run
        )

    def _succeed(self, written: WrittenNode, uses: Uses) -> plan.Kind:
        if written.body.value not in (None, {}):
            self.report.add(written.body, "'succeed' takes nothing", "Write only `succeed`.")
        return plan.Succeed()

    def _fail(self, written: WrittenNode, uses: Uses) -> plan.Kind:
        code = constant(TEXT, "failed")
        if "code" in written.keys:
            given = self.values.value(written.keys["code"], str, self.names)
            code = self.noting(given, "kind", uses)
        reason = constant(TEXT, "it reached a `fail` node")
        if written.body.get("reason") or written.body.get("code"):
            advice = "Write `fail: the reason`, with `code:` beside it."
            self.report.add(written.body, "expected text, not a mapping", advice)
        elif written.body.value is not None:
            reason = self.noting(self.values.template(written.body, self.names), "kind", uses)
        return plan.Fail(reason.run, code.run)
