import threading
import time

import numpy as np
import pytest

from sapwood.core.errors import DeviceFault, Failure
from sapwood.core.geometry import Pose
from sapwood.core.tasks import Task, next_tick
from sapwood.drivers.devices.group import Group
from sapwood.drivers.interfaces import Impedance
from sapwood.drivers.motion import collision
from sapwood.drivers.motion.sphere_tree import sphere_tree
from support.motion import TABLE, LateArm, Workbench, cell_text, down

TWO_ARMS = f"""
devices:
  arm: {{model: ur5e, pose: {{rpy: [0, 0, 180 deg]}}}}
  other: {{model: fr3, pose: {{xyz: [1.2, 0.13, 0], rpy: [0, 0, 180 deg]}}}}
obstacles: {{{TABLE}}}
"""
MOBILE = """
devices:
  base: {model: husky}
  arm: {model: ur5, on: base, pose: {xyz: [0.2, 0, 0.39], rpy: [0, 0, 180 deg]}}
obstacles:
  floor: {box: [20, 20, 0.1], pose: {xyz: [0, 0, -0.05]}}
  shelf: {box: [0.1, 2, 1], pose: {xyz: [2, 0, 1.1]}}
"""


async def repeat(command, ticks=1500):
    for _ in range(ticks):
        command()
        await next_tick()


def refused(bench, coroutine, code, words=None):
    with pytest.raises(Failure, match=words) as caught:
        bench.run(coroutine)
    assert caught.value.code == code
    bench.tick(50)
    assert all(device.at_rest for device in bench.devices.values())


@pytest.mark.parametrize("model", ["ur5e", "fr3"])
def test_servo_moves_at_the_twist_and_brakes_when_not_called(tmp_path, model):
    bench = Workbench(tmp_path, cell_text(model))
    twist = np.array([0.05, -0.03, 0.02, 0.1, 0, -0.2])
    bench.run(repeat(lambda: bench.arm.servo(twist), 50))
    assert bench.arm._control.jacobian() @ bench.arm.velocities == pytest.approx(twist, abs=2e-3)
    bench.tick(15)
    assert bench.arm.at_rest


def test_wild_twists_never_reach_the_driver_beyond_its_limits(tmp_path):
    bench, generator = Workbench(tmp_path), np.random.default_rng(0)
    positions = bench.watch_tool()
    for scale in (1e-3, 1, 1e3, 1e100):
        twist = generator.normal(size=6) * scale
        bench.run(repeat(lambda twist=twist: bench.arm.servo(twist), 30))
    assert np.abs(bench.driver.sent).max() <= np.radians(60) + 1e-9
    assert np.abs(np.diff(bench.driver.sent, axis=0)).max() <= np.radians(240) * 0.0101
    assert np.linalg.norm(np.diff(positions, axis=0), axis=1).max() < 0.00255
    count = len(bench.driver.sent)
    for twist in ([np.nan] * 6, [np.inf, 0, 0, 0, 0, 0], [0.1, 0, 0], [1e308] * 6):
        refused(bench, repeat(lambda twist=twist: bench.arm.servo(twist), 3), "bad_command")
    assert len(bench.driver.sent) == count


def test_servo_stops_short_of_the_table_does_not_creep_in_and_backs_out(tmp_path):
    bench = Workbench(tmp_path)
    for speed in (0.25, 0.05, 0.01, *[0.002] * 5):
        push = repeat(lambda speed=speed: bench.arm.servo([0, 0, -speed, 0, 0, 0]))
        refused(bench, push, "collision", "finger would hit table")
    assert 0.001 < bench.arm.pose.z - 0.019 < 0.004
    bench.run(repeat(lambda: bench.arm.servo([0, 0, 0.1, 0, 0, 0]), 50))
    assert bench.arm.pose.z > 0.06


def test_small_linear_moves_do_not_creep_through_the_margin(tmp_path):
    bench = Workbench(tmp_path)
    bench.run(bench.arm.move_to(down(0.5, 0, 0.03)))
    bench.run(bench.arm.move_linear(down(0.5, 0, 0.019 + 0.0022)))
    nudge = bench.arm.move_linear(bench.arm.pose.shifted((0, 0, -0.0006)))
    refused(bench, nudge, "collision", "finger would hit table")
    bench.run(bench.arm.move_linear(bench.arm.pose.shifted((0.05, 0, 0))))
    assert bench.arm.pose.z - 0.019 > 0.002


