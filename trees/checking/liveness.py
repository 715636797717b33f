"""Finds a changing value that a subtree's parameter would freeze on its way to a live reader."""

import re
from collections.abc import Collection

from sapwood.trees.checking.names import TreeNames
from sapwood.trees.sites import Report, Site

_CLOCK = re.compile(r"\b(now|age)\(")


def keeps_changing(given: Site, used: Collection[str], names: TreeNames) -> bool:
    """Whether a value, which names those in `used`, can change while the present node runs."""
    if _CLOCK.search(str(given.value)):
        return True
    if any(name in names.changing or not names.is_variable(name) for name in used):
        return True
    # A write that is not inside the call's own branch is in one that runs beside it.
    return any(
        node.writes[name] > branch.writes[name] for node, branch in names.together for name in used
    )


def report_frozen(reader: Site, used: Collection[str], names: TreeNames, report: Report) -> None:
    """For a live input, which names those in `used`."""
    for name in used:
        if frozen := names.frozen.get(name):
            cause = (
                f"'{name}' is read once, so '{reader.key}' on line {reader.position.line} would "
                f"not follow the changing value that is given at {frozen.given.position}"
            )
            advice = "Add `live: true` to the parameter, or `live: false` to keep its first value."
            report.add(frozen.declared.key_position, cause, advice)


def report_stuck(test: Site, used: Collection[str], names: TreeNames, report: Report) -> None:
    """For a condition that is tested again and again. It may compare with a first value."""
    steady = all(
        name in names.frozen or (name in names.types and name not in names.assigned)
        for name in used
    )
    if steady and "now(" not in str(test.value):
        report_frozen(test, used, names, report)
