"""Finds test files, runs them, and reports."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from sapwood.core.problems import InvalidInput
from sapwood.runtime.checked import PathLike, bad_option
from sapwood.runtime.outputs import make_folder
from sapwood.runtime.testing.cases import Case, load_cases
from sapwood.runtime.testing.coverage import Coverage, Place, coverage
from sapwood.runtime.testing.finding import has_test_name
from sapwood.runtime.testing.running import Verdict, run_cases
from sapwood.runtime.trials import check_batch
from sapwood.trees.sites import Report

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


@dataclass(frozen=True, slots=True)
class Suite:
    """How the tests of one command went."""

    tests: list[Verdict]
    coverage: Coverage

    @property
    def passed(self) -> bool:
        return all(test.passed for test in self.tests)

    def to_json(self) -> dict[str, Any]:
        tests = [
            {"name": t.name, "file": t.position.file, "line": t.position.line, "passed": t.passed}
            | {"physics": t.physics, "seconds": round(t.seconds, 4), "seeds": len(t.runs)}
            | {"problems": [*map(str, t.problems)]}
            for t in self.tests
        ]
        unreached = [
            {"file": b.position.file, "line": b.position.line, "node": b.label, "role": b.role}
            for b in self.coverage.unreached
        ]
        return {"passed": self.passed, "tests": tests, "unreached": unreached}

    def junit(self) -> bytes:
        root = ElementTree.Element("testsuites", _totals("sapwood", self.tests))
        for file in dict.fromkeys(test.position.file for test in self.tests):
            tests = [test for test in self.tests if test.position.file == file]
            suite = ElementTree.SubElement(root, "testsuite", _totals(file, tests))
            for test in tests:
                place = {"file": _xml(file), "line": str(test.position.line)}
                named = {"classname": _xml(Path(file).stem), "name": _xml(test.name)}
                case = ElementTree.SubElement(
                    suite, "testcase", named | place, time=f"{test.seconds:.3f}"
                )
                if test.problems:
                    failure = ElementTree.SubElement(
                        case, "failure", message=_xml(test.problems[0].cause)
                    )
                    failure.text = _xml("\n".join(map(str, test.problems)))
        ElementTree.indent(root)
        return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True))


def run_tests(
    paths: Iterable[PathLike],
    only: str | None,
    junit: Path | None,
    out: Path,
    jobs: int | None,
    on_test: Callable[[Verdict], None] | None,
) -> Suite:
    """Every file is checked before any test runs."""
    check_batch(0, 1, jobs)
    cases = _chosen(_load(paths), only)
    if junit:
        _check_output(junit)
    verdicts = []
    with closing(run_cases(cases, out, jobs)) as ended:
        for verdict in ended:
            verdicts.append(verdict)
            if on_test:
                on_test(verdict)
    suite = Suite(verdicts, coverage_of(cases, {p for each in verdicts for p in each.reached}))
    if junit:
        junit.write_bytes(suite.junit())
    return suite


def coverage_of(cases: Iterable[Case], reached: set[Place]) -> Coverage:
    return coverage({id(case.written): case.written for case in cases}.values(), reached)


def _load(paths: Iterable[PathLike]) -> list[Case]:
    cases, report = [], Report()
    files = {file.resolve(): file for path in paths for file in _files(Path(path))}
    for file in files.values():
        try:
            cases += load_cases(file)
        except InvalidInput as invalid:
            report.extend(invalid.problems)
    report.raise_if_any()
    return cases


def _files(path: Path) -> list[Path]:
    if os.path.isfile(path):  # noqa: PTH113  # `is_file` raises on long names.
        return [path]
    if found := list(_search(path)):
        return found
    cause = f"no mission test was found at '{path}'"
    raise bad_option(f"test {path}", cause, "Name a test file, or a folder that has test_*.yaml.")


def _search(folder: Path) -> Iterator[Path]:
    for top, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "venv")))
        yield from filter(has_test_name, (Path(top, name) for name in sorted(names)))


def _chosen(cases: list[Case], only: str | None) -> list[Case]:
    chosen = [case for case in cases if (only or "").casefold() in case.name.casefold()]
    if not chosen:
        raise bad_option(f"-k {only}", f"no test's name has '{only}'", "Give part of a name.")
    return chosen


def _check_output(junit: Path) -> None:
    """So that `--junit tests/test_it.yaml`, with its file's name forgotten, loses nothing."""
    if junit.suffix.lower() != ".xml" or junit.is_dir():
        cause = f"cannot write a JUnit report to '{junit}'"
        raise bad_option(f"--junit {junit}", cause, "Name a file that ends in .xml.")
    make_folder(junit.parent, "--junit")
    try:
        junit.write_bytes(b"")  # An earlier report must not speak for tests that never finish.
    except OSError as error:
        cause = f"cannot write '{junit}': {error.strerror}"
        raise bad_option(f"--junit {junit}", cause, "Choose another file.") from None


def _totals(name: str, tests: list[Verdict]) -> dict[str, str]:
    counts = {"tests": len(tests), "failures": sum(not t.passed for t in tests), "errors": 0}
    seconds = f"{sum(test.seconds for test in tests):.3f}"
    return {"name": _xml(name), **{key: str(n) for key, n in counts.items()}, "time": seconds}


def _xml(text: str) -> str:
    """XML has no way to hold most control characters."""
    return _NOT_XML.sub("\N{REPLACEMENT CHARACTER}", text)
