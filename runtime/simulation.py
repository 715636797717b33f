"""Runs a mission once in the simulator, and judges its goal."""

from __future__ import annotations

import gc
import importlib
import itertools
import os
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from sapwood.core.clock import Clock
from sapwood.core.collector import collector_paused, libraries_loaded
from sapwood.core.errors import DeviceFault
from sapwood.core.offload import SimulatedOffloader
from sapwood.drivers.rig import Rig
from sapwood.runtime.checked import Mission
from sapwood.runtime.outputs import dated
from sapwood.runtime.recording import open_record
from sapwood.runtime.report import Trial
from sapwood.runtime.session import Session, Watcher

if TYPE_CHECKING:
    from sapwood.drivers.sim.script_specs import OperatorAction
    from sapwood.drivers.sim.simulator import Simulator

TRIALS_PER_COLLECTION = 4
"""A finished trial leaves tens of megabytes in reference cycles. They are few objects, so Python
would let a hundred trials pile up before it looked. A look takes a tenth of a second."""
_trials_begun = itertools.count(1)


class SimulatedTime:
    """Time that passes only when asked to, with or without a simulated cell."""

    def __init__(self, period: float, simulator: Simulator | None) -> None:
        self._period = period
        self._simulator = simulator
        self._ticks = 0

    def next_stamp(self) -> float:
        if self._simulator is None:
            self._ticks += 1
            return self._ticks * self._period
        self._simulator.step(self._period)
        return self._simulator.time

    def require_on_time(self) -> None:
        """A simulated tick is never late."""

    def excuse(self) -> None:
        """Nor does it need excusing."""


class OperatorScript(Protocol):
    """A simulator, or what plays a mission test's events with no physics."""

    def operator_actions(self) -> list[OperatorAction]: ...

    def expects(self, kind: str) -> bool: ...


class ScriptedOperator:
    """Plays the scene's operator events. It never waits for one that cannot come."""

    def __init__(
        self, script: OperatorScript | None, time_limit: float, alone: bool = True
    ) -> None:
        """Unless `alone`, someone else answers the prompts."""
        self._script = script
        self._alone = alone
        self._time_limit = time_limit
        self._answers: deque[str] = deque()
        self.gave_up: tuple[str, str] | None = None
        """The reason and code, if it ended a run that would not have ended by itself."""

    def __call__(self, session: Session) -> None:
        for action in self._script.operator_actions() if self._script else ():
            if action.kind == "answer":
                self._answers.append(action.text)
            elif action.kind == "stop":
                session.stop("stopped by the scene's operator")
            elif action.kind == "pause":
                session.pause()
            else:
                session.acknowledge()
        if prompt := session.prompt:
            if self._answers:
                if not prompt.offer(answer := self._answers.popleft()):
                    prompt.refusal = f"the scene's '{answer}' is not one of the choices"
            elif self._alone and not session.attended and not self._expects("answer"):
                prompt.refusal = "add an event to the scene, such as `{at: 0 s, answer: yes}`"
        if session.stopping or session.engine.result:
            return
        can_end = session.resuming or self._expects("acknowledge") or self._expects("stop")
        if session.hold and not (can_end or session.attended):
            advice = "the scene has no `operator: acknowledge` event left"
            self._give_up(session, f"{session.hold}, and {advice}", "held")
        if session.clock.stamp > self._time_limit:
            reason = f"not finished after {self._time_limit:g} s of simulated time (--time-limit)"
            self._give_up(session, reason, "time_limit")

    def verdict(self, session: Session) -> dict[str, Any]:
        """The trial's fields, if it was this that stopped the run."""
        result = session.engine.result
        if self.gave_up and result and result.outcome == "stopped":
            return {"outcome": "failure", "code": self.gave_up[1]}
        return {}

    def _expects(self, kind: str) -> bool:
        return self._script is not None and self._script.expects(kind)

    def _give_up(self, session: Session, reason: str, code: str) -> None:
        self.gave_up = reason, code
        session.stop(reason)


@collector_paused()
def load_libraries(mission: Mission) -> None:
    """Call it before limiting threads, since a library that is loaded later escapes the limit."""
    for name in ["sapwood.drivers.sim.simulator"] * bool(mission.cell) + mission.modules:
        importlib.import_module(name)
    libraries_loaded()


def simulate(
    mission: Mission,
    seed: int,
    out: Path,
    time_limit: float,
    video: Path | bool = False,
    watchers: Sequence[Watcher] = (),
    person: Callable[[Simulator], Watcher] | None = None,
) -> Trial:
    """One trial. A `video` of True goes beside the record.

    `person` makes someone who stands in the simulated cell, sees all, and answers the prompts.
    """
    simulator, scenery, clock = None, None, Clock()
    if mission.cell:
        from sapwood.drivers.sim.simulator import Simulator
        from sapwood.runtime.scenery import SimulatedScenery

        if next(_trials_begun) % TRIALS_PER_COLLECTION == 0:
            gc.collect()
        try:
            simulator = Simulator(mission.cell, mission.scene, seed)
        except DeviceFault as fault:  # It went unstable as the scene settled.
            return Trial.unstarted(seed, str(fault), "device_fault")
        clock = Clock(1 / mission.cell.rate, stamp=simulator.time)
        scenery = SimulatedScenery(simulator)
        mission = _briefed(mission, simulator, out, seed)
    rig = Rig(mission.cell, simulator.drivers if simulator else {}, clock)
    operator = ScriptedOperator(simulator, clock.stamp + time_limit, alone=person is None)
    watchers = [*watchers, person(simulator)] if person and simulator else watchers
    judged: dict[str, Any] = {}
    with ExitStack() as stack:
        with collector_paused():
            recorder = stack.enter_context(open_record(mission, out, seed, simulated=True))
            session = Session(mission, rig, clock, seed, SimulatedOffloader(), recorder, scenery)
        watching: list[Watcher] = [*watchers, operator]
        film = None
        if video and simulator:
            from sapwood.runtime.video import Film

            judged["video"] = recorder.path.with_suffix(".mp4") if video is True else video
            film = stack.enter_context(closing(Film(judged["video"], simulator)))
            watching.append(film)
        session.run(SimulatedTime(clock.period, simulator), watching)
        result = session.engine.result
        assert result is not None
        judged |= operator.verdict(session)
        judged |= _judge(simulator, result.outcome, session.context.metrics) if simulator else {}
        if film:
            met = {True: ", goal met", False: ", goal NOT met", None: ""}[judged.get("goal_met")]
            if faults := film.end(judged.get("outcome", result.outcome) + met):
                judged |= {"video": None, "warnings": faults}
        return session.finish(**judged)


def _briefed(mission: Mission, simulator: Simulator, out: Path, seed: int) -> Mission:
    """The mission with those of its parameters that the scene sets for this trial."""
    given = mission.plan.params
    stem = out / f"{dated(mission.name)}-{os.getpid()}-seed{seed}"
    told = {name: value for name, value in simulator.brief(given, stem).items() if name in given}
    return mission.afresh({**mission.settings, **told}) if told else mission


def _judge(simulator: Simulator, outcome: str, metrics: dict[str, Any]) -> dict[str, Any]:
    try:
        verdict = simulator.judge()
    except Exception as error:
        if outcome == "error":
            return {}
        return {"outcome": "error", "reason": f"while judging the goal: {error}"}
    if verdict is None:
        return {}
    metrics = {**metrics, **verdict.measures}
    return {"goal_met": verdict.met, "unmet": list(verdict.reasons), "metrics": metrics}
