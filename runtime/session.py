"""One run, tick by tick: the same loop in simulation and on hardware."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from contextvars import Context
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from sapwood.core.clock import Clock
from sapwood.core.offload import Offloader
from sapwood.core.records import Recorder
from sapwood.core.tasks import RunContext
from sapwood.drivers.devices.operator import Prompt
from sapwood.drivers.rig import Rig
from sapwood.runtime.checked import Mission
from sapwood.runtime.holds import Holds
from sapwood.runtime.recording import Recording, event_buffer
from sapwood.runtime.report import Trial
from sapwood.trees.engine import Engine
from sapwood.trees.plan import Node
from sapwood.trees.result import Result, explain

if TYPE_CHECKING:
    from sapwood.runtime.scenery import Scenery

Watcher = Callable[["Session"], None]
"""Called after every tick. It may pause, acknowledge or stop the session, and answer its prompt."""


@runtime_checkable
class EarlyWatcher(Protocol):
    """A watcher that also acts before the first tick, as it must to set a breakpoint in time."""

    def before_start(self, session: Session) -> None: ...


class Pace(Protocol):
    """Where time comes from."""

    def next_stamp(self) -> float:
        """Let a period pass, and return the new time."""

    def require_on_time(self) -> None:
        """Raise if so much time has passed that this tick's commands must not be sent."""

    def excuse(self) -> None:
        """The time since the tick began was spent at rest, on the operator's word."""


