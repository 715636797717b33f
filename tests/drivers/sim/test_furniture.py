import numpy as np
import pytest

from sapwood.core.geometry import Pose
from sapwood.core.problems import InvalidInput
from sapwood.perception.shapes.articulated.catalogue import CATEGORIES
from support.furniture import FACING, pull, write_cupboard
from support.sim import load, simulate, take_to

CHEST = (
    "shape: drawers, parts: 2, size: [0.4, 0.5, 0.7], handle: bar, resistance: 4 N, "
    "pose: {xyz: [0.95, 0, 0]}"
)
CUPBOARD = "model: mobility.urdf, scale: 0.5, fixed: true, pose: {xyz: [0.9, 0, 0.2]}"
FLAP = """<mujoco><worldbody><geom type="box" size=".2 .2 .2" pos="0 0 .2"/>
<body name="door" pos="-.21 .2 .2"><joint axis="0 0 1" range="-90 0" ref="{ref}"/>
<geom type="box" size=".01 .2 .2" pos="0 -.2 0" margin=".001"/></body></worldbody></mujoco>"""


def scene(cabinet, goal="opened: cabinet", others=""):
    return f"objects: {{cabinet: {{{cabinet}}}, {others}}}\ngoal: [{{{goal}}}]"


def pulled_chest(tmp_path, settings="", goal="opened: cabinet"):
    sim = simulate(tmp_path, scene(f"{CHEST}, {settings}", goal), FACING)
    grip = sim.truth("cabinet") @ sim.furniture("cabinet").parts[0].handle.grip
    pull(sim, grip.position, (0, 0, -1), 0.22)
    return sim


def test_a_gripper_opens_a_drawer_by_its_handle(tmp_path):
    goal = "opened: cabinet}, {released: cabinet}, {gentle: [cabinet, 2 N]"
    sim = pulled_chest(tmp_path, goal=goal)
    travel = sim.furniture("cabinet").parts[0].travel
    assert sim.openings("cabinet")["drawer_1"] * travel == pytest.approx(0.22, abs=0.015)
    assert sim.openings("cabinet")["drawer_2"] == pytest.approx(0, abs=1e-4)
    verdict = sim.judge()
    assert verdict.reasons[0] == "gripper is still touching cabinet"
    assert verdict.reasons[1].endswith("more than 2 N")
    assert 4 < verdict.measures["peak_contact_force"] < 60
    sim.drivers["gripper"].move(0.08, 0.1)
    sim.step(1.0)
    assert len(sim.judge().reasons) == 1


@pytest.mark.parametrize(
    ("settings", "share", "least_force"),
    [
        ("locked: true", 0, 10),
        ("handle_friction: 0.01, friction: 1", 0, 0.5),
        ("jams_at: 20 %", 0.2, 10),
    ],
)
def test_a_drawer_that_cannot_be_opened(tmp_path, settings, share, least_force):
    sim = pulled_chest(tmp_path, settings)
    assert sim.openings("cabinet")["drawer_1"] == pytest.approx(share, abs=0.02)
    assert sim.judge().measures["peak_contact_force"] > least_force
    assert "is not opened to 50%" in sim.judge().reasons[0]


@pytest.mark.parametrize(
    ("start", "goal", "met"),
    [
        (0.5, "opened: cabinet", True),
        (0.49, "opened: cabinet", False),
        (0.6, "opened: cabinet, by: 70 %", False),
        (0.6, "opened: cabinet, part: drawer_1", False),
        (0.6, "closed: cabinet, part: drawer_1", True),
        (0.02, "closed: cabinet", True),
        (0.05, "closed: cabinet", False),
        (0.05, "closed: cabinet, within: 2 cm", True),
    ],
)
def test_goals(tmp_path, start, goal, met):
    text = scene(f"{CHEST}, open: {start}, part: drawer_2", goal)
    assert simulate(tmp_path, text, FACING).judge().met == met


@pytest.mark.parametrize("goal", ["opened", "closed"])
def test_a_box_is_neither_opened_nor_closed(tmp_path, goal):
    sim = simulate(tmp_path, scene("shape: box, pose: {xyz: [0.6, 0, 0]}", f"{goal}: cabinet"))
    assert sim.judge().reasons == ("cabinet has no door, drawer or lid",)


