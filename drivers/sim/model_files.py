"""A user's MJCF or URDF object, read as a specification that MuJoCo will compile."""

from pathlib import Path
from xml.etree import ElementTree

import mujoco

from sapwood.drivers.robots.arm_import import in_package
from sapwood.drivers.sim.appearance import HIDDEN_GROUP

READABLE = (".stl", ".obj", ".msh")


def read_spec(path: Path, scale: float) -> mujoco.MjSpec:
    """Its bodies alone, with no joint to the world. Raises `ValueError`."""
    spec = _read_urdf(path) if path.suffix.lower() == ".urdf" else _read_mjcf(path)
    free = [joint for joint in spec.joints if joint.type == mujoco.mjtJoint.mjJNT_FREE]
    floors = [geom for geom in spec.geoms if geom.type == mujoco.mjtGeom.mjGEOM_PLANE]
    for element in (*spec.keys, *spec.sensors, *spec.actuators, *spec.lights, *free, *floors):
        spec.delete(element)
    spec.nkey = 0
    for index, body in enumerate(spec.bodies):
        body.name = body.name or f"body_{index}"
    taken = {joint.name for joint in spec.joints}
    for index, joint in enumerate(spec.joints):
        joint.name = joint.name or joint.parent.name + f"_{index}" * (joint.parent.name in taken)
        taken.add(joint.name)
    if scale != 1:
        _scale(spec, scale)
    return spec


def _read_mjcf(path: Path) -> mujoco.MjSpec:
    spec = mujoco.MjSpec.from_file(str(path))
    spec.compiler.fusestatic = spec.compiler.discardvisual = False
    return spec


def _read_urdf(path: Path) -> mujoco.MjSpec:
    """Left to itself, MuJoCo drops a URDF's visuals, and refuses its links that have no mass."""
    try:
        robot = ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, LookupError) as error:
        raise ValueError(f"it is not well-formed XML ({error})") from error
    if (compiler := robot.find("mujoco/compiler")) is None:
        extension = robot.find("mujoco")
        parent = ElementTree.SubElement(robot, "mujoco") if extension is None else extension
        compiler = ElementTree.SubElement(parent, "compiler")
    folder = path.resolve().parent / compiler.attrib.pop("meshdir", "")
    compiler.attrib |= dict.fromkeys(("discardvisual", "fusestatic", "strippath"), "false")
    compiler.attrib |= {"balanceinertia": "true", "boundmass": "0.001", "boundinertia": "1e-8"}
    for link in robot.findall("link"):
        for element in (*link.findall("visual"), *link.findall("collision")):
            element.attrib.pop("name", None)
            if (mesh := element.find("geometry/mesh")) is not None:
                file = _mesh_file(path, folder, mesh.get("filename", ""))
                mesh.set("filename", str(file))
                readable = file.is_file() and file.suffix.lower() in READABLE
                if not readable and element.tag == "collision":
                    fault = "is not an STL or OBJ file" if file.is_file() else "is missing"
                    raise ValueError(f"the mesh {file.name} of link '{link.get('name')}' {fault}")
                if not readable or _is_one_triangle(file):
                    link.remove(element)
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(robot, "unicode"))
    for geom in (geom for geom in spec.geoms if geom.contype):
        geom.group = HIDDEN_GROUP
    return spec


def _mesh_file(urdf: Path, folder: Path, address: str) -> Path:
    places = [folder / address.removeprefix("file://"), folder / Path(address).name]
    if address.startswith("package://"):
        places.insert(0, in_package(urdf.resolve(), address))
    return next((place for place in places if place.is_file()), places[0])


def _is_one_triangle(file: Path) -> bool:
    """Scanned and segmented models have such slivers, and MuJoCo refuses them."""
    return file.suffix.lower() == ".obj" and (b"\n" + file.read_bytes()).count(b"\nv ") == 3


def _scale(spec: mujoco.MjSpec, scale: float) -> None:
    """Masses that the file states are kept."""
    for element in (*spec.bodies, *spec.frames, *spec.joints, *spec.geoms, *spec.sites):
        element.pos = element.pos * scale
    for body in spec.bodies:
        body.ipos, body.inertia = body.ipos * scale, body.inertia * scale**2
        body.fullinertia = body.fullinertia * scale**2
    for geom in spec.geoms:
        geom.size, geom.fromto = geom.size * scale, geom.fromto * scale
    for mesh in spec.meshes:
        mesh.scale = mesh.scale * scale
    for joint in (joint for joint in spec.joints if joint.type == mujoco.mjtJoint.mjJNT_SLIDE):
        joint.range, joint.ref = joint.range * scale, joint.ref * scale
        joint.springref *= scale
