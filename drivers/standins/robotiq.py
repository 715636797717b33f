"""The Robotiq URCap's socket, in front of a simulated gripper. Like it, this has no watchdog."""

from __future__ import annotations

from sapwood.drivers.interfaces import GripperDriver
from sapwood.drivers.robots.catalogue import GripperModel
from sapwood.drivers.standins.ports import Client

OPEN, TOUCHING = 3, 228
"""The positions that a 2F-85 reads at the ends of its stroke."""
ECHO_DELAY = 0.02
"""Seconds until a command is taken in. Until then, `PRE` and `OBJ` describe the one before."""
ARRIVAL = 4
"""Counts from the target within which stopped fingers have arrived."""


class Robotiq:
    def __init__(self, fingers: GripperDriver, model: GripperModel) -> None:
        self._fingers, self._model = fingers, model
        self.registers = dict.fromkeys(("GTO", "SPE", "FOR", "FLT", "PRE"), 0)
        self.registers |= {"ACT": 1, "STA": 3, "OBJ": 3}
        self.frozen: dict[str, int] | None = None
        self.commands: list[str] = []
        self.width = fingers.read().width
        self._target = 0
        self._delay: float | None = None
        self._force: float | None = None
        """Set while the fingers close, which they do with a limited force."""
        self.step(1.0)

    def answer(self, line: str) -> str:
        verb, *words = line.split() or [""]
        if verb == "GET" and words:
            return f"{words[0]} {(self.frozen or self.registers).get(words[0], '?')}\n"
        self.commands = [*self.commands[-99:], line]
        changes = dict(zip(words[::2], map(int, words[1::2]), strict=False))
        self._target = changes.pop("POS", self._target)
        self.registers |= changes
        if self._delay is None:
            self._delay = ECHO_DELAY
        return "ack"

    def step(self, seconds: float) -> None:
        registers, state = self.registers, self._fingers.read()
        self.width = state.width
        registers["POS"] = round(TOUCHING - state.width / self._model.stroke * (TOUCHING - OPEN))
        short = min(max(registers["PRE"], OPEN), TOUCHING) - registers["POS"]
        if self._force is not None and short <= 0 and registers["PRE"] < TOUCHING:
            self._move(registers["PRE"])
        elif registers["GTO"] and not state.moving and not registers["OBJ"]:
            registers["OBJ"] = 3 if abs(short) <= ARRIVAL else 2 if short > 0 else 1
        if self._delay is not None:
            self._delay -= seconds
            if self._delay <= 0:
                self._delay = None
                self._obey()

    def _obey(self) -> None:
        registers, model = self.registers, self._model
        registers["PRE"], registers["OBJ"] = self._target, 0
        if not registers["GTO"] or registers["STA"] != 3:
            self._force = None
            self._fingers.halt()
        elif self._target > registers["POS"]:
            self._force = _between(model.min_force, model.max_force, registers["FOR"])
            self._fingers.grasp(self._force, self._rate())
        else:
            self._move(self._target)

    def _move(self, position: int) -> None:
        self._force = None
        share = min(max((TOUCHING - position) / (TOUCHING - OPEN), 0.0), 1.0)
        self._fingers.move(share * self._model.stroke, self._rate())

    def _rate(self) -> float:
        return _between(self._model.min_speed, self._model.max_speed, self.registers["SPE"])


class UrcapClient(Client):
    def __init__(self, gripper: Robotiq) -> None:
        super().__init__()
        self._gripper = gripper

    def receive(self) -> None:
        for line in self.lines():
            self.outbox += self._gripper.answer(line).encode()


def _between(low: float, high: float, count: int) -> float:
    return low + (high - low) * count / 255
