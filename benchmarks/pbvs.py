"""The cost of a step of whole-body servoing, and of its quadratic programme beside mink's.

The steps are those of simulated approaches to a marker on a table. mink solves each again from the
same posture, for the same twist, with a posture task, joint and speed limits, and collision
avoidance among the robot's parts and the table. Sapwood's also has the sensed cloud, the camera's
view, manipulability and the base's rolling constraint.
"""

import sys
import tempfile
from pathlib import Path
from time import thread_time

import mink
import numpy as np

from sapwood.drivers.devices.visual_servo import VisualServo
from sapwood.drivers.motion.guard import Guard
from sapwood.drivers.motion.pbvs.whole_body import WholeBody
from sapwood.runtime import api
from sapwood.runtime.checked import locate

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.motion import contact_model

TABLE = "obstacles: {table: {box: [0.6, 0.9, 0.5], pose: {xyz: [3, 0, 0.25]}}}\n"
MARKER = {"object": {"id": 3, "size": 0.12}}
TRIALS = 3


def timing(owner, name, note=lambda *_: None):
    """From now on, add the CPU time of each call of a method to the list that is returned."""
    method, times = getattr(owner, name), []

    def timed(*arguments):
        note(*arguments)
        start = thread_time()
        result = method(*arguments)
        times.append(thread_time() - start)
        return result

    setattr(owner, name, timed)
    return times


def mink_times(cell, problems):
    model = contact_model(cell)
    configuration, geoms = mink.Configuration(model), list(range(model.ngeom))
    tool, posture = mink.FrameTask("arm/tool", "site", 1.0, 0.5), mink.PostureTask(model, 0.01)
    posture.set_target(problems[0][0])
    speeds = {model.joint(joint).name: 1.0 for joint in range(model.njnt)}
    limits = [
        mink.ConfigurationLimit(model),
        mink.VelocityLimit(model, speeds),
        mink.CollisionAvoidanceLimit(model, [(geoms, geoms)], 0.85, 0.008, 0.02),
    ]
    times = []
    for q, twist in problems:
        configuration.update(q)
        here = configuration.get_transform_frame_to_world("arm/tool", "site")
        turned = mink.SO3.exp(twist[3:] / cell.rate) @ here.rotation()
        moved = here.translation() + twist[:3] / cell.rate
        tool.set_target(mink.SE3.from_rotation_and_translation(turned, moved))
        start = thread_time()
        configuration.update(q)
        mink.solve_ik(configuration, [tool, posture], 1 / cell.rate, "daqp", 1e-6, limits=limits)
        times.append(thread_time() - start)
    return times


def main():
    problems = []
    with tempfile.TemporaryDirectory() as folder:
        cell = Path(folder, "cell.yaml")
        cell.write_text(locate("husky_ur5", "cell").read_text() + TABLE)
        options = {"cell": cell, "scene": "marker_on_table", "params": MARKER}
        mission = api.check("approach_object", **options)
        mission.warm_up()
        steps, guards = timing(VisualServo, "step"), timing(Guard, "_refuse_collision")
        solves = timing(WholeBody, "solve", lambda *a: problems.append((a[2].copy(), a[3])))
        report = api.sim("approach_object", **options, trials=TRIALS, jobs=1, out=folder)
    print(f"{len(solves)} steps of {TRIALS} approaches; {report.summary}")
    peer, tick = mink_times(mission.cell, problems), 1e3 / mission.cell.rate
    print(f"{'ms of CPU':34}{'median':>8}{'99%':>8}{'of the tick':>13}")
    for name, times in (
        ("A whole step", steps),
        ("The guard's sweep, after it", guards),
        ("The programme alone", solves),
        ("mink's programme", peer),
    ):
        middle, high = 1e3 * np.percentile(times, [50, 99])
        print(f"{name:34}{middle:8.3f}{high:8.3f}{middle / tick:13.1%}")
    print(f"The programme is {np.median(peer) / np.median(solves):.1f} times as fast as mink's.")


if __name__ == "__main__":
    main()
