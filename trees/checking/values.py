"""Compiles what a mission writes for a value: a constant, an expression, or a mix of the two."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from sapwood.core.units import COMMON_UNITS, DIGITS, parse_quantity
from sapwood.core.validation import Folders, Loc, describe, suggest
from sapwood.core.yaml_slips import quoted
from sapwood.trees.checking.conversion import Converter, Unfit
from sapwood.trees.checking.names import Known, Lookup, TreeNames
from sapwood.trees.expressions.compiler import compile_expression, list_of, record_of, require_truth
from sapwood.trees.expressions.syntax import BadExpression
from sapwood.trees.expressions.templates import compile_template
from sapwood.trees.expressions.terms import Term, constant, located
from sapwood.trees.expressions.types import (
    ANY,
    BOOL,
    TEXT,
    Type,
    fits,
    item_type,
    number,
    part_type,
    readable_fields,
    type_of_value,
    written_forms,
)
from sapwood.trees.plan import Constant
from sapwood.trees.sites import Report, Site

MAX_VALUE_DEPTH = 20
"""Lists and mappings inside one another, in one value."""
MAX_VALUES = 500_000
"""Values written in a mission, once its aliases and subtrees are expanded."""

BROKEN = Term(ANY, lambda scope: None)
"""Stands for a value that had a problem, and fits anywhere so that it causes no more."""
NameLists = Mapping[str, tuple[str, ...]]
_QUANTITY = re.compile(rf"[-+]?{DIGITS} *([^\W\d_]+|°)([*/][^\W\d_]+|\^-?\d)*")


def is_expression(value: object) -> bool:
    return isinstance(value, str) and value.startswith("=")


def plain_quantity(value: object) -> Term | None:
    """Text such as `30 cm` where no type says what is meant. `3 parts` stays text."""
    if isinstance(value, str) and _QUANTITY.fullmatch(value):
        symbols = re.findall(r"[^\W\d_]+|°", re.sub(rf"^[-+]?{DIGITS}", "", value))
        if all(symbol in COMMON_UNITS for symbol in symbols) and (found := parse_quantity(value)):
            return constant(number(found[1]), found[0])
    return None


class ValueCompiler:
    """Every method reports what is wrong, and returns something that lets the check go on."""

    def __init__(self, report: Report, shipped: Path | None = None) -> None:
        self._report, self._shipped = report, shipped
        self._converters: dict[int, Converter] = {}
        self._count = 0

    def converter(self, annotation: Any) -> Converter:
        if id(annotation) not in self._converters:
            self._converters[id(annotation)] = Converter(annotation)
        return self._converters[id(annotation)]

    def known(self, site: Site, names: TreeNames) -> Known | None:
        """If the value is only a parameter's name, and that is known at load: what it is."""
        name = site.value[1:].strip() if is_expression(site.value) else ""
        return names.known.get(name)

    def value(
        self, site: Site, annotation: Any, names: TreeNames, lists: NameLists | None = None
    ) -> Term:
        """The value, converted to `annotation`. `lists` has what `Names` inputs accept."""
        convert, before, dynamic = self.converter(annotation), self._report.count, list[Loc]()
        term = self._written(site, convert.type, names, lists, dynamic, len(site.loc))
        if self._report.count != before and not isinstance(site.value, dict | list):
            return BROKEN
        if known := self.known(site, names):
            site, term = known.origin, constant(term.type, known.value)
            self._check_name(site, known.value, convert.type, lists)
        folders = Folders(site.document.path.parent, self._shipped)
        result = term.type if convert.type.kind == "any" else convert.type
        run = term.run
        try:
            if isinstance(run, Constant):
                term = constant(result, convert(run.value, folders))
                return term if self._report.count == before else BROKEN
            if isinstance(site.value, dict | list):
                convert(site.value, folders)
            elif annotation is not Any and term.type.cls not in convert.classes:
                convert.prepare()
        except Unfit as error:
            self._report.add_mistakes(
                site.document,
                [
                    replace(mistake, loc=site.loc + mistake.loc)
                    for mistake in error.mistakes
                    if "'=" not in mistake.cause
                    and not any((site.loc + mistake.loc)[: len(loc)] == loc for loc in dynamic)
                ],
            )
        except Exception as error:  # A user's own type can fail in any way.
            reason = str(error).partition("\n")[0]
            self._report.add(
                site, f"this value cannot be validated: {reason}", "Check the skill's types."
            )
        if self._report.count != before:
            return BROKEN
        if annotation is not Any:
            label = site.value if is_expression(site.value) else str(site.key)
            return Term(
                result, located(lambda scope: convert(run(scope), folders), site.position, label)
            )
        return Term(
            result, run if is_expression(site.value) else located(run, site.position, site.key)
        )

    def _written(
        self,
        site: Site,
        wanted: Type,
        names: TreeNames,
        lists: NameLists | None,
        dynamic: list[Loc],
        top: int,
    ) -> Term:
        """`dynamic` collects the places of the parts that pydantic should say nothing about."""
        value, before = site.value, self._report.count
        self._count += 1
        if self._count > MAX_VALUES:
            cause = f"the mission has more than the limit of {MAX_VALUES:,} values, once expanded"
            self._report.stop(site, cause, "Use a loop in place of copies.")
        if isinstance(value, dict | list):
            if len(site.loc) - top >= MAX_VALUE_DEPTH:
                cause = f"the value is nested deeper than the limit of {MAX_VALUE_DEPTH}"
                self._report.stop(site, cause, "Flatten it.")
            in_list = isinstance(value, list)
            parts = {
                part.key: self._written(
                    part, part_type(wanted, part.key, in_list), names, lists, dynamic, top
                )
                for part in site.parts()
            }
            try:
                return list_of(list(parts.values())) if in_list else record_of(parts)
            except ValueError as error:
                self._report.stop(site, str(error), "Make it smaller.")
        if is_expression(value):
            term = self.expression(site, value[1:], 1, names)
            if not fits(term.type, wanted):
                self._report.add(
                    site, f"expected {wanted}, but this is {term.type}", _advice(term.type, wanted)
                )
            elif isinstance(term.run, Constant):
                self._check_name(site, term.run.value, wanted, lists)
            dynamic += [] if isinstance(term.run, Constant) else [site.loc]
        else:
            term = self._scalar(site, wanted, names, lists)
        if self._report.count == before:
            return term
        dynamic.append(site.loc)
        return BROKEN

    def _scalar(self, site: Site, wanted: Type, names: TreeNames, lists: NameLists | None) -> Term:
        value = site.value
        if isinstance(value, bool) and wanted.only("number") and not wanted.only("bool"):
            self._report.add(site, f"expected {wanted}, not {describe(value)}", "Write a number.")
        elif isinstance(value, float) and wanted == ANY and value - value != 0:
            self._report.add(site, f"expected a finite number, not {value}", "Write a number.")
        elif isinstance(value, str):
            if (quantity := plain_quantity(value)) and wanted == ANY:
                return quantity
            declared = any(value in group for group in (lists or {}).values())
            is_choice = any(value in form.keys for form in written_forms(wanted))
            if not (declared or is_choice or self._lacks_equals(site, wanted, names)):
                self._check_name(site, value, wanted, lists)
        return constant(type_of_value(value), value)

    def _lacks_equals(self, site: Site, wanted: Type, names: TreeNames) -> bool:
        """Whether unquoted text reads as an expression over names that exist, of a useful type."""
        text, lookup = site.value, Lookup(names, site)
        if (
            not any(
                names.is_variable(word) or word in (names.cell or ()) or word in names.devices
                for word in re.findall(r"[^\W\d]\w*", text[:200])
            )
            or site.is_quoted
            or self._report.trusting
        ):
            return False
        try:
            term = compile_expression(text, lookup)
        except BadExpression:
            return False
        takes_text = any(
            form.kind in ("text", "any") and not form.group for form in written_forms(wanted)
        )
        # In `{model: mug}` with `as: mug`, the variable comes later and cannot be what is meant.
        is_later = text in names.assigned and text not in names.types and text not in names.fixed
        if not lookup.used or (takes_text and (is_later or not fits(term.type, wanted))):
            return False
        form = quoted(f"={text}") if re.search(r"[\[\]{},#:]", text) else f"={text}"
        advice = f"Write {form}" + (
            f", or {quoted(text)} for the text itself." if takes_text else ""
        )
        self._report.add(site, f"'{text}' is only text, without a leading '='", advice)
        return True

    def _check_name(self, site: Site, value: object, wanted: Type, lists: NameLists | None) -> None:
        groups = [form.group for form in written_forms(wanted) if form.kind == "text"]
        if lists is not None and isinstance(value, str) and groups and all(groups):
            choices = [name for group in groups for name in lists.get(group, ())]
            if value not in choices:
                what = " or ".join(groups)
                advice = suggest(value, choices) if choices else "Declare it in the cell."
                self._report.add(site, f"unknown {what} '{value}'", advice)

    def _compile(self, site: Site, text: str, start: int, names: TreeNames, is_test: bool) -> Term:
        start += len(text) - len(text.lstrip())
        lookup = Lookup(names, site, start)
        try:
            term = compile_expression(text.strip(), lookup)
        except BadExpression as error:
            error.offset += start
            raise
        finally:
            # A test may rule out a value that would be wrong, so from here on it is checked late.
            for name in lookup.used if is_test else ():
                names.known.pop(name, None)
        names.reads += lookup.reads
        names.used += lookup.used
        return replace(term, run=located(term.run, site.position, text.strip()))

    def expression(
        self, site: Site, text: str, start: int, names: TreeNames, is_test: bool = False
    ) -> Term:
        """An expression that begins `start` characters into the text at `site`."""
        try:
            return self._compile(site, text, start, names, is_test)
        except BadExpression as error:
            self._report.add(site.position_in_text(error.offset), error.cause, error.suggestion)
            return BROKEN

    def condition(self, site: Site, names: TreeNames) -> Term:
        """An expression that needs no '=' and gives true or false."""
        value = site.value
        if isinstance(value, bool):
            return constant(BOOL, value)
        if not isinstance(value, str):
            advice = "Write one like count < 3. One that begins with '[' or '{' needs quotes."
            self._report.add(site, f"expected a condition, not {describe(value)}", advice)
            return BROKEN
        start = int(is_expression(value))
        term = self.expression(site, value[start:], start, names, is_test=True)
        try:
            return require_truth(term)
        except BadExpression as error:
            self._report.add(site, error.cause, error.suggestion)
            return BROKEN

    def template(self, site: Site, names: TreeNames) -> Term:
        """The text of a `log` or a `fail`."""
        value, line = site.value, site.rest_of_line.rstrip()
        written = line.partition(":")[2].strip() if value is None else line
        plain = "" if value is None else str(value)
        cut_off = not site.is_quoted and re.match(r"\s*#[{\d]", written.removeprefix(plain))
        if cut_off or isinstance(value, dict | list):
            cause = "' #' begins a comment" if cut_off else "a leading bracket begins a collection"
            self._report.add(
                site, f"in YAML, {cause}", f"Put the text in quotes: {quoted(written)}"
            )
        elif value is None:
            self._report.add(
                site, f"'{site.key}' needs some text", f'Write {site.key}: "got {{n}}"'
            )
        elif not isinstance(value, str):
            return constant(TEXT, str(value).lower())
        else:
            source = f"{{{value[1:]}}}" if re.match("=[^=]", value) else value
            try:
                term = compile_template(
                    source, lambda text, at: self._compile(site, text, at, names, False)
                )
                return Term(TEXT, located(term.run, site.position, value))
            except BadExpression as error:
                self._report.add(site.position_in_text(error.offset), error.cause, error.suggestion)
            except ValueError as error:
                self._report.add(site, f"the text cannot be made: {error}", "Check its formats.")
        return BROKEN


def _advice(given: Type, wanted: Type) -> str:
    fields = [
        name
        for name, field in (readable_fields(given) or {}).items()
        if field != ANY and fits(field, wanted)
    ]
    if fields:
        return f"Did you mean its field {' or '.join(repr(name) for name in fields[:3])}?"
    if (item := item_type(given)) and fits(item, wanted):
        return "Take one item with [0], or use `for_each`."
    return "Check the units." if given.kind == wanted.kind == "number" else f"Pass {wanted}."
