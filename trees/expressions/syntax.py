"""From an expression's text to Python's syntax tree, with quantities taken out on the way."""

from __future__ import annotations

import ast
import keyword
import re
import warnings
from dataclasses import dataclass
from functools import lru_cache

from sapwood.core.units import COMMON_UNITS, DIGITS, Dimension, parse_quantity

MAX_LENGTH = 1000
"""Characters in one expression."""
MAX_NESTING = 50
"""Operations inside one another."""

_SYMBOL = r"(?:[^\W\d]+|°)"
_POWER = r"(?:(?:\^|\*\*)-?\d(?![\d.]))?"
_JOINED = "|".join(sorted((unit for unit in COMMON_UNITS if unit != "%"), key=len, reverse=True))
_TOKEN = re.compile(
    rf"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\W\d]\w*|0[xob]\w+|\d+(?:_\d+)+"""
    rf"|(?>{DIGITS})(?: *(?P<symbol>{_SYMBOL}){_POWER}"
    rf"(?:[*/·](?:{_JOINED})[²³]?(?![\w(.]){_POWER})*)?"
    r"|(?P<comment>\#)"
)
_OPERAND = re.compile(r" *(?!and\b|or\b|if\b|else\b)[\w\[({'\"]")
_HABITS = {
    r"&&": "Write `and`.",
    r"\|\|": "Write `or`.",
    r"!(?!=)": "Write `not`.",
    r"(?<![=!<>])=(?!=)": "To compare, write `==`.",
    r"\$": "Write a variable's name with no `$` or braces.",
    r"[“”\u2018\u2019]": "Use straight quotes.",
}


class BadExpression(Exception):
    """A mistake in an expression, `offset` characters from its start."""

    def __init__(self, cause: str, suggestion: str, offset: int = 0) -> None:
        super().__init__(cause, suggestion, offset)
        self.cause, self.suggestion, self.offset = cause, suggestion, offset


@dataclass(frozen=True, slots=True)
class Parsed:
    """An expression's tree. Each quantity stands in it as a number, padded to the same width."""

    text: str
    root: ast.expr
    quantities: dict[int, tuple[float, Dimension | None]]
    """By the offset at which each begins."""
    encoded: bytes

    def offset(self, node: ast.expr) -> int:
        """Python counts bytes, and users count characters."""
        return len(self.encoded[: node.col_offset].decode())


def _depth(root: ast.AST) -> int:
    level, depth = [root], 0
    while level:
        level, depth = [child for node in level for child in ast.iter_child_nodes(node)], depth + 1
    return depth


@lru_cache(maxsize=4096)
def parse(text: str) -> Parsed:
    """Parse an expression with no spaces round it. Nothing is evaluated."""
    if len(text) > MAX_LENGTH:
        cause = f"the expression is longer than the limit of {MAX_LENGTH} characters"
        raise BadExpression(cause, "Split it up with `set`.")
    if not text:
        raise BadExpression("the expression is empty", "Write one, as in =count + 1.")
    quantities = {}

    def take_quantity(token: re.Match[str]) -> str:
        if token["comment"]:
            raise BadExpression(
                "'#' is not an operator", "Put a space before a comment.", token.start()
            )
        symbol = token["symbol"]
        operand_follows = _OPERAND.match(text, token.end())
        if not symbol or (keyword.iskeyword(symbol) and (symbol != "in" or operand_follows)):
            return token[0]
        try:
            quantities[token.start()] = parse_quantity(token[0]) or (float("inf"), None)
        except ValueError as error:
            cause, _, suggestion = str(error).partition("\n")
            raise BadExpression(cause, suggestion, token.start("symbol")) from None
        return "0".ljust(len(token[0]))

    python = _TOKEN.sub(take_quantity, re.sub(r"\s", " ", text) if "\n" in text else text)
    try:
        with warnings.catch_warnings(action="ignore"):
            root = ast.parse(python, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        habit = next((fix for sign, fix in _HABITS.items() if re.search(sign, text)), None)
        reason = re.split(r"[.;] ", getattr(error, "msg", "it is nested too deeply"))[0]
        offset = min(len(text), getattr(error, "offset", 0) or len(text)) - 1
        advice = habit or "Check its brackets and operators. Text inside it needs quotes."
        raise BadExpression(f"cannot read the expression: {reason}", advice, offset) from None
    if len(text) > MAX_NESTING and _depth(root) > MAX_NESTING:
        cause = f"the expression is nested deeper than the limit of {MAX_NESTING}"
        raise BadExpression(cause, "Split it up with `set`.")
    return Parsed(text, root, quantities, python.encode())
