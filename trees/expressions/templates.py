"""Text with expressions in braces: `"moved {gap / 1 mm:.1f} mm"`."""

from __future__ import annotations

import re
from collections.abc import Callable

from sapwood.trees.expressions.functions import as_text
from sapwood.trees.expressions.syntax import BadExpression
from sapwood.trees.expressions.terms import Term, apply, bounded, constant
from sapwood.trees.expressions.types import TEXT, item_type

_PIECE = re.compile(r"\{\{|\}\}|\{([^{}]*)\}|[{}]|[^{}]+")
_FORMAT = re.compile(r"[<>^]?\+?0?\d{0,2}(?:\.\d{1,2})?(?P<style>[defg%]?)")


def compile_template(text: str, compile_part: Callable[[str, int], Term]) -> Term:
    """`compile_part` is given each expression and its offset. Raises `BadExpression`."""
    parts = []
    for piece in _PIECE.finditer(text):
        if piece[0] in ("{", "}"):
            advice = f"Pair it, or write {piece[0] * 2} for the brace itself."
            raise BadExpression(f"this '{piece[0]}' has no partner", advice, piece.start())
        if piece[1] is None:
            parts.append(constant(TEXT, piece[0][0] if piece[0] in ("{{", "}}") else piece[0]))
            continue
        source, colon, spec = piece[1].rpartition(":")
        if not colon or re.search(r"""[\])'"]""", spec):
            source, spec = piece[1], ""
        parts.append(
            _formatted(compile_part(source, piece.start(1)), spec, piece.end(1) - len(spec))
        )
    return apply(TEXT, lambda *texts: bounded("".join(texts)), *parts)


def _formatted(term: Term, spec: str, offset: int) -> Term:
    match = _FORMAT.fullmatch(spec)
    if not match or (match["style"] == "d" and "." in spec):
        advice = "Use one like .2f, 03d or .0%, with at most two digits in each number."
        raise BadExpression(f"'{spec[:20]}' is not a format that can be used", advice, offset)
    is_numeric = term.type.only("number") or item_type(term.type)
    if not is_numeric and (match["style"] or "+" in spec):
        raise BadExpression(f"'{spec}' formats a number, not {term.type}", "Remove it.", offset)
    spec = spec.replace("d", ".0f")
    return apply(TEXT, lambda value: as_text(value, spec), term)
