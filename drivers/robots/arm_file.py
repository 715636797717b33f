"""An arm's joints and limits, read from a user's MJCF or URDF file without loading MuJoCo."""

import math
from pathlib import Path

from sapwood.core.validation import suggest
from sapwood.drivers.robots.catalogue import ArmFile, ArmModel
from sapwood.drivers.robots.model_xml import Body, Joint, read_bodies

FLANGE_NAMES = ("attachment_site", "tool0", "flange", "tool_flange", "ee_link")
"""What makers' models call the flange, in order of preference."""
ASSUMED_SPEED = math.radians(120)
ASSUMED_TORQUE = 100.0
ASSUMED_ACCELERATION = math.radians(400)
ASSUMED_TOOL_SPEED = 1.0
"""The arm's limits, in SI, where the file does not give them."""


class ArmFileError(Exception):
    """A model file cannot serve as an arm. `setting` is the key of the cell to point at."""

    def __init__(self, setting: str, cause: str, suggestion: str) -> None:
        super().__init__(setting, cause, suggestion)
        self.setting = setting
        self.cause = cause
        self.suggestion = suggestion


def read_arm_file(path: Path, flange: str | None, joints: tuple[str, ...] | None) -> ArmModel:
    """The arm is the chain of turning joints from the file's root to its flange."""
    try:
        bodies, home = read_bodies(path)
    except ValueError as error:
        cause, _, suggestion = str(error).partition("\n")
        raise ArmFileError("model", cause, suggestion) from error
    sites = {site: body for body in bodies for site in body.sites}
    places = {body.name: body for body in bodies if body.name} | sites
    flange = flange or _usual_flange(bodies, places, joints)
    if flange not in places:
        cause = f"{path.name} has no site, body or link {flange!r}"
        raise ArmFileError("flange", cause, suggest(flange, places))
    chain = places[flange].chain
    _check_chain(chain, path, flange, joints)
    return ArmModel(
        name=path.stem,
        driver=None,
        joint_names=tuple(joint.name for joint in chain),
        lower=tuple(joint.lower for joint in chain),
        upper=tuple(joint.upper for joint in chain),
        max_speeds=tuple(joint.speed or ASSUMED_SPEED for joint in chain),
        max_torques=tuple(joint.torque or ASSUMED_TORQUE for joint in chain),
        max_acceleration=ASSUMED_ACCELERATION,
        max_tool_speed=ASSUMED_TOOL_SPEED,
        payload=math.inf,
        home=tuple(_start(joint, home.get(joint.name, 0.0)) for joint in chain),
        geometry=ArmFile(path, flange, flange in sites),
    )


def _start(joint: Joint, angle: float) -> float:
    return angle if joint.lower < angle < joint.upper else (joint.lower + joint.upper) / 2


def _usual_flange(
    bodies: list[Body], places: dict[str, Body], joints: tuple[str, ...] | None
) -> str:
    """A frame with a usual name, or else the end of the longest unbranched chain of hinges."""
    for name in FLANGE_NAMES:
        if name in places and (not joints or len(places[name].chain) == len(joints)):
            return name
    arms = [
        body
        for body in bodies
        if body.name
        and body.chain
        and all(joint.turns for joint in body.chain)
        and (not joints or body.chain[-1].name == joints[-1])
    ]
    if not arms and joints:
        names = [joint.name for body in bodies for joint in body.joints]
        raise ArmFileError(
            "joints", f"there is no joint {joints[-1]!r}", suggest(joints[-1], names)
        )
    if not arms:
        raise ArmFileError("model", "the file has no chain of turning joints", "Is it an arm?")
    longest = max(len(body.chain) for body in arms)
    ends = [body for body in arms if len(body.chain) == longest]
    if len({body.chain for body in ends}) > 1:
        raise ArmFileError(
            "model",
            "the file branches, so its flange cannot be told",
            f"Name it with flange:. {suggest('', places)}",
        )
    end = ends[0]
    while len(children := [body for body in ends if body.parent is end]) == 1:
        end = children[0]
    return end.name


def _check_chain(
    chain: tuple[Joint, ...], path: Path, flange: str, joints: tuple[str, ...] | None
) -> None:
    names = tuple(joint.name for joint in chain)
    if not chain:
        raise ArmFileError("flange", f"no joint moves {flange!r}", "Name the arm's far end.")
    for joint in chain:
        if not joint.turns:
            cause = f"joint {joint.name!r} of {path.name} is not a hinge"
            raise ArmFileError("flange", cause, "An arm is a fixed chain of turning joints.")
        if not joint.name:
            raise ArmFileError("model", f"a joint of {path.name} has no name", "Name each one.")
        if not joint.lower < joint.upper:
            cause = f"joint {joint.name!r} of {path.name} has no range to move in"
            raise ArmFileError("model", cause, "Give it a lower and an upper limit.")
    if joints is not None and joints != names:
        cause = f"these are not the joints that lead to {flange!r}"
        raise ArmFileError("joints", cause, f"Those are [{', '.join(names)}].")