@pytest.mark.parametrize("step", [(0, 0, -0.0008), (0.004, 0, -0.0008)])
def test_nor_do_they_creep_into_what_was_sensed(tmp_path, step):
    bench = Workbench(tmp_path)
    x, y = np.mgrid[0.45:0.6:0.003, -0.08:0.08:0.003].reshape(2, -1)
    bench.world.put("plate", np.column_stack([x, y, np.full(len(x), 0.2)]))
    bench.run(bench.arm.move_to(down(0.5, 0, 0.2 + 0.019 + 0.004)))

    async def nudges():
        for _ in range(12):
            await bench.arm.move_linear(bench.arm.pose.shifted(step))

    refused(bench, nudges(), "collision", "finger would hit plate")
    assert bench.arm.pose.z - 0.019 > 0.2
    bench.run(bench.arm.move_linear(bench.arm.pose.shifted((0.02, 0, 0.001))))


def test_a_posture_can_be_asked_to_keep_clear_of_what_was_sensed(tmp_path):
    bench = Workbench(tmp_path)
    bench.world.put("peg", np.linspace((0.5, -0.06, 0.2), (0.5, 0.06, 0.2), 60))
    poses = [down(0.5, 0, 0.2 + 0.019 + gap) for gap in (0.012, 0.04)]
    assert all(bench.run(bench.arm.reachable(poses)))
    near, far = bench.run(bench.arm.reachable(poses, clearance=0.025))
    assert far
    assert "would hit peg" in near.reason


def test_servo_stops_at_a_joint_limit_and_at_the_workspace(tmp_path):
    bench = Workbench(tmp_path, cell_text(limits="{workspace: {box: [1.2, 2, 2]}}"))
    refused(bench, repeat(lambda: bench.arm.servo([0, 0, 0, 0, 0, 1])), "joint_limit", "wrist_3")
    assert 6.1 < abs(bench.arm.joints[5]) < 2 * np.pi
    refused(bench, repeat(lambda: bench.arm.servo([0.25, 0, 0, 0, 0, 0])), "workspace")
    assert 0.57 < bench.arm.pose.x < 0.6


def test_a_shape_that_appears_on_the_path_stops_the_move(tmp_path):
    bench = Workbench(tmp_path)
    start = bench.arm.pose
    task = bench.start(bench.arm.move_linear(start.shifted((0, -0.5, 0))))
    task.step()
    bench.world.put("hand", start.position + np.array([[0, -0.35, 0.0]]))
    with pytest.raises(Failure, match="would hit hand"):
        bench.finish(task)
    assert bench.arm.at_rest
    assert not bench.world.robot_mask(bench.clock.stamp, 0.0)(bench.world.shapes["hand"]).any()


def test_an_overload_fails_and_the_arm_may_back_out_but_not_push_on(tmp_path):
    bench = Workbench(tmp_path)
    start = bench.arm.pose
    bench.add_floor(start.z - 0.02)
    refused(bench, bench.arm.move_linear(start.shifted((0, 0, -0.1)), speed=0.05), "force_limit")
    force = bench.arm.force
    assert force > 50
    refused(bench, bench.arm.move_linear(start.shifted((0, 0, -0.1))), "force_limit")
    assert bench.arm.force < force + 2
    bench.run(bench.arm.move_linear(start))
    assert bench.arm.force == 0


def test_a_skill_that_does_not_hold_the_arm_cannot_command_it(tmp_path):
    bench = Workbench(tmp_path)
    with pytest.raises(RuntimeError, match="without holding"):
        Task(bench.arm.move_to(down(0.5, 0, 0.2)), bench.context).step()


def test_a_state_with_nan_is_a_fault(tmp_path):
    bench = Workbench(tmp_path)
    bench.driver.wrench = np.full(6, np.nan)
    with pytest.raises(DeviceFault):
        bench.motion.read()


def test_admittance_presses_as_a_spring_would(tmp_path):
    bench = Workbench(tmp_path)
    start = bench.arm.pose
    bench.add_floor(start.z - 0.01)
    bench.run(bench.arm.comply(start.shifted((0, 0, -0.04)), stiffness=(500, 20)))
    assert bench.arm.force == pytest.approx(500 * 0.03, rel=0.05)
    bench.run(bench.arm.comply(start.shifted((0, 0, -1)), duration=4))
    assert bench.arm.force == pytest.approx(40, rel=0.05)


def test_an_impedance_mode_is_used_and_its_anchor_is_ramped(tmp_path):
    class Sprung(LateArm, Impedance):
        def command_impedance(self, base_from_tool, stiffness, valid_for):
            anchors.append(base_from_tool.z)

    anchors, bench = [], Workbench(tmp_path, arm_driver=Sprung)
    start = bench.arm.pose
    bench.run(
        bench.arm.comply(start.shifted((0, 0, 0.5)), stiffness=(1000, 20), speed=1, duration=1)
    )
    assert not bench.driver.sent
    assert np.abs(np.diff([start.z, *anchors])).max() < 0.00251
    assert anchors[-1] - start.z == pytest.approx(40 / 1000)


