"""From an expression's text to a typed term. Syntax that is not listed here is refused."""

from __future__ import annotations

import ast
import math
import operator
from collections.abc import Mapping
from typing import Protocol

from sapwood.core.validation import suggest
from sapwood.trees.expressions import operators
from sapwood.trees.expressions.functions import FUNCTIONS, call
from sapwood.trees.expressions.syntax import BadExpression, Parsed, parse
from sapwood.trees.expressions.terms import (
    Term,
    apply,
    bounded,
    constant,
    read_field,
    read_item,
    reason_for,
)
from sapwood.trees.expressions.types import (
    ANY,
    BARE,
    BOOL,
    NONE,
    TEXT,
    WHOLE,
    Type,
    container,
    fits,
    item_type,
    join,
    number,
    readable_fields,
    type_of_value,
)
from sapwood.trees.plan import Constant, Scope

WORDS = {
    "true": constant(BOOL, True),
    "false": constant(BOOL, False),
    "null": constant(NONE, None),
    "pi": constant(BARE, math.pi),
}
_REFUSED = {
    ast.Lambda: "define a function",
    ast.NamedExpr: "assign",
    ast.JoinedStr: "hold an f-string",
    ast.Starred: "unpack a list",
    ast.Set: "be in braces",
    **dict.fromkeys((ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp), "loop"),
}


class Vocabulary(Protocol):
    """The names that an expression can see."""

    def variable(self, name: str, offset: int, known_set: frozenset[str]) -> Term:
        """A read of a variable. The expression itself has tested those in `known_set`."""

    def device(self, name: str) -> tuple[str, Mapping[str, Type] | None] | None:
        """If `name` is a device: its name in the cell, and its fields where they are known."""


def compile_expression(text: str, names: Vocabulary) -> Term:
    """Check and compile. Raises `BadExpression`."""
    parsed = parse(text)
    return _Compiler(parsed, names).term(parsed.root)


def require_truth(term: Term) -> Term:
    """Refuse, as a condition, what is all but always true."""
    if term.type.kind == "text" and isinstance(term.run, Constant):
        raise BadExpression("the condition is only text", "Remove the inner quotes.")
    is_count = any(member.whole for member in term.type.members)
    if not (is_count or term.type.only("bool", "list", "tuple", "text", "none", "mapping")):
        raise BadExpression(
            f"expected true or false, not {term.type}", "Compare it with something."
        )
    return term


