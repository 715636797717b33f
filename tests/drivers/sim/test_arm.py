import numpy as np
import pytest

from sapwood.core.errors import DeviceFault
from sapwood.drivers.interfaces import Impedance, Stop
from support.sim import FRANKA, pick, pointing_down, run_arm, simulate, take_to

PAN = [0.5, 0, 0, 0, 0, 0]
BLOCK = (
    "objects: {part: {shape: box, size: [4 cm, 4 cm, 5 cm], mass: 0.5, pose: {xyz: [0.5, 0, 0]}}}"
)


@pytest.mark.parametrize("cell", [{}, {"cell": FRANKA}])
def test_an_idle_arm_does_not_drift(tmp_path, cell):
    sim = simulate(tmp_path, **cell)
    before = sim.drivers["arm"].read().q
    sim.step(20)
    assert sim.time == 20
    assert sim.drivers["arm"].read().q == pytest.approx(before, abs=1e-6)


def test_a_command_is_late_ramps_up_and_expires(tmp_path):
    sim = simulate(tmp_path)
    arm, speeds = sim.drivers["arm"], []
    arm.command_velocity(np.array(PAN), 0.3)
    for _ in range(80):
        sim.step(0.01)
        speeds.append(arm.read().dq[0])
    assert speeds[0] == pytest.approx(0, abs=1e-6)
    assert np.abs(np.diff(speeds)).max() < 0.01 * np.radians(800) * 1.2
    assert speeds[28] == pytest.approx(0.5, abs=0.01)
    assert speeds[-1] == pytest.approx(0, abs=1e-3)
    assert arm.read().q[0] == pytest.approx(0.15, abs=1e-3)


def test_the_speed_slider_scales_commands(tmp_path):
    sim = simulate(tmp_path, "events: [{at: 0, speed_slider: 40 %}]")
    run_arm(sim, PAN, 0.5)
    state = sim.drivers["arm"].read()
    assert (state.speed_scale, state.dq[0]) == pytest.approx((0.4, 0.2), abs=2e-3)


def test_the_wrench_omits_the_tool_and_the_declared_payload(tmp_path):
    sim = simulate(tmp_path, BLOCK)
    arm = sim.drivers["arm"]
    run_arm(sim, [0, -1, 0, 0, 0, 0], 0.05)
    assert np.abs(arm.read().wrench).max() < 1
    pick(sim, 0.5, 0, 0.03)
    assert arm.read().wrench[2] == pytest.approx(-0.5 * 9.81, abs=0.6)
    arm.set_payload(0.925 + 0.075 + 0.5, np.array([0, -0.003, 0.09]))
    sim.step(0.3)
    assert np.abs(arm.read().wrench).max() < 0.6


def test_the_wrench_is_about_the_flange_in_the_axes_of_the_base(tmp_path):
    sim = simulate(tmp_path, BLOCK.replace("4 cm, 4 cm", "16 cm, 4 cm"))
    pick(sim, 0.47, 0, 0.03, force=100)
    torque = np.mean([sim.drivers["arm"].read().wrench[3:] for _ in range(50)], axis=0)
    assert torque == pytest.approx((0, -0.03 * 0.5 * 9.81, 0), abs=0.01)  # The base is turned.


def test_a_hard_collision_stops_the_arm_until_it_is_reset(tmp_path):
    sim = simulate(tmp_path)
    arm = sim.drivers["arm"]
    run_arm(sim, [0, 0.4, 0, 0, 0, 0], 3)
    stopped = arm.read()
    assert stopped.stop is Stop.PROTECTIVE
    assert sim.truth("arm").z > 0
    run_arm(sim, [0, -0.4, 0, 0, 0, 0], 0.3)
    arm.reset()
    sim.step(0.3)
    assert arm.read().q == pytest.approx(stopped.q, abs=1e-3)
    run_arm(sim, [0, -0.4, 0, 0, 0, 0], 0.5)
    assert arm.read().stop is None
    assert arm.read().q[1] < stopped.q[1] - 0.15


def test_an_emergency_stop_brakes_and_outlasts_a_reset(tmp_path):
    sim = simulate(tmp_path, "events: [{at: 0.2 s, fault: emergency_stop}]")
    run_arm(sim, PAN, 0.7)
    sim.drivers["arm"].reset()
    state = sim.drivers["arm"].read()
    assert state.stop is Stop.EMERGENCY
    assert abs(state.dq[0]) < 1e-3


def test_a_command_that_is_not_finite_is_refused(tmp_path):
    with pytest.raises(DeviceFault, match="finite"):
        simulate(tmp_path).drivers["arm"].command_velocity(np.full(6, np.nan), 0.1)


def test_a_hand_moves_the_tool_only_in_freedrive_and_not_through_the_table(tmp_path):
    sim = simulate(tmp_path)
    start, target = sim.truth("arm"), pointing_down(0.45, -0.1, 0.2)
    sim.guide("arm", target)
    sim.step(0.5)
    assert sim.truth("arm").distance_to(start)[0] < 1e-5
    take_to(sim, target, 4)
    assert sim.truth("arm").distance_to(target) == pytest.approx((0, 0), abs=5e-4)
    take_to(sim, target.shifted((0, 0, -0.25)))
    state = sim.drivers["arm"].read()
    assert state.stop is None
    assert 5 < state.wrench[2] < 30


def test_only_a_franka_has_impedance_and_it_pushes_like_a_spring(tmp_path):
    assert not isinstance(simulate(tmp_path).drivers["arm"], Impedance)
    sim = simulate(tmp_path, cell=FRANKA)
    arm = sim.drivers["arm"]
    take_to(sim, pointing_down(0.5, 0, 0.04), 5)
    for _ in range(200):
        arm.command_impedance(pointing_down(0.5, 0, 0.009 - 0.02), (800.0, 30.0), 0.05)
        sim.step(0.01)
    assert arm.read().wrench[2] == pytest.approx(16, abs=1.5)
    sim.step(0.5)
    assert np.abs(arm.read().dq).max() < 1e-3


def test_a_base_drives_an_arc_with_its_arms_and_its_odometry_drifts(tmp_path):
    cell = """
devices:
  base: {model: husky}
  left: {model: ur3e, on: base, pose: {xyz: [-0.25, 0, 0.39]}}
  right: {model: panda, on: base, pose: {xyz: [0.3, 0, 0.39]}}
"""
    sim = simulate(tmp_path, "bases: {base: {distance_drift: 5 %}}", cell)
    sim.drivers["base"].command_velocity((0.5, 0.5), 2.0)
    sim.step(3)
    true, seen = sim.truth("base"), sim.drivers["base"].read()
    assert (true.x, true.y, true.rpy[2]) == pytest.approx((np.sin(1), 1 - np.cos(1), 1), abs=0.03)
    assert (seen.x, seen.y, seen.speed) == pytest.approx(
        (1.05 * true.x, 1.05 * true.y, 0), abs=1e-3
    )
    assert [sim.drivers[name].read().stop for name in ("base", "left", "right")] == [None] * 3
