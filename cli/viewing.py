"""The monitor's command, and the options that add it to a run."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from sapwood.cli.options import CellName, SceneName, Settings, parameters
from sapwood.runtime import api
from sapwood.runtime.checked import bad_option

if TYPE_CHECKING:
    from sapwood.runtime.viewing_live import Monitor

Viewed = Annotated[bool, Option("--view", help="Follow and control it in the monitor's web page.")]
Breaks = Annotated[
    list[str] | None,
    Option("--break", metavar="NODE", help="Hold before this label or [FILE:]LINE. Repeatable."),
]
Host = Annotated[
    str | None, Option("--host", metavar="ADDRESS", help="Serve the page here, not on loopback.")
]
Port = Annotated[
    int | None, Option("--port", metavar="N", help="The page's port. The default is any free one.")
]


def view(
    path: Annotated[str, Argument(metavar="RECORD|MISSION", help="A record, or a mission.")],
    cell: CellName = None,
    scene: SceneName = None,
    settings: Settings = None,
    host: Host = None,
    port: Port = None,
) -> None:
    """Open a record in the monitor, or draw and check a mission each time that it is saved."""
    params = parameters(settings)
    page = api.view(path, cell=cell, scene=scene, params=params, host=host, port=port or 0)
    with page, _until_stopped():
        print(page.url, flush=True)
        _say("Open that address in a browser. Ctrl-C ends the monitor.")
        page.wait()


@contextmanager
def monitored(
    wanted: bool, breaks: list[str] | None, host: str | None, port: int | None
) -> Iterator[Monitor | None]:
    """A run's monitor, if one is wanted. It outlasts the run for as long as its page is open."""
    if not wanted:
        for option, value in (("--break", breaks or None), ("--host", host), ("--port", port)):
            if value is not None:
                raise bad_option(option, f"{option} is an option of the monitor", "Add --view.")
        yield None
        return
    from sapwood.runtime.viewing_live import Monitor

    def announce(url: str) -> None:
        _say(f"Monitor: {url}" + "\nOpen it in a browser, and press Start there." * monitor.waiting)

    with Monitor(breaks or (), host=host, port=port or 0, announce=announce) as monitor:
        yield monitor
        if monitor.pages:
            with _until_stopped():
                sys.stdout.flush()
                _say("The monitor stays until you close its page, or press Ctrl-C.")
                monitor.linger()


@contextmanager
def _until_stopped() -> Iterator[None]:
    """The signals that stop a run end this block, even in a shell's background job."""
    from sapwood.runtime.signals import stopping_on_signals

    def interrupt(_: str) -> None:
        raise KeyboardInterrupt

    with suppress(KeyboardInterrupt), stopping_on_signals(interrupt):
        yield


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
