import math

import mujoco
import pytest

from sapwood.core.problems import InvalidInput
from sapwood.drivers.cell import load_cell
from sapwood.drivers.robots.assembly import arm_joints, build_spec

MJCF = """<mujoco>
  <option integrator="implicitfast" timestep="0.01"/>
  <default>
    <joint range="-90 90"/><motor forcerange="-30 30"/>
    <default class="wide"><joint range="-170 170"/></default>
  </default>
  <worldbody>
    <geom type="plane" size="1 1 1"/>
    <body name="base"><geom size="0.1"/><site name="base"/>
      <body name="one" pos="0 0 0.1"><joint name="pan" class="wide"/><geom size="0.1"/>
        <body name="two" pos="0.3 0 0"><joint name="lift" axis="0 1 0"/><geom size="0.05"/>
          <site name="attachment_site" pos="0.2 0 0" euler="0 90 0"/>
          <body name="thumb" pos="0.2 0 0"><joint name="grip" type="slide"/>
            <geom size="0.01"/>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <include file="drives.xml"/>
  <keyframe><key name="home" qpos="0.5 -0.25 0"/></keyframe>
</mujoco>"""
DRIVES = '<mujoco><actuator><motor joint="pan"/><motor joint="grip"/></actuator></mujoco>'

LINK = """<link name="{}"><collision><geometry>{}</geometry></collision><inertial><mass value="1"/>
<inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial></link>"""
BALL, MESH = '<sphere radius="0.1"/>', '<mesh filename="package://bot/meshes/tip.obj"/>'
URDF = f"""<robot name="bot">
  {LINK.format("base", BALL)}{LINK.format("one", BALL)}{LINK.format("two", MESH)}
  <link name="tip"/>
  <joint name="pan" type="continuous">
    <parent link="base"/><child link="one"/><origin xyz="0 0 0.1"/><axis xyz="0 0 1"/>
  </joint>
  <joint name="lift" type="revolute">
    <parent link="one"/><child link="two"/><origin xyz="0.3 0 0"/><axis xyz="0 1 0"/>
    <limit lower="-1" upper="2" velocity="1.5" effort="40"/>
  </joint>
  <joint name="end" type="fixed">
    <parent link="two"/><child link="tip"/><origin xyz="0.2 0 0" rpy="0 1.5707963268 0"/>
  </joint>
</robot>"""
TETRAHEDRON = "v 0 0 0\nv .1 0 0\nv 0 .1 0\nv 0 0 .1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"


@pytest.fixture
def load(tmp_path):
    (tmp_path / "bot/meshes").mkdir(parents=True)
    (tmp_path / "bot/meshes/tip.obj").write_text(TETRAHEDRON)
    (tmp_path / "bot/drives.xml").write_text(DRIVES)

    def write_and_load(text, settings="", others=""):
        name = "bot/arm.urdf" if text.startswith("<robot") else "bot/arm.xml"
        (tmp_path / name).write_text(text)
        (tmp_path / "cell.yaml").write_text(
            f"devices:\n  arm:\n    model: {name}\n    {settings}\n  {others}"
        )
        return load_cell(tmp_path / "cell.yaml")

    return write_and_load


def test_mjcf_limits_come_through_classes_degrees_and_includes(load):
    arm = load(MJCF).arms["arm"].description
    assert arm.joint_names == ("pan", "lift")
    assert arm.upper == pytest.approx([math.radians(170), math.pi / 2])
    assert (arm.max_torques[0], arm.home, arm.driver) == (30, (0.5, -0.25), None)


def test_urdf_limits_are_read(load):
    arm = load(URDF).arms["arm"].description
    assert (arm.lower, arm.upper) == ((-math.tau, -1), (math.tau, 2))
    assert (arm.max_speeds[1], arm.max_torques[1]) == (1.5, 40)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("text", [MJCF, URDF], ids=["mjcf", "urdf"])
@pytest.mark.parametrize("gripper", ["", "hand: {model: robotiq_2f85, on: arm}"])
def test_the_file_becomes_an_arm_of_the_cell(load, text, gripper):
    cell = load(text, "pose: {xyz: [0, 0, 1]}", gripper)
    model = build_spec(cell).compile()
    data = mujoco.MjData(model)
    data.joint("arm/pan").qpos = math.pi / 2
    mujoco.mj_forward(model, data)
    assert data.site("arm/tool").xpos == pytest.approx([0, 0.655 if gripper else 0.5, 1.1])
    assert (model.nq, model.nu, data.ncon) == (4 if gripper else 2, 0, 0)
    assert model.joint(arm_joints(cell, "arm")[1]).range[1] == pytest.approx(
        cell.arms["arm"].description.upper[1]
    )


def test_joints_or_a_flange_can_end_the_arm_sooner(load):
    for settings in ("joints: [pan]", "flange: one"):
        assert load(MJCF, settings).arms["arm"].description.joint_names == ("pan",)


@pytest.mark.parametrize(
    ("text", "settings", "line", "words"),
    [
        (MJCF, "flange: attachment", 4, "Did you mean 'attachment_site'"),
        (MJCF, "flange: thumb", 4, "'grip' of arm.xml is not a hinge"),
        (MJCF, "flange: base", 4, "no joint moves"),
        (MJCF, "joints: [lift, pan]", 4, "Those are [pan, lift]"),
        (MJCF, "joints: [pam]", 4, "Did you mean 'pan'"),
        (MJCF, "poses: {up: {joints: [0, 100 deg]}}", 4, "past the limit of lift"),
        (MJCF[:-3], "", 3, "not valid XML"),
        (MJCF.replace("drives.xml", "gone.xml"), "", 3, "cannot read"),
        (MJCF.replace('"drives.xml"', '"arm.xml"'), "", 3, "include itself"),
        (MJCF.replace("-170 170", "wide"), "", 3, "bad or missing value"),
        (URDF.replace('lower="-1" upper="2"', ""), "", 3, "no range"),
        ("<svg/>", "", 3, "MJCF or URDF"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_bad_file_or_setting_is_reported_in_the_cell(load, text, settings, line, words):
    with pytest.raises(InvalidInput) as caught:
        load(text, settings)
    (problem,) = caught.value.problems
    assert problem.position.line == line
    assert words in str(problem)


def test_what_only_mujoco_can_find_is_reported_in_the_cell_too(load):
    cell = load(URDF.replace("tip.obj", "gone.obj"))
    with pytest.raises(InvalidInput, match=r"(?s)cell.yaml:3:.*gone.obj"):
        build_spec(cell)
