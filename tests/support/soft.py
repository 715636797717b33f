"""Clouds of made-up soft bodies, with no simulator."""

import numpy as np

from sapwood.core.geometry import Pose
from sapwood.perception.cloud import Surface
from sapwood.perception.servoing.body import Grip
from sapwood.perception.servoing.finishing import clamped
from sapwood.perception.servoing.hands import DOWN
from sapwood.perception.servoing.lattice import side_nearest
from sapwood.perception.servoing.tracking import model_body

EYES = np.array([(0.1, -0.5, 0.4), (0.1, 0.5, 0.4)])


def slab_cloud(length=0.24, width=0.09, height=0.04, step=0.004):
    """The top and the long sides of a block that starts at the origin and lies along x."""
    x, y = np.mgrid[0:length:step, -width / 2 : width / 2 : step].reshape(2, -1)
    u, z = np.mgrid[0:length:step, step:height:step].reshape(2, -1)
    sides = [np.column_stack([u, 0 * u + side * width / 2, z]) for side in (-1, 1)]
    return np.vstack([np.column_stack([x, y, 0 * x + height]), *sides])


def slab(**sizes):
    """Clamped at the origin."""
    body = model_body(slab_cloud(**sizes), EYES, Surface())
    return clamped(body, side_nearest(body.lattice, np.zeros(3)))


def grip_at(x, y=0.0, z=0.03):
    pose = Pose(np.array([x, y, z]), DOWN)
    return Grip("arm", pose, pose, pose.position)
