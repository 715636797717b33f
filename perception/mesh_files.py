"""Reading a user's mesh file, and refusing one that cannot be what was meant."""

import io
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sapwood.perception.mesh import Mesh

if TYPE_CHECKING:
    from sapwood.perception.mesh_assets import Assets

FORMATS = (".obj", ".stl", ".ply", ".glb")
MAX_BYTES = 200_000_000
MAX_TRIANGLES = 1_000_000
SMALLEST = 0.003
"""Metres along an object's longest side."""
LARGEST = 3.0
LARGEST_FIXED = 20.0
"""The same for a mesh that does not move, such as a machine or a room."""
TYPICAL = 0.15
"""Metres. The units suggested for an implausible mesh are those that bring it nearest to this."""
TEXTURE_SIDE = 2048
"""Pixels. A larger texture is shrunk."""

_UNITS = {1.0: "metres", 0.001: "millimetres", 0.01: "centimetres", 1000.0: "kilometres"}
_EXPORT = "Export it again as OBJ, STL, PLY or GLB."


def read_mesh(
    path: Path | str, scale: float = 1.0, *, largest: float = LARGEST, textured: bool = False
) -> Mesh:
    """The file's triangles times `scale`, with their colours or texture.

    A texture that cannot be had is left out, or with `textured` is an error.
    Raises ValueError with the cause on its first line and a suggestion on its second.
    """
    path = Path(path)
    if path.suffix.lower() not in FORMATS:
        raise ValueError(f"{path.name} is not in a supported mesh format\n{_EXPORT}")
    if not path.is_file():
        raise ValueError(f"there is no file {path}\nCheck the path.")
    if not path.stat().st_size:
        raise ValueError(f"{path.name} is empty\n{_EXPORT}")
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(
            f"{path.name} is larger than {MAX_BYTES // 10**6} MB\nSimplify it in a mesh editor."
        )
    status = path.stat()
    read = _read.__wrapped__ if textured else _read  # Its texture may have been mended since.
    mesh = read(path.absolute(), (status.st_ino, status.st_ctime_ns, status.st_size), textured)
    _check_size(path.name, float(np.ptp(mesh.vertices, axis=0).max()), scale, largest)
    return replace(mesh, vertices=mesh.vertices * scale, faces=mesh.faces.copy())


@lru_cache(maxsize=4)
def _read(path: Path, _revision: object, textured: bool) -> Mesh:
    """The check, the planner and the simulator each want a mesh, and a dense one takes seconds."""
    from sapwood.perception.mesh_assets import Assets  # trimesh is slow to import.

    assets = Assets(path)
    try:
        with np.errstate(all="ignore"):
            loaded: Any = _load(path, assets)
            vertices, faces = np.array(loaded.vertices, float), np.array(loaded.faces, np.int32)
    except Exception as error:  # Each of trimesh's parsers fails in its own way.
        raise ValueError(f"{path.name} cannot be read as a mesh ({error!r})\n{_EXPORT}") from error
    if textured and assets.faults:
        raise ValueError(assets.faults[0])
    _check_triangles(path.name, vertices, faces)
    used = np.bincount(faces.ravel(), minlength=len(vertices)) > 0
    renumbered = (np.cumsum(used, dtype=np.int32) - 1)[faces]
    return _dressed(vertices[used], renumbered, loaded.visual, np.flatnonzero(used))


def _load(path: Path, assets: "Assets") -> Any:
    import trimesh

    kind, content = path.suffix.lower()[1:], path.read_bytes()
    if kind == "obj":
        content = content.decode("utf-8-sig", errors="replace").encode()
    elif kind == "ply":
        header, end, body = content.partition(b"end_header")
        content = header.decode("utf-8-sig", errors="replace").encode() + end + body
    return trimesh.load_scene(io.BytesIO(content), kind, assets, process=False).to_mesh()


def _check_triangles(name: str, vertices: Any, faces: Any) -> None:
    if not len(faces):
        raise ValueError(
            f"{name} has no triangles\n"
            "Export it as a surface, not as points or lines, and check that the file is complete."
        )
    if len(faces) > MAX_TRIANGLES:
        raise ValueError(
            f"{name} has {len(faces):,} triangles, and the limit is {MAX_TRIANGLES:,}\n"
            "Simplify it in a mesh editor; 50,000 are plenty."
        )
    if faces.min() < 0 or faces.max() >= len(vertices):
        raise ValueError(f"{name} has faces whose vertices are missing\n{_EXPORT}")
    if broken := int((~np.isfinite(vertices).all(axis=1)).sum()):
        raise ValueError(
            f"{name} has vertices that are NaN or infinite ({broken} of {len(vertices)})\n"
            "Remove them in a mesh editor."
        )


def _check_size(name: str, extent: float, scale: float, largest: float) -> None:
    if not extent:
        raise ValueError(f"{name} has all its vertices at one point\n{_EXPORT}")
    if SMALLEST <= extent * scale <= largest:
        return
    fitting = [unit for unit in _UNITS if SMALLEST <= extent * unit <= largest]
    if 0.001 in fitting and extent * 0.001 >= 0.02:  # By far the commonest slip.
        fitting = [0.001]
    if fitting:
        unit = min(fitting, key=lambda unit: abs(np.log(extent * unit / TYPICAL)))
        advice = (
            f"If the file is in {_UNITS[unit]}, use `scale: {unit:g}`, "
            f"which makes it {extent * unit:.3g} m."
        )
    else:
        advice = f"Set `scale` to its real length in metres divided by {extent:.4g}."
    word = "large" if extent * scale > largest else "small"
    raise ValueError(
        f"{name} is {extent * scale:.4g} m long, which is implausibly {word}\n{advice}"
    )


def _dressed(vertices: Any, faces: Any, visual: Any, used: Any) -> Mesh:
    if visual.kind in ("vertex", "face"):
        return Mesh(vertices, faces, np.array(visual.vertex_colors[used, :3], np.uint8))
    if visual.kind != "texture":
        return Mesh(vertices, faces)
    material = visual.material
    image = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
    if image is None or visual.uv is None or image.size == (2, 2):  # trimesh invents a 2x2 one.
        return Mesh(vertices, faces).painted(material.main_color[:3])
    image = image.convert("RGB")
    image.thumbnail((TEXTURE_SIDE, TEXTURE_SIDE))
    uv = np.nan_to_num(np.array(visual.uv, float)[used], posinf=0, neginf=0)
    return Mesh(vertices, faces, uv=uv, texture=np.array(image))
