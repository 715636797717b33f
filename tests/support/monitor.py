"""A page's side of the monitor's websockets, and runs that go on in the background meanwhile."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from websockets.sync.client import connect

from sapwood.runtime import api
from sapwood.runtime.viewing_live import Monitor

PATIENCE = 90.0
"""Seconds. Enough for a busy machine."""


def socket_to(url, path, **options):
    return connect(
        f"ws{url[4:]}{path}", proxy=None, open_timeout=PATIENCE, max_size=None, **options
    )


class Client(ExitStack):
    """Says what the page says, with no browser."""

    def __init__(self, url):
        super().__init__()
        self.control = self.enter_context(socket_to(url, "control"))
        self.data = self.enter_context(socket_to(url, "data/1"))
        self.news = {}

    def hear(self, name, holds=lambda _: True):
        """Waits until the named news has come, and is as wanted."""
        while self.news.get(name) is None or not holds(self.news[name]):
            self.news |= json.loads(self.control.recv(PATIENCE))
        return self.news[name]

    def command(self, action, **details):
        self.control.send(json.dumps({"action": action, **details}))

    def ask(self, **question):
        self.data.send(json.dumps(question))
        return json.loads(self.data.recv(PATIENCE))

    def frame(self, holds=lambda frame: not frame["growing"], **question):
        """The first frame that is as wanted: by default the end of a finished record."""
        deadline = time.monotonic() + PATIENCE
        while not (frame := self.ask(**{"time": 1e9} | question).get("frame")) or not holds(frame):
            assert time.monotonic() < deadline, frame
            time.sleep(0.05)
        return frame

    def node(self, label):
        return next(node["id"] for node in self.hear("mission")["nodes"] if node["label"] == label)


class _Sessions(set):
    before_start = __call__ = set.add


@contextmanager
def simulating(mission, *breakpoints, options=None, **settings):
    """Gives the monitor, and the future of the trial. A run that is left waiting is stopped."""
    sessions = _Sessions()
    with Monitor(breakpoints, **settings) as monitor, ThreadPoolExecutor(1) as pool:
        asked = {"out": mission.parent / "runs", "monitor": monitor, "watchers": [sessions]}
        trial = pool.submit(lambda: api.sim(mission, **asked, **options or {}).trials[0])
        try:
            yield monitor, trial
        finally:
            while not trial.done():
                for session in sessions.copy():
                    session.stop()
                time.sleep(0.05)
