"""What the simulated cell looks like: a mesh for each body, ready for the rasteriser."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import mujoco
import numpy as np

from sapwood.core.geometry import Array, Pose, rotation_from_quaternion
from sapwood.perception.mesh import Mesh, join_meshes
from sapwood.perception.rasteriser import Stage
from sapwood.perception.shapes.soft import SoftShape
from sapwood.perception.shapes.surfaces import box_mesh, capsule_mesh, cylinder_mesh, sphere_mesh

FLOOR_COLOUR = (150, 154, 160)
FLOOR_SIDE = 80.0
"""Metres that are drawn of the endless floor."""
HIDDEN_GROUP = 3
"""By MuJoCo's custom, geoms of this group and above are for collisions and are not drawn."""

SoftState = tuple[tuple[SoftShape, Array], ...]
"""Each soft object's shape, and where its nodes are."""


class Appearance:
    """Draws bodies from their geoms, except those that have a `surface` of their own.

    Each of the `stickers` is drawn on its body as well.
    """

    def __init__(
        self,
        model: mujoco.MjModel,
        surfaces: Mapping[int, Mesh],
        stickers: Sequence[tuple[int, Mesh]] = (),
    ) -> None:
        plain = [body for body in range(model.nbody) if body not in surfaces]
        drawn = [*(body_meshes(model, plain) | dict(surfaces)).items(), *stickers]
        self.drawn = drawn
        """Each mesh, after the body that carries it."""
        self._bodies, self._meshes = [body for body, _ in drawn], [mesh for _, mesh in drawn]
        self.stage = Stage(self._meshes)

    def poses(self, data: mujoco.MjData, hidden: frozenset[int]) -> list[Pose | None]:
        """For the stage, in its order."""
        positions, rotations = data.xpos.copy(), data.xmat.reshape(-1, 3, 3).copy()
        return [None if b in hidden else Pose(positions[b], rotations[b]) for b in self._bodies]

    def staged(
        self, data: mujoco.MjData, hidden: frozenset[int], soft: SoftState
    ) -> tuple[Stage, list[Pose | None]]:
        """A stage that has the soft objects on it too, and its poses."""
        surfaces = [shape.surface(nodes) for shape, nodes in soft]
        stage = Stage([*self._meshes, *surfaces]) if soft else self.stage
        return stage, self.poses(data, hidden) + [Pose()] * len(soft)


def body_meshes(model: mujoco.MjModel, bodies: Iterable[int]) -> dict[int, Mesh]:
    """The visible geoms of each body that has geoms, in its frame; or else all of its geoms."""
    meshes = {}
    for body in bodies:
        first = model.body_geomadr[body]
        geoms = range(first, first + model.body_geomnum[body])
        shown = [g for g in geoms if model.geom_group[g] < HIDDEN_GROUP and model.geom_rgba[g, 3]]
        if geoms:
            meshes[body] = join_meshes([geom_mesh(model, geom) for geom in shown or geoms])
    return meshes


def geom_mesh(model: mujoco.MjModel, geom: int) -> Mesh:
    size, kinds = model.geom_size[geom], mujoco.mjtGeom
    match kinds(model.geom_type[geom]):
        case kinds.mjGEOM_PLANE:
            mesh = box_mesh((FLOOR_SIDE, FLOOR_SIDE, 0), (0, 0, -1e-4))
            mesh = replace(mesh, faces=mesh.faces[-2:])
        case kinds.mjGEOM_SPHERE:
            mesh = sphere_mesh(size[0])
        case kinds.mjGEOM_ELLIPSOID:
            mesh = replace(ball := sphere_mesh(1.0), vertices=ball.vertices * size)
        case kinds.mjGEOM_CAPSULE:
            mesh = capsule_mesh(size[0], 2 * size[1])
        case kinds.mjGEOM_CYLINDER:
            mesh = cylinder_mesh(size[0], 2 * size[1])
        case kinds.mjGEOM_MESH:
            index = model.geom_dataid[geom]
            vertices = model.mesh_vert[model.mesh_vertadr[index] :][: model.mesh_vertnum[index]]
            faces = model.mesh_face[model.mesh_faceadr[index] :][: model.mesh_facenum[index]]
            mesh = Mesh(vertices.astype(float), faces.copy())
        case _:
            mesh = box_mesh(2 * size)
    material = model.geom_matid[geom]
    rgba = model.geom_rgba[geom] if material < 0 else model.mat_rgba[material]
    body_from_geom = Pose(model.geom_pos[geom], rotation_from_quaternion(model.geom_quat[geom]))
    return mesh.moved(body_from_geom).painted(np.clip(255 * rgba[:3], 0, 255))
