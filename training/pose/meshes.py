"""Reads the mesh to train on, and refuses one that could only give a useless model."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageColor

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
        mesh = read_mesh(path, scale, largest=LONGEST)
    except ValueError as error:
        raise ValueError(re.sub(r"`scale:? ?(.*?)`", r"`--scale \1`", str(error))) from error
    if np.linalg.matrix_rank(mesh.vertices - mesh.vertices[0], 1e-5) < 2:
        raise ValueError(f"{path.name} has no area\nExport it again as a surface.")
    if colour is not None:
        try:
            return mesh.painted(ImageColor.getrgb(colour)[:3])
        except ValueError as error:
            raise ValueError(f"'{colour}' is not a colour\nWrite it like '#c03020'.") from error
    for owner, texture in _textures(path):
        _check_texture(owner, texture)
    if mesh.texture is None and (mesh.colours is None or not np.ptp(mesh.colours, axis=0).any()):
        raise ValueError(
            f"{path.name} has no texture and no vertex colours\n"
            f"Export it with its texture and UV coordinates, as OBJ or GLB. {_PLAIN}"
        )
    return mesh


def _textures(path: Path) -> Iterator[tuple[Path, Path]]:
    """Each image that the mesh names, after the file that names it."""
    if path.suffix.lower() == ".ply":
        yield from ((path, file) for file in _named(path, b"comment TextureFile"))
    elif path.suffix.lower() == ".obj":
        for library in _named(path, b"mtllib"):
            _check_present(path, library)
            yield from ((library, file) for file in _named(library, b"map_Kd", path.parent))


def _named(path: Path, key: bytes, folder: Path | None = None) -> list[Path]:
    """As the mesh's reader does, look beside the mesh for a file that is not where it is said."""
    folder, pattern = folder or path.parent, rb"(?im)^(?:\xef\xbb\xbf)?[ \t]*%b[ \t]+(.*\S)" % key
    names = [Path(name.decode(errors="replace")) for name in re.findall(pattern, path.read_bytes())]
    return [folder / (n.name if (folder / n.name).is_file() else n) for n in names]


def _check_present(owner: Path, file: Path) -> None:
    if not file.is_file():
        raise ValueError(
            f"the texture is missing: {owner.name} names {file.name}, and there is no file {file}\n"
            "Put it beside the mesh, or correct the name."
        )


def _check_texture(owner: Path, file: Path) -> None:
    _check_present(owner, file)
    try:
        with Image.open(file) as image:
            image.load()
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError(
            f"the texture {file.name} cannot be read ({error})\nSave it again as PNG or JPEG."
        ) from error
