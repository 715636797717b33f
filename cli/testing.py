"""The commands that go through a tree with no robot: replay, and mission tests."""

from __future__ import annotations

import json
import sys
import textwrap
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from sapwood.cli.options import Jobs, Json, Settings, parameters
from sapwood.cli.running import output_kept_clear
from sapwood.runtime import api

if TYPE_CHECKING:
    from sapwood.runtime.testing.running import Verdict


def replay(
    record: Annotated[str, Argument(metavar="RECORD", help="An .mcap file of a run.")],
    mission: Annotated[
        str | None, Option("--mission", metavar="MISSION", help="An edited mission to try.")
    ] = None,
    settings: Settings = None,
    as_json: Json = False,
) -> int:
    """Feed a record's results through its tree or an edited one, to the first difference."""
    with output_kept_clear(as_json):
        found = api.replay(record, mission=mission, params=parameters(settings))
    for notice in found.notices:
        print(notice, file=sys.stderr)
    print(json.dumps(found.to_json()) if as_json else found)
    return 0 if found.identical else 1


def run_tests(
    paths: Annotated[
        list[str] | None,
        Argument(metavar="[PATH]...", help="Test files, or folders that have test_*.yaml."),
    ] = None,
    only: Annotated[
        str | None, Option("-k", metavar="TEXT", help="Run the tests whose names have this.")
    ] = None,
    junit: Annotated[
        str | None, Option("--junit", metavar="FILE", help="Write a JUnit report, as .xml.")
    ] = None,
    out: Annotated[
        str, Option("--out", metavar="DIR", help="The folder for the records of failed runs.")
    ] = "runs",
    jobs: Jobs = None,
    as_json: Json = False,
) -> int:
    """Run mission tests, and list the branches that none of them reached."""
    with output_kept_clear(as_json):
        suite = api.test(*paths or ".", only=only, junit=junit, out=out, jobs=jobs, on_test=_show)
    if as_json:
        print(json.dumps(suite.to_json()))
    else:
        covered, failed = suite.coverage, sum(not verdict.passed for verdict in suite.tests)
        print(f"\nreached {covered.reached} of {covered.nodes} nodes", end="")
        print("; no test reached:" * bool(covered.unreached), *covered.unreached, sep="\n  ")
        print(f"{len(suite.tests) - failed} passed, {failed} failed")
    return 0 if suite.passed else 1


def _show(verdict: Verdict) -> None:
    passed, seeds = sum(not run.misses for run in verdict.runs), len(verdict.runs)
    notes = [f"{passed} of {seeds} seeds"] * (seeds > 1) + ["with physics"] * verdict.physics
    took = (
        f"{verdict.seconds:.1f} s" if verdict.seconds >= 1 else f"{1000 * verdict.seconds:.0f} ms"
    )
    print(
        f"{'ok    ' if verdict.passed else 'FAILED'} {verdict.name} ({', '.join([*notes, took])})"
    )
    for problem in verdict.problems:
        print(textwrap.indent(str(problem), "  "))
    sys.stdout.flush()
