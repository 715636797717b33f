"""One trial's objects, drawn from the scene, and the cell's obstacles."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import mujoco
import numpy as np

from sapwood.core.geometry import Pose
from sapwood.core.problems import InvalidInput, Problem
from sapwood.drivers.cell import Cell, Obstacle
from sapwood.drivers.sim import sources
from sapwood.drivers.sim.chance import Chance
from sapwood.drivers.sim.furniture import Mover, adjusted, generated
from sapwood.drivers.sim.object_specs import VIVID, ObjectSpec, PoseChance, StuckMarker
from sapwood.drivers.sim.scene import Scene
from sapwood.perception.mesh import Mesh
from sapwood.perception.mesh_files import LARGEST_FIXED, read_mesh
from sapwood.perception.shapes.articulated.catalogue import CATEGORIES, chosen_part
from sapwood.perception.shapes.articulated.furniture import Furniture
from sapwood.perception.shapes.catalogue import DENSITY, SHAPES
from sapwood.perception.shapes.shape import Shape
from sapwood.perception.shapes.surfaces import box_mesh, cylinder_mesh, sphere_mesh

OBSTACLE_COLOUR = (196, 192, 184)


@dataclass(slots=True, eq=False)
class Item:
    """One object or obstacle. Its shape is in its own frame."""

    name: str
    group: str
    """The name in the scene, which all of its copies share."""
    shape: Shape
    fixed: bool = True
    place: PoseChance | None = None
    """Where its footprint goes. An obstacle has `start` instead."""
    start: Pose = field(default_factory=Pose)
    carrier: str | None = None
    """The arm that it is bolted to. Then `start` is on the flange."""
    hidden: bool = False
    density: float = DENSITY
    mass: float | None = None
    friction: float | None = None
    model: tuple[mujoco.MjSpec, Pose] | None = None
    """A model file's bodies, with `object_from_file`."""
    marker: StuckMarker | None = None
    movers: tuple[Mover, ...] = ()
    design: Furniture | None = None
    """If it is generated furniture."""
    container: tuple[str, str | None] | None = None
    """The object, and the part of it, from whose floor `place` is measured."""

    @property
    def body_name(self) -> str:
        return f"scene:{self.name}"

    def joint_name(self, mover: Mover) -> str:
        return f"{self.body_name}/{mover.name}"


def stream(seed: int, *purpose: str) -> np.random.Generator:
    """A generator for one purpose, so that adding to a scene leaves the rest as it was."""
    return np.random.default_rng([seed % 2**64, *(zlib.crc32(word.encode()) for word in purpose)])


def draw_items(cell: Cell, scene: Scene, seed: int) -> list[Item]:
    """Raises `InvalidInput` for a file that cannot be used, or sizes that make no shape."""
    items = [
        _obstacle(name, obstacle, cell)
        for name, obstacle in cell.obstacles.items()
        if name not in scene.spec.objects
    ]
    for name, spec in scene.spec.objects.items():
        if spec.soft:
            continue
        place = spec.pose or (PoseChance() if spec.inside else None)
        place = place or _place_of(_obstacle(name, cell.obstacles[name], cell))
        try:
            for item in _copies(name, spec, seed):
                heavy = name in cell.obstacles or item.design is not None
                stays = heavy and "fixed" not in spec.model_fields_set
                if spec.on:
                    start = place.draw(stream(seed, "pose", item.name))
                    items.append(replace(item, start=start, carrier=spec.on))
                else:
                    items.append(replace(item, place=place, fixed=spec.fixed or stays))
        except ValueError as error:
            source = "shape" if spec.shape else "mesh" if spec.mesh else "model"
            raise InvalidInput([scene.problem(("objects", name, source), error)]) from error
    return items


