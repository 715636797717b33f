"""The second pass: from written nodes to the plan's, with every subtree expanded."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from sapwood.core.problems import Position
from sapwood.core.units import Duration
from sapwood.core.validation import describe
from sapwood.trees import plan
from sapwood.trees.checking.assignment import Uses, unset_reads
from sapwood.trees.checking.calls import Arguments, CallCompiler
from sapwood.trees.checking.context import Context
from sapwood.trees.checking.leaves import LeafCompiler
from sapwood.trees.checking.names import TreeNames
from sapwood.trees.checking.parameters import Signature
from sapwood.trees.checking.structure import WrittenNode, WrittenTree
from sapwood.trees.checking.values import BROKEN, is_expression, plain_quantity
from sapwood.trees.expressions.operators import check_comparable
from sapwood.trees.expressions.syntax import BadExpression
from sapwood.trees.expressions.terms import Term, constant
from sapwood.trees.expressions.types import (
    ANY,
    NONE,
    WHOLE,
    Type,
    item_type,
    type_of,
    type_of_value,
)
from sapwood.trees.outline import DescribedNode
from sapwood.trees.vocabulary import COMPOSITES, NODES


@dataclass(frozen=True)
class Failure:
    """What `recover` can read of the last failure."""

    reason: str
    code: str


_COUNT = Annotated[int, Field(ge=0)]
_PERIOD = Annotated[Duration, Field(gt=0)]
_SWITCHES = {"optional": bool | tuple[str, ...], "invert": bool}
_IN_RECOVER = {"attempt": WHOLE, "failure": Type("object", cls=Failure)}
_UNREAD = plan.Subtree("", plan.Node(-1, "", Position(""), plan.Succeed()))
"""Stands for a node that had a problem: it may succeed, fail or take time."""


def compile_tree(
    context: Context,
    tree: WrittenTree,
    signature: Signature,
    arguments: Arguments,
    caller: TreeNames,
) -> tuple[plan.Node, Term | None]:
    """One call of a tree: its root, and its `result` if it has one."""
    inherited = (*(name for name in caller.devices.values() if name), *caller.inherited)
    devices = {
        name: next(iter(arguments.devices.get(name, ())), None) for name in signature.devices
    }
    names = TreeNames(
        caller.cell if all(devices.values()) else None, tree.assigned, devices, inherited
    )
    for name, parameter in signature.inputs.items():
        type_ = arguments.types.get(name) or type_of(parameter.annotation)
        (names.fixed if parameter.live else names.types)[name] = ANY if type_ == NONE else type_
    names.known = {
        name: known for name, known in arguments.known.items() if name not in tree.assigned
    }
    names.frozen = {n: f for n, f in arguments.frozen.items() if n not in tree.assigned}
    names.changing = {*names.frozen, *(n for n, p in signature.inputs.items() if p.live)}
    compiler = _NodeCompiler(context, names)
    root = compiler.node(tree.root) if tree.root else _UNREAD.body
    result = (
        context.values.value(tree.keys["result"], Any, names) if "result" in tree.keys else None
    )
    for read in (
        unset_reads(root, compiler.uses, signature.inputs, names.take_reads()) if tree.root else ()
    ):
        advice = (
            f"Line {tree.assigned[read.name].line} sets it, but may not have run or succeeded. "
            f"Set it earlier, or test defined({read.name})."
        )
        context.report.add(
            read.site.position_in_text(read.offset), f"'{read.name}' may be unset here", advice
        )
    return root, result


class _NodeCompiler(LeafCompiler):
    """Visits the nodes in the order in which they run, so that a variable's type is known."""

    def __init__(self, context: Context, names: TreeNames) -> None:
        super().__init__(context, names)
        self.calls = CallCompiler(context, names)
        self.uses: dict[int, Uses] = {}

    def node(self, written: WrittenNode) -> plan.Node:
        id_, keys = next(self.context.ids), written.keys
        uses = self.uses[id_] = Uses()
        if not keys:
            return DescribedNode(
                id_, written.kind, written.position, self.kind(written, uses)[0], written=written
            )
        self.check_modifiers(written)
        names, branches = self.names, written.branches
        given: dict[str, Any] = {
            key: self.constant(keys[key], kind) for key, kind in _SWITCHES.items() if key in keys
        }
        for key in ("if", "while"):
            given[f"{key}_"] = self.condition(keys[key], key, uses) if key in keys else None
        for key, annotation in (("repeat", _COUNT), ("every", _PERIOD)):
            given[key] = self.value(keys[key], annotation, key, uses).run if key in keys else None
        loops = any(key in keys for key in ("repeat", "until", "every"))
        with names.branch() if "if" in keys or "optional" in keys else nullcontext():
            with names.giving({"iteration": WHOLE} if loops else {}):
                for key, annotation in (("retry", _COUNT), ("timeout", _PERIOD)):
                    given[key] = (
                        self.value(keys[key], annotation, key, uses).run if key in keys else None
                    )
                kind, result = self.kind(written, uses)
                given["as_"] = self.store(written, result) if "as" in keys else None
                with names.giving(_IN_RECOVER):
                    given["recover"] = self.branch(branches.get("recover"))
                given["until"] = (
                    self.condition(keys["until"], "until", uses) if "until" in keys else None
                )
            given["finally_"] = self.branch(branches.get("finally"))
        given["else_"] = self.branch(branches.get("else"))
        label = self.constant(keys["name"], str) if "name" in keys else None
        modifiers = plan.Modifiers(**given)
        return DescribedNode(id_, label or written.kind, written.position, kind, modifiers, written)

    def check_modifiers(self, written: WrittenNode) -> None:
        keys = written.keys
        for key, partner in (("else", "if"), ("recover", "retry")):
            if key in keys and partner not in keys:
                advice = f"Put `{partner}:` beside it, on the same node."
                self.report.add(keys[key].key_position, f"'{key}' needs '{partner}'", advice)
        for key in ("repeat", "until"):
            if key in keys and "every" in keys:
                advice = "To end it, put the node in a `race`, or give it `while`."
                self.report.add(
                    keys[key].key_position,
                    f"'{key}' cannot go with 'every', which never ends",
                    advice,
                )

    def branch(self, written: WrittenNode | None) -> plan.Node | None:
        if written is None:
            return None
        with self.names.branch():
            return self.node(written)

    def store(self, written: WrittenNode, result: Type) -> str | None:
        site = written.keys["as"]
        if result == NONE:
            advice = "Put `as` on a skill that returns a value, or on a subtree with a `result`."
            self.report.add(site.key_position, f"'{written.kind}' gives no result to store", advice)
        if name := self.names.new_name(site.value, site.position, self.report):
            self.names.types[name] = ANY if result == NONE else result
        return name

    def kind(self, written: WrittenNode, uses: Uses) -> tuple[plan.Kind, Type]:
        """The node without its modifiers, and the type of its result."""
        name = written.kind
        if name in COMPOSITES:
            return self.composite(written, tuple(self.children(written))), NONE
        if name in NODES:
            return getattr(self, f"_{name}")(written, uses), NONE
        if name in self.context.subtrees:
            return self.subtree(written, uses)
        return self.calls.skill(written, uses) if name else (_UNREAD, ANY)

    def children(self, written: WrittenNode) -> list[plan.Node]:
        visit = self.node if written.kind.endswith("sequence") else self.branch
        in_turn, outer, found = written.kind in ("sequence", "fallback"), self.names.together, []
        for child in written.children:
            self.names.together = outer if in_turn else [*outer, (written, child)]
            found.append(visit(child))
        self.names.together = outer
        return list(filter(None, found))

    def composite(self, written: WrittenNode, children: tuple[plan.Node, ...]) -> plan.Kind:
        if written.kind == "race":
            return plan.Race(children)
        if written.kind != "parallel":
            build = plan.Sequence if written.kind.endswith("sequence") else plan.Fallback
            return build(children, written.kind.startswith("reactive"))
        need = self.constant(written.keys["need"], int) if "need" in written.keys else None
        if need is not None and not 1 <= need <= len(children):
            advice = f"It must be from 1 to {len(children)}, the number of children."
            self.report.add(written.keys["need"], f"{need} is out of range", advice)
            need = None
        return plan.Parallel(children, need)

    def subtree(self, written: WrittenNode, uses: Uses) -> tuple[plan.Kind, Type]:
        tree, signature = self.context.subtrees[written.kind], self.context.signature(written.kind)
        arguments = self.calls.subtree(written, signature, uses)
        if not self.context.expands:
            return _UNREAD, ANY if "result" in tree.keys else NONE
        self.context.called.add(tree.name)
        body, result = compile_tree(self.context, tree, signature, arguments, self.names)
        run, gives = (result.run, result.type) if result else (None, NONE)
        return plan.Subtree(tree.name, body, arguments.inputs, run, gives), gives

    def _switch(self, written: WrittenNode, uses: Uses) -> plan.Kind:
        site, term = written.body, BROKEN
        if is_expression(site.value):
            term = self.noting(
                self.values.expression(site, site.value[1:], 1, self.names, True), "kind", uses
            )
        else:
            advice = (
                f"Write ={site.value}" if isinstance(site.value, str) else "Write one like =mode."
            )
            self.report.add(
                site, f"expected an expression with its '=', not {describe(site.value)}", advice
            )
        listed = written.keys.get("cases")
        if not listed or not listed.value:
            self.report.add(written.position, "'switch' needs 'cases'", "Put `cases:` beside it.")
        cases = []
        for case, child in zip(
            listed.parts() if listed and written.children else (), written.children, strict=True
        ):
            key = None if term.type.kind == "text" else plain_quantity(case.key)
            key = key or constant(type_of_value(case.key), case.key)
            try:
                check_comparable(term, key)
            except BadExpression as error:
                self.report.add(case.key_position, error.cause, error.suggestion)
            with self.names.branch():
                cases.append((getattr(key.run, "value", None), self.node(child)))
        return plan.Switch(term.run, tuple(cases), self.branch(written.branches.get("default")))

    def _for_each(self, written: WrittenNode, uses: Uses) -> plan.Kind:
        keys = self.report.fields(written.body, ("item", "in"), required=("item", "in"))
        items = self.value(keys["in"], Any, "kind", uses) if "in" in keys else BROKEN
        if (item := item_type(items.type)) is None:
            advice = "Give a list, or an expression like =seen.objects or =range(3)."
            self.report.add(keys["in"], f"expected a list, but this is {items.type}", advice)
        name = (
            self.names.new_name(keys["item"].value, keys["item"].position, self.report)
            if "item" in keys
            else None
        )
        if "do" not in written.branches:
            if not written.body.get("do"):
                self.report.add(written.position, "'for_each' needs 'do'", "Put `do:` beside it.")
            return _UNREAD
        hidden = self.names.known.pop(name or "", None)
        with self.names.giving({name or "": item or ANY}), self.names.branch():
            body = self.node(written.branches["do"])
        self.names.known.update({name: hidden} if name and hidden else {})
        return plan.ForEach(name or "", items.run, body)
