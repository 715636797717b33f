"""The meshes and models that a scene names, each read once and stood on the origin."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from sapwood.core.geometry import Array, Pose
from sapwood.core.problems import InvalidInput
from sapwood.drivers.sim.appearance import body_meshes
from sapwood.drivers.sim.furniture import Assembly, adjusted
from sapwood.drivers.sim.model_files import read_spec
from sapwood.drivers.sim.model_joints import (
    RUBBING,
    find_movers,
    free_movers,
    shut_state,
    solid_points,
    split_meshes,
)
from sapwood.drivers.sim.model_stops import add_stops
from sapwood.drivers.sim.object_specs import ObjectSpec
from sapwood.drivers.sim.scene import Scene
from sapwood.perception.mesh import join_meshes
from sapwood.perception.mesh_files import LARGEST, LARGEST_FIXED, SMALLEST, read_mesh
from sapwood.perception.shapes.articulated.catalogue import chosen_part
from sapwood.perception.shapes.closing import with_closed_base
from sapwood.perception.shapes.decomposition import convex_parts
from sapwood.perception.shapes.shape import Shape
from sapwood.perception.shapes.soft_mesh import soften

_QUARTER = np.pi / 2
_UPRIGHT = {
    "z": (0, 0, 0),
    "-z": (np.pi, 0, 0),
    "y": (_QUARTER, 0, 0),
    "-y": (-_QUARTER, 0, 0),
    "x": (0, -_QUARTER, 0),
    "-x": (0, _QUARTER, 0),
}


def footprint_centre(points: Array) -> Array:
    """The middle of the bottom of the box round the points."""
    low, high = points.min(axis=0), points.max(axis=0)
    return np.array([*(low[:2] + high[:2]) / 2, low[2]])


def object_from_file(points: Array, up: str) -> Pose:
    """An object's frame has z up, and its origin at the centre of its footprint."""
    turn = Pose.from_xyz_rpy(rpy=_UPRIGHT[up])
    return turn.shifted(-footprint_centre(turn.apply(points)))


def mesh_shape(path: Path, scale: float, largest: float, up: str | None = None) -> Shape:
    """In the file's own frame. Raises `ValueError("cause\\nsuggestion")`.

    With `up`, an open base is closed. That is right for a loose object, but not for a room.
    """
    status = path.stat()
    return _mesh_shape(path.resolve(), (status.st_mtime_ns, status.st_size), scale, largest, up)


def object_shape(spec: ObjectSpec, path: Path, scale: float) -> Shape:
    if spec.fixed:
        return mesh_shape(path, scale, LARGEST_FIXED)
    return mesh_shape(path, scale, LARGEST, spec.up)


@lru_cache(maxsize=32)
def _mesh_shape(
    path: Path, _revision: object, scale: float, largest: float, up: str | None
) -> Shape:
    mesh = solid = read_mesh(path, scale, largest=largest)
    if up:
        solid = with_closed_base(mesh, Pose.from_xyz_rpy(rpy=_UPRIGHT[up]).rotation[2])
    return Shape(mesh, convex_parts(solid))


def load_model(path: Path, scale: float, up: str) -> Assembly:
    """An MJCF or URDF object, in the file's own frame, with no joint to the world.

    Raises `ValueError("cause\\nsuggestion")`.
    """
    if path.suffix.lower() not in (".xml", ".urdf"):
        raise ValueError(
            f"{path.name} is not an MJCF or URDF file\nGive a .xml or .urdf file, or use `mesh:`."
        )
    try:
        spec = read_spec(path, scale)
        split_meshes(spec)
        model = spec.compile()
        if add_stops(spec, model):
            model = spec.compile()
    except ValueError as error:
        raise ValueError(
            f"MuJoCo cannot load {path.name}: {' '.join(str(error).split())}\n"
            "Correct the file. Its meshes must be STL or OBJ files."
        ) from error
    data = shut_state(model)
    meshes = [
        mesh.moved(Pose(data.xpos[body], data.xmat[body].reshape(3, 3)))
        for body, mesh in body_meshes(model, range(model.nbody)).items()
    ]
    if not meshes or not (model.geom_contype | model.geom_conaffinity).any():
        raise ValueError(f"{path.name} has nothing solid in it\nGive it collision geometry.")
    mesh = join_meshes(meshes)
    length = np.ptp(mesh.vertices, axis=0).max()
    if not SMALLEST <= length <= LARGEST_FIXED:
        raise ValueError(
            f"{path.name} is {length:.4g} m long, which is implausible\n"
            "Write its sizes in metres, or give a `scale`."
        )
    solids = solid_points(model, data)
    if not (movers := find_movers(model, data, solids)):
        return Assembly(spec, Shape(mesh, ()), ())
    free_movers(spec, model, movers)
    standing = object_from_file(mesh.vertices, up)
    lowest = min(standing.apply(points)[:, 2].min() for body, points in solids.items() if body)
    return Assembly(spec, Shape(mesh, ()), movers, clearance=max(RUBBING - float(lowest), 0.0))


def check_sources(scene: Scene) -> None:
    """Raises `InvalidInput` with a problem for each file that cannot be used."""
    problems = []
    for name, item in scene.spec.objects.items():
        source = item.mesh or item.model
        for index, path in enumerate(source.values if source else ()):
            try:
                if item.model:
                    _check_parts(scene, name, load_model(path, item.scale.values[0], item.up))
                for scale in {min(item.scale.values), max(item.scale.values)} if item.mesh else ():
                    if item.soft:
                        soften(read_mesh(path, scale), item.soft.spacing)
                    else:
                        object_shape(item, path, scale)
            except ValueError as error:
                key = "mesh" if item.mesh else "model"
                problems.append(scene.problem(("objects", name, key, "one_of", index), error))
    if problems:
        raise InvalidInput(problems)


def _check_parts(scene: Scene, name: str, assembly: Assembly) -> None:
    """That a model has the doors and drawers that the scene speaks of."""
    item, rng = scene.spec.objects[name], np.random.default_rng(0)
    adjusted(assembly, item, rng)
    judged = [goal.part for goal in scene.spec.goal if name in (goal.opened, goal.closed)]
    for part in filter(None, (*judged, *(item.part.values if item.part else ()))):
        chosen_part([mover.name for mover in assembly.movers], part, rng)
