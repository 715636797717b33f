"""Reading and writing point clouds as PLY and PCD files."""

import io
import itertools
import re
from pathlib import Path

import numpy as np

from sapwood.core.geometry import Array

FORMATS = (".ply", ".pcd")
MAX_BYTES = 200_000_000
_EXPORT = "Export it again as a PLY or PCD file."
_ELEMENT = re.compile(rb"\nelement +\S+ +(\d+)")
_BARE_ELEMENT = re.compile(rb"^element \w+ 0\s+(?=element|\Z)", re.MULTILINE)
"""PCL writes `element face 0` with no properties, which trimesh cannot read."""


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
        raise ValueError(f"{path.name} cannot be read as a cloud ({error})\n{_EXPORT}") from error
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
    header, end, body = path.read_bytes().partition(b"end_header")
    if not (count := _declared(header, b"element vertex")):
        return np.zeros((0, 3))
    if re.search(rb"^format ascii", header, re.MULTILINE):
        before, after = re.split(rb"\nelement vertex", header, maxsplit=1)
        names = re.findall(rb"\nproperty +\S+ +(\S+)", after.partition(b"\nelement")[0])
        return _read_text(body, names, count, sum(map(int, _ELEMENT.findall(before))))
    from trimesh.exchange.ply import load_ply

    header = _BARE_ELEMENT.sub(b"", header)
    points = load_ply(io.BytesIO(header + end + body), skip_materials=True)["vertices"]
    _require_whole(len(points), count)
    return np.array(points, float).reshape(-1, 3)


def _read_pcd(path: Path) -> Array:
    header, _, body = path.read_bytes().partition(b"\nDATA ")
    if not (count := _declared(header, b"POINTS")):
        return np.zeros((0, 3))
    if body.startswith(b"ascii"):
        lines = {words[0]: words[1:] for words in map(bytes.split, header.splitlines()) if words}
        fields = zip(lines[b"FIELDS"], lines.get(b"COUNT") or itertools.repeat(b"1"), strict=False)
        return _read_text(body, [name for name, n in fields for _ in range(int(n))], count)
    from sapwood.perception.open3d_library import open3d as o3d

    with o3d.utility.VerbosityContextManager(o3d.utility.VerbosityLevel.Error):
        cloud = o3d.t.io.read_point_cloud(str(path), format="pcd")
    if cloud.is_empty():
        raise ValueError("it is damaged or cut short")
    return np.array(cloud.point.positions.numpy(), float)


def _read_text(body: bytes, names: list[bytes], count: int, skipped: int = 0) -> Array:
    """Rows with these columns. `body` begins with the rest of the header's last line."""
    if missing := [axis for axis in "xyz" if axis.encode() not in names]:
        raise ValueError(f"its points have no {missing[0]}")
    rows = list(filter(bytes.strip, body.splitlines()[1:]))[skipped : skipped + count]
    _require_whole(len(rows), count)
    return np.loadtxt(rows, usecols=[names.index(axis) for axis in (b"x", b"y", b"z")], ndmin=2)


def _declared(header: bytes, keyword: bytes) -> int:
    """How many points a header promises. A blank file promises none."""
    if found := re.search(rb"^%b +(\d+)" % keyword, header, re.MULTILINE):
        return int(found[1])
    if header.strip():
        raise ValueError(f"its header has no `{keyword.decode()}`")
    return 0


def _require_whole(found: int, declared: int) -> None:
    if found < declared:
        raise ValueError(f"it is cut short, at {found} of {declared} points")
