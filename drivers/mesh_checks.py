"""Checks the mesh files that a cell or a scene names. With none, nothing heavy is imported."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from sapwood.core.cache import cache_folder
from sapwood.core.problems import Position, Problem
from sapwood.drivers.cell import Cell

if TYPE_CHECKING:
    from sapwood.drivers.sim.scene import Scene


def bad_obstacles(cell: Cell) -> Iterator[Problem]:
    for name, obstacle in cell.obstacles.items():
        if obstacle.mesh:
            position = cell.position("obstacles", name, "mesh")
            yield from _problems(obstacle.mesh, obstacle.scale, position, fixed=True)


def bad_objects(scene: Scene) -> Iterator[Problem]:
    for name, item in scene.spec.objects.items():
        for index, path in enumerate(item.mesh.values if item.mesh else ()):
            position = scene.position("objects", name, "mesh", "one_of", index)
            for scale in sorted({min(item.scale.values), max(item.scale.values)}):
                if found := _problems(path, scale, position, fixed=item.fixed):
                    yield from found
                    break


def _problems(path: Path, scale: float, position: Position, *, fixed: bool) -> list[Problem]:
    """A mesh that passed is remembered until it changes, since reading it outlasts the check."""
    status = path.stat()
    identity = repr((path.resolve(), status.st_size, status.st_ctime_ns, scale, fixed))
    passed = cache_folder() / "checked-meshes" / hashlib.sha256(identity.encode()).hexdigest()
    with suppress(OSError):
        if passed.exists():
            return []
    from sapwood.perception.mesh_files import LARGEST, LARGEST_FIXED, read_mesh

    try:
        read_mesh(path, scale, largest=LARGEST_FIXED if fixed else LARGEST)
    except ValueError as error:
        return [Problem.of(position, error)]
    with suppress(OSError):
        passed.parent.mkdir(parents=True, exist_ok=True)
        passed.touch()
    return []
