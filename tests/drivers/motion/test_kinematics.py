import mujoco
import numpy as np
import pytest

from sapwood.core.geometry import Pose
from sapwood.drivers.motion import ik, ranking
from sapwood.drivers.motion.servo import twist_between
from sapwood.drivers.robots.assembly import arm_joints, build_spec
from support.motion import Workbench, cell_text, down


@pytest.fixture(params=["ur5e", "panda"])
def bench(request, tmp_path):
    return Workbench(tmp_path, cell_text(request.param))


def random_postures(bench, count):
    control, generator = bench.arm._control, np.random.default_rng(1)
    limb = control.limb
    joints = generator.uniform(limb.lower + 0.1, limb.upper - 0.1, (count, len(limb.chain)))
    return limb, control.posture.q, limb.with_joints(control.posture.q, joints)


def test_tool_pose_agrees_with_mujoco(bench):
    model = build_spec(bench.cell).compile()
    data = mujoco.MjData(model)
    limb, _, postures = random_postures(bench, 20)
    for q in postures:
        for name, value in zip(arm_joints(bench.cell, "arm"), q[limb.chain], strict=True):
            data.joint(name).qpos = value
        mujoco.mj_kinematics(model, data)
        site = data.site("arm/tool")
        assert max(limb.pose_at(q).distance_to(Pose(site.xpos, site.xmat.reshape(3, 3)))) < 1e-7


def test_jacobian_agrees_with_finite_differences(bench):
    limb, _, postures = random_postures(bench, 5)
    for q, jacobian in zip(postures, limb.along(postures)[1], strict=True):
        for column, joint in enumerate(limb.chain):
            nudge = 1e-6 * np.eye(len(q))[joint]
            twist = twist_between(limb.pose_at(q - nudge), limb.pose_at(q + nudge)) / 2e-6
            assert twist == pytest.approx(jacobian[:, column], abs=1e-6)


def test_ik_finds_every_pose_that_has_a_posture(bench):
    limb, start, postures = random_postures(bench, 100)
    for q in postures:
        found, costs = ik.postures(limb, start, limb.pose_at(q), ik.EXHAUSTIVE)
        assert len(found)
        assert (np.diff(costs) >= 0).all()
        assert ((limb.lower < found) & (found < limb.upper)).all()
        assert max(limb.pose_at(limb.with_joints(q, found[0])).distance_to(limb.pose_at(q))) < 1e-5


def test_ik_gives_no_posture_twice(bench):
    limb, start, postures = random_postures(bench, 10)
    for q in postures:
        found = ik.postures(limb, start, limb.pose_at(q), ik.WIDE)[0]
        apart = np.abs(found[:, None] - found).max(axis=2) + np.eye(len(found))
        assert apart.min() >= ranking.ALIKE


@pytest.mark.parametrize("joints", [5, 6, 7])
@pytest.mark.parametrize("least", [0.0, 0.02, 0.079, 0.3])
def test_a_posture_costs_more_as_its_least_singular_value_falls(joints, least):
    left, values, right = np.linalg.svd(np.random.default_rng(0).normal(size=(6, joints)), False)
    jacobian = left * [*np.linspace(2, 0.5, len(values) - 1), least] @ right
    expected = max(0, 1 - least / ranking.WELL_CONDITIONED)
    assert ranking._weakness(jacobian, np.zeros((6, 7))) == pytest.approx(expected, abs=1e-4)


def test_ik_keeps_the_arm_the_same_way_out_all_round_the_table(tmp_path):
    control = Workbench(tmp_path).arm._control
    limb, q = control.limb, control.posture.q
    for bearing in np.linspace(-3, 3, 13):
        target = down(0.5 * np.cos(bearing), 0.5 * np.sin(bearing), 0.15, 2 * bearing)
        best = ik.postures(limb, q, target, ik.WIDE)[0][0]
        assert np.abs(best - limb.home)[1:5].max() < 0.8


def test_turning_the_tool_again_and_again_does_not_wind_up_the_wrist(tmp_path):
    control = Workbench(tmp_path).arm._control
    limb, q = control.limb, control.posture.q
    for yaw in np.arange(40) * 0.9:
        q = limb.with_joints(q, ik.postures(limb, q, down(0.5, 0, 0.2, yaw), ik.WIDE)[0][0])
        assert abs(q[limb.chain[-1]]) < np.radians(300)
