"""An operator at a keyboard: lines typed on standard input, and messages on standard error."""

import os
import select
import sys
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from sapwood.drivers.devices.operator import Prompt
from sapwood.runtime.session import Session

HELP = "Type `pause` or `stop` and press Enter at any time. Ctrl-C stops too."


class Unattended(Exception):
    """A hold can never end, because nobody is there to acknowledge it."""


class Terminal:
    """`pause` and `stop` act at once, `continue` acknowledges a hold, and the rest are answers.

    What a person types before a question appears is dropped, so that a stray key confirms
    nothing. Answers that come through a pipe wait for their questions.
    """

    def __init__(self, yes: bool = False, show: Callable[[str], None] | None = None) -> None:
        self._yes = yes
        self._show = show or (lambda text: print(text, file=sys.stderr, flush=True))
        self._speaker = ThreadPoolExecutor(1)  # A terminal that nobody reads would block the tick.
        self._interactive = os.isatty(0)
        self._unfinished = b""
        self._lines: deque[str] = deque()
        self._answers: deque[str] = deque()
        self._closed = False
        self._hold: str | None = None
        self._request = 0
        self._prompt: Prompt | None = None

    def confirm(self, briefing: Sequence[str]) -> bool:
        self._show("\n".join(briefing))
        if not self._yes:
            while self._interactive and self._read(wait=0):
                self._lines.clear()
            self._show("Is everyone clear of the robot? Type `yes` to start.")
            while not self._lines and self._read(wait=None):
                pass
            if not self._lines or self._lines.popleft().strip().lower() not in ("y", "yes"):
                return False
        self._speaker.submit(self._show, HELP).result()  # Its thread starts now, not in a tick.
        return True

    def __call__(self, session: Session) -> None:
        self._read(wait=0)
        while self._lines:
            self._obey(self._lines.popleft(), session)
        if (session.hold, session.requests) != (self._hold, self._request):
            self._hold, self._request = session.hold, session.requests
            if session.hold:
                self._say(f"HELD: {session.hold}. When it is safe, type `continue`.")
        alone = self._closed and not session.attended
        if session.hold and alone and not session.resuming:
            raise Unattended(f"{session.hold}, and standard input is closed: nobody can continue")
        self._put_question(None if session.hold else session.prompt, alone)

    def _put_question(self, prompt: Prompt | None, alone: bool) -> None:
        if prompt and prompt is not self._prompt:
            self._say(str(prompt))
            if self._interactive:
                self._answers.clear()
        self._prompt = prompt
        while prompt and prompt.answer is None and self._answers:
            if not prompt.offer(self._answers.popleft()):
                self._say(f"That is not one of the choices. {prompt}")
        if self._interactive:
            self._answers.clear()
        if prompt and prompt.answer is None and alone:
            prompt.refusal = "standard input is closed"

    def _obey(self, line: str, session: Session) -> None:
        word, prompt = line.strip().lower(), self._prompt
        if prompt and not session.hold and word in map(str.lower, prompt.choices):
            self._answers.append(line)
        elif word == "stop":
            session.stop()
        elif word == "pause":
            session.pause()
        elif self._hold and word in ("c", "continue"):
            self._say(session.acknowledge(self._request) or "Going on.")
        elif self._hold:
            self._say("The run is held. Type `continue` or `stop`.")
        elif prompt or not self._interactive:
            self._answers.append(line)
        else:
            self._say(HELP)

    def _say(self, text: str) -> None:
        self._speaker.submit(self._show, text)

    def _read(self, wait: float | None) -> bool:
        """Take what has been typed, and return whether there was any."""
        try:
            if self._closed or not select.select([0], [], [], wait)[0]:
                return False
            data = os.read(0, 4096)
        except OSError:
            data = b""
        self._closed = not data
        ending = b"\n" if self._closed and self._unfinished else b""
        *lines, self._unfinished = (self._unfinished + data + ending).split(b"\n")
        self._lines += (line.decode(errors="replace") for line in lines)
        return bool(data)
