import numpy as np
import pytest

from sapwood.core.geometry import Pose
from sapwood.core.tasks import next_tick
from sapwood.drivers.devices.targets import Course
from support.motion import Workbench, cell_text, down


def test_a_course_says_how_much_of_its_sequels_the_arm_can_follow(tmp_path):
    bench = Workbench(tmp_path)
    bench.world.put("door", np.linspace((0.3, 0.25, 0.2), (0.7, 0.25, 0.2), 100))
    route, into_table, through_door = (
        [down(0.5, 0, 0.2)],
        [down(0.5, 0, -0.2)],
        [down(0.5, 0.4, 0.2)],
    )
    courses = [Course([down(3, 0, 0)], []), Course(route, [into_table, through_door])]
    courses += [Course(route, [through_door])] * 2
    far, half, whole = bench.run(bench.arm.how_far(courses, moving="door"))
    assert not far
    assert half.progress == pytest.approx((0.179 / 0.4 + 1) / 2, abs=0.02)
    assert whole.progress == 1
    assert bench.run(bench.arm.how_far(courses[2:3]))[0].progress < 0.6


def test_a_door_that_goes_along_with_the_hand_must_not_meet_the_arm(tmp_path):
    bench = Workbench(tmp_path)
    bench.world.put("door", np.linspace((0.0, -0.3, 0.1), (0.5, -0.3, 0.1), 100))
    courses = [Course([down(0.5, -0.2, 0.2)], [[down(0.5, 0.2, 0.2)]])]
    gone, carried = (
        bench.run(bench.arm.how_far(courses, moving="door", carried=c))[0] for c in (False, True)
    )
    assert gone.progress == 1
    assert 0.3 < carried.progress < 0.7


def test_a_line_is_free_until_it_meets_the_table(tmp_path):
    bench = Workbench(tmp_path)
    bench.run(bench.arm.move_to(down(0.5, 0, 0.2)))
    assert bench.run(bench.arm.line_is_free(down(0.5, 0, 0.1)))
    assert not bench.run(bench.arm.line_is_free(down(0.5, 0, -0.1)))


def test_a_blow_is_harder_along_an_outstretched_arm_than_across_it(tmp_path):
    bench = Workbench(tmp_path)
    bench.run(bench.arm.move_to(Pose.from_xyz_rpy((0.98, 0, 0.2), (0, np.pi / 2, 0))))
    along, across, _ = map(bench.arm.impact, np.eye(3))
    assert along > 2 * across


@pytest.mark.parametrize("berth", [0.0, 0.05])
def test_a_planned_move_gives_a_cloud_its_berth(tmp_path, berth):
    bench = Workbench(tmp_path)
    bench.run(bench.arm.move_to(down(0.5, -0.2, 0.2)))
    bench.world.put("post", np.linspace((0.54, 0, 0.05), (0.54, 0, 0.16), 20))
    heights = []

    async def watched():
        for _ in bench.arm.move_to(down(0.5, 0.2, 0.2), berth=berth).__await__():
            heights.append(bench.arm.pose.position)
            await next_tick()

    bench.run(watched())
    nearest = np.linalg.norm(np.array(heights) - (0.54, 0, 0.16), axis=1).min()
    assert (nearest > 0.05) == (berth > 0)


def test_a_redundant_arm_servoes_on_with_one_joint_at_its_limit(tmp_path):
    bench = Workbench(tmp_path, cell_text("fr3"))
    bench.run(bench.arm.move_to([2.72, 0.3, 0.3, -2.0, 0, 2.3, 0.8]))
    start = bench.arm.pose
    onward = np.cross((0, 0, 1), start.position)
    onward *= 0.05 / np.linalg.norm(onward)

    async def swing():
        for _ in range(300):
            bench.arm.servo([*onward, 0, 0, 0])
            await next_tick()

    bench.run(swing())
    assert bench.arm.pose.position - start.position == pytest.approx(3 * onward, abs=0.01)
    assert bench.arm.joints[0] < 2.735
