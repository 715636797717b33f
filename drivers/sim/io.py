"""Simulated digital inputs and outputs."""

from sapwood.drivers.cell import Cell
from sapwood.drivers.interfaces import IoDriver, IoState
from sapwood.drivers.sim.device import Reporting
from sapwood.drivers.sim.physics import Physics


class SimIo(Reporting[IoState], IoDriver):
    def __init__(self, name: str, physics: Physics, cell: Cell) -> None:
        super().__init__(name, physics)
        spec = cell.ios[name]
        self.inputs = dict.fromkeys(spec.inputs.values(), False)
        self.outputs = {output.pin: False for output in spec.outputs.values()}

    def write(self, pin: int, value: bool) -> None:
        self.outputs[pin] = bool(value)

    def _state(self) -> IoState:
        return IoState(self._physics.time, dict(self.inputs), dict(self.outputs))
