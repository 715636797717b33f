import itertools

import numpy as np
import pytest
import trimesh

from sapwood.core.errors import DeviceFault
from sapwood.drivers.sim.script_specs import OperatorAction
from sapwood.perception.shapes.catalogue import SHAPES
from support.sim import simulate

ANYWHERE = "{xyz: [{between: [0.3, 0.7]}, {between: [-0.4, 0]}, 0], rpy: [0, 0, {between: [0, 6]}]}"
PARTS = f"""
objects:
  part: {{shape: random, count: 6, pose: {ANYWHERE}}}
  bin: {{shape: bin, size: [0.15, 0.15, 0.1], fixed: true, pose: {ANYWHERE}}}
goal: [on: [part, table]]
"""


def positions(sim):
    return np.array([sim.truth(f"part_{n + 1}").position for n in range(6)])


@pytest.mark.parametrize("seed", range(8))
def test_random_parts_lie_apart_on_the_table_and_never_in_the_bin(tmp_path, seed):
    sim = simulate(tmp_path, PARTS, seed=seed)
    start = positions(sim)
    assert sim.time == 0
    assert sim.judge().met
    assert positions(sim) == pytest.approx(start, abs=1e-3)
    assert min(np.linalg.norm(a - b) for a, b in itertools.combinations(start, 2)) > 0.03


def test_a_seed_gives_the_same_trial_whatever_ran_before(tmp_path):
    first, other, again = (positions(simulate(tmp_path, PARTS, seed=seed)) for seed in (3, 4, 3))
    assert np.array_equal(first, again)
    assert not np.allclose(first, other)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("z", [-0.01, 0.3])
def test_every_shape_comes_to_rest_on_the_table(tmp_path, shape, z):
    sim = simulate(
        tmp_path, f"objects: {{a: {{shape: {shape}, pose: {{xyz: [0.5, -0.35, {z}]}}}}}}"
    )
    points = sim.truth("a").apply(sim.shape("a").mesh.vertices)
    assert points[:, 2].min() == pytest.approx(0, abs=5e-4)
    assert (points.min(axis=0) + points.max(axis=0))[:2] / 2 == pytest.approx(
        (0.5, -0.35), abs=4e-3
    )


def test_a_y_up_mesh_in_millimetres_with_a_far_origin_stands_where_it_is_put(tmp_path, monkeypatch):
    monkeypatch.setenv("SAPWOOD_CACHE", str(tmp_path))
    trimesh.creation.box((40, 90, 30)).apply_translation((500, -70, 8)).export(tmp_path / "a.stl")
    part = "{mesh: a.stl, scale: 0.001, up: y, pose: {xyz: [0.5, -0.2, 0]}}"
    sim = simulate(tmp_path, f"objects: {{a: {part}}}\ngoal: [upright: a]")
    points = sim.truth("a").apply(sim.shape("a").mesh.vertices)
    assert points.min(axis=0) == pytest.approx((0.48, -0.215, 0), abs=3e-4)
    assert points.max(axis=0) == pytest.approx((0.52, -0.185, 0.09), abs=3e-4)
    assert sim.judge().met


MJCF = """<mujoco><worldbody><body pos="1 2 3"><freejoint/><geom type="box" size=".05 .05 .02"/>
<body pos="0 0 .03"><joint/><geom type="box" size=".02 .02 .01"/></body></body>
</worldbody></mujoco>"""
URDF = """<robot name="a"><link name="base"><collision><geometry><box size=".1 .1 .04"/></geometry>
</collision></link></robot>"""


@pytest.mark.parametrize(
    ("name", "text"), [("a.xml", MJCF), ("a.urdf", URDF)], ids=["mjcf", "urdf"]
)
def test_a_model_file_is_an_object(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    part = f"{{model: {name}, count: 2, mass: 0.3, pose: {ANYWHERE}}}"
    sim = simulate(tmp_path, f"objects: {{a: {part}}}\ngoal: [on: [a, table], upright: a]")
    assert sim.truth("a_2").z == pytest.approx(0, abs=5e-4)
    assert sim.judge().met


def test_an_object_replaces_the_obstacle_of_its_name(tmp_path):
    table = "table: {shape: box, size: [1.6, 1.2, 0.02]}"
    sim = simulate(tmp_path, f"objects: {{{table}, a: {{shape: box, pose: {ANYWHERE}}}}}")
    assert sim.truth("a").z == pytest.approx(-0.02, abs=5e-4)


def test_events_play_a_handshake_and_the_operator(tmp_path):
    events = """
events:
  - {when: {start: true}, after: 0.5 s, set_input: {done: true}}
  - {when: {start: false}, set_input: {done: false}}
  - {at: 1 s, every: 2 s, answer: yes}
  - {at: 2 s, operator: acknowledge}
  - {at: 4 s, fault: stale_state, device: io}
"""
    sim = simulate(tmp_path, events)
    io, seen = sim.drivers["io"], []
    assert sim.expects("acknowledge")
    for value in (True, False, True):
        io.write(1, value)
        for _ in range(2):
            sim.step(0.4)
            seen.append(io.read().inputs[0])
    assert seen == [False, True, False, False, False, True]
    sim.step(2)
    yes = OperatorAction("answer", "yes")
    assert sim.operator_actions() == [yes, OperatorAction("acknowledge"), yes]
    assert not sim.operator_actions()
    assert not sim.expects("acknowledge")
    assert (io.read().stamp, sim.drivers["arm"].read().stamp) == (4, 4.4)


def test_events_move_hide_and_show_objects_that_have_fallen_asleep(tmp_path):
    scene = """
objects:
  shelf: {shape: box, size: [0.2, 0.2, 0.1], fixed: true, pose: {xyz: [0.5, -0.3, 0]}}
  a: {shape: box, pose: {xyz: [0.5, -0.3, 0.1]}}
  b: {shape: box, hidden: true, pose: {xyz: [0.5, 0.3, 0]}}
events:
  - {at: 1, hide: shelf}
  - {at: 2, show: b}
  - {at: 3, move: {object: a, to: {xyz: [0.7, 0, 0]}}}
goal: [on: [b, table]]
"""
    sim = simulate(tmp_path, scene)
    assert sim.judge().reasons == ("b is hidden",)
    assert sim.truth("a").z == pytest.approx(0.1, abs=1e-3)
    sim.step(2)
    assert sim.truth("a").z == pytest.approx(0, abs=1e-3)
    sim.step(1)
    assert sim.truth("a").position == pytest.approx((0.7, 0, 0), abs=1e-3)
    assert sim.judge().met


def test_uneven_steps_add_up(tmp_path):
    sim = simulate(tmp_path)
    for _ in range(500):
        sim.step(0.002)
    assert sim.time == 1


@pytest.mark.parametrize("speed", [1e3, np.nan])
def test_an_unstable_simulation_is_an_error_and_leaves_no_file(tmp_path, monkeypatch, speed):
    monkeypatch.chdir(tmp_path)
    sim = simulate(tmp_path, PARTS)
    sim._physics.data.qvel[-6] = speed
    with pytest.raises(DeviceFault, match="unstable"):
        sim.step(0.01)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cell.yaml", "scene.yaml"]


def test_an_object_on_an_arm_goes_with_the_flange(tmp_path):
    sim = simulate(tmp_path, "objects: {a: {shape: board, on: arm, pose: {xyz: [0, 0, 0.2]}}}")
    sim.drivers["arm"].command_velocity(np.full(6, 0.2), 1.0)
    sim.step(1.5)
    assert (sim.truth("arm").inverse() @ sim.truth("a")).position == pytest.approx((0, 0, 0.045))
