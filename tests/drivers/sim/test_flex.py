import mujoco
import numpy as np
import pytest

from sapwood.core.geometry import Pose
from sapwood.drivers.sim.flex import Flex, Material, add_flex
from sapwood.perception.shapes.soft import box

BAR = box(np.random.default_rng(0), length=0.2, width=0.04, height=0.04)
HAND = 1


def simulate(material, gravity=(0, 0, 0)):
    spec = mujoco.MjSpec()
    spec.option.integrator, spec.option.timestep = mujoco.mjtIntegrator.mjINT_DISCRETE, 0.01
    spec.option.gravity = gravity
    spec.worldbody.add_body(mocap=True, pos=(0.1, 0, 0.02))
    add_flex(spec, "bar", BAR, material, BAR.end())
    model = spec.compile()
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    return model, data, Flex(model, data, "bar", BAR)


@pytest.mark.parametrize("young", [1e3, 1e4])
def test_a_hanging_bar_stretches_as_theory_says(young):
    model, data, flex = simulate(Material(young, density=10, poisson=0.0), gravity=(9.81, 0, 0))
    mujoco.mj_step(model, data, 100)
    growth = (flex.nodes - BAR.nodes)[BAR.end((1, 0, 0)), 0].mean()
    assert growth == pytest.approx(10 * 9.81 * 0.2**2 / (2 * young), rel=0.05)
    assert flex.fault() is None


def test_a_grip_carries_its_nodes_and_a_release_lets_them_spring_back():
    model, data, flex = simulate(Material())
    start = Pose(data.mocap_pos[0].copy())
    assert not len(flex.grip(HAND, start.position + np.array([0.04, 0, 0])))
    held = flex.grip(HAND, start.position)
    assert len(held) >= 4
    for share in np.minimum(np.arange(50) / 30, 1):
        pose = Pose.from_xyz_rpy((0.1, 0.03 * share, 0.02), (0.5 * share, 0, 0))
        data.mocap_pos[0], data.mocap_quat[0] = pose.position, pose.quaternion
        mujoco.mj_step(model, data)
    carried = (pose @ start.inverse()).apply(BAR.nodes[held])
    np.testing.assert_allclose(flex.nodes[held], carried, atol=2e-4)
    np.testing.assert_array_equal(flex.nodes[BAR.end()], BAR.nodes[BAR.end()])
    assert flex.strain > 0.02
    flex.release(HAND)
    mujoco.mj_step(model, data, 250)
    assert not len(flex.held_by(HAND))
    np.testing.assert_allclose(flex.nodes, BAR.nodes, atol=0.003)


def test_what_folds_over_in_a_pinch_is_no_fault():
    _, data, flex = simulate(Material())
    held = flex.grip(HAND, data.mocap_pos[0].copy())
    data.qpos.reshape(-1, 3)[np.isin(np.flatnonzero(flex.free), held), 0] = -0.06
    assert flex.inverted > 0.02
    assert flex.fault() is None
    flex.release(HAND)
    assert "inside out" in flex.fault()


def test_a_wrecked_body_is_a_fault():
    _, data, flex = simulate(Material())
    data.qpos[2::3] = 2 * (0.02 - BAR.nodes[flex.free, 2])
    assert "inside out" in flex.fault()
    data.qpos[:], data.qvel[0] = 0, np.nan
    assert "impossibly fast" in flex.fault()