@pytest.mark.parametrize("shape", CATEGORIES)
def test_a_part_stays_where_it_starts(tmp_path, shape):
    text = scene(f"shape: {shape}, open: 0.6, pose: {{xyz: [1.5, 0.1, 0]}}")
    sim = simulate(tmp_path, text, FACING, seed=5)
    sim.step(1.0)
    assert max(sim.openings("cabinet").values()) == pytest.approx(0.6, abs=1e-3)
    assert sim.truth("cabinet").position == pytest.approx([1.5, 0.1, 0])


def test_an_object_starts_in_a_drawer_and_comes_out_with_it(tmp_path):
    others = "toy: {shape: box, inside: cabinet.drawer_1, pose: {xyz: [0, 5 cm, 0]}}"
    sim = simulate(tmp_path, scene(CHEST, "inside: [toy, cabinet]", others), FACING)
    top = sim.furniture("cabinet").parts[0]
    before = sim.truth("toy").position
    assert before[1:] == pytest.approx([0.05, top.space[0, 2]], abs=0.002)
    assert sim.judge().met
    pull(sim, (sim.truth("cabinet") @ top.handle.grip).position, (0, 0, -1), 0.2)
    assert before[0] - sim.truth("toy").x == pytest.approx(0.2, abs=0.02)


def test_an_object_that_does_not_fit_inside_is_refused(tmp_path):
    others = "pole: {shape: cylinder, height: 0.8, inside: cabinet}"
    with pytest.raises(InvalidInput, match="'pole' does not fit inside cabinet"):
        simulate(tmp_path, scene(CHEST, others=others), FACING)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (scene(f"{CHEST}, hinge: left"), "the shape 'drawers' has no `hinge`"),
        (scene(f"{CHEST}, open: 50"), "not a share of the travel"),
        (scene(f"{CHEST}, radius: 0.1"), "has no `radius`"),
        (scene(f"{CHEST}, scale: 2"), "takes no `scale`"),
        (scene(f"{CHEST}, part: drawer_1"), "names the part that starts open"),
        (scene(CHEST, "opened: cabinet, part: drawer_3"), "has no part 'drawer_3'"),
        (scene(CHEST, "closed: cabinet, by: 0.5"), "takes no `by`"),
        (scene(CHEST, "gentle: [cabnet, 5 N]"), "unknown object 'cabnet'"),
        (scene(CHEST.replace("0.7]", "{between: [0.1, 0.7]}]")), "too small for its doors"),
        (scene("shape: box, locked: true, pose: {}"), "the shape 'box' has no `locked`"),
        (scene(CHEST, others="a: {shape: box, inside: cabinet.lid}"), "has no part 'lid'"),
        (scene(CHEST, others="a: {shape: box, inside: a}"), "nothing can start inside 'a'"),
    ],
)
def test_mistakes_show_when_the_scene_is_read(tmp_path, text, message):
    with pytest.raises(InvalidInput, match=message):
        load(tmp_path, text, FACING)


def test_a_urdf_cupboard_is_hollow_and_opens_by_its_handle(tmp_path):
    write_cupboard(tmp_path)
    others = "toy: {shape: box, inside: cabinet, pose: {xyz: [5 cm, 0, 3 cm]}}"
    sim = simulate(tmp_path, scene(CUPBOARD, others=others), FACING)
    assert sim.openings("cabinet") == {"joint_0": pytest.approx(0, abs=1e-4)}
    assert np.ptp(sim.shape("cabinet").mesh.vertices, axis=0) == pytest.approx(
        [0.375, 0.4, 0.52], abs=1e-4
    )
    assert sim.truth("toy").z == pytest.approx(0.2225, abs=0.002)
    tool, hinge = pull(sim, (0.72, -0.15, 0.45), (0, -1, 0), 0), Pose().shifted((0.7875, 0.2, 0))
    for angle in np.radians(np.linspace(0, -20, 41)):
        take_to(sim, hinge @ Pose.from_xyz_rpy(rpy=(0, 0, angle)) @ hinge.inverse() @ tool, 0.2)
    assert sim.openings("cabinet")["joint_0"] * 90 == pytest.approx(20, abs=2)