def test_halt_ends_freedrive_and_letting_go_undeclares_the_payload(tmp_path):
    bench = Workbench(tmp_path)
    bench.run(repeat(lambda: (bench.arm.freedrive(True), bench.arm.set_payload(1.0)), 2))
    assert bench.driver.freedrive
    loaded = bench.driver.payload
    bench.arm.halt()
    bench.world.release("gripper", bench.arm.pose)
    assert not bench.driver.freedrive
    assert bench.driver.payload == pytest.approx(loaded - 1) == bench.cell.payload("arm")[0]


def test_two_arms_are_guarded_against_each_other(tmp_path):
    bench = Workbench(tmp_path, TWO_ARMS)
    arm, other = bench.devices["arm"], bench.devices["other"]

    def charge():
        arm.servo([0.25, 0, 0, 0, 0, 0])
        other.servo([-0.25, 0, 0, 0, 0, 0])

    refused(bench, repeat(charge), "collision", "other's")
    model = bench.motion._scenery.model(bench.world.items)
    owners = [{side.owner for side in model.sides(pair)} for pair in range(len(model.pairs))]
    gaps = model.gaps(arm._control.posture.q, np.ones(len(owners)))
    assert 0 < gaps[[pair == {"arm", "other"} for pair in owners]].min() < 0.05


def test_a_group_moves_in_step_and_brakes_as_one(tmp_path):
    bench = Workbench(tmp_path, TWO_ARMS)
    arms = bench.devices["arm"], bench.devices["other"]
    starts, shares = [arm.pose for arm in arms], []
    bench.each_tick = lambda: shares.append(
        [a.pose.z - s.z for a, s in zip(arms, starts, strict=True)]
    )
    targets = [starts[0].shifted((0, 0, -0.2)), starts[1].shifted((0, 0, -0.05))]
    bench.run(Group(*arms).move_linear(targets))
    assert shares[-1] == pytest.approx([-0.2, -0.05], abs=5e-4)
    assert np.abs(np.array(shares) @ (0.25, -1)).max() < 3e-4
    bench.drivers["other"].wrench = np.array([0, 0, -99.0, 0, 0, 0])
    bench.tick()
    count = len(bench.driver.sent)
    refused(bench, repeat(lambda: Group(*arms).servo([[0, 0, 0.1, 0, 0, 0]] * 2)), "force_limit")
    assert len(bench.driver.sent) == count


def test_a_base_goes_to_a_place_and_stops_before_its_arm_hits_a_shelf(tmp_path):
    bench = Workbench(tmp_path, MOBILE)
    base = bench.devices["base"]
    for target in (Pose.from_xyz_rpy((-1, 1, 0), (0, 0, -3)), Pose(), Pose().shifted((-0.3, 0, 0))):
        bench.run(base.move_to(target))
        assert max(base.pose.distance_to(target)) < 0.015
    refused(bench, repeat(lambda: base.drive(5.0, 0)), "collision", "arm's .* would hit shelf")
    assert 1.75 < bench.arm.pose.x < 1.92
    refused(bench, repeat(lambda: base.drive(np.nan, 0)), "bad_command")
    bench.run(repeat(lambda: base.drive(-0.2, 0), 20))


def test_a_group_holds_the_tool_still_while_its_base_drives(tmp_path):
    bench = Workbench(tmp_path, MOBILE)
    group, start = Group(bench.devices["base"], bench.arm), bench.arm.pose
    bench.run(repeat(lambda: group.servo(np.zeros(6), drive=(0.08, 0.1)), 150))
    assert bench.devices["base"].pose.x > 0.1
    assert max(bench.arm.pose.distance_to(start)) < 0.005


def test_in_real_time_a_shape_that_is_slow_to_take_in_brakes_the_arm_not_the_tick(
    tmp_path, monkeypatch
):
    def slow_tree(shape):
        assert threading.current_thread() is not threading.main_thread()
        assert finish.wait(60)
        return sphere_tree(shape)

    finish = threading.Event()
    monkeypatch.setattr(collision, "sphere_tree", slow_tree)
    bench = Workbench(tmp_path, real_time=True)
    start = bench.arm.pose
    task = bench.start(bench.arm.move_linear(start.shifted((0, -0.5, 0))))
    for tick in range(100):
        if tick == 40:
            assert bench.arm.moving
            bench.world.put("hand", start.position + np.array([[0, -0.35, 0.0]]))
        assert not task.step()
        bench.tick()
    assert bench.arm.at_rest
    waiting_at = bench.arm.pose.y
    finish.set()
    bench.each_tick = lambda: time.sleep(0.001 * bench.arm.at_rest)
    with pytest.raises(Failure, match="would hit hand"):
        bench.finish(task)
    assert bench.arm.pose.y < waiting_at - 0.05
