"""Compiles, or loads from the cache, all that motion runs, so that no tick waits for it."""

import numpy as np

from sapwood.drivers.motion import kinematics, ranking, sweep
from sapwood.drivers.motion.arm_control import limit_velocity
from sapwood.drivers.motion.distance import SOLID, cover
from sapwood.drivers.motion.sphere_tree import sphere_tree
from sapwood.drivers.motion.trajectory import track


def warm_up() -> None:
    """Call each compiled entry point on a cell of one joint."""
    joints, chain = np.zeros(1, kinematics.JOINT), np.zeros(1, np.int64)
    q, path, tool, work = np.zeros(1), np.zeros((2, 1)), np.eye(3, 4), np.zeros((6, 7))
    frames, jacobians, rates = np.zeros((2, 3, 4)), np.zeros((2, 6, 1)), np.zeros(1)
    kinematics.forward(joints, q, frames)
    kinematics.locate(joints, chain, tool, q, frames, np.eye(3, 4), jacobians[0])
    kinematics.resolve(jacobians[0], np.zeros(6), 1.0, rates, work)
    kinematics.away_from_limits(joints, chain, q, 0.0, rates)
    kinematics.tool_poses(joints, chain, tool, path, frames, jacobians)
    kinematics.solve(joints, chain, tool, q, frames, path, 0.0, path.copy(), np.zeros(2), jacobians)
    ranking.weigh(joints, chain, q, q, 0.0, path[:1], jacobians, path.copy(), np.zeros(2))
    ranking.keep_distinct(path, chain, chain.copy())
    limit_velocity(rates, q, jacobians[0], np.ones(1), (1.0, 1.0, 1.0))
    track(np.arange(2.0), path, path, (0.0, 0.0, 0.0, 0.0), q, np.zeros((3, 1)))
    solids, pairs, none = np.zeros(0, SOLID), np.zeros(0, sweep.PAIR), np.zeros(0)
    nodes = np.zeros((1, 5), np.float32)
    sphere_tree(np.eye(3))
    sweep.place(joints, solids, q, frames, frames)
    sweep.measure(joints, solids, nodes, pairs, q, none)
    sweep.sweep(joints, solids, nodes, pairs, np.zeros((1, 0)), path, none, none, 0.0)
    cover(solids, frames, nodes, np.eye(3), 0.0, np.zeros(3, bool))
