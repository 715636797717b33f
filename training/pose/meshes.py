"""Reads the mesh to train on, and refuses one that could only give a useless model."""

import re
from pathlib import Path

import numpy as np
from PIL import ImageColor

from sapwood.perception.mesh import Mesh
from sapwood.perception.mesh_files import read_mesh
from sapwood.perception.shapes.printed import carton_mesh

BUILT_IN = {"carton": carton_mesh}
LONGEST = 2.0
"""Metres."""
_PLAIN = "If the object really is all one colour, name it, as in --colour '#c03020'."


def mesh_to_train_on(source: str | Path, scale: float = 1.0, colour: str | None = None) -> Mesh:
    """A built-in name, or a file. Raises ValueError with a cause and a suggestion."""
    if str(source) in BUILT_IN:
        if scale != 1 or colour:
            raise ValueError(f"{source} is built in\nLeave out --scale and --colour.")
        return BUILT_IN[str(source)]()
    path = Path(source)
    try:
        mesh = read_mesh(path, scale, largest=LONGEST, textured=colour is None)
    except ValueError as error:
        raise ValueError(re.sub(r"`scale:? ?(.*?)`", r"`--scale \1`", str(error))) from error
    if np.linalg.matrix_rank(mesh.vertices - mesh.vertices[0], 1e-5) < 2:
        raise ValueError(f"{path.name} has no area\nExport it again as a surface.")
    if colour is not None:
        try:
            return mesh.painted(ImageColor.getrgb(colour)[:3])
        except ValueError as error:
            raise ValueError(f"'{colour}' is not a colour\nWrite it like '#c03020'.") from error
    if mesh.texture is None and (mesh.colours is None or not np.ptp(mesh.colours, axis=0).any()):
        raise ValueError(
            f"{path.name} has no texture and no vertex colours\n"
            f"Export it with its texture and UV coordinates, as OBJ or GLB. {_PLAIN}"
        )
    return mesh
