"""Pose estimates of a carton, as a camera half a metre away would give them."""

from itertools import product

import numpy as np

from sapwood.core.geometry import Pose
from sapwood.perception.pose.target import TargetPose

CORNERS = np.array([*product((-0.05, 0.05), (-0.03, 0.03), (0.0, 0.18))])


def target(xyz, stamp=0.0, yaw=0.0, **more):
    pose = Pose.from_xyz_rpy(xyz, (0, 0, yaw))
    about = {"name": "carton", "camera": "wrist", "focal": 600.0, "stamp": stamp}
    return TargetPose(pose, 1.0, CORNERS, viewpoint=np.array([-0.5, 0, 0.2]), **about, **more)
