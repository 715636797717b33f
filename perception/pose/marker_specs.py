"""A printed marker, as missions, cells and scenes write it.

Its frame is at the centre of the black square: x to the print's right, y up it, z out of its face.
"""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, StrictInt, model_validator

from sapwood.core.geometry import Pose
from sapwood.core.units import Length
from sapwood.core.validation import Spec, suggest

FAMILIES = {
    "apriltag_36h11": ("DICT_APRILTAG_36h11", 587),
    "apriltag_25h9": ("DICT_APRILTAG_25h9", 35),
    "apriltag_16h5": ("DICT_APRILTAG_16h5", 30),
    "aruco_4x4": ("DICT_4X4_1000", 1000),
    "aruco_5x5": ("DICT_5X5_1000", 1000),
    "aruco_6x6": ("DICT_6X6_1000", 1000),
    "aruco_7x7": ("DICT_7X7_1000", 1000),
    "aruco_original": ("DICT_ARUCO_ORIGINAL", 1024),
}
"""Each family's dictionary in OpenCV, and how many markers it has."""


def _family(name: str) -> str:
    if name not in FAMILIES:
        raise ValueError(f"unknown marker family '{name}'\n{suggest(name, FAMILIES)}")
    return name


def _side(metres: float) -> float:
    if not 0.005 <= metres <= 2:
        raise ValueError(
            f"a marker of {metres:g} m is implausible\n"
            "Sizes go from 5 mm to 2 m. A bare number is in metres, so write a unit: 80 mm."
        )
    return metres


class Marker(Spec):
    """An ArUco or AprilTag marker."""

    family: Annotated[str, AfterValidator(_family)] = "apriltag_36h11"
    id: Annotated[StrictInt, Field(ge=0)]
    size: Annotated[Length, AfterValidator(_side)]
    """The side of the black square, without the white margin."""

    @model_validator(mode="after")
    def _in_family(self) -> Self:
        if self.id >= (count := FAMILIES[self.family][1]):
            raise ValueError(
                f"the family {self.family} has no marker {self.id}\n"
                f"Its ids go from 0 to {count - 1}."
            )
        return self

    def __str__(self) -> str:
        return f"{self.family} marker {self.id}"


class MountedMarker(Marker):
    """A marker that is stuck on something."""

    pose: Pose
    """In the frame of what it is stuck on."""
