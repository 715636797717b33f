"""Arithmetic and comparison: the rule for each operator's types, and how it is carried out."""

from __future__ import annotations

import ast
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from sapwood.core.geometry import Pose
from sapwood.core.units import NUMBER, Dimension
from sapwood.core.validation import suggest
from sapwood.trees.expressions.syntax import BadExpression
from sapwood.trees.expressions.terms import MAX_INTEGER, Term, apply, as_written, bounded
from sapwood.trees.expressions.types import (
    ANY,
    BOOL,
    TEXT,
    WHOLE,
    Type,
    container,
    fits,
    item_type,
    join,
    number,
)
from sapwood.trees.plan import Constant

POSE = Type("object", cls=Pose)
_SAME_KIND = "Both sides need the same kind of unit; a bare number is SI."


def _on_numbers(operation: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Python would repeat a list or format text, without limit."""

    def checked(left: Any, right: Any) -> Any:
        if isinstance(left, str | list | tuple) or isinstance(right, str | list | tuple):
            raise TypeError("this operator works on numbers and vectors, not on text or lists")
        if operation is not operator.mul and not isinstance(right, np.ndarray) and right == 0:
            raise ZeroDivisionError
        return operation(left, right)

    return checked


def _add(left: Any, right: Any) -> Any:
    both_lists = isinstance(left, list | tuple) and isinstance(right, list | tuple)
    return [*left, *right] if both_lists else left + right


def _power(base: Any, exponent: Any) -> Any:
    rough = math.pow(base, exponent)
    exact = isinstance(base, int) and isinstance(exponent, int) and exponent >= 0
    return base**exponent if exact and 1 < abs(rough) < MAX_INTEGER else rough


_ARITHMETIC: dict[type, tuple[str, Callable[[Any, Any], Any]]] = {
    ast.Add: ("+", _add),
    ast.Sub: ("-", operator.sub),
    ast.Mult: ("*", _on_numbers(operator.mul)),
    ast.Div: ("/", _on_numbers(operator.truediv)),
    ast.FloorDiv: ("//", _on_numbers(operator.floordiv)),
    ast.Mod: ("%", _on_numbers(operator.mod)),
    ast.Pow: ("**", _power),
    ast.MatMult: ("@", operator.matmul),
}


def _as_numeric(given: Type, beside: Type) -> Type | None:
    """A number or a vector. Beside a vector, a list of numbers counts as one."""
    found = given.only("number", "vector")
    if found:
        return found if found.kind != "union" else ANY
    if given.kind == "bool":
        return WHOLE
    item = item_type(given) if beside.only("vector") else None
    return Type("vector", item.dimension) if item and item.kind in ("number", "any") else None


def _product(left: Dimension | None, right: Dimension | None) -> Dimension | None:
    """Beside a quantity, a bare number is a factor. Beside a ratio it stays bare."""
    if not left or not right:
        return None if (left or right) == NUMBER else left or right
    return left * right


def _numeric_result(sign: str, a: Type, b: Type, exponent: object) -> Type | None:
    if "any" in (a.kind, b.kind):
        return ANY
    vectors = [side.kind for side in (a, b)].count("vector")
    if sign in ("+", "-", "%", "//") and (
        a.dimension and b.dimension and a.dimension != b.dimension
    ):
        return None
    if sign in ("+", "-", "%"):
        dimension = a.dimension or b.dimension
        if vectors == 1:
            return None
    elif sign == "//":
        return None if vectors else WHOLE
    elif sign == "**":
        if vectors or b.dimension not in (None, NUMBER):
            return None
        if a.dimension not in (None, NUMBER) and not isinstance(exponent, int | float):
            raise BadExpression("a quantity needs a constant power", "Write the power as a number.")
        dimension = (
            a.dimension**exponent if a.dimension and isinstance(exponent, int | float) else None
        )
    else:
        dimension = _product(
            a.dimension, b.dimension**-1 if sign == "/" and b.dimension else b.dimension
        )
    whole = a.whole and b.whole and sign != "/"
    return Type("vector", dimension) if vectors else Type("number", dimension, whole)


def arithmetic(operation: ast.operator, left: Term, right: Term) -> Term:
    """`left + right` and the like."""
    if type(operation) not in _ARITHMETIC:
        raise BadExpression(
            "there are no bitwise operators", "Write `and`, `or`, or `**` for a power."
        )
    sign, function = _ARITHMETIC[type(operation)]
    a, b = _as_numeric(left.type, right.type), _as_numeric(right.type, left.type)
    result, advice = None, _SAME_KIND if a and b else "It works on numbers and vectors."
    if sign == "@":
        result = POSE if fits(left.type, POSE) and fits(right.type, POSE) else None
        advice = "It composes two poses."
    elif a and b:
        exponent = right.run.value if isinstance(right.run, Constant) else None
        result = _numeric_result(sign, a, b, exponent)
    elif sign == "+" and left.type.only("text") and right.type.only("text"):
        result = TEXT
    elif sign == "+" and left.type.only("list", "tuple") and right.type.only("list", "tuple"):
        items = [item_type(side.type) or ANY for side in (left, right)]
        if all(t.type.kind == "tuple" and len(t.type.parts) == 3 for t in (left, right)) and all(
            item.kind == "number" for item in items
        ):
            cause = "adding two lists of three numbers would make one list of six"
            raise BadExpression(cause, "To add them as vectors, make one with point(x, y, z).")
        result = container("list", [join(items)])
    if result is None:
        raise BadExpression(f"cannot use '{sign}' on {left.type} and {right.type}", advice)
    return apply(result, lambda x, y: bounded(function(x, y)), left, right)


def signed(operation: ast.unaryop, operand: Term) -> Term:
    """`-x` and `+x`."""
    numeric = operand.type.only("number", "vector")
    if numeric is None or isinstance(operation, ast.Invert):
        raise BadExpression(
            f"cannot negate {operand.type} like this", "For a condition, write `not`."
        )
    return apply(
        numeric, operator.neg if isinstance(operation, ast.USub) else operator.pos, operand
    )


def _equal(left: Any, right: Any) -> bool:
    left, right = as_written(left), as_written(right)
    if isinstance(left, np.ndarray) or isinstance(right, np.ndarray):
        return np.array_equal(left, right)
    if isinstance(left, list | tuple) and isinstance(right, list | tuple):
        return len(left) == len(right) and all(map(_equal, left, right))
    return bool(left == right)


def _is_in(item: Any, items: Any) -> bool:
    return item in items if isinstance(items, str | dict) else any(_equal(item, x) for x in items)


_ORDER = {ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge}


def check_comparable(left: Term, right: Term) -> None:
    """Refuse a test for equality that could never hold."""
    for one, other in ((left, right), (right, left)):
        choices = one.type.keys if one.type.kind == "text" else ()
        if choices and isinstance(other.run, Constant) and other.run.value not in (*choices, None):
            word = other.run.value
            raise BadExpression(f"the value is never {word!r}", suggest(word, choices))
    a, b = (number(None) if side.type.whole else side.type for side in (left, right))
    if not (fits(a, b) or fits(b, a) or "none" in (a.kind, b.kind)):
        advice = _SAME_KIND if a.kind == b.kind else "They would never be equal."
        raise BadExpression(f"cannot compare {left.type} with {right.type}", advice)


def comparison(operation: ast.cmpop, left: Term, right: Term) -> Term:
    """`left < right` and the like."""
    if type(operation) in _ORDER:
        a, b = left.type.only("number", "text"), right.type.only("number", "text")
        if not a or not b:
            advice = "Compare a number: len(x) of a list, norm(x) of a vector, or a field."
            raise BadExpression(f"cannot order {left.type} and {right.type}", advice)
        check_comparable(left, right)
        return apply(BOOL, _ORDER[type(operation)], left, right)
    if isinstance(operation, ast.In | ast.NotIn):
        item = item_type(right.type)
        if item is None and not right.type.only("text", "mapping", "record"):
            raise BadExpression(f"cannot look inside {right.type}", "`in` needs a list or text.")
        if item is not None:
            check_comparable(left, Term(item, lambda scope: None))
        test: Callable[[Any, Any], Any] = _is_in
    else:
        check_comparable(left, right)
        simple = all(side.type.kind in ("number", "text", "bool") for side in (left, right))
        test = operator.eq if simple else _equal
    if isinstance(operation, ast.NotIn | ast.NotEq | ast.IsNot):
        return apply(BOOL, lambda x, y: not test(x, y), left, right)
    return apply(BOOL, test, left, right)
