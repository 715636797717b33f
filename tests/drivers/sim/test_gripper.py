import numpy as np
import pytest

from support.sim import CELL, FRANKA, pick, run_arm, simulate


def scene(part, rest=""):
    return f"objects: {{part: {{{part}, pose: {{xyz: [0.5, 0, 0]}}}}}}\ngoal: [held: part]\n{rest}"


def in_hand(sim):
    return sim.truth("arm").inverse() @ sim.truth("part")


def test_the_fingers_travel_at_their_speed_and_say_when_they_have_arrived(tmp_path):
    sim = simulate(tmp_path)
    gripper = sim.drivers["gripper"]
    gripper.move(0.02, 0.1)
    assert gripper.read().moving
    sim.step(0.3)
    assert gripper.read().width == pytest.approx(0.055, abs=0.002)
    sim.step(0.6)
    assert (gripper.read().width, gripper.read().moving) == (pytest.approx(0.02, abs=1e-4), False)
    gripper.grasp(40, 0.1)
    gripper.halt()
    sim.step(0.5)
    assert gripper.read().width == pytest.approx(0.02, abs=1e-4)
    gripper.grasp(235, 0.1)
    sim.step(0.5)
    assert (gripper.read().width, gripper.read().moving) == (pytest.approx(0, abs=1e-4), False)


@pytest.mark.parametrize("cell", [CELL, FRANKA], ids=["robotiq", "franka"])
def test_a_heavy_bottle_does_not_creep_even_after_a_halt(tmp_path, cell):
    sim = simulate(tmp_path, scene("shape: cylinder, radius: 3 cm, height: 0.2, mass: 0.6"), cell)
    pick(sim, 0.5, 0, 0.175)
    sim.drivers["gripper"].halt()
    before = in_hand(sim)
    sim.step(30)
    assert sim.truth("part").z > 0.14
    assert in_hand(sim).distance_to(before)[0] < 3e-4
    assert sim.judge().met


@pytest.mark.parametrize("shape", ["mug", "bowl"])
@pytest.mark.parametrize("seed", range(3))
def test_a_thin_rim_stays_gripped_while_the_arm_swings(tmp_path, shape, seed):
    sim = simulate(tmp_path, scene(f"shape: {shape}, wall: 2 mm"), seed=seed)
    points = sim.truth("part").apply(sim.shape("part").mesh.vertices)
    rim = points[points[:, 2] > points[:, 2].max() - 0.02]
    x, y, _ = rim[rim[:, 1].argmax()]
    pick(sim, x, y - 0.007, points[:, 2].max() - 0.008)
    before = in_hand(sim)
    for sign in (1, -1, 1, -1):
        run_arm(sim, sign * np.array([0.4, 0, 0, 0, 0.2, 0.4]), 0.5)
    distance, angle = in_hand(sim).distance_to(before)
    assert sim.truth("part").z > 0.1
    assert distance < 0.003
    assert angle < np.radians(4)


@pytest.mark.parametrize(("force", "held"), [(20, False), (40, True)])
def test_friction_carries_only_what_the_force_allows(tmp_path, force, held):
    sim = simulate(
        tmp_path, scene("shape: box, size: [4 cm, 4 cm, 5 cm], mass: 1.2, friction: 0.2")
    )
    pick(sim, 0.5, 0, 0.03, force)
    assert (sim.truth("part").z > 0.1) == held


def test_a_slipping_grip_drops_the_part(tmp_path):
    sim = simulate(tmp_path, scene("shape: box", "events: [{at: 10 s, fault: grip_slip}]"))
    pick(sim, 0.5, 0, 0.025)
    assert sim.truth("part").z > 0.1
    sim.step(2)
    assert sim.drivers["gripper"].read().width < 0.001
    assert sim.judge().reasons == ("part is not between the fingers of a gripper",)
