"""YAML 1.2 files as plain data that remembers where each key and value was written."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.parser import Parser
from ruamel.yaml.reader import ReaderError
from ruamel.yaml.scanner import Scanner, ScannerError

from sapwood.core import yaml_slips
from sapwood.core.collector import collector_paused
from sapwood.core.problems import InvalidInput, Position, Problem

MAX_BYTES = 2_000_000
MAX_DEPTH = 220
"""Mappings and lists inside one another, after aliases are expanded."""
MAX_VALUES = 300_000
"""Keys, values and containers, after aliases are expanded."""

_TOO_DEEP = f"nesting is deeper than the limit of {MAX_DEPTH}"
_LONGEST_SHOWN_LINE = 400
_REPARSED_BYTES = 200_000
"""How much may be read again to get past slips and report what lies beyond them."""

_WORDS: dict[str, object] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = re.compile(
    r"(?P<int>[-+]?[0-9]{1,18})|(?P<based>0x[0-9a-fA-F]{1,15}|0o[0-7]{1,20})"
    r"|(?P<float>[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?)"
    r"|[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)"
)
_BEYOND_LIBYAML = re.compile(r"[\[{,]\s*[?:]|[&*][\w-]+[?:]|[\x85\u2028\u2029\ufeff]")
"""What the C parser, which is five times quicker but knows only YAML 1.1, would read otherwise."""
_Mark = tuple[int, int]


@dataclass(slots=True, eq=False)
class Document:
    """The contents of one file, or of one option's value."""

    path: Path
    lines: list[str]
    data: Any = None
    problems: list[Problem] = field(default_factory=list)
    """Mistakes that did not keep the rest from being read. `load_document` raises them."""
    start: _Mark = (0, 0)
    _marks: dict[int, dict[Any, tuple[_Mark, _Mark]]] = field(default_factory=dict)
    """For each container, by its id: where each of its keys and values starts."""

    def position(self, loc: tuple[Any, ...] = (), key: bool = False) -> Position:
        """Where the value at `loc`, or its key, was written; failing that, its nearest parent."""
        data, marks = self.data, (self.start, self.start)
        for part in loc:
            if part not in self._marks.get(id(data), ()):
                break
            data, marks = data[part], self._marks[id(data)][part]
        return self.at(*marks[0 if key or data is None else 1])

    def at(self, line: int, column: int) -> Position:
        """The position of a line and column that count from 0."""
        text = self.lines[line] if line < len(self.lines) else ""
        shown = text[:_LONGEST_SHOWN_LINE] if column < _LONGEST_SHOWN_LINE else ""
        return Position(str(self.path), line + 1, column + 1, shown)


def _plain_value(text: str) -> object:
    if text in _WORDS:
        return _WORDS[text]
    number = _NUMBER.fullmatch(text)
    if not number:
        return text
    if number.lastgroup in ("int", "based"):
        return int(text, 10 if number.lastgroup == "int" else 0)
    return float(text if number.lastgroup else text.replace(".", ""))


class _Scanner(Scanner):
    scanner_processing_version = (1, 2)  # Otherwise worked out again for every character.

    def fetch_flow_collection_start(self, TokenClass: Any, to_push: str) -> None:
        """Its look-ahead is quadratic in the depth, so the limit has to apply here too."""
        if self.flow_level > MAX_DEPTH:
            raise ScannerError(problem=_TOO_DEEP, problem_mark=self.reader.get_mark())
        super().fetch_flow_collection_start(TokenClass, to_push)


