"""The monitor of a live run: tells the page how the run stands, and carries out its commands."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from sapwood.core.validation import suggest
from sapwood.monitor.launch import PageServer
from sapwood.runtime.checked import Mission, bad_option
from sapwood.runtime.viewing import described

if TYPE_CHECKING:
    from sapwood.drivers.devices.operator import Prompt
    from sapwood.runtime.session import Session

EXCHANGE_PERIOD = 0.005
"""The least seconds between looks for a command. A simulation ticks far more often."""
CATCH_UP = 0.1
"""Seconds of lost time that a paced simulation makes up. Beyond that it would jump."""
RELOAD_TIME = 3.0
"""Seconds for which a page may be gone, and still count as open."""
_LOOK_EVERY = 0.05
"""Seconds between looks for a Ctrl-C while a simulation stands still."""
_GONE = "the monitor's process has ended, and only its page could go on"


class Monitor(PageServer):
    """The page for one run. Give it to `sim` or `run` as `monitor`, and open its `url`.

    `breakpoints` are labels, line numbers or `FILE:LINE`. A simulation waits for the page's Start
    if `wait`, and goes at `speed` times real time, or as fast as it can at zero. `announce` is
    called with the address once the mission has passed its check.
    """

    def __init__(
        self,
        breakpoints: Sequence[str | int] = (),
        *,
        wait: bool = True,
        speed: float = 1.0,
        host: str | None = None,
        port: int = 0,
        announce: Callable[[str], None] = lambda _: None,
    ) -> None:
        super().__init__(host, port)
        self.pages = 0
        """How many are open."""
        self._named = breakpoints
        self._announce = announce
        self._speed = speed
        self.waiting = wait
        """Whether a simulation has yet to be started from the page."""
        self._simulated: bool | None = None
        self._breakpoints: list[int] = []
        self._told: dict[str, object] = {}
        self._prompt: Prompt | None = None
        self._prompts = 0
        self._refusal: tuple[int, str | None] = (0, None)
        self._paused = False
        self._due = self._next_exchange = 0.0

    @contextmanager
    def showing(self, mission: Mission, *, simulated: bool) -> Iterator[None]:
        """Around a run. The tree is drawn before that exists, so breakpoints can be set in time."""
        if self._simulated is not None:
            raise ValueError("a Monitor shows one run. Make another for the next")
        self._breakpoints = [id_ for name in self._named for id_ in _nodes_named(mission, name)]
        self._simulated = simulated
        self.waiting &= simulated  # On hardware it is the confirmation that starts a run.
        self._speed = self._speed if simulated else 1.0
        self.link.post({"mission": described(mission), "breakpoints": self._breakpoints})
        self._tell(phase="preparing", simulated=simulated, speed=self._speed, request=0)
        self.link.flush()
        self._announce(self.url)
        try:
            yield
        finally:
            self._tell(phase="ended", hold=None, at=None, prompt=None)
            self._count_pages(self.link.receive())

    def before_start(self, session: Session) -> None:
        self.link.post({"record": str(session.recorder.path)})
        session.engine.breakpoints.set(self._breakpoints)
        self._exchange(session)
        while self.waiting and session.attended and not session.stopping:
            self._exchange(session, wait=_LOOK_EVERY)
        if self.waiting and not session.attended:
            session.stop(_GONE)
        self.waiting = False

    def __call__(self, session: Session) -> None:
        if (now := time.monotonic()) >= self._next_exchange or session.hold or session.prompt:
            self._next_exchange = now + EXCHANGE_PERIOD
            self._exchange(session)
        if not self._simulated:
            return
        while self._stands_still(session):
            self._exchange(session, wait=_LOOK_EVERY)
        if not session.attended and self._holds(session):  # It is no failure of the mission's.
            session.stop(_GONE)
        # A wait for a person must not use up the simulation's time limit in moments.
        if speed := (1.0 if session.hold or session.prompt else self._speed) * session.attended:
            now = time.monotonic()
            self._due = max(self._due, now - CATCH_UP) + session.clock.period / speed
            time.sleep(max(self._due - now, 0.0))

    def linger(self) -> None:
        """Keep serving the run that has ended, for as long as a page is open."""
        while not self.link.closed:
            messages = self.link.receive(wait=None if self.pages else RELOAD_TIME)
            if not messages and not self.pages:
                return
            self._count_pages(messages)

    def _count_pages(self, messages: list[dict[str, Any]]) -> None:
        self.pages = next((m["count"] for m in reversed(messages) if "count" in m), self.pages)

    def _stands_still(self, session: Session) -> bool:
        """A simulation that the page holds is frozen once at rest, so that it repeats."""
        if not self._holds(session) or not session.attended:
            return False
        refused = self._refusal[0] == session.requests  # A door is open: time must pass.
        return not refused and all(device.at_rest for device in session.rig.resources.values())

    def _holds(self, session: Session) -> bool:
        if session.hold is None or session.resuming or session.stopping:
            return False
        return self._paused or session.engine.breakpoints.at is not None

    def _exchange(self, session: Session, wait: float = 0.0) -> None:
        self._paused &= session.hold is not None
        if (prompt := session.prompt) is not self._prompt:
            self._prompt, self._prompts = prompt, self._prompts + 1
        for message in self.link.receive(wait):
            self._count_pages([message])
            self._obey(session, message)
        session.attended = not self.link.closed
        at = session.engine.breakpoints.at
        self._tell(
            phase="ready" if self.waiting else "running",
            speed=self._speed,
            hold=session.hold,
            request=session.requests,
            resuming=session.resuming,
            refusal=self._refusal[1] if self._refusal[0] == session.requests else None,
            at=at and at.id,
            prompt=prompt
            and {"number": self._prompts, "question": prompt.question, "choices": prompt.choices},
            fault=session.recorder.fault,
        )

    def _obey(self, session: Session, message: dict[str, Any]) -> None:
        match message:
            case {"action": "stop"}:
                session.stop("stopped by the operator, at the monitor")
            case {"action": "pause"}:
                self._paused = True
                session.pause()
            case {"action": "breakpoints", "nodes": nodes}:
                session.engine.breakpoints.set(nodes)
            case {"action": "speed", "speed": speed} if self._simulated:
                self._speed = speed
            case {"action": "start" | "step" as action} if self.waiting:
                self.waiting = False
                session.engine.breakpoints.step(action == "step")
            case {"action": "continue" | "step" as action, "request": request}:
                go_on = session.step if action == "step" else session.acknowledge
                if (refusal := go_on(request)) and request == session.requests:
                    self._refusal = request, refusal
            case {"action": "answer", "prompt": number, "text": text}:
                prompt = None if session.hold else session.prompt
                if prompt and prompt is self._prompt and number == self._prompts:
                    prompt.offer(text)

    def _tell(self, **state: object) -> None:
        if not state.items() <= self._told.items():
            self._told |= state
            self.link.post({"run": self._told})


def _nodes_named(mission: Mission, name: str | int) -> list[int]:
    """By label, or by line: of the mission's own file, unless `FILE:` comes first."""
    nodes = list(mission.plan.root.walk())
    file, _, line = str(name).rpartition(":")
    file = "/" + (file or mission.plan.root.position.file).removeprefix("./")
    found = [node.id for node in nodes if node.label == name] or [
        node.id
        for node in nodes
        if str(node.position.line) == line and f"/{node.position.file}".endswith(file)
    ]
    if not found:
        cause = f"no node {'begins on that line' if line.isdigit() else 'has that label'}"
        labels = sorted({node.label for node in nodes})
        advice = "Give a node's first line." if line.isdigit() else suggest(str(name), labels)
        raise bad_option(f"--break {name}", cause, advice)
    return found