def test_a_door_that_reaches_the_table_does_not_drag_on_it(tmp_path):
    (tmp_path / "flap.xml").write_text(FLAP.format(ref=0))
    text = scene("model: flap.xml, fixed: true, open: 0.3, pose: {xyz: [0.9, 0, 0]}")
    physics = simulate(tmp_path, text, FACING)._physics
    with physics.awake():
        assert physics.data.ncon == 0


def limits_of(sim, joint):
    return sim.physics.model.joint(f"scene:cabinet/{joint}").range


@pytest.mark.parametrize(
    ("joint", "limits"),
    [
        ('axis="0 0 1"', np.radians([-120, 0])),
        ('axis="0 0 -1"', np.radians([0, 120])),
        ('axis="0 0 1" range="-180 180"', np.radians([-120, 0])),
        ('axis="0 0 1" range="-90 90"', np.radians([-90, 0])),
        ('axis="0 0 1" range="-150 10"', np.radians([-150, 0])),
        ('axis="1 0 0" type="slide"', [-0.3, 0]),
    ],
)
def test_a_part_without_stops_opens_away_from_its_frame(tmp_path, joint, limits):
    written = FLAP.format(ref=0).replace('axis="0 0 1" range="-90 0"', joint)
    (tmp_path / "flap.xml").write_text(written)
    text = scene("model: flap.xml, fixed: true, open: 0.4, pose: {xyz: [1.2, 0, 0]}")
    sim = simulate(tmp_path, text, FACING)
    assert limits_of(sim, "door") == pytest.approx(limits)
    assert sim.openings("cabinet") == {"door": pytest.approx(0.4, abs=1e-3)}


def test_a_wheel_is_given_no_stops(tmp_path):
    written = FLAP.format(ref=0).replace('axis="0 0 1" range="-90 0"', 'axis="1 0 0" pos="0 -.2 0"')
    (tmp_path / "flap.xml").write_text(written)
    sim = simulate(tmp_path, scene("model: flap.xml, fixed: true, pose: {xyz: [1.2, 0, 0.2]}"))
    assert sim.openings("cabinet") == {}
    assert not limits_of(sim, "door").any()


@pytest.mark.parametrize(
    ("settings", "degrees"),
    [("jams_at: 0.3", [-27, 0]), ("open: 0.5, jams_at: 0.3", [-90, -27]), ("locked: true", [0, 0])],
)
def test_a_door_that_is_written_in_degrees_jams_where_it_is_told_to(tmp_path, settings, degrees):
    (tmp_path / "flap.xml").write_text(FLAP.format(ref=0))
    text = scene(f"model: flap.xml, fixed: true, {settings}, pose: {{xyz: [1.2, 0, 0]}}")
    sim = simulate(tmp_path, text, FACING)
    assert np.degrees(limits_of(sim, "door")) == pytest.approx(degrees, abs=0.1)


def test_a_door_that_is_modelled_ajar_starts_so(tmp_path):
    (tmp_path / "flap.xml").write_text(FLAP.format(ref=-27))
    sim = simulate(tmp_path, scene("model: flap.xml, fixed: true, pose: {xyz: [0.9, 0, 0]}"))
    assert sim.openings("cabinet") == {"door": pytest.approx(0.3, abs=1e-3)}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("</robot>", "", "not well-formed XML"),
        ('version="1.0"', 'version="1.0" encoding="none"', "not well-formed XML"),
        ("door.obj", "gone.obj", "the mesh gone.obj of link 'link_0' is missing"),
        ('name="joint_0"', 'name="joint_9"', "has no part 'joint_0'"),
        ('<parent link="base"/>', '<parent link="nowhere"/>', "cannot load mobility.urdf"),
    ],
)
def test_a_broken_urdf_is_refused(tmp_path, old, new, message):
    path = write_cupboard(tmp_path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InvalidInput, match=message):
        simulate(tmp_path, scene(CUPBOARD, "opened: cabinet, part: joint_0"), FACING)
