"""Inverse kinematics beside mink, planning beside OMPL, and the cost of a tick and of an update.

Both peers use MuJoCo's model of the same cell. OMPL checks its edges every 0.02 rad with MuJoCo's
collision detection and no margin; Sapwood checks continuously and keeps up to 1 cm clear.
"""

import sys
import tempfile
from itertools import pairwise
from pathlib import Path
from time import process_time

import mink
import mujoco
import numpy as np
import trimesh
from ompl import base, geometric, util

from sapwood.core.errors import Failure
from sapwood.drivers.motion import ik
from sapwood.drivers.motion.planner import Planner
from sapwood.drivers.motion.setup import warm_up
from sapwood.perception.mesh import Mesh

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.motion import Workbench, cell_text, clutter, contact_model, down


def timed(call, *args):
    """Milliseconds of CPU time, and the result."""
    start = process_time()
    result = call(*args)
    return (process_time() - start) * 1e3, result


def mink_solve(model, q, target, limb, generator):
    """The first solution, from the present posture or from up to seven random ones."""
    task = mink.FrameTask("arm/tool", "site", 1.0, 1.0, lm_damping=0.05)
    task.set_target(mink.SE3(np.r_[target.quaternion, target.position]))
    configuration, limits = mink.Configuration(model, q), [mink.ConfigurationLimit(model)]
    for _ in range(8):
        for _ in range(40):
            if np.linalg.norm(task.compute_error(configuration)) < 1e-6:
                return True
            velocity = mink.solve_ik(configuration, [task], 1.0, "daqp", 1e-8, limits=limits)
            configuration.integrate_inplace(velocity, 1.0)
        configuration.update(limb.with_joints(q, generator.uniform(limb.lower, limb.upper)))
    return False


def ompl_plan(model, limb, start, goal):
    data, dof = mujoco.MjData(model), len(limb.chain)
    data.qpos[:] = start

    def free(state):
        data.qpos[:dof] = state[0:dof]
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        return data.ncon == 0

    space, bounds = base.RealVectorStateSpace(dof), base.RealVectorBounds(dof)
    for joint in range(dof):
        bounds.setLow(joint, limb.lower[joint])
        bounds.setHigh(joint, limb.upper[joint])
    space.setBounds(bounds)
    setup = geometric.SimpleSetup(space)
    setup.setStateValidityChecker(free)
    information = setup.getSpaceInformation()
    information.setStateValidityCheckingResolution(0.02 / space.getMaximumExtent())
    ends = space.allocState(), space.allocState()
    ends[0][0:dof], ends[1][0:dof] = start[:dof].tolist(), goal[:dof].tolist()
    setup.setStartAndGoalStates(*ends)
    setup.setPlanner(geometric.RRTConnect(information))
    setup.solve(3.0)
    if not setup.haveExactSolutionPath():
        return None
    setup.simplifySolution()
    return setup.getSolutionPath().length()


def our_plan(model, limb, start, goal, generator):
    try:
        corners = Planner(model, limb, start, frozenset()).to_joints(goal[limb.chain], generator)
    except Failure:
        return None
    return sum(np.linalg.norm(b - a) for a, b in pairwise(corners))


def report(label, peer, ours, theirs):
    ms = [np.median([run[0] for run in runs]) for runs in (ours, theirs)]
    solved = [f"{sum(bool(run[1]) for run in runs)}/{len(runs)}" for runs in (ours, theirs)]
    print(
        f"  {label:24}{ms[0]:7.2f} ms ({solved[0]})   {peer} {ms[1]:7.2f} ms ({solved[1]})"
        f"   {ms[1] / ms[0]:5.1f}x"
    )


def compare(name, folder):
    generator, solves, plans = np.random.default_rng(2026), [], {False: [], True: []}
    near = []
    for _ in range(4):
        bench = Workbench(folder, cell_text(name, clutter(generator)))
        limb, q = bench.arm._control.limb, bench.arm._control.posture.q
        model, oracle = bench.motion._scenery.model({}), contact_model(bench.cell)
        for _ in range(15):
            target = down(*generator.uniform((0.25, -0.5, 0.04, -3), (0.6, 0.5, 0.25, 3)))
            ms, (found, _) = timed(ik.postures, limb, q, target, ik.WIDE)
            theirs = timed(mink_solve, oracle, q, target, limb, generator)
            solves.append(((ms, len(found)), theirs))
            ms, (found, _) = timed(ik.postures, limb, q, target, ik.NEAR)
            near.append(((ms, len(found)), theirs))
            if reach := Planner(model, limb, q, frozenset()).reach([target]):
                goal = limb.with_joints(q, reach.joints)
                ours = timed(our_plan, model, limb, q, goal, generator)
                detour = not ours[1] or ours[1] > reach.travel + 1e-6
                plans[detour].append((ours, timed(ompl_plan, oracle, limb, q, goal)))
                q = goal
    print(f"{name} (medians of CPU time, and how many were solved)")
    report("IK, best of 4 seeds", "mink, first", *zip(*near, strict=True))
    report("IK, all of 32 seeds", "mink, first", *zip(*solves, strict=True))
    for detour, label in ((False, "plan, direct"), (True, "plan, round obstacles")):
        report(label, "OMPL       ", *zip(*plans[detour], strict=True))
    lengths = [a[1] / b[1] for a, b in plans[True] if a[1] and b[1]]
    print(f"  {'length of a detour':24}{np.median(lengths):7.2f} times OMPL's")


def costs(folder):
    bench, generator = Workbench(folder), np.random.default_rng(0)
    scenery, ball = bench.motion._scenery, trimesh.creation.icosphere(4, 0.06)
    shapes = {
        f"{n} points": generator.normal((0.5, 0.3, 0.05), 0.03, (n, 3)) for n in (3000, 50000)
    }
    shapes["a 12 cm mesh"] = Mesh(ball.vertices + np.array([0.4, -0.4, 0.06]), ball.faces)
    for name, shape in shapes.items():
        ms = timed(bench.world.put, name, shape)[0] + timed(scenery.model, bench.world.items)[0]
        print(f"  {'put ' + name:24}{ms:7.2f} ms")
    routes = [[down(0.5, 0, 0.13, a), down(0.5, 0, 0.03, a)] for a in np.linspace(0, 6, 50)]
    print(
        f"  {'screen one grasp':24}{timed(bench.run, bench.arm.reachable(routes))[0] / 50:7.2f} ms"
    )
    for label, task in (("moving", bench.arm.move_to(down(0.5, -0.2, 0.05))), ("idle", None)):
        task, total, ticks = task and bench.start(task), 0.0, 0
        if task:
            task.step()
        while not task.done if task else ticks < 500:
            start = process_time()
            bench.motion.read()
            if task:
                task.step()
            bench.motion.send()
            total, ticks = total + process_time() - start, ticks + 1
            bench.driver.step(0.01)
            bench.clock.advance(bench.clock.stamp + 0.01)
        print(f"  {'one tick, ' + label:24}{total / ticks * 1e3:7.3f} ms")


if __name__ == "__main__":
    util.noOutputHandler()
    warm_up()
    with tempfile.TemporaryDirectory() as temporary:
        for arm in ("ur5e", "fr3"):
            compare(arm, Path(temporary))
        print("ur5e on a table")
        costs(Path(temporary))
