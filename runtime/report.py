"""How runs ended."""

import math
from dataclasses import asdict, dataclass, field, fields, is_dataclass
from enum import Enum
from pathlib import Path
from typing import Any, Self

from sapwood.core.geometry import Pose
from sapwood.trees.result import Outcome


@dataclass(frozen=True, slots=True)
class Trial:
    """One run. `goal_met` is judged from the simulator's ground truth, if the scene has a goal."""

    seed: int
    outcome: Outcome
    reason: str | None
    goal_met: bool | None
    mission_time: float
    wall_time: float
    metrics: dict[str, Any]
    log: list[str]
    record: Path | None
    code: str | None = None
    """The failure's code."""
    unmet: list[str] = field(default_factory=list)
    """Why the goal was not met."""
    warnings: list[str] = field(default_factory=list)
    """Clean-up steps that were skipped, and faults in stopping, recording or filming."""
    video: Path | None = None
    node: str | None = None
    """The label of the node at which the run went wrong."""
    position: str | None = None
    """That node's `file:line:column`."""
    command: str | None = None
    """The command that simulates this trial again."""
    swept: dict[str, str] = field(default_factory=dict)
    """The parameters that a sweep chose for it."""
    skill_times: dict[str, float] = field(default_factory=dict)
    """In a batch, the mission's seconds for which each skill ran."""

    @classmethod
    def unstarted(cls, seed: int, reason: str, code: str, outcome: Outcome = "error") -> Self:
        """One that has no tick, and so no record."""
        return cls(seed, outcome, reason, None, 0.0, 0.0, {}, [], None, code)

    @property
    def false_success(self) -> bool:
        return self.outcome == "success" and self.goal_met is False

    @property
    def passed(self) -> bool:
        return self.outcome == "success" and not self.false_success

    def to_json(self) -> dict[str, Any]:
        return {entry.name: plain(getattr(self, entry.name)) for entry in fields(self)}


@dataclass(frozen=True, slots=True)
class Summary:
    """`goal_met` is None where there is no goal."""

    trials: int
    succeeded: int
    goal_met: int | None
    false_successes: int


@dataclass(frozen=True, slots=True)
class Report:
    """All the trials of one command, by the sweep's combination and then by seed."""

    trials: tuple[Trial, ...]
    interrupted: bool = False
    """Whether the operator, or a fault, ended the batch early."""
    page: Path | None = None
    """The batch's HTML report."""
    journal: Path | None = None
    """The list of finished trials from which the batch can be resumed."""
    faults: tuple[str, ...] = ()
    """What went wrong with the batch itself, such as a full disk. Its trials still hold."""

    @property
    def summary(self) -> Summary:
        judged = [trial.goal_met for trial in self.trials if trial.goal_met is not None]
        return Summary(
            trials=len(self.trials),
            succeeded=sum(trial.outcome == "success" for trial in self.trials),
            goal_met=sum(judged) if judged else None,
            false_successes=sum(trial.false_success for trial in self.trials),
        )

    @property
    def exit_status(self) -> int:
        """0 if all passed, 1 for a failure or a missed goal, 3 for an error, 130 for a stop."""
        outcomes = {trial.outcome for trial in self.trials}
        if "error" in outcomes or self.faults:
            return 3
        if self.interrupted or "stopped" in outcomes:
            return 130
        return 0 if all(trial.passed for trial in self.trials) else 1

    def to_json(self) -> dict[str, Any]:
        return {"trials": [t.to_json() for t in self.trials], "summary": asdict(self.summary)}


def plain(value: object) -> Any:
    """A value as strict JSON can hold it. What has no such form becomes its text."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if value is None or isinstance(value, bool | int | str):
        return value
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, Enum):
        return plain(value.value)
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, Pose):
        return {"xyz": plain(value.xyz), "rpy": plain(value.rpy)}
    if is_dataclass(value):
        return {f.name: plain(getattr(value, f.name)) for f in fields(value) if f.repr}
    return str(value)
