"""What a cell can say about a ROS base, under `options:`."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from sapwood.core.units import Duration
from sapwood.core.validation import Spec


def _topic(name: str) -> str:
    if not re.fullmatch(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", name, re.ASCII):
        raise ValueError(f"{name!r} is not a ROS topic\nWrite it as `ros2 topic list` does.")
    return "/" + name.removeprefix("/")


Topic = Annotated[str, AfterValidator(_topic)]


class RosOptions(Spec):
    command_topic: Topic = "/cmd_vel"
    command_type: Literal["Twist", "TwistStamped"] = "Twist"
    odometry_topic: Topic = "/odom"
    emergency_stop_topic: Topic | None = None
    """A std_msgs/Bool that is true while the base's emergency stop is pressed."""
    protective_stop_topic: Topic | None = None
    """The same for a bumper or a safety scanner."""
    state_timeout: Annotated[Duration, Field(gt=0, le=2)] = 0.25
    """Odometry that is older than this, or frozen for this long, is a fault."""
    response_time: Annotated[Duration, Field(gt=0, le=10)] = 1.0
    """The base must begin to move, or come to rest, within this time."""
