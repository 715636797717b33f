"""Rigid transforms. Names compose by eye: `world_from_camera @ camera_from_mug`."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field, GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema

from sapwood.core.units import Angle, Length, Point
from sapwood.core.validation import Spec

Array = NDArray[np.float64]


def rotation_from_rpy(rpy: ArrayLike) -> Array:
    """Roll, pitch and yaw about the fixed x, y and z axes: `Rz(yaw) Ry(pitch) Rx(roll)`."""
    (cr, cp, cy), (sr, sp, sy) = np.cos(np.asarray(rpy, float)), np.sin(np.asarray(rpy, float))
    return np.array(
        [
            [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr],
            [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr],
            [-sp, cp * sr, cp * cr],
        ]
    )


def rotation_from_quaternion(wxyz: ArrayLike) -> Array:
    """The rotation of a quaternion, scalar first, of any length."""
    w, x, y, z = np.asarray(wxyz, float).tolist()
    s = 2 / (w * w + x * x + y * y + z * z)
    return np.array(
        [
            [1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w)],
            [s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w)],
            [s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y)],
        ]
    )


def quaternion_from_rotation(rotation: Array) -> Array:
    """The unit quaternion, scalar first and not negative, from the best conditioned row."""
    (a, b, c), (d, e, f), (g, h, i) = rotation.tolist()
    rows = (
        (1 + a + e + i, h - f, c - g, d - b),
        (h - f, 1 + a - e - i, b + d, c + g),
        (c - g, b + d, 1 - a + e - i, f + h),
        (d - b, c + g, f + h, 1 - a - e + i),
    )
    row = rows[max(range(4), key=lambda k: rows[k][k])]
    unit: Array = np.array(row) / math.copysign(math.hypot(*row), row[0])
    return unit


def rotation_from_rotvec(rotvec: ArrayLike) -> Array:
    """The rotation about a vector by its length."""
    x, y, z = np.asarray(rotvec, float).tolist()
    angle = math.hypot(x, y, z)
    k = math.sin(angle / 2) / angle if angle else 0.5
    return rotation_from_quaternion((math.cos(angle / 2), k * x, k * y, k * z))


def rotvec_from_rotation(rotation: Array) -> Array:
    """Axis times angle, with the angle between 0 and pi."""
    quaternion = quaternion_from_rotation(rotation)
    sine = math.hypot(*quaternion[1:])
    return quaternion[1:] * (2 * math.atan2(sine, quaternion[0]) / sine if sine else 2.0)


def nearest_rotation(matrix: Array) -> Array:
    """Never a reflection. Of the covariance of paired points, it is the turn that aligns them."""
    u, _, vt = np.linalg.svd(matrix)
    return np.asarray(u * [1, 1, np.sign(np.linalg.det(u @ vt))] @ vt)


class PoseSpec(Spec):
    """A position and an orientation."""

    xyz: Point = Field(default_factory=lambda: np.zeros(3), description="The position.")
    rpy: tuple[Angle, Angle, Angle] = Field(
        (0, 0, 0), description="Roll, pitch and yaw about the fixed x, y and z axes."
    )


@dataclass(frozen=True, slots=True, eq=False)
class Pose:
    """A position in metres and a rotation. In YAML, `{xyz: [...], rpy: [...]}`."""

    written_as: ClassVar[type[Spec]] = PoseSpec
    """The YAML form, from which the checker takes the type of an expression inside a pose."""

    position: Point = field(default_factory=lambda: np.zeros(3))
    rotation: Array = field(default_factory=lambda: np.eye(3))
    stamp: float | None = None
    """When it was observed, if it came from a sensor."""

    @classmethod
    def from_xyz_rpy(cls, xyz: ArrayLike = (0, 0, 0), rpy: ArrayLike = (0, 0, 0)) -> Pose:
        return cls(np.array(xyz, float), rotation_from_rpy(rpy))

    @classmethod
    def from_matrix(cls, matrix: ArrayLike) -> Pose:
        array = np.array(matrix, float)
        return cls(array[:3, 3].copy(), array[:3, :3].copy())

    @classmethod
    def about(cls, centre: Array, rotation: Array) -> Pose:
        """The motion that turns everything about a point."""
        return cls(centre - rotation @ centre, rotation)

    @property
    def xyz(self) -> Point:
        return self.position

    @property
    def rpy(self) -> tuple[Angle, Angle, Angle]:
        r = self.rotation
        yaw = math.atan2(r[1, 0], r[0, 0])
        cy, sy = math.cos(yaw), math.sin(yaw)
        roll = math.atan2(sy * r[0, 2] - cy * r[1, 2], cy * r[1, 1] - sy * r[0, 1])
        return roll, math.atan2(-r[2, 0], math.hypot(r[0, 0], r[1, 0])), yaw

    @property
    def x(self) -> Length:
        return float(self.position[0])

    @property
    def y(self) -> Length:
        return float(self.position[1])

    @property
    def z(self) -> Length:
        return float(self.position[2])

    @property
    def quaternion(self) -> Array:
        """Scalar first, as MuJoCo has it."""
        return quaternion_from_rotation(self.rotation)

    @property
    def matrix(self) -> Array:
        matrix = np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = self.rotation, self.position
        return matrix

    def __matmul__(self, other: Pose) -> Pose:
        return Pose(self.rotation @ other.position + self.position, self.rotation @ other.rotation)

    def inverse(self) -> Pose:
        return Pose(-self.position @ self.rotation, self.rotation.T.copy())

    def apply(self, points: ArrayLike) -> Array:
        """Transform one point, or an array with a point in each row."""
        moved: Array = np.asarray(points) @ self.rotation.T + self.position
        return moved

    def shifted(self, offset: ArrayLike) -> Pose:
        """The same pose, moved along the axes of the frame that it is given in."""
        return Pose(self.position + np.asarray(offset, float), self.rotation)

    def backed_off(self, distance: float) -> Pose:
        """The same pose, moved back along its own z: for a tool, away from what it points at."""
        return self.shifted(-distance * self.rotation[:, 2])

    def part_way_to(self, end: Pose, share: float) -> Pose:
        """A pose on the straight way, and the shortest turn, to another."""
        turn = rotation_from_rotvec(share * rotvec_from_rotation(end.rotation @ self.rotation.T))
        return Pose(self.position + share * (end.position - self.position), turn @ self.rotation)

    def distance_to(self, other: Pose) -> tuple[Length, Angle]:
        """How far apart two poses are, and by what angle they differ."""
        turn = rotvec_from_rotation(self.rotation.T @ other.rotation)
        return math.hypot(*(other.position - self.position)), math.hypot(*turn)

    def __repr__(self) -> str:
        xyz = ", ".join(f"{round(value, 4) + 0:g}" for value in self.position)
        rpy = ", ".join(f"{round(math.degrees(value), 2) + 0:g} deg" for value in self.rpy)
        return f"{{xyz: [{xyz}], rpy: [{rpy}]}}"

    @classmethod
    def __get_pydantic_core_schema__(cls, _: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        def read(value: object, validate: core_schema.ValidatorFunctionWrapHandler) -> Pose:
            if isinstance(value, Pose):
                return value
            spec = validate(value)
            return cls.from_xyz_rpy(spec.xyz, spec.rpy)

        return core_schema.no_info_wrap_validator_function(
            read,
            handler.generate_schema(PoseSpec),
            serialization=core_schema.plain_serializer_function_ser_schema(
                lambda pose: {"xyz": pose.position.tolist(), "rpy": list(pose.rpy)}
            ),
        )


HALF_TURN = Pose.from_xyz_rpy(rpy=(0, 0, math.pi))
"""About z. `world_from_tool @ HALF_TURN` is the same grasp with the fingers swapped."""