class _Compiler:
    def __init__(self, parsed: Parsed, names: Vocabulary) -> None:
        self.parsed, self.names = parsed, names
        self.known_set: frozenset[str] = frozenset()

    def term(self, node: ast.expr) -> Term:
        method = getattr(self, f"_{type(node).__name__.lower()}", None)
        try:
            if method is None:
                cause = f"an expression cannot {_REFUSED.get(type(node), 'do this')}"
                raise BadExpression(cause, "Use names, fields, operators and the listed functions.")
            found: Term = method(node)
        except BadExpression as error:
            error.offset = error.offset or self.parsed.offset(node)
            raise
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            cause = f"this cannot be worked out: {reason_for(error)}"
            raise BadExpression(cause, "Check its values.", self.parsed.offset(node)) from None
        return found

    def given(self, known_set: frozenset[str], node: ast.expr) -> Term:
        before, self.known_set = self.known_set, self.known_set | known_set
        term = self.term(node)
        self.known_set = before
        return term

    def _constant(self, node: ast.Constant) -> Term:
        if quantity := self.parsed.quantities.get(self.parsed.offset(node)):
            return constant(number(quantity[1]), bounded(quantity[0]))
        if not isinstance(node.value, bool | int | float | str | None):
            raise BadExpression(
                "this is not a number or text", "Write a number, or text in quotes."
            )
        return constant(type_of_value(node.value), bounded(node.value))

    def _name(self, node: ast.Name) -> Term:
        if node.id in WORDS:
            return WORDS[node.id]
        if device := self.names.device(node.id):
            fields = suggest("", [f"{node.id}.{field}" for field in device[1] or ()])
            raise BadExpression(f"'{node.id}' is a device, and only its fields can be read", fields)
        return self.names.variable(node.id, self.parsed.offset(node), self.known_set)

    def _attribute(self, node: ast.Attribute) -> Term:
        name = node.attr
        at = len(self.parsed.encoded[: node.end_col_offset].decode()) - len(name)
        if name.startswith("_"):
            raise BadExpression(f"'{name}' is private", "Read a field with no leading '_'.", at)
        if isinstance(node.value, ast.Name) and (device := self.names.device(node.value.id)):
            resource, fields = device
            if fields is not None and name not in fields:
                cause = f"the device '{resource}' has no field '{name}'"
                raise BadExpression(cause, suggest(name, fields), at)
            read = operator.attrgetter(name)
            return Term(fields[name] if fields else ANY, lambda s: read(s.resources[resource]))
        return self.field(self.term(node.value), name, at)

    def field(self, owner: Term, name: str, at: int) -> Term:
        fields = readable_fields(owner.type)
        if fields is not None and name not in fields:
            is_list = owner.type.kind in ("list", "tuple") and not fields
            advice = "Take an item first, or use len(...)." if is_list else suggest(name, fields)
            raise BadExpression(f"{owner.type} has no field '{name}'", advice, at)
        if fields and owner.type.kind == "object":
            return apply(fields[name], operator.attrgetter(name), owner)
        return apply(fields[name] if fields else ANY, read_field, owner, constant(TEXT, name))

    def _subscript(self, node: ast.Subscript) -> Term:
        owner = self.term(node.value)
        item = item_type(owner.type)
        if isinstance(node.slice, ast.Slice) and (item or owner.type.only("text")):
            ends = node.slice.lower, node.slice.upper, node.slice.step
            bounds = [self.index(end) if end else WORDS["null"] for end in ends]
            result = container("list", [item]) if item and owner.type != ANY else owner.type
            return apply(result, lambda items, *cut: _sliced(items, slice(*cut)), owner, *bounds)
        if keyed := owner.type.only("mapping", "record"):
            key = self.term(node.slice)
            if (
                keyed.kind == "record"
                and isinstance(key.run, Constant)
                and key.run.value not in keyed.keys
            ):
                raise BadExpression(
                    f"there is no key {key.run.value!r}", suggest(key.run.value, keyed.keys)
                )
            return apply(ANY if keyed.kind == "union" else join(keyed.parts), read_item, owner, key)
        if item is None and not owner.type.only("text"):
            raise BadExpression(f"{owner.type} has no items", "Read a field with '.'.")
        index = self.index(node.slice)
        if owner.type.kind == "tuple" and isinstance(index.run, Constant):
            item = join(owner.type.parts[int(index.run.value) :][:1])
        return apply(item or TEXT, read_item, owner, index)

    def index(self, node: ast.expr) -> Term:
        term = self.term(node)
        if not fits(term.type, WHOLE):
            cause = f"an index must be a whole number, not {term.type}"
            raise BadExpression(cause, "Items count from 0.", self.parsed.offset(node))
        return term

    def _binop(self, node: ast.BinOp) -> Term:
        return operators.arithmetic(node.op, self.term(node.left), self.term(node.right))

    def _unaryop(self, node: ast.UnaryOp) -> Term:
        operand = self.term(node.operand)
        if not isinstance(node.op, ast.Not):
            return operators.signed(node.op, operand)
        negated = apply(BOOL, operator.not_, require_truth(operand))
        return Term(BOOL, negated.run, operand.if_false, operand.if_true)

    def _compare(self, node: ast.Compare) -> Term:
        sides = [self.term(side) for side in (node.left, *node.comparators)]
        result, *rest = map(operators.comparison, node.ops, sides, sides[1:])
        for test in rest:
            result = _both(result, test)
        return result

    def _boolop(self, node: ast.BoolOp) -> Term:
        result = self.term(node.values[0])
        is_and = isinstance(node.op, ast.And)
        for value in node.values[1:]:
            following = self.given(result.if_true if is_and else result.if_false, value)
            if require_truth(result).type == BOOL:
                require_truth(following)
            result = _both(result, following) if is_and else _either(result, following)
        return result

    def _ifexp(self, node: ast.IfExp) -> Term:
        test = require_truth(self.term(node.test))
        then, otherwise = (
            self.given(test.if_true, node.body),
            self.given(test.if_false, node.orelse),
        )
        if then.type.kind == otherwise.type.kind == "number":
            operators.check_comparable(then, otherwise)
        holds, first, second = test.run, then.run, otherwise.run
        return Term(
            join([then.type, otherwise.type]), lambda s: first(s) if holds(s) else second(s)
        )

    def _call(self, node: ast.Call) -> Term:
        if not isinstance(node.func, ast.Name):
            self.term(node.func)
            raise BadExpression("methods cannot be called", suggest("", FUNCTIONS))
        name = node.func.id
        if node.keywords:
            raise BadExpression("arguments cannot be named", "Give them in order.")
        if name == "defined":
            return self.defined(node)
        if name not in FUNCTIONS:
            raise BadExpression(
                f"unknown function '{name}'", suggest(name, [*FUNCTIONS, "defined"])
            )
        return call(name, [self.term(argument) for argument in node.args])

    def defined(self, node: ast.Call) -> Term:
        if len(node.args) != 1 or not isinstance(node.args[0], ast.Name):
            raise BadExpression("'defined' takes a variable's name", "Write defined(seen).")
        tested = frozenset([node.args[0].id])
        read = self.given(tested, node.args[0]).run

        def is_set(scope: Scope) -> bool:
            try:
                read(scope)
            except NameError:
                return False
            return True

        return Term(BOOL, is_set, if_true=tested)

    def _list(self, node: ast.List | ast.Tuple) -> Term:
        return list_of([self.term(item) for item in node.elts])

    _tuple = _list

    def _dict(self, node: ast.Dict) -> Term:
        keys = [k.id if isinstance(k, ast.Name) else getattr(k, "value", None) for k in node.keys]
        if not all(isinstance(key, str) for key in keys):
            raise BadExpression("a key must be a word", "Write it like {xyz: [0, 0, 1]}.")
        return record_of(dict(zip(keys, map(self.term, node.values), strict=True)))


def _sliced(items: object, cut: slice) -> object:
    part = read_item(items, cut)
    return part if isinstance(part, str) else list(part)


def list_of(items: list[Term]) -> Term:
    found = container("tuple", [item.type for item in items])
    return apply(found, lambda *values: bounded(list(values)), *items)


def record_of(items: Mapping[object, Term]) -> Term:
    keys, found = list(items), container("record", [item.type for item in items.values()], items)
    return apply(
        found, lambda *values: bounded(dict(zip(keys, values, strict=True))), *items.values()
    )


def _both(left: Term, right: Term) -> Term:
    first, second = left.run, right.run
    if_true, if_false = left.if_true | right.if_true, left.if_false & right.if_false
    return Term(join([left.type, right.type]), lambda s: first(s) and second(s), if_true, if_false)


def _either(left: Term, right: Term) -> Term:
    first, second = left.run, right.run
    if_true, if_false = left.if_true & right.if_true, left.if_false | right.if_false
    return Term(join([left.type, right.type]), lambda s: first(s) or second(s), if_true, if_false)
