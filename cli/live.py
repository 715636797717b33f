"""What the terminal shows while missions run. It all goes to standard error."""

from __future__ import annotations

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Self

from py_trees.common import Status
from rich.console import Console
from rich.live import Live
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from rich.text import Text

from sapwood.runtime.drawing import draw
from sapwood.runtime.report import Trial
from sapwood.trees.outline import outline

if TYPE_CHECKING:
    from sapwood.runtime.session import Session

_MARKS = {
    Status.RUNNING: ("▶ ", "bold yellow"),
    Status.SUCCESS: ("✓ ", "green"),
    Status.FAILURE: ("✗ ", "red"),
    Status.INVALID: ("· ", "dim"),
}


class LiveTree:
    """Watches a session: prints its log, and on a terminal keeps its tree drawn below that.

    All printing is done on other threads, so a terminal that is not being read delays no tick.
    """

    def __init__(self) -> None:
        self._console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
        self._printer = ThreadPoolExecutor(1)
        self._live: Live | None = None
        self._session: Session | None = None
        self._waiting = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._printer.submit(self._hide)
        self._printer.shutdown()

    def __call__(self, session: Session) -> None:
        if self._session is None:
            self._session, self._outline = session, outline(session.mission.plan)
        if session.new_log:
            self.say("\n".join(session.new_log))
        waiting = bool(session.hold or session.prompt)  # Redrawing would erase what is typed.
        if waiting != self._waiting and self._console.is_terminal:
            self._waiting = waiting
            self._printer.submit(self._hide if waiting else self._show)

    def say(self, text: str) -> None:
        self._printer.submit(self._console.print, text)

    def ask(self, session: Session) -> None:
        """In simulation, put a question that the scene does not answer to the person here."""
        prompt, scene = session.prompt, session.mission.scene
        scripted = scene and any(event.answer is not None for event in scene.spec.events)
        while prompt and prompt.answer is None and not scripted and os.isatty(0):
            self._printer.submit(self._console.print, str(prompt)).result()
            if not (line := sys.stdin.readline()):
                return
            prompt.offer(line)

    def _show(self) -> None:
        self._live = Live(get_renderable=self._picture, console=self._console, refresh_per_second=8)
        self._live.start()

    def _hide(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None

    def _picture(self) -> Text:
        """The whole tree if it fits, or else the running and failed branches, cut to fit."""
        assert self._session is not None
        status, room = self._session.engine.status, max(self._console.height - 4, 5)
        lines = draw(self._outline, limit=room + 1)
        if len(lines) > room:
            lines = draw(self._outline, lambda n: status(n.id) in (Status.RUNNING, Status.FAILURE))
        busy = [i for i, line in enumerate(lines) if status(line.node.id) is Status.RUNNING]
        first = max(0, min((busy or [len(lines)])[-1] - room // 2, len(lines) - room))
        picture = Text(no_wrap=True, overflow="ellipsis")
        picture.append(f"{self._session.mission.name}  {self._session.clock.now:.1f} s", "bold")
        for line in lines[first : first + room]:
            mark, style = _MARKS[status(line.node.id)]
            picture.append(f"\n{line.branches}", "dim").append(mark + line.label, style)
            picture.append(line.detail, "dim")
        return picture


class TrialsBar:
    """A progress bar over several trials, on a terminal."""

    def __init__(self, total: int) -> None:
        console = Console(stderr=True)
        self._passed = 0
        self._progress = Progress(
            BarColumn(),
            MofNCompleteColumn(),
            "{task.description}",
            TimeRemainingColumn(),
            console=console,
            transient=True,
            disable=total < 2 or not console.is_terminal,
        )
        self._task = self._progress.add_task("trials", total=total)

    def __enter__(self) -> Self:
        self._progress.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._progress.disable:
            self._progress.stop()

    def add(self, trial: Trial) -> None:
        self._passed += trial.passed
        self._progress.update(self._task, advance=1, description=f"trials, {self._passed} passed")
