"""Lets pytest collect mission tests. The rest of Sapwood is imported only once it finds one."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from sapwood.runtime.testing.finding import is_test_file

if TYPE_CHECKING:
    from sapwood.runtime.testing.cases import Case
    from sapwood.runtime.testing.coverage import Place

_RAN = pytest.StashKey[list[tuple[str, str, list["Place"]]]]()
"""Each test's file and name, and the nodes that it reached: plain data, which xdist can send."""


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.File | None:
    return MissionFile.from_parent(parent, path=file_path) if is_test_file(file_path) else None


def pytest_sessionfinish(session: pytest.Session) -> None:
    if (output := getattr(session.config, "workeroutput", None)) is not None:
        output["sapwood"] = session.config.stash.get(_RAN, [])


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any) -> None:
    ran = getattr(node, "workeroutput", {}).get("sapwood", ())
    node.config.stash.setdefault(_RAN, []).extend(ran)


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    if (ran := config.stash.get(_RAN, None)) and not hasattr(config, "workeroutput"):
        from sapwood.core.problems import InvalidInput
        from sapwood.runtime.testing.cases import load_cases
        from sapwood.runtime.testing.suite import coverage_of

        names = {(file, name) for file, name, _ in ran}
        files = sorted({file for file, _ in names})
        try:
            cases = [c for file in files for c in load_cases(Path(file)) if (file, c.name) in names]
        except InvalidInput:  # A file was edited while the tests ran.
            return
        reached = {place for *_, places in ran for place in places}
        if unreached := coverage_of(cases, reached).unreached:
            terminalreporter.section("branches that no mission test reached")
            terminalreporter.line("\n".join(map(str, unreached)))


class MissionFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        from sapwood.core.problems import InvalidInput
        from sapwood.runtime.testing.cases import load_cases

        try:
            cases = load_cases(self.path)
        except InvalidInput as invalid:
            raise self.CollectError(str(invalid)) from None
        for case in cases:
            yield MissionTest.from_parent(self, name=case.name, case=case)


class MissionTest(pytest.Item):
    def __init__(self, *, case: Case, **given: Any) -> None:
        super().__init__(**given)
        self.case = case

    def runtest(self) -> None:
        from sapwood.runtime.testing.running import run_cases

        (verdict,) = run_cases([self.case], self.config.rootpath / "runs")
        self.config.stash.setdefault(_RAN, []).append(
            (str(self.path), self.name, [*verdict.reached])
        )
        if not verdict.passed:
            pytest.fail("\n".join(map(str, verdict.problems)), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.case.position.line - 1, self.name
