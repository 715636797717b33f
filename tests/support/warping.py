"""Seen objects with their true poses, for the tests of Interaction Warping."""

from functools import cache

import numpy as np
from scipy.spatial import KDTree

from sapwood.core.geometry import Pose
from sapwood.perception.sampling import sample_surface
from sapwood.perception.warp.category import load_model
from sapwood.perception.warp.fitting import fit_shape
from sapwood.training.warp.cameras import FOUR_CAMERAS, capture
from sapwood.training.warp.placement_test import lay_out
from sapwood.training.warp.tasks import TASKS
from sapwood.training.warp.train import GENERATORS


@cache
def seen(category, seed, rpy=(0, 0, 0.6), views=4):
    """The true mesh in the world, its pose and its cloud. The first camera looks along yaw 45°."""
    rng = np.random.default_rng(seed)
    mesh, turn = GENERATORS[category](rng).mesh, Pose.from_xyz_rpy(rpy=rpy)
    pose = turn.shifted((0, 0, -turn.apply(mesh.vertices)[:, 2].min()))
    return mesh.moved(pose), pose, capture([mesh.moved(pose)], rng, FOUR_CAMERAS[:views])[0]


@cache
def fitted(task, seed):
    """A layout, and the fits of its child and its parent."""
    layout = lay_out(task, "upright", seed)
    clouds = {TASKS[task].child: layout.child_cloud, TASKS[task].parent: layout.parent_cloud}
    fits = [fit_shape(load_model(n), c.points, c.viewpoints, support=0) for n, c in clouds.items()]
    return layout, *fits


def skin(mesh, count=20_000):
    return sample_surface(mesh, count)[0]


def worst_gap(a, b):
    """The distance between two meshes, leaving out the worst 1% of their surfaces."""
    a, b = skin(a), skin(b)
    return np.quantile(np.r_[KDTree(a).query(b[::10])[0], KDTree(b).query(a[::10])[0]], 0.99)
