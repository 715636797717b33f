"""The tree of bodies and joints in an MJCF or URDF file."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, parse

MAX_BYTES = 10_000_000
MAX_INCLUDES = 100


@dataclass(frozen=True, slots=True)
class Joint:
    """Limits are in SI. A speed or torque of zero is one that the file does not give."""

    name: str
    turns: bool
    lower: float = -math.tau
    upper: float = math.tau
    speed: float = 0.0
    torque: float = 0.0


@dataclass(frozen=True, slots=True, eq=False)
class Body:
    name: str
    parent: Body | None
    joints: tuple[Joint, ...] = ()
    sites: tuple[str, ...] = ()

    @property
    def chain(self) -> tuple[Joint, ...]:
        """The joints that move it, from the root outwards."""
        return (*(self.parent.chain if self.parent else ()), *self.joints)


def read_bodies(path: Path) -> tuple[list[Body], dict[str, float]]:
    """Every body after its parent, and the joint angles of the keyframe `home`, if there is one.

    Raises `ValueError("cause\\nsuggestion")`.
    """
    root = _parse(path)
    if root.tag not in ("mujoco", "robot"):
        raise ValueError(f"{path.name} begins with <{root.tag}>\nGive an MJCF or URDF file.")
    if any("xacro" in element.tag for element in root.iter()):
        raise ValueError(f"{path.name} has xacro macros\nExpand it with xacro first.")
    _expand_includes(root, path.parent)
    try:
        return (list(_urdf_bodies(root)), {}) if root.tag == "robot" else _Mjcf(root).read()
    except (ValueError, KeyError, RecursionError) as error:
        raise ValueError(
            f"{path.name} has a bad or missing value: {error}\nCheck that it opens in MuJoCo."
        ) from error


def _parse(path: Path) -> Element:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"{path.name} is over {MAX_BYTES // 10**6} MB\nKeep meshes in files.")
        return parse(path).getroot()
    except OSError as error:
        raise ValueError(
            f"cannot read {path}: {error.strerror}\nA path starts from the file that names it."
        ) from error
    except ParseError as error:
        raise ValueError(f"{path.name} is not valid XML: {error}\nCorrect that line.") from error


def _expand_includes(root: Element, folder: Path) -> None:
    for _ in range(MAX_INCLUDES):
        parent = root.find(".//include/..")
        if parent is None:
            return
        index = [child.tag for child in parent].index("include")
        parent[index : index + 1] = list(_parse(folder / parent[index].get("file", "")))
    raise ValueError(f"there are over {MAX_INCLUDES} includes\nDoes a file include itself?")


def _urdf_bodies(root: Element) -> Iterator[Body]:
    def link(joint: Element, end: str) -> str:
        return next((found.attrib["link"] for found in joint.iterfind(end)), "")

    def descend(body: Body) -> Iterator[Body]:
        yield body
        for joint in joints:
            if link(joint, "parent") == body.name:
                yield from descend(Body(link(joint, "child"), body, _urdf_joint(joint)))

    joints = root.findall("joint")
    children = {link(joint, "child") for joint in joints}
    for element in root.iterfind("link"):
        if element.attrib["name"] not in children:
            yield from descend(Body(element.attrib["name"], None))


def _urdf_joint(element: Element) -> tuple[Joint, ...]:
    kind = element.attrib["type"]
    if kind == "fixed":
        return ()
    limit = next((found.attrib for found in element.iterfind("limit")), {})
    lower, upper, speed, torque = (
        float(limit.get(key, 0)) for key in ("lower", "upper", "velocity", "effort")
    )
    if kind == "continuous":
        lower, upper = -math.tau, math.tau
    turns = kind in ("revolute", "continuous")
    return (Joint(element.attrib["name"], turns, lower, upper, speed, torque),)


class _Mjcf:
    def __init__(self, root: Element) -> None:
        self._root = root
        units = [found.attrib["angle"] for found in root.iterfind("compiler[@angle]")]
        self._radians = 1.0 if units[-1:] == ["radian"] else math.pi / 180
        self._defaults: dict[str, dict[str, dict[str, str]]] = {"main": {}}
        for default in root.iterfind("default"):
            self._add_defaults(default, "main")
        self._torques = {
            actuator.attrib["joint"]: _largest(self._settings(actuator, "main").get("forcerange"))
            for actuator in root.iterfind("actuator/*[@joint]")
        }

    def read(self) -> tuple[list[Body], dict[str, float]]:
        bodies = [
            body
            for world in self._root.iterfind("worldbody")
            for body in self._descend(world, None, "main")
        ]
        names = [joint.name for body in bodies for joint in body.joints]
        key = self._root.find("keyframe/key[@name='home']")
        angles = [] if key is None else [float(word) for word in key.get("qpos", "").split()]
        return bodies, dict(zip(names, angles, strict=True)) if len(names) == len(angles) else {}

    def _add_defaults(self, default: Element, parent: str) -> None:
        name = default.get("class", "main")
        own = self._defaults[name] = dict(self._defaults[parent])
        for child in default:
            own[child.tag] = own.get(child.tag, {}) | child.attrib
        for child in default.iterfind("default"):
            self._add_defaults(child, name)

    def _settings(self, element: Element, inherited: str) -> dict[str, str]:
        defaults = self._defaults[element.get("class", inherited)]
        return defaults.get(element.tag, {}) | element.attrib

    def _descend(self, element: Element, parent: Body | None, inherited: str) -> Iterator[Body]:
        for child in element:
            default = child.get("childclass", inherited)
            if child.tag == "frame":
                yield from self._descend(child, parent, default)
            elif child.tag == "body":
                joints = [self._joint(j, default) for j in child if j.tag in ("joint", "freejoint")]
                sites = [site.attrib["name"] for site in child.iterfind("site[@name]")]
                body = Body(child.get("name", ""), parent, tuple(joints), tuple(sites))
                yield body
                yield from self._descend(child, body, default)

    def _joint(self, element: Element, inherited: str) -> Joint:
        settings = self._settings(element, inherited)
        name = settings.get("name", "")
        turns = element.tag == "joint" and settings.get("type", "hinge") == "hinge"
        lower, upper = (
            float(word) * self._radians for word in settings.get("range", "0 0").split()
        )
        if settings.get("limited") == "false" or lower == upper == 0:
            lower, upper = -math.tau, math.tau
        torque = _largest(settings.get("actuatorfrcrange")) or self._torques.get(name, 0.0)
        return Joint(name, turns, lower, upper, torque=torque)


def _largest(numbers: str | None) -> float:
    return max((abs(float(word)) for word in (numbers or "").split()), default=0.0)