class Session:
    """A run under way, with the operator's controls."""

    def __init__(
        self,
        mission: Mission,
        rig: Rig,
        clock: Clock,
        seed: int,
        offloader: Offloader,
        recorder: Recorder,
        scenery: Scenery | None = None,
    ) -> None:
        self.mission = mission
        self.clock = clock
        self.context = RunContext(clock, seed, offloader, event_buffer(mission))
        self.engine = Engine(mission.plan, self.context, rig.resources)
        self.attended = False
        """Whether someone at the monitor can acknowledge a hold and answer a prompt."""
        self.rig = rig
        self.recorder = recorder
        self._recording = Recording(recorder, self.engine, rig, scenery)
        self._holds = Holds(self.engine, rig, mission.pause_when, self._brake)
        self._stop_asked = self._made_safe = self._waited = False
        self._faults_in_stopping: dict[str, None] = {}
        self._began = time.perf_counter()

    @property
    def hold(self) -> str | None:
        """Why the run is held, while it waits for the operator to acknowledge."""
        return self._holds.reason

    @property
    def requests(self) -> int:
        """Counts the times that an acknowledgement has been asked for, or asked for again."""
        return self._holds.requests

    @property
    def prompt(self) -> Prompt | None:
        """The question that waits for the operator."""
        return self.rig.operator.prompt

    @property
    def new_log(self) -> list[str]:
        """The lines that were logged in this tick."""
        return self._recording.new_log

    def pause(self) -> None:
        self._holds.pause()

    def acknowledge(self, request: int | None = None) -> str | None:
        """End the present hold, or return why not. It never counts for a later hold.

        `request` is the value of `requests` when the operator was last shown the hold.
        """
        return self._holds.acknowledge(request)

    def step(self, request: int | None = None) -> str | None:
        """Acknowledge, and hold again before the next leaf starts. Returns why not, if not."""
        refusal = self.acknowledge(request)
        if refusal is None:
            self.engine.breakpoints.step()
        return refusal

    @property
    def resuming(self) -> bool:
        """Whether the hold has been acknowledged, and is about to end."""
        return self._holds.resuming

    @property
    def stopping(self) -> bool:
        """Whether a stop has been asked for, or an error is ending the run."""
        return self._stop_asked or self.engine.aborted

    def stop(self, reason: str = "stopped by the operator") -> None:
        """Brake, and end the run. Safe to call from a signal handler or another thread."""
        self._stop_asked = True
        self.engine.stop(reason)

    def run(self, pace: Pace, watchers: list[Watcher]) -> None:
        """Tick until the tree has ended and every device is at rest."""
        # The tick's own activity is left behind, or a slow reset would count as a blocked skill.
        self.engine.breakpoints.wait = lambda node: Context().run(self._wait, node, pace, watchers)
        try:
            for watcher in watchers:
                if isinstance(watcher, EarlyWatcher):
                    self._guarded(watcher.before_start, self)
            while True:
                self._guarded(self._read, pace)
                self._recording.begin_tick()
                self.engine.tick()
                if self._waited:  # This tick's commands rest on guards tested before the wait.
                    self._waited = False
                    self._brake()
                self._end_tick(pace, watchers)
                if self.engine.result is not None:
                    break
                self._guarded(self._advance, pace)
        finally:
            self._brake()
            if self.engine.result is None or self.engine.result.outcome in ("error", "stopped"):
                self._make_safe()
            self._recording.tick()

    def disconnect(self) -> None:
        """Close the devices of a run that has ended."""
        self._warn(self.rig.close())

    def finish(self, warnings: Sequence[str] = (), **judged: Any) -> Trial:
        """Close the record, and say how the run went. `judged` are further fields of the trial."""
        result = self.engine.result
        assert result is not None
        further = [fault for fault in self._faults_in_stopping if fault not in result.explanation]
        trial = Trial(
            seed=self.context.seed,
            outcome=result.outcome,
            reason=None if result.outcome == "success" else result.explanation,
            code=result.code,
            node=result.node,
            position=str(result.position) if result.position else None,
            goal_met=None,
            mission_time=round(self.clock.now, 6),
            wall_time=round(time.perf_counter() - self._began, 3),
            metrics=self.context.metrics,
            log=self._recording.log(),
            record=self.recorder.path,
            warnings=[
                *(f"skipped {step}" for step in result.skipped),
                *(f"while stopping: {fault}" for fault in further),
                *warnings,
            ],
        )
        trial = replace(trial, **judged)
        return replace(trial, warnings=trial.warnings + self._recording.finish(trial))

    def _wait(self, node: Node, pace: Pace, watchers: list[Watcher]) -> None:
        """A breakpoint: the tree waits in mid-tick, while all else goes on as in any hold."""
        self._waited = True
        self._holds.begin(f"before {node.label} ({node.position})")
        while self.hold is not None:
            self._end_tick(pace, watchers)
            self._guarded(self._advance, pace)
            self._guarded(self._read, pace)
            if self.stopping:
                self._holds.give_way()
                self.engine.heed_stop()

    def _end_tick(self, pace: Pace, watchers: list[Watcher]) -> None:
        self._guarded(pace.require_on_time)
        if self.engine.aborted:
            self._make_safe()
        self._guarded(self.rig.send)
        self._recording.tick()
        for watcher in watchers:
            self._guarded(watcher, self)

    def _advance(self, pace: Pace) -> None:
        self.clock.advance(pace.next_stamp(), held=self.engine.held)

    def _guarded(self, step: Callable[..., None], *arguments: object) -> None:
        """Any exception outside the tree is an error too, and stops every device (rule 4)."""
        try:
            step(*arguments)
        except (Exception, KeyboardInterrupt) as error:
            self.engine.abort(error)
            if not self.engine.aborted:  # The tree had ended in this very tick.
                self.engine.result = Result("error", *explain(error))
            self._brake()

    def _read(self, pace: Pace) -> None:
        stopped = self.rig.read()
        if self.stopping:
            self._holds.give_way()
        else:
            self._holds.update(stopped, pace.excuse)

    def _brake(self) -> None:
        self._warn(self.rig.halt())

    def _make_safe(self) -> None:
        if not self._made_safe:
            self._made_safe = True
            self._warn(self.rig.halt() + self.rig.make_safe())

    def _warn(self, errors: list[Exception]) -> None:
        self._faults_in_stopping |= dict.fromkeys(map(str, errors))