class _Composer:
    """Builds the data from the parser's events, so that limits apply before anything is built."""

    def __init__(self, document: Document, text: str, quick: bool = False) -> None:
        self.document, self.text = document, text
        parser = YAML(typ="safe", pure=not quick)
        if parser.Parser is Parser:
            parser.Scanner = _Scanner
        self.events = parser.parse(text)
        self.anchors: dict[str, tuple[Any, int, int]] = {}
        self.values = self.deepest = 0
        self.problems: list[Problem] = []
        self.containers: list[object] = []  # Kept alive, since marks are filed by id.

    def problem(self, event: Any, cause: str, suggestion: str) -> None:
        mark = event.start_mark
        self.problems.append(Problem(self.document.at(mark.line, mark.column), cause, suggestion))

    def refuse(self, event: Any, cause: str, suggestion: str) -> NoReturn:
        self.problem(event, cause, suggestion)
        raise InvalidInput(self.document.problems + self.problems)

    def compose(self) -> None:
        self.document._marks = {}
        seen = False
        for event in self.events:
            if not isinstance(event, events.NodeEvent) or (
                seen and getattr(event, "value", 1) == ""
            ):
                continue
            if seen:
                self.refuse(event, "a second document begins here", "Remove the '---' above it.")
            self.document.start = event.start_mark.line, event.start_mark.column
            self.document.data, seen = self.value(event, 0, in_flow=False), True

    def value(self, event: Any, depth: int, in_flow: bool) -> Any:
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self.anchors:
                cause = f"no anchor '&{event.anchor}' ends before this alias"
                self.refuse(event, cause, "Define it first. Text that starts with * needs quotes.")
            value, size, height = self.anchors[event.anchor]
            self.count(event, size, depth + height)
            return value
        before, deepest, self.deepest = self.values, self.deepest, depth
        self.count(event, 1, depth)
        as_text = event.tag == "tag:yaml.org,2002:str"
        if event.tag is not None and not as_text:
            advice = "Remove it. To negate a condition write `not`; text needs quotes."
            self.problem(event, f"'{event.tag}' is a YAML tag, and tags are not read", advice)
        if isinstance(event, events.ScalarEvent):
            value = yaml_slips.unmask(event.value)
            if not event.style and not as_text:
                if in_flow:
                    yaml_slips.check_unquoted(self.text, event.start_mark.index, event.value)
                value = _plain_value(value)
        else:
            value = self.container(event, depth)
        if event.anchor:
            self.anchors[event.anchor] = value, self.values - before, self.deepest - depth
        self.deepest = max(deepest, self.deepest)
        return value

    def count(self, event: Any, size: int, depth: int) -> None:
        self.values += size
        self.deepest = max(self.deepest, depth)
        if depth > MAX_DEPTH:
            self.refuse(event, _TOO_DEEP, "Flatten it.")
        if self.values > MAX_VALUES:
            cause = f"the file has more than the limit of {MAX_VALUES:,} values, with its aliases"
            self.refuse(event, cause, "Use a loop in place of copies.")

    def container(self, start: Any, depth: int) -> Any:
        data: Any = [] if isinstance(start, events.SequenceStartEvent) else {}
        marks = self.document._marks[id(data)] = {}
        self.containers.append(data)
        merged: list[Any] = []
        while not isinstance(first := next(self.events), events.CollectionEndEvent):
            mark = first.start_mark.line, first.start_mark.column
            item = self.value(first, depth + 1, start.flow_style)
            if isinstance(data, list):
                marks[len(data)] = mark, mark
                data.append(item)
                continue
            second = next(self.events)
            value = self.value(second, depth + 1, start.flow_style)
            sources = value if isinstance(value, list) else [value]
            if isinstance(item, list | dict):
                self.problem(first, "a key must be a word", "Text with braces in it needs quotes.")
            elif item == "<<" and all(isinstance(source, dict) for source in sources):
                merged += sources
            elif item in data:
                cause = f"the key '{item}' is already on line {marks[item][0][0] + 1}"
                self.problem(first, cause, "Remove one. Steps in a list each begin with '- '.")
            else:
                data[item] = value
                marks[item] = mark, (second.start_mark.line, second.start_mark.column)
        for source in merged:
            for key in source:
                if key not in data:
                    data[key], marks[key] = source[key], self.document._marks[id(source)][key]
        return data


@collector_paused()
def parse_document(text: str, path: Path) -> Document:
    """Read YAML text. Raises `InvalidInput` only where reading cannot go on; see `.problems`."""
    document = Document(path, text.split("\n"))
    if not _BEYOND_LIBYAML.search(text):
        with suppress(YAMLError, yaml_slips.CutShort, ValueError):  # Explained below.
            composer = _Composer(document, text, quick=True)
            composer.compose()
            document.problems += composer.problems
            return document
    budget = _REPARSED_BYTES
    while True:
        composer = _Composer(document, text)
        try:
            composer.compose()
            document.problems += composer.problems
            return document
        except yaml_slips.CutShort as slip:
            place = _place(document, text, slip.start)
            document.problems.append(Problem(place, slip.cause, slip.suggestion))
            text, budget = slip.masked, budget - max(len(text), 4000)
            if budget > 0:
                continue
        except ReaderError as error:
            cause = "there is a control character here"
            place = _place(document, text, error.position)
            document.problems.append(Problem(place, cause, "Remove it; save the file as UTF-8."))
        except MarkedYAMLError as error:
            tabs = [n for n, line in enumerate(document.lines) if re.match(r" *\t\s*[^\s#]", line)]
            if "\t" in text and not tabs:  # YAML allows tabs between words; the parser does not.
                text = text.replace("\t", " ")
                continue
            document.problems += [
                Problem(document.at(n, 0), "this line is indented with a tab", "Use spaces.")
                for n in tabs
            ] or [yaml_slips.explain(error, document)]
        except (AssertionError, ValueError, OverflowError) as error:  # `%YAML 1.9`, "\UFFFFFFFF"
            advice = "Check its % directives, and backslashes in double quotes."
            document.problems.append(Problem(document.at(0, 0), f"not valid YAML: {error}", advice))
        raise InvalidInput(document.problems + composer.problems)


def _place(document: Document, text: str, index: int) -> Position:
    return document.at(text.count("\n", 0, index), index - text.rfind("\n", 0, index) - 1)


def read_document(path: Path | str) -> Document:
    """Like `load_document`, but leaves in `.problems` what does not stop the reading."""
    path = Path(path)

    def refusal(cause: str, suggestion: str, line: int = 1) -> InvalidInput:
        return InvalidInput([Problem(Position(str(path), line), cause, suggestion)])

    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise refusal(f"the file is over the limit of {MAX_BYTES:,} bytes", "Split it up.")
        text = content.decode("utf-8-sig")
    except OSError as error:
        raise refusal(f"cannot read the file: {error.strerror}", "Check the path.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise refusal("the file is not UTF-8 text", "Save it as UTF-8.", line) from None
    document = parse_document(re.sub(r"\r\n?", "\n", text), path)
    if document.data is None:
        raise refusal("the file is empty", "Write its keys, one `key: value` to a line.")
    return document


def load_document(path: Path | str) -> Document:
    """Read a YAML file. Raises `InvalidInput` with every problem in its syntax."""
    document = read_document(path)
    if document.problems:
        raise InvalidInput(document.problems)
    return document
