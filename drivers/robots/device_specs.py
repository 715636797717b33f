"""What a cell file says about each device."""

import math
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, StrictBool, StrictInt, model_validator

from sapwood.core.geometry import Pose
from sapwood.core.units import (
    Acceleration,
    Angle,
    AngularAcceleration,
    AngularSpeed,
    Force,
    Frequency,
    Length,
    Mass,
    Speed,
    Torque,
)
from sapwood.core.validation import FilePath, Spec
from sapwood.drivers.robots import catalogue
from sapwood.drivers.robots.arm_file import read_arm_file
from sapwood.drivers.robots.catalogue import ArmModel, BaseModel, CameraModel, GripperModel
from sapwood.drivers.robots.space_specs import Region
from sapwood.perception.pose.marker_specs import MountedMarker

Pin = Annotated[StrictInt, Field(ge=0, le=1023)]
Pixels = Annotated[StrictInt, Field(ge=16, le=4096)]
Digits = Annotated[str, BeforeValidator(lambda v: str(v) if type(v) is int else v)]


class Device(Spec):
    """What all devices have."""

    model: str | None = None
    driver: str | None = None
    """Defaults to the model's own."""
    on: str | None = None
    """The device that carries it, or whose connection it shares."""
    host: str | None = None
    """An address. `${NAME}` is read from the environment, and only when connecting."""
    options: dict[str, Any] = Field(default_factory=dict)
    """The driver's own settings."""


class ArmLimits(Spec):
    """What the guard allows. The defaults are slow."""

    tool_speed: Annotated[Speed, Field(gt=0)] = 0.25
    tool_turn_rate: Annotated[AngularSpeed, Field(gt=0)] = math.radians(60)
    joint_speed: Annotated[AngularSpeed, Field(gt=0)] = math.radians(60)
    joint_acceleration: Annotated[AngularAcceleration, Field(gt=0)] = math.radians(240)
    force: Annotated[Force, Field(gt=0)] = 50.0
    torque: Annotated[Torque, Field(gt=0)] = 15.0
    workspace: Region | None = None
    """A box in the world that the tool frame's origin stays inside."""


class NamedPose(Spec):
    """Joint angles, or the tool's pose in the world."""

    joints: tuple[Angle, ...] | None = None
    xyz: tuple[Length, Length, Length] | None = None
    rpy: tuple[Angle, Angle, Angle] | None = None

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if self.joints is not None and (self.xyz or self.rpy):
            raise ValueError("a pose has joints, or xyz and rpy, but not both\nRemove one.")
        if self.joints is None and not (self.xyz and self.rpy):
            raise ValueError(
                "a pose needs joints, or both xyz and rpy\n"
                "For a tool that points down, write rpy: [180 deg, 0, 0]."
            )
        return self

    @property
    def pose(self) -> Pose | None:
        """`world_from_tool`, unless it is given as joints."""
        return Pose.from_xyz_rpy(self.xyz, self.rpy) if self.xyz and self.rpy else None


class Payload(Spec):
    """A mass on the flange, with its centre in the flange's frame."""

    mass: Annotated[Mass, Field(gt=0)]
    centre: tuple[Length, Length, Length] = (0, 0, 0)


class ArmSpec(Device):
    model: str
    """A catalogue name, or the path of an MJCF or URDF file."""
    pose: Pose = Field(default_factory=Pose)
    """Its controller's base frame, in the world or on its mobile base."""
    tool: Pose | None = None
    """`flange_from_tool`, for an arm with no gripper."""
    payload: Payload | None = None
    """What the flange carries besides the cell's gripper and cameras."""
    marker: MountedMarker | None = None
    """A printed marker on its flange, by which a camera in the room can locate the tool."""
    limits: ArmLimits = Field(default_factory=ArmLimits)
    poses: dict[str, NamedPose] = Field(default_factory=dict)
    flange: str | None = None
    """For a model file: the site, body or link that tools are bolted to."""
    joints: tuple[str, ...] | None = None
    """For a model file: the arm's joints, from the base outwards."""

    @cached_property
    def description(self) -> ArmModel:
        if self.model in catalogue.ARMS:
            return catalogue.ARMS[self.model]
        return read_arm_file(Path(self.model), self.flange, self.joints)

    @property
    def home_joints(self) -> tuple[float, ...]:
        """The pose `home` if it is given as joints, or else the model's own."""
        home = self.poses.get("home")
        return home.joints if home and home.joints else self.description.home


class GripperSpec(Device):
    model: str
    on: str
    pose: Pose = Field(default_factory=Pose)
    """Its mounting face on the flange, where an adapter lies between them or turns it."""

    @property
    def description(self) -> GripperModel:
        return catalogue.GRIPPERS[self.model]


class CameraSpec(Device):
    model: str
    pose: Pose
    """Its optical frame: on the flange of its arm, on its base, or else in the world."""
    resolution: tuple[Pixels, Pixels] = (640, 480)
    """Width and height."""
    fps: Annotated[Frequency, Field(gt=0, le=300)] = 30.0
    stereo: StrictBool = False
    """In simulation, make its depth by matching two pictures of a projected pattern."""
    serial: Digits | None = None
    recording: FilePath | None = None

    @property
    def description(self) -> CameraModel:
        return catalogue.CAMERAS[self.model]


class Output(Spec):
    pin: Pin
    on_stop: Literal["hold", "on", "off"] = "hold"
    """What it does after an operator's stop or an error."""


class IoSpec(Device):
    inputs: dict[str, Pin] = Field(default_factory=dict)
    outputs: dict[
        str, Annotated[Output, BeforeValidator(lambda v: {"pin": v} if type(v) is int else v)]
    ] = Field(default_factory=dict)

    @property
    def description(self) -> None:
        return None


class BaseLimits(Spec):
    """What the guard allows. The defaults are slow."""

    speed: Annotated[Speed, Field(gt=0)] = 0.3
    turn_rate: Annotated[AngularSpeed, Field(gt=0)] = math.radians(30)
    acceleration: Annotated[Acceleration, Field(gt=0)] = 1.0
    turn_acceleration: Annotated[AngularAcceleration, Field(gt=0)] = math.radians(120)


class BaseSpec(Device):
    model: str
    limits: BaseLimits = Field(default_factory=BaseLimits)
    marker: MountedMarker | None = None
    """A printed marker on it, by which a camera in the room can locate it."""

    @property
    def description(self) -> BaseModel:
        return catalogue.BASES[self.model]


DeviceSpec = ArmSpec | GripperSpec | CameraSpec | IoSpec | BaseSpec
