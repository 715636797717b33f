"""What ur-rtde's control script does on the robot, for the commands that the driver uses."""

from __future__ import annotations

import math
from collections.abc import Callable
from enum import IntEnum

import numpy as np

from sapwood.core.geometry import Array
from sapwood.drivers.standins.ur_rtde import Registers

COMMAND = "input_int_register_0"
READY, DONE = 1, 2


class Runtime(IntEnum):
    STOPPED = 1
    PLAYING = 2
    PAUSED = 4


class Command(IntEnum):
    NONE = 0
    ZERO_FORCE = 8
    SPEED_J = 9
    SPEED_STOP = 15
    PAYLOAD = 17
    TEACH = 18
    END_TEACH = 19
    WATCHDOG = 35
    TCP_OFFSET = 40
    EXIT = 255


class Script:
    """It reads the command register once a cycle. A speed lasts until it is replaced."""

    def __init__(
        self, registers: Registers, tcp_offset: list[float], load: Callable[[float, Array], None]
    ) -> None:
        self._registers, self._tcp_offset, self._load = registers, tcp_offset, load
        self.outputs: dict[str, float] = {}
        self.zeroings = 0
        self.stop()

    def stop(self) -> None:
        self.runtime = Runtime.STOPPED
        self.speed: Array | None = None
        self.acceleration = math.inf
        self.guided = False
        self.watchdog = math.inf
        """Seconds without a write to the command register that stop the program."""
        self._silence = 0.0
        self._executing = self._braking = False

    def start(self) -> None:
        self.stop()
        self.runtime = Runtime.PLAYING
        self.outputs["output_int_register_0"] = READY

    def starved(self, seconds: float) -> bool:
        self._silence = 0.0 if COMMAND in self._registers.fresh else self._silence + seconds
        return self.runtime is Runtime.PLAYING and self._silence > self.watchdog

    def cycle(self, at_rest: bool) -> None:
        if self.runtime is not Runtime.PLAYING or (self._braking and not at_rest):
            return
        command = self._registers.inputs.get(COMMAND, 0)
        status = DONE
        if self._braking:
            self.speed, self._braking = None, False
        elif command == Command.NONE:
            self._executing, status = False, READY
        elif command == Command.SPEED_J:
            *speed, self.acceleration = self._numbers(7)
            self.speed, status = np.array(speed), READY
        elif not self._executing:
            self._executing = True
            self._execute(command)
        if not self._braking:
            self.outputs["output_int_register_0"] = status

    def _numbers(self, count: int) -> list[float]:
        return [self._registers.inputs[f"input_double_register_{n}"] for n in range(count)]

    def _execute(self, command: int) -> None:
        match command:
            case Command.SPEED_STOP:
                self.speed, self._braking = np.zeros(6), True
                (self.acceleration,) = self._numbers(1)
            case Command.WATCHDOG:
                self.watchdog = 1 / self._numbers(1)[0]
            case Command.PAYLOAD:
                mass, *centre = self._numbers(4)
                self._load(mass, np.array(centre))
            case Command.ZERO_FORCE:
                self.zeroings += 1
            case Command.TEACH if self.speed is None:
                self.guided = True
            case Command.END_TEACH:
                self.guided = False
            case Command.TCP_OFFSET:
                for number, value in enumerate(self._tcp_offset):
                    self.outputs[f"output_double_register_{number}"] = value
            case _:
                # An exit, a command that is not modelled, or teaching while a speed is set.
                self.stop()
