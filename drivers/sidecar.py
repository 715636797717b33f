"""Runs a vendor's library in a process of its own, so that it can never block the tick.

Such libraries wait on a dead peer while holding the GIL, print, and hang when closed. The driver
and its worker share two mailboxes, each holding only the newest message: what is wanted, and what
is so. Nothing queues, so nothing can be replayed. Both sides read the same `time.monotonic`, so
a command can carry its own deadline, which the worker keeps even if the host is frozen or dead.
"""

from __future__ import annotations

import contextlib
import json
import mmap
import os
import signal
import struct
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from sapwood.core.errors import DeviceFault
from sapwood.core.workers import ONE_THREAD

Message = dict[str, Any]

MAILBOX_BYTES = 8192
START_TIMEOUT = 30.0
"""Seconds for the worker to import its library, which takes under one on an idle machine."""
CLOSE_TIMEOUT = 2.0
"""Seconds for the worker to halt and disconnect, before it is killed."""
HANG_TIMEOUT = 30
"""Seconds after which a worker that is stuck in its library is ended by the kernel."""

_HEADER = struct.Struct("II")


class _Mailbox:
    """One writer, one reader, no lock: a message caught half written fails its checksum."""

    def __init__(self, memory: mmap.mmap, index: int) -> None:
        self._memory, self._start = memory, index * MAILBOX_BYTES
        self._text = b""
        self._message: Message = {}

    def put(self, message: Mapping[str, Any]) -> None:
        text = json.dumps(message).encode()
        data = _HEADER.pack(len(text), zlib.crc32(text)) + text
        if len(data) > MAILBOX_BYTES:
            raise ValueError(f"A message of {len(data)} bytes does not fit in a mailbox.")
        self._memory[self._start : self._start + len(data)] = data

    def get(self) -> Message:
        size, checksum = _HEADER.unpack_from(self._memory, self._start)
        start = self._start + _HEADER.size
        text = self._memory[start : start + size]
        if text != self._text and text and zlib.crc32(text) == checksum:
            self._text, self._message = text, json.loads(text)
        return self._message


class Sidecar:
    """The driver's side. `module` is run as a program, and calls `serve`."""

    def __init__(self, device: str, module: str, settings: Message, bulk_bytes: int = 0) -> None:
        self._device = device
        self._fault: DeviceFault | None = None
        self._wanted: Message = {}
        with tempfile.TemporaryFile(dir="/dev/shm" if sys.platform == "linux" else None) as file:
            file.truncate(2 * MAILBOX_BYTES + bulk_bytes)
            memory = mmap.mmap(file.fileno(), 0)
            arguments = [device, file.fileno(), os.getpid(), settings]
            # In a session of its own, Ctrl-C and Ctrl-Z leave it running, to do the braking.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", module, json.dumps(arguments)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[file.fileno()],
                env=os.environ | ONE_THREAD,
                start_new_session=True,
            )
        self._commands, self._reports = _Mailbox(memory, 0), _Mailbox(memory, 1)
        self.bulk = memoryview(memory)[2 * MAILBOX_BYTES :]
        """Shared bytes, for what is too large for a message."""

    def wait_for(self, ready: Callable[[Message], object], timeout: float) -> bool:
        """Wait, from when the worker has started, for a report that is `ready`."""
        for test, limit in ((bool, START_TIMEOUT), (ready, timeout)):
            deadline = time.monotonic() + limit
            while not test(self.report()):
                if time.monotonic() > deadline:
                    return False
                time.sleep(0.005)
        return True

    def report(self) -> Message:
        """The worker's newest report. Once it has failed, this always raises."""
        if self._fault is None:
            status = self._process.poll()
            report = self._reports.get()
            if "fault" in report:
                self._fault = DeviceFault(self._device, *report["fault"])
            elif status is not None:
                self._fault = DeviceFault(self._device, f"its worker ended with status {status}")
            else:
                return report
        raise self._fault

    def want(self, **changes: Any) -> None:
        """Change some of what is wanted. Ignored after a fault."""
        if self._fault is None:
            self._wanted |= changes
            self._commands.put(self._wanted)

    def fail(self, cause: str, fix: str = "") -> DeviceFault:
        """Latch a fault, and tell the worker to halt and leave."""
        return self._dismiss("failed", DeviceFault(self._device, cause, fix))

    def _dismiss(self, why: str, fault: DeviceFault) -> DeviceFault:
        if "leave" not in self._wanted:
            self._wanted = {"leave": why}
            self._commands.put(self._wanted)
        self._fault = self._fault or fault
        return self._fault

    def close(self, timeout: float = CLOSE_TIMEOUT) -> None:
        self._dismiss("closed", DeviceFault(self._device, "it is closed"))
        try:
            self._process.wait(timeout)
        except subprocess.TimeoutExpired:
            self._process.kill()
            # Not for ever: a process that is stuck in a USB driver does not even die.
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(CLOSE_TIMEOUT)


class Host:
    """The worker's side."""

    def __init__(self, device: str, descriptor: int, pid: int, settings: Message) -> None:
        memory = mmap.mmap(descriptor, 0)
        self._commands, self._reports = _Mailbox(memory, 0), _Mailbox(memory, 1)
        self._pid = pid
        self._report: Message = {}
        self.device = device
        self.settings = settings
        self.bulk = memoryview(memory)[2 * MAILBOX_BYTES :]

    def wanted(self) -> Message | None:
        """What the driver wants now, or None once it has closed or its process has gone."""
        wanted = self._commands.get()
        if "leave" in wanted or os.getppid() != self._pid:
            return None
        signal.alarm(HANG_TIMEOUT)
        return wanted

    @property
    def closed(self) -> bool:
        """Whether the driver left in good order, rather than by a fault or by dying."""
        return self._commands.get().get("leave") == "closed"

    def report(self, **changes: Any) -> None:
        self._report |= changes
        self._reports.put(self._report)

    def fail(self, cause: str, fix: str = "") -> DeviceFault:
        """Report a fault now, so that the driver need not wait for the braking. The first stays."""
        if "fault" not in self._report:
            self.report(fault=[cause[:1000], fix])
        return DeviceFault(self.device, cause, fix)

    def leave(self) -> NoReturn:
        """End the process without running destructors, in which these libraries can hang."""
        os._exit(0)


def serve(work: Callable[[Host], None]) -> None:
    """Be a worker: run `work`, report how it failed, and leave."""
    host = Host(*json.loads(sys.argv[1]))
    try:
        if host.wanted() is not None:
            host.report(started=True)
            work(host)
    except DeviceFault as fault:
        host.fail(fault.cause, fault.fix)
    except Exception as error:
        host.fail(f"{type(error).__name__}: {error}")
    finally:
        host.leave()
