"""All that a skill needs, in one import."""

from sapwood.core.errors import Failure
from sapwood.core.geometry import Pose
from sapwood.core.resources import Names
from sapwood.core.tasks import (
    Cancelled,
    Live,
    log,
    metric,
    next_tick,
    now,
    offload,
    period,
    publish,
    rng,
    sleep,
    stamp,
)
from sapwood.core.units import (
    Acceleration,
    Angle,
    AngularSpeed,
    Direction,
    Duration,
    Force,
    Frequency,
    Length,
    Mass,
    Point,
    Pressure,
    Speed,
    Torque,
)
from sapwood.core.validation import FilePath
from sapwood.drivers.devices.arm import Arm, ArmView
from sapwood.drivers.devices.base import Base, BaseView
from sapwood.drivers.devices.camera import Camera
from sapwood.drivers.devices.gripper import Gripper, GripperView
from sapwood.drivers.devices.io import Io, IoView, OutputName
from sapwood.drivers.devices.operator import Operator
from sapwood.drivers.devices.targets import Joints, Target
from sapwood.drivers.devices.world import World
from sapwood.perception.cloud import Cloud, Container, Seen, SensedObject
from sapwood.perception.mesh import Mesh
from sapwood.perception.scan import Scan
from sapwood.trees.signature import behaviour_leaf, skill

__all__ = [
    "Acceleration",
    "Angle",
    "AngularSpeed",
    "Arm",
    "ArmView",
    "Base",
    "BaseView",
    "Camera",
    "Cancelled",
    "Cloud",
    "Container",
    "Direction",
    "Duration",
    "Failure",
    "FilePath",
    "Force",
    "Frequency",
    "Gripper",
    "GripperView",
    "Io",
    "IoView",
    "Joints",
    "Length",
    "Live",
    "Mass",
    "Mesh",
    "Names",
    "Operator",
    "OutputName",
    "Point",
    "Pose",
    "Pressure",
    "Scan",
    "Seen",
    "SensedObject",
    "Speed",
    "Target",
    "Torque",
    "World",
    "behaviour_leaf",
    "log",
    "metric",
    "next_tick",
    "now",
    "offload",
    "period",
    "publish",
    "rng",
    "skill",
    "sleep",
    "stamp",
]
