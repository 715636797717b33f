"""What a run knows of its surroundings. The planner and the guard see this and nothing else."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from sapwood.core.errors import Failure
from sapwood.core.geometry import Array, Pose
from sapwood.core.resources import Resource
from sapwood.perception.cloud import SEEN_AT, Cloud
from sapwood.perception.mesh import Mesh
from sapwood.perception.scan import Scan

if TYPE_CHECKING:
    from sapwood.drivers.cell import Cell
    from sapwood.perception.pose.target import TargetPose

Shape = Mesh | Array
"""A surface, which may be hollow or open, or an array with a point in each row."""

Mask = Callable[[NDArray[np.floating]], NDArray[np.bool_]]
"""Says which of some points, in the world frame, lie on something. It can be pickled."""

MASK_PADDING = 0.01
"""How near a surface a point counts as on it, in metres."""


@dataclass(frozen=True, slots=True, eq=False)
class Item:
    """A shape as it was put, and what has become of it since."""

    shape: Shape
    moved_by: Pose
    """From where it was put to where it is: in the world, or in the holder's tool frame."""
    holder: str | None = None


class Robots(Protocol):
    def let_go(self, gripper_name: str) -> None: ...

    def robot_mask(self, stamp: float, padding: float, load: bool) -> Mask: ...

    def obstacle_mask(self, padding: float) -> Mask: ...


class World(Resource):
    """The cell's obstacles, what has been sensed, and what each gripper holds."""

    def __init__(self, cell: Cell, robots: Robots) -> None:
        self.name = "world"
        self.obstacles = cell.obstacles
        self.regions = cell.regions
        self._reserved = {*cell.obstacles, *cell.devices}
        self._robots = robots
        self.items: Mapping[str, Item] = {}
        """Replaced, never changed in place, so a plan under way keeps the world it began with."""
        self.targets: dict[tuple[str, str], TargetPose] = {}
        """The last pose that each camera found for each object, by their names."""
        self.views: tuple[Scan, ...] = ()
        """From where a moving base has looked for obstacles. The images are not kept."""

    @property
    def shapes(self) -> dict[str, Shape]:
        """All that has been put and is not held, in the world frame."""
        return {
            name: _moved(item.shape, item.moved_by)
            for name, item in self.items.items()
            if item.holder is None
        }

    @property
    def sensed(self) -> dict[str, Array]:
        """Those of the `shapes` that are points from a camera, which a later look may replace."""
        return {
            name: shape
            for name, shape in self.shapes.items()
            if SEEN_AT in name and not isinstance(shape, Mesh)
        }

    def forget(self, stale: Callable[[Array], NDArray[np.bool_]]) -> None:
        """Take out of each `sensed` cloud the points that are `stale`."""
        for name, points in self.sensed.items():
            if (gone := stale(points)).all():
                self.remove(name)
            elif gone.any():
                self.put(name, points[~gone])

    def put(self, name: str, shape: Shape | Cloud) -> None:
        """Add a shape, given in the world frame, or replace the one of that name.

        Fails with `already_held` if a gripper holds that one, since the planner would no longer
        keep the load clear of things. `release` or `remove` it first, or `attach` the new shape.
        """
        self._require_loose(name)
        self.items = {**self.items, name: self._new_item(name, shape)}

    def remove(self, name: str) -> None:
        """Forget a shape, held or not. Nothing happens if there is none of that name."""
        if name in self.items:
            if holder := self.items[name].holder:
                self._robots.let_go(holder)
            self.items = {key: item for key, item in self.items.items() if key != name}

    def attach(
        self,
        name: str,
        gripper_name: str,
        world_from_tool: Pose,
        shape: Shape | Cloud | None = None,
    ) -> None:
        """From now on the shape moves with the gripper, in place of any that it held.

        Give `shape`, in the world frame, to add it too, or to correct the one that is held.
        """
        item = self.items.get(name) if shape is None else self._new_item(name, shape)
        if item is None:
            raise Failure(f"The world has no shape called '{name}'", code="unknown_shape")
        held = self.held(gripper_name)
        if shape is None or held != name:
            self._require_loose(name)
            if held:
                self.release(gripper_name, world_from_tool)
        grasped = Item(item.shape, world_from_tool.inverse() @ item.moved_by, gripper_name)
        self.items = {**self.items, name: grasped}

    def release(self, gripper_name: str, world_from_tool: Pose) -> str | None:
        """Leave what the gripper holds where it now is, undeclare its mass, and return its name."""
        self._robots.let_go(gripper_name)
        name = self.held(gripper_name)
        if name is not None:
            item = self.items[name]
            self.items = {**self.items, name: Item(item.shape, world_from_tool @ item.moved_by)}
        return name

    def held(self, gripper_name: str) -> str | None:
        """The name of the shape that a gripper holds."""
        return next((key for key, item in self.items.items() if item.holder == gripper_name), None)

    def held_shape(self, gripper_name: str) -> Shape | None:
        """What a gripper holds, in the tool frame."""
        name = self.held(gripper_name)
        return None if name is None else _moved(self.items[name].shape, self.items[name].moved_by)

    def robot_mask(self, stamp: float, padding: float = MASK_PADDING, load: bool = True) -> Mask:
        """Finds points on the robots, and with `load` on what they hold, at `stamp`."""
        return self._robots.robot_mask(stamp, padding, load)

    def obstacle_mask(self, padding: float = MASK_PADDING) -> Mask:
        """Finds points on the cell's obstacles."""
        return self._robots.obstacle_mask(padding)

    def _require_loose(self, name: str) -> None:
        if name in self.items and (holder := self.items[name].holder):
            raise Failure(f"'{name}' is already held by {holder}", code="already_held")

    def _new_item(self, name: str, shape: Shape | Cloud) -> Item:
        if name in self._reserved:
            raise ValueError(f"'{name}' is an obstacle or device of the cell; use another name")
        if isinstance(shape, Mesh):
            if not np.isfinite(shape.vertices).all():
                raise ValueError(f"The mesh '{name}' has vertices that are not finite")
            shape = Mesh(np.array(shape.vertices, float), shape.faces.copy(), shape.colours)
        else:
            shape = np.array(shape.points if isinstance(shape, Cloud) else shape, float)
            if shape.ndim != 2 or shape.shape[1] != 3:
                raise ValueError(f"The points of '{name}' have shape {shape.shape}, not (n, 3)")
            if not np.isfinite(shape).all():
                shape = shape[np.isfinite(shape).all(axis=1)]
        return Item(shape, Pose())


def _moved(shape: Shape, pose: Pose) -> Shape:
    return shape.moved(pose) if isinstance(shape, Mesh) else pose.apply(shape)
