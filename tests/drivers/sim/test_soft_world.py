import numpy as np
import pytest
import trimesh

from sapwood.core.errors import DeviceFault
from sapwood.core.problems import InvalidInput
from sapwood.perception.cloud_files import read_cloud, write_cloud
from support.sim import CELL, load, pick, pointing_down, simulate, take_to

SPONGE = """
objects:
  sponge:
    shape: box
    size: [0.2, 0.07, 0.05]
    soft: {young: 10 kPa, pinned: -x}
    pose: {xyz: [0.5, 0, 0]}
"""
WATCHED = CELL.replace(
    "  io:",
    "  side: {model: realsense_d435, resolution: [320, 240],"
    " pose: {xyz: [0.5, -0.5, 0.4], rpy: [-128 deg, 0, 0]}}\n  io:",
)


def nodes(sim, name="sponge"):
    return sim.soft.flexes[name].nodes


def test_closed_jaws_hold_it_and_feel_it_until_they_open(tmp_path):
    sim = simulate(tmp_path, SPONGE)
    rest, arm, gripper = nodes(sim), sim.drivers["arm"], sim.drivers["gripper"]
    take_to(sim, pointing_down(0.58, 0, 0.04), 4.0)
    assert np.abs(nodes(sim) - rest).max() < 0.001
    gripper.grasp(40, 0.15)
    sim.step(0.8)
    assert gripper.read().width == pytest.approx(0.012, abs=0.001)
    take_to(sim, pointing_down(0.61, 0, 0.05), 1.5)
    pinned = rest[:, 0] < 0.41
    assert np.array_equal(nodes(sim)[pinned], rest[pinned])
    stretch = nodes(sim)[:, 0].max() - rest[:, 0].max()
    assert stretch > 0.015
    hooke = 10_000 * 0.07 * 0.05 * stretch / 0.16
    assert arm.read().wrench[0] == pytest.approx(hooke, rel=0.4)  # The base faces -x.
    gripper.move(0.08, 0.15)
    sim.step(1.5)
    assert np.abs(nodes(sim) - rest)[:, 0].max() < 0.003
    assert np.abs(arm.read().wrench[:3]).max() < 0.7


def test_jaws_that_close_just_over_it_hold_nothing(tmp_path):
    sim = simulate(tmp_path, SPONGE)
    rest = nodes(sim)
    pick(sim, 0.58, 0, 0.074)
    assert sim.drivers["gripper"].read().width < 0.001
    assert np.abs(nodes(sim) - rest).max() < 0.001


def test_a_rigid_block_rests_on_it_and_dents_it(tmp_path):
    block = "  block: {shape: box, size: [0.06, 0.06, 0.03], mass: 0.2, pose: {xyz: [0.53, 0, 0]}}"
    sim = simulate(tmp_path, SPONGE + block)
    sim.step(1.0)
    assert 0.04 < sim.truth("block").z < 0.052
    under = np.linalg.norm(sim.soft.items["sponge"].shape.nodes - (0.53, 0, 0.05), axis=1).argmin()
    assert 0.04 < nodes(sim)[under, 2] < 0.0505


def test_it_drapes_over_a_fixed_object(tmp_path):
    sim = simulate(
        tmp_path,
        """
objects:
  bar: {shape: box, size: [0.05, 0.2, 0.03], fixed: true, pose: {xyz: [0.5, 0, 0]}}
  sheet: {shape: tissue, size: [0.25, 0.1, 0.008], soft: {young: 2000}, pose: {xyz: [0.5, 0, 0.03]}}
""",
    )
    x, _, z = nodes(sim, "sheet").T
    assert z[np.abs(x - 0.5) < 0.02].min() > 0.028
    assert -0.002 < z[np.abs(x - 0.5) > 0.11].min() < 0.01


def test_crushing_it_is_an_error(tmp_path):
    sim = simulate(tmp_path, SPONGE.replace("10 kPa", "1 kPa"))
    take_to(sim, pointing_down(0.46, 0, 0.04), 4.0)
    sim.drivers["gripper"].grasp(40, 0.15)
    sim.step(0.8)
    with pytest.raises(DeviceFault, match=r"unstable.*sponge"):
        take_to(sim, pointing_down(0.36, 0, 0.025), 2.0)


