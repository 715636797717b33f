"""The devices that a cell can name as `model:`, with their makers' published figures, in SI."""

import math
from dataclasses import dataclass
from pathlib import Path

from sapwood.core.geometry import Pose
from sapwood.drivers.robots import ur_links
from sapwood.drivers.robots.franka_links import FRANKA_CHAIN
from sapwood.drivers.robots.links import (
    BLACK,
    GREY,
    SILVER,
    WHITE,
    Block,
    Chain,
    Rod,
    Solid,
    Vector,
)


@dataclass(frozen=True, slots=True)
class ArmFile:
    """An arm described by a user's MJCF or URDF file."""

    path: Path
    flange: str
    flange_is_site: bool


@dataclass(frozen=True, slots=True)
class ArmModel:
    name: str
    driver: str | None
    joint_names: tuple[str, ...]
    lower: tuple[float, ...]
    upper: tuple[float, ...]
    max_speeds: tuple[float, ...]
    max_torques: tuple[float, ...]
    max_acceleration: float
    """Of any joint."""
    max_tool_speed: float
    payload: float
    home: tuple[float, ...]
    """A posture clear of itself and of singularities, for cells that name no `home`."""
    geometry: Chain | ArmFile

    @property
    def dof(self) -> int:
        return len(self.joint_names)

    @property
    def stiffnesses(self) -> tuple[float, ...]:
        """Of its joints, in Nm/rad. Makers give none, so they are assumed from rated torques."""
        return tuple(max(70.0 * torque, 1500.0) for torque in self.max_torques)


@dataclass(frozen=True, slots=True, eq=False)
class GripperModel:
    """A parallel gripper. Solids are in the tool frame: z approaches, the fingers close along y."""

    name: str
    driver: str
    stroke: float
    min_force: float
    max_force: float
    min_speed: float
    max_speed: float
    """Of the width, as is `min_speed`."""
    mass: float
    centre_of_mass: Vector
    """In the flange's frame."""
    flange_from_tool: Pose
    palm: Block
    """Encloses all but the fingers."""
    finger: Block
    """The +y finger when closed. Its pad is the face at y = 0."""
    knuckle: Block
    """The thicker root of that finger, which slides with it."""
    body: tuple[Solid, ...]
    """The palm in more detail."""

    @property
    def finger_size(self) -> Vector:
        return self.finger.size

    @property
    def palm_size(self) -> Vector:
        return self.palm.size

    @property
    def tip_depth(self) -> float:
        """How far the fingertips reach past the tool frame's origin."""
        return self.finger.high[2]

    @property
    def palm_depth(self) -> float:
        """How far the palm's face lies behind the tool frame's origin."""
        return -self.palm.high[2]


@dataclass(frozen=True, slots=True)
class CameraModel:
    name: str
    driver: str
    resolution: tuple[int, int]
    """Width and height."""
    fps: float
    vertical_fov: float
    """Of the aligned image. Pixels are square, so the width sets the horizontal field."""
    min_range: float
    max_range: float
    baseline: float
    housing: Block
    """In the optical frame, wholly behind the lens."""
    mass: float


@dataclass(frozen=True, slots=True)
class BaseModel:
    """A differential-drive base. Its frame is on the floor under its centre, x forward."""

    name: str
    driver: str
    max_speed: float
    max_turn_rate: float
    max_acceleration: float
    max_turn_acceleration: float
    mass: float
    deck_height: float
    solids: tuple[Solid, ...]


def _ur(
    name: str, size: ur_links.UrSize, speeds: list[int], torques: list[int], payload: float
) -> ArmModel:
    chain = ur_links.ur_chain(size)
    # The elbow can be set to turn further, but the arm hits itself first.
    upper = tuple(math.radians(limit) for limit in (360, 360, 180, 360, 360, 360))
    return ArmModel(
        name=name,
        driver="ur",
        joint_names=tuple(link.name for link in chain.links[1:]),
        lower=tuple(-limit for limit in upper),
        upper=upper,
        max_speeds=tuple(map(math.radians, speeds)),
        max_torques=tuple(torques),
        max_acceleration=math.radians(800),
        max_tool_speed=1.0,
        payload=payload,
        home=tuple(map(math.radians, (0, -90, 90, -90, -90, 0))),
        geometry=chain,
    )


def _franka(
    name: str, lower: list[float], upper: list[float], speeds: list[float], acceleration: float
) -> ArmModel:
    return ArmModel(
        name=name,
        driver="franka",
        joint_names=tuple(f"joint{number}" for number in range(1, 8)),
        lower=tuple(lower),
        upper=tuple(upper),
        max_speeds=tuple(speeds),
        max_torques=(87, 87, 87, 87, 12, 12, 12),
        max_acceleration=acceleration,
        max_tool_speed=1.7,
        payload=3.0,
        home=tuple(map(math.radians, (0, -45, 0, -135, 0, 90, 45))),
        geometry=FRANKA_CHAIN,
    )


def _realsense(
    name: str, fov: float, depths: tuple[float, float], baseline: float, size: Vector, mass: float
) -> CameraModel:
    x, y, z = size
    housing = Block((-x / 2, -y / 2, -z - 0.001), (x / 2, y / 2, -0.001), SILVER)
    return CameraModel(
        name, "realsense", (640, 480), 30.0, math.radians(fov), *depths, baseline, housing, mass
    )


