"""One trial's soft objects, drawn from the scene."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from sapwood.core.geometry import Pose
from sapwood.core.problems import InvalidInput
from sapwood.drivers.sim.flex import RADIUS, Material
from sapwood.drivers.sim.items import stream
from sapwood.drivers.sim.object_specs import COLOURS, ObjectSpec
from sapwood.drivers.sim.scene import Scene
from sapwood.drivers.sim.soft_specs import SoftSpec
from sapwood.drivers.sim.sources import footprint_centre, object_from_file
from sapwood.perception.cloud import Indices
from sapwood.perception.mesh_files import read_mesh
from sapwood.perception.shapes.soft import SOFT_SHAPES, SoftShape
from sapwood.perception.shapes.soft_mesh import soften

MOST_NODES = 3000


@dataclass(frozen=True, slots=True, eq=False)
class SoftItem:
    name: str
    shape: SoftShape
    """In the world frame."""
    pose: Pose
    material: Material
    pinned: Indices


def draw_soft_items(scene: Scene, seed: int) -> list[SoftItem]:
    """Raises `InvalidInput` for a mesh that is not closed, or sizes that make no shape."""
    items = []
    for name, spec in scene.spec.objects.items():
        try:
            items += [_draw(name, spec, spec.soft, seed)] if spec.soft else []
        except ValueError as error:
            source = "shape" if spec.shape else "mesh"
            raise InvalidInput([scene.problem(("objects", name, source), error)]) from error
    return items


def _draw(name: str, spec: ObjectSpec, soft: SoftSpec, seed: int) -> SoftItem:
    assert spec.pose is not None
    rng = stream(seed, "object", name)
    shape = _shape(spec, soft, rng)
    if spec.colour or (shape.mesh.colours is None and shape.mesh.texture is None):
        colour = spec.colour.draw(rng) if spec.colour else COLOURS["pink"]
        shape = replace(shape, mesh=shape.mesh.painted(colour))
    pinned: set[int] = set()
    for side in soft.pinned:
        x, y, z = np.eye(3)["xyz".index(side[-1])] * (-1 if side[0] == "-" else 1)
        pinned |= {*shape.end((x, y, z)).tolist()}
    if len(pinned) == len(shape.nodes):
        raise ValueError("all of this object is pinned\nPin fewer sides, or make it larger.")
    pose = spec.pose.draw(stream(seed, "pose", name))
    lowest = footprint_centre(pose.apply(shape.nodes))[2]
    pose = pose.shifted((0, 0, pose.z - lowest + RADIUS))
    usual = Material()
    density = spec.density.draw(rng) if spec.density else usual.density
    if spec.mass:
        density = spec.mass.draw(rng) / shape.volumes(shape.nodes).sum()
    friction = spec.friction.draw(rng) if spec.friction else usual.friction
    material = Material(soft.young.draw(rng), density, friction=friction)
    return SoftItem(name, shape.moved(pose), pose, material, np.array(sorted(pinned), np.intp))


def _shape(spec: ObjectSpec, soft: SoftSpec, rng: np.random.Generator) -> SoftShape:
    if spec.mesh:
        mesh = read_mesh(spec.mesh.draw(rng), spec.scale.draw(rng))
        return soften(mesh.moved(object_from_file(mesh.vertices, spec.up)), soft.spacing)
    assert spec.shape is not None
    generate: Callable[..., SoftShape] = SOFT_SHAPES[spec.shape.draw(rng)]
    sizes = {key: size.draw(rng) for key, size in spec.sizes.items()}
    too_many = ValueError("this soft object has too many nodes\nGive it a larger `spacing`.")
    if np.prod([1 + size / (soft.spacing or 0.025) for size in sizes.values()]) > 3 * MOST_NODES:
        raise too_many
    shape = generate(rng, **sizes, spacing=soft.spacing)
    if len(shape.nodes) > MOST_NODES:
        raise too_many
    return shape
