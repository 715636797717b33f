"""Contact with the simulator's hard table, where a delayed arm is hardest to keep gentle."""

import pytest

from sapwood.core.errors import Failure
from sapwood.drivers.motion.setup import Motion
from sapwood.drivers.sim.simulator import Simulator
from support.motion import Workbench, cell_text, down


class SimulatedBench(Workbench):
    def __init__(self, folder, text):
        super().__init__(folder, text)
        self.simulator, self.peak = Simulator(self.cell, None, 0), 0.0
        for driver in self.simulator.drivers.values():
            driver.open()
        self.simulator.drivers["arm"].set_payload(*self.cell.payload("arm"))
        self.motion = Motion(self.cell, self.simulator.drivers, self.clock)
        self.devices, self.arm = self.motion.devices, self.motion.devices["arm"]
        self.motion.read()

    def tick(self):
        self.motion.send()
        self.simulator.step(self.clock.period)
        self.clock.advance(self.simulator.time)
        self.motion.read()
        self.peak = max(self.peak, self.arm.force)


@pytest.mark.parametrize("model", ["ur5e", "fr3"])
def test_touching_pressing_and_crashing_into_the_table(tmp_path, model):
    bench = SimulatedBench(tmp_path, cell_text(model))
    arm, above, below = bench.arm, down(0.5, 0.1, 0.03), down(0.5, 0.1, -0.03)
    bench.run(arm.move_to(above))
    assert arm.pose.distance_to(above)[0] < 5e-4
    assert bench.peak < 5

    assert bench.run(arm.move_linear(below, until_force=5))
    bench.run(arm.move_linear(above))
    forces = []  # While it complies: an impedance mode takes its pull with it when it ends.
    bench.run(arm.comply(lambda: forces.append(arm.force) or below, ignore="table"))
    assert forces[-1] == pytest.approx(500 * (arm.pose.z - below.z), rel=0.2)
    assert bench.peak < arm.limits.force

    bench.run(arm.move_linear(above))
    with pytest.raises(Failure, match="over its limit"):
        bench.run(arm.move_linear(below, speed=0.05, ignore="table"))
    assert arm.force > arm.limits.force
    bench.run(arm.move_to(down(0.4, -0.3, 0.2)))
