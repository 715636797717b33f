"""Reading and writing point clouds as PLY and PCD files."""

from pathlib import Path

import numpy as np

from sapwood.core.geometry import Array

FORMATS = (".ply", ".pcd")
MAX_BYTES = 200_000_000
_EXPORT = "Export it again as a PLY or PCD file."


def read_cloud(path: Path) -> Array:
    """The file's finite points, as they are. Raises `ValueError("cause\\nsuggestion")`."""
    kind = path.suffix.lower()
    if kind not in FORMATS:
        raise ValueError(f"{path.name} is not in a supported cloud format\n{_EXPORT}")
    if not path.is_file():
        raise ValueError(f"there is no file {path}\nCheck the path.")
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path.name} is larger than {MAX_BYTES // 10**6} MB\nThin it out.")
    try:
        points = _read_ply(path) if kind == ".ply" else _read_pcd(path)
    except Exception as error:  # Each parser fails in its own way.
        raise ValueError(f"{path.name} cannot be read as a cloud ({error!r})\n{_EXPORT}") from error
    points = points[np.isfinite(points).all(axis=1) & points.any(axis=1)]
    if not len(points):
        raise ValueError(f"{path.name} is empty: it has no points\n{_EXPORT}")
    return points


def write_cloud(path: Path, points: Array) -> None:
    """As a binary PLY file."""
    axes = "".join(f"property float {axis}\n" for axis in "xyz")
    header = (
        "ply\nformat binary_little_endian 1.0\n"
        "comment Sapwood cloud 1: metres, in the world frame\n"
        f"element vertex {len(points)}\n{axes}end_header\n"
    )
    path.write_bytes(header.encode() + points.astype("<f4").tobytes())


def _read_ply(path: Path) -> Array:
    from trimesh.exchange.ply import load_ply

    if not path.stat().st_size:
        return np.zeros((0, 3))
    with path.open("rb") as file:
        return np.array(load_ply(file, skip_materials=True).get("vertices", ()), float).reshape(
            -1, 3
        )


def _read_pcd(path: Path) -> Array:
    from sapwood.perception.open3d_library import open3d as o3d

    with o3d.utility.VerbosityContextManager(o3d.utility.VerbosityLevel.Error):
        return np.array(o3d.io.read_point_cloud(str(path), format="pcd").points, float)
