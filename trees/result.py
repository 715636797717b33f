"""How a run ended, and why."""

import traceback
from dataclasses import dataclass
from typing import Literal

from sapwood.core.errors import DeviceFault
from sapwood.core.problems import Position
from sapwood.trees.expressions.terms import ExpressionError

Outcome = Literal["success", "failure", "error", "stopped"]


class RuleBroken(Exception):
    """The engine's own error: the mission cannot go on within the rules of execution."""

    def __init__(self, reason: str, code: str) -> None:
        super().__init__(reason)
        self.code = code


@dataclass(frozen=True, slots=True)
class Result:
    """The end of a run. Unless it succeeded, `node` is the label of the node concerned."""

    outcome: Outcome
    reason: str | None = None
    code: str | None = None
    node: str | None = None
    position: Position | None = None
    node_id: int | None = None
    skipped: tuple[str, ...] = ()
    """The `finally` steps that were left out or cut short, each as `label (file:line:column)`."""

    @property
    def explanation(self) -> str:
        """The place, the node and the reason, on one line."""
        if self.reason is None:
            return self.outcome
        return f"{self.position}: {self.node}: {self.reason}"


def explain(error: BaseException, file: str | None = None) -> tuple[str, str]:
    """An error's reason and code. The reason has the last line of `file` that it went through."""
    if isinstance(error, RuleBroken):
        return str(error), error.code
    if isinstance(error, ExpressionError):
        return str(error), "exception"
    if isinstance(error, DeviceFault):
        return str(error), "device_fault"
    reason = traceback.format_exception_only(error)[-1].strip()
    reason = reason.removeprefix(f"{type(error).__module__}.")
    frames = traceback.walk_tb(error.__traceback__)
    if lines := [line for frame, line in frames if frame.f_code.co_filename == file]:
        reason += f" (at {file}:{lines[-1]})"
    return reason, "exception"
