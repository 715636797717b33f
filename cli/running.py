"""The commands that run missions."""

from __future__ import annotations

import json
import math
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Annotated

from typer import Option

from sapwood.cli.options import (
    CellName,
    Jobs,
    Json,
    MissionName,
    Out,
    SceneName,
    Settings,
    Yes,
    parameters,
    sweeps,
)
from sapwood.cli.viewing import Breaks, Host, Port, Viewed, monitored
from sapwood.runtime import api
from sapwood.runtime.report import Report

if TYPE_CHECKING:
    from sapwood.runtime.session import Watcher


def sim(
    mission: MissionName,
    cell: CellName = None,
    scene: SceneName = None,
    settings: Settings = None,
    seed: Annotated[int, Option(metavar="N", help="The first trial's seed.")] = 0,
    trials: Annotated[int, Option(metavar="N", help="How many seeds to run.")] = 1,
    sweep: Annotated[
        list[str] | None,
        Option(metavar="NAME=A,B", help="Run the seeds with each of these values. Repeatable."),
    ] = None,
    jobs: Jobs = None,
    out: Out = "runs",
    video: Annotated[
        str | None,
        Option(
            metavar="[FILE]", help="Film it: .mp4, .gif or .png. By default, beside the record."
        ),
    ] = None,
    time_limit: Annotated[
        float, Option(metavar="SECONDS", help="Fail a trial after this much simulated time.")
    ] = api.TIME_LIMIT,
    page: Annotated[
        str | None,
        Option("--report", metavar="FILE", help="The HTML report. A batch puts one in --out."),
    ] = None,
    resume: Annotated[
        str | None, Option(metavar="FILE", help="Keep the trials in this .jsonl of a batch.")
    ] = None,
    view: Viewed = False,
    breaks: Breaks = None,
    host: Host = None,
    port: Port = None,
    as_json: Json = False,
) -> int:
    """Simulate a mission. This never touches hardware."""
    from sapwood.cli.live import LiveTree, TrialsBar
    from sapwood.runtime.batch import in_cluster

    swept = sweeps(sweep)
    total = trials * math.prod(map(len, swept.values()))
    with monitored(view, breaks, host, port) as monitor:
        with output_kept_clear(as_json), LiveTree() as tree, TrialsBar(total) as bar:
            watchers: list[Watcher] = [tree] if monitor else [tree, tree.ask]
            report = api.sim(
                mission,
                cell=cell,
                scene=scene,
                params=parameters(settings),
                seed=seed,
                trials=trials,
                jobs=jobs,
                out=out,
                video=False if video is None else video or True,
                time_limit=time_limit,
                watchers=watchers if total == 1 and not in_cluster() else [],
                on_trial=bar.add,
                sweep=swept,
                report=page,
                resume=resume,
                monitor=monitor,
            )
        return print_report(report, as_json)


def run(
    mission: MissionName,
    cell: CellName = None,
    settings: Settings = None,
    out: Out = "runs",
    yes: Yes = False,
    view: Viewed = False,
    breaks: Breaks = None,
    host: Host = None,
    port: Port = None,
    as_json: Json = False,
) -> int:
    """Run a mission on hardware. This never simulates."""
    from sapwood.cli.live import LiveTree
    from sapwood.runtime.terminal import Terminal

    with monitored(view, breaks, host, port) as monitor:
        with output_kept_clear(as_json), LiveTree() as tree:
            params, console = parameters(settings), Terminal(yes, tree.say)
            report = api.run(
                mission,
                cell=cell,
                params=params,
                out=out,
                console=console,
                watchers=[tree],
                monitor=monitor,
            )
        return print_report(report, as_json)


def print_report(report: Report, as_json: bool) -> int:
    from sapwood.cli.summary import summarise

    print(json.dumps(report.to_json()) if as_json else "\n".join(summarise(report)))
    for fault in report.faults:
        print(f"sapwood: {fault}", file=sys.stderr)
    return report.exit_status


@contextmanager
def output_kept_clear(wanted: bool) -> Iterator[None]:
    """Send what skills, libraries and workers print to standard error, to leave room for JSON."""
    if not wanted:
        yield
        return
    sys.stdout.flush()
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)