def _copies(group: str, spec: ObjectSpec, seed: int) -> Iterator[Item]:
    rng = stream(seed, "count", group)
    names = [f"{group}_{n + 1}" for n in range(spec.count.draw(rng))] if spec.count else [group]
    for name in names:
        rng = stream(seed, "object", name)
        density, colour, assembly = DENSITY, None, None
        named = spec.shape.draw(rng) if spec.shape else None
        sizes = {key: size.draw(rng) for key, size in spec.sizes.items()}
        if named in CATEGORIES:
            assembly = generated(named, spec, sizes, rng)
        elif named:
            kind = SHAPES[named]
            shape = _scaled(kind.generate(rng, **sizes), spec.scale.draw(rng))
            density, colour = kind.density, kind.colour
        elif spec.mesh:
            shape = sources.object_shape(spec, spec.mesh.draw(rng), spec.scale.draw(rng))
        elif spec.model:
            assembly = sources.load_model(spec.model.draw(rng), spec.scale.draw(rng), spec.up)
        if assembly:
            assembly, shape = adjusted(assembly, spec, rng), assembly.shape
        own_frame = spec.shape is not None and spec.up == "z"
        standing = Pose() if own_frame else sources.object_from_file(shape.mesh.vertices, spec.up)
        shape = shape.moved(standing)
        if spec.colour or (shape.mesh.colours is None and shape.mesh.texture is None):
            choices = spec.colour or Chance((colour,) if colour else tuple(VIVID.values()))
            shape = replace(shape, mesh=shape.mesh.painted(choices.draw(rng)))
        item = Item(
            name,
            group,
            shape,
            hidden=spec.hidden,
            density=spec.density.draw(rng) if spec.density else density,
            mass=spec.mass.draw(rng) if spec.mass else None,
            friction=spec.friction.draw(rng) if spec.friction else None,
            marker=spec.marker,
            container=spec.container,
        )
        if assembly:
            item.model = assembly.spec, standing.shifted((0, 0, assembly.clearance * spec.fixed))
            item.movers, item.design = assembly.movers, assembly.design
        if spec.marker and spec.marker.part:
            chosen_part([mover.name for mover in item.movers], spec.marker.part, rng)
        yield item


def _scaled(shape: Shape, scale: float) -> Shape:
    mesh = replace(shape.mesh, vertices=shape.mesh.vertices * scale)
    return Shape(mesh, tuple(part * scale for part in shape.convex_parts))


def _obstacle(name: str, obstacle: Obstacle, cell: Cell) -> Item:
    if obstacle.mesh:
        try:
            shape = sources.mesh_shape(obstacle.mesh, obstacle.scale, LARGEST_FIXED)
        except ValueError as error:
            position = cell.position("obstacles", name, "mesh")
            raise InvalidInput([Problem.of(position, error)]) from error
        return Item(name, name, replace(shape, mesh=_coloured(shape.mesh)), start=obstacle.pose)
    mesh = obstacle_mesh(obstacle)
    return Item(name, name, Shape(mesh, (mesh.vertices,)), start=obstacle.pose)


def obstacle_mesh(obstacle: Obstacle) -> Mesh:
    """What it looks like, in its own frame."""
    if obstacle.mesh:
        return _coloured(read_mesh(obstacle.mesh, obstacle.scale, largest=LARGEST_FIXED))
    if obstacle.box:
        return _coloured(box_mesh(obstacle.box))
    if obstacle.cylinder:
        return _coloured(cylinder_mesh(*obstacle.cylinder))
    return _coloured(sphere_mesh(obstacle.sphere or 0.0))


def _coloured(mesh: Mesh) -> Mesh:
    return mesh.painted(OBSTACLE_COLOUR) if mesh.colours is None and mesh.texture is None else mesh


def _place_of(obstacle: Item) -> PoseChance:
    centre = sources.footprint_centre(obstacle.start.apply(obstacle.shape.mesh.vertices))
    return PoseChance.model_validate({"xyz": centre.tolist(), "rpy": (0, 0, obstacle.start.rpy[2])})