_ARMS = (
    _ur("ur5", ur_links.UR5, [180] * 6, [150] * 3 + [28] * 3, payload=5.0),
    _ur("ur3e", ur_links.UR3E, [180] * 3 + [360] * 3, [54, 54, 28, 9, 9, 9], payload=3.0),
    _ur("ur5e", ur_links.UR5E, [180] * 6, [150] * 3 + [28] * 3, payload=5.0),
    _ur("ur10e", ur_links.UR10E, [120] * 2 + [180] * 4, [330, 330, 150, 54, 54, 54], payload=12.5),
    _franka(
        "panda",
        lower=[-2.8973, -1.7628, -2.8973, -3.0718, -2.8973, -0.0175, -2.8973],
        upper=[2.8973, 1.7628, 2.8973, -0.0698, 2.8973, 3.7525, 2.8973],
        speeds=[2.175] * 4 + [2.61] * 3,
        acceleration=7.5,
    ),
    _franka(
        "fr3",
        lower=[-2.7437, -1.7837, -2.9007, -3.0421, -2.8065, 0.5445, -3.0159],
        upper=[2.7437, 1.7837, 2.9007, -0.1518, 2.8065, 4.5169, 3.0159],
        speeds=[2.62] * 4 + [5.26, 4.18, 5.26],
        acceleration=10.0,
    ),
)

_GRIPPERS = (
    # The real fingers swing on links and are 13 mm shorter when open. These are as long as closed.
    GripperModel(
        name="robotiq_2f85",
        driver="robotiq",
        stroke=0.085,
        min_force=20.0,
        max_force=235.0,
        min_speed=0.02,
        max_speed=0.15,
        mass=0.925,
        centre_of_mass=(0, 0, 0.058),
        flange_from_tool=Pose.from_xyz_rpy((0, 0, 0.155), (0, 0, -math.pi / 2)),
        palm=Block((-0.043, -0.075, -0.155), (0.043, 0.075, -0.048), BLACK),
        finger=Block((-0.011, 0, -0.048), (0.011, 0.012, 0.019), GREY),
        knuckle=Block((-0.015, 0.003, -0.055), (0.015, 0.03, -0.025), BLACK),
        body=(
            Rod("cylinder", (0, 0, -0.155), (0, 0, -0.075), 0.043, BLACK),
            Block((-0.022, -0.075, -0.1), (0.022, 0.075, -0.048), BLACK),
        ),
    ),
    GripperModel(
        name="franka_hand",
        driver="franka_hand",
        stroke=0.08,
        min_force=20.0,
        max_force=70.0,
        min_speed=0.01,
        max_speed=0.1,
        mass=0.73,
        centre_of_mass=(-0.007, 0.007, 0.03),
        flange_from_tool=Pose.from_xyz_rpy((0, 0, 0.1034), (0, 0, -math.pi / 4)),
        palm=Block((-0.032, -0.104, -0.13), (0.032, 0.104, -0.0374), WHITE),
        finger=Block((-0.01, 0, -0.0374), (0.01, 0.015, 0.009), GREY),
        knuckle=Block((-0.011, 0.003, -0.045), (0.011, 0.026, -0.022), WHITE),
        body=(
            Rod("cylinder", (0, 0, -0.1034), (0, 0, -0.0374), 0.032, SILVER),
            Block((-0.024, -0.104, -0.1034), (0.024, 0.104, -0.0374), WHITE),
            Block((-0.015, -0.104, -0.13), (0.015, -0.04, -0.1034), GREY),
        ),
    ),
)

_CAMERAS = (
    _realsense("realsense_d405", 58.0, (0.07, 1.0), 0.018, (0.042, 0.042, 0.023), 0.06),
    _realsense("realsense_d415", 42.5, (0.3, 4.0), 0.055, (0.099, 0.023, 0.02), 0.072),
    _realsense("realsense_d435", 42.5, (0.17, 4.0), 0.05, (0.09, 0.025, 0.025), 0.075),
)

_HUSKY = BaseModel(
    name="husky",
    driver="ros",
    max_speed=1.0,
    max_turn_rate=2.0,
    max_acceleration=3.0,
    max_turn_acceleration=6.0,
    mass=50.0,
    deck_height=0.39,
    solids=(
        Block((-0.495, -0.215, 0.13), (0.495, 0.215, 0.26), BLACK),
        Block((-0.42, -0.215, 0.26), (0.42, 0.215, 0.39), (0.95, 0.75, 0.05)),
        # The base glides on planar joints, so its wheels are drawn just clear of the floor.
        *(
            Rod("cylinder", (x, 0.22 * side, 0.18), (x, 0.343 * side, 0.18), 0.165, BLACK)
            for x in (-0.256, 0.256)
            for side in (-1, 1)
        ),
    ),
)

ARMS = {model.name: model for model in _ARMS}
GRIPPERS = {model.name: model for model in _GRIPPERS}
CAMERAS = {model.name: model for model in _CAMERAS}
BASES = {_HUSKY.name: _HUSKY}