def test_a_drawn_goal_leaves_no_trace_and_is_not_met_by_doing_nothing(tmp_path):
    sim = simulate(tmp_path, SPONGE + "goal: [{shaped: {object: sponge}}]", WATCHED, seed=1)
    rest = nodes(sim)
    told = sim.brief({"goal": None}, tmp_path / "run")
    assert list(told) == ["goal"]
    assert len(read_cloud(tmp_path / "run-goal.ply")) > 500
    assert np.array_equal(nodes(sim), rest)
    verdict = sim.judge()
    assert not verdict.met
    assert verdict.measures["true_rms"] == pytest.approx(verdict.measures["start_rms"], rel=0.05)
    assert verdict.measures["floor_rms"] < 0.004 < verdict.measures["true_node_rms"]


def test_a_closed_mesh_is_made_soft_and_an_open_one_is_refused(tmp_path):
    ball = trimesh.creation.icosphere(2, 0.04)
    ball.export(tmp_path / "ball.stl")
    scene = "objects: {ball: {mesh: ball.stl, soft: {spacing: 2 cm}, pose: {xyz: [0.5, 0, 0]}}}"
    assert np.ptp(nodes(simulate(tmp_path, scene), "ball")[:, 0]) == pytest.approx(0.08, abs=0.005)
    ball.update_faces(ball.triangles_center[:, 2] > 0)
    ball.export(tmp_path / "ball.stl")
    with pytest.raises(InvalidInput, match="not closed"):
        simulate(tmp_path, scene)


@pytest.mark.parametrize(
    ("scene", "message"),
    [
        ("objects: {a: {shape: tissue, pose: {}}}", "always soft"),
        ("objects: {a: {shape: mug, soft: {}, pose: {}}}", "cannot be soft"),
        ("objects: {a: {shape: box, soft: {}, count: 2, pose: {}}}", "takes no `count`"),
        ("objects: {a: {shape: tube, soft: {}, width: 0.1, pose: {}}}", "has no `width`"),
        ("objects: {a: {shape: box, soft: {young: 5}, pose: {}}}", "500"),
        (SPONGE + "goal: [{held: sponge}]", "not for soft objects"),
        (SPONGE + "goal: [{shaped: {object: spong}}]", "unknown soft object"),
        (SPONGE + "events: [{at: 1, hide: sponge}]", "cannot act on a soft object"),
    ],
)
def test_mistakes_are_named(tmp_path, scene, message):
    with pytest.raises(InvalidInput, match=message):
        load(tmp_path, scene)


@pytest.mark.parametrize(("seconds", "met"), [(3.0, True), (0.3, False)])
def test_a_shape_counts_after_it_is_let_go_only_if_it_was_held_long_enough(
    tmp_path, monkeypatch, seconds, met
):
    goal = "goal: [shaped: {object: sponge, held_for: 1.5 s, cameras: [side]}]"
    sim = simulate(tmp_path, SPONGE + goal, WATCHED)
    take_to(sim, pointing_down(0.58, 0, 0.04), 4.0)
    sim.drivers["gripper"].grasp(40, 0.15)
    sim.step(0.8)
    monkeypatch.setattr("sapwood.drivers.sim.soft_world.CALM", 0.0)  # As if the solver chattered.
    take_to(sim, pointing_down(0.58, 0.06, 0.07), 1.5)
    sim.step(seconds)
    stretched = sim.soft.flexes["sponge"].strain
    bent = sim.soft.flexes["sponge"].shape.surface(nodes(sim))
    write_cloud(tmp_path / "goal.ply", sim.drivers["side"].points_on(bent, None))
    sim.brief({"goal": tmp_path / "goal.ply"}, tmp_path / "stem")
    sim.drivers["gripper"].move(0.08, 0.15)
    sim.step(1.0)
    assert nodes(sim)[:, 1].max() < 0.06
    assert sim.judge().reasons == (() if met else ("sponge was never held still for 1.5 s",))
    if met:
        assert sim.judge().measures["true_strain"] == pytest.approx(stretched, abs=0.01)
        assert stretched > sim.soft.flexes["sponge"].strain + 0.05
