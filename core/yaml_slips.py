"""The usual slips in hand-written YAML, explained with the form to write instead."""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING

from ruamel.yaml.error import MarkedYAMLError

from sapwood.core.problems import Problem

if TYPE_CHECKING:
    from sapwood.core.documents import Document

# Private-use characters hide punctuation from the parser without moving any column.
_PUNCTUATION, _HIDDEN = "[]{},:#", "".join(map(chr, range(0x10FF00, 0x10FF07)))
_MASK, _UNMASK = str.maketrans(_PUNCTUATION, _HIDDEN), str.maketrans(_HIDDEN, _PUNCTUATION)
_ENTRY = re.compile(r"(\s*(?:- +)*)([\w-]+): +(\S.*?)(?:\s+# .*)?\s*")
_NO_BREAK_SPACE = re.compile(r"^[ -]*\xa0|:\xa0")
_LONGEST_SLIP = 400


def quoted(text: str) -> str:
    """The text as a quoted YAML scalar."""
    return f"'{text}'" if '"' in text and "'" not in text else json.dumps(text, ensure_ascii=False)


def unmask(text: str) -> str:
    return text if text.isascii() else text.translate(_UNMASK)


class CutShort(Exception):
    """An unquoted value inside `{...}` or `[...]` that YAML ends at a bracket or a comma."""

    def __init__(self, text: str, start: int, end: int, at: str) -> None:
        self.start = start
        self.cause = f"inside braces or brackets, YAML ends this value at the '{at}'"
        self.suggestion = f"Put it in quotes: {quoted(text[start:end])}"
        self.masked = text[:start] + text[start:end].translate(_MASK) + text[end:]


def check_unquoted(text: str, start: int, value: str) -> None:
    """Raise `CutShort` if the value that was read at `start` is only a part of what was meant."""
    cut = start + len(value)
    if not value or (
        text[cut : cut + 1] not in ("[", "{") and value.count("(") <= value.count(")")
    ):
        return
    depth, end = 0, start
    for end in range(start, min(len(text), start + _LONGEST_SLIP)):
        depth += (text[end] in "([{") - (text[end] in ")]}")
        if depth < 0 or text[end] == "\n" or (depth == 0 and text[end] == ","):
            break
    end = start + len(text[start:end].rstrip())
    if end > cut and depth <= 0:
        raise CutShort(text, start, end, text[cut:end].lstrip()[0])


def explain(error: MarkedYAMLError, document: Document) -> Problem:
    """A syntax error in the user's terms."""
    mark, opened = error.problem_mark or error.context_mark, error.context_mark
    found, context = str(error.problem), str(error.context)
    here = document.at(mark.line, mark.column)
    if "limit" in found:
        return Problem(here, found, "Flatten it.")
    for line in range(max(mark.line - 1, 0), min(mark.line + 1, len(document.lines))):
        if space := _NO_BREAK_SPACE.search(document.lines[line]):
            place = document.at(line, space.end() - 1)
            return Problem(place, "this is a no-break space", "Type an ordinary space.")
    if here.source_line.startswith("```"):
        return Problem(here, "this is Markdown's fence, not YAML", "Remove both fence lines.")
    if "escape" in found:
        advice = "Use single quotes, or forward slashes in a path."
        return Problem(here, "in double quotes, a backslash begins an escape", advice)
    if "quoted scalar" in context:
        place = document.at(opened.line, opened.column)
        return Problem(place, "this quote is never closed", "Add the closing quote.")
    if "flow mapping" in context or "flow sequence" in context:
        opening, closing = "{}" if "mapping" in context else "[]"
        cause = f"this '{opening}' is not closed, or a comma is missing, before line {here.line}"
        advice = f"Add the ',' or '{closing}'. Text with punctuation in it needs quotes."
        return Problem(
            document.at(opened.line, opened.column), f"{cause} column {here.column}", advice
        )
    if "simple key" in context:
        place = document.at(opened.line, opened.column)
        return Problem(place, "expected `key: value`", "Add the colon, and a space after it.")
    entry = _ENTRY.fullmatch(here.source_line)
    if entry and mark.column >= entry.start(3):
        if re.fullmatch(r"[}\]]+", here.source_line[mark.column : entry.end(3)]):
            return Problem(here, "this bracket closes nothing", "Remove it.")
        advice = f"If it is one value, put it in quotes: {entry[2]}: {quoted(entry[3])}"
        return Problem(here, "YAML cannot read this value as it stands", advice)
    if "mapping values" in found:
        advice = "Line it up with the keys beside it, and check that the line above has its colon."
        return Problem(here, "a key cannot begin here", advice)
    if "block" in context:
        advice = "Line it up with the keys or the '- ' items that it belongs with."
        return Problem(here, "this line's indentation does not fit the lines above", advice)
    return Problem(here, f"not valid YAML: {found}", "Text with punctuation in it needs quotes.")
