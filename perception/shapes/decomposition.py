"""Convex parts for any mesh, so that a mug's handle and cavity stay open in a simulation."""

import hashlib
import io
from typing import TYPE_CHECKING

import numpy as np
from filelock import FileLock
from scipy.spatial import ConvexHull, KDTree

from sapwood.core.cache import cache_folder
from sapwood.core.files import replace_file
from sapwood.core.geometry import Array
from sapwood.perception.mesh import Mesh

if TYPE_CHECKING:
    import trimesh

VERSION = 1
"""Of the method and of the cache's files."""
CONVEX_WITHIN = 0.025
"""A mesh that is nowhere deeper in its hull than this share of its length is one part."""
FACES = 3000
"""A mesh is simplified to this many faces before it is cut."""
MOST_PARTS = 64
CORNERS = 48
"""The most vertices of one part, or four times as many for a mesh that is one part."""
THINNEST = 0.001
"""Metres. A flatter part is thickened to this."""


def convex_parts(mesh: Mesh) -> tuple[Array, ...]:
    """Point sets whose hulls together fill the mesh. Slow once, then read from the disk."""
    low, length = mesh.vertices.min(axis=0), float(np.ptp(mesh.vertices, axis=0).max())
    unit = (mesh.vertices - low) / length
    digest = hashlib.sha256(unit.round(6).tobytes() + mesh.faces.tobytes()).hexdigest()[:32]
    path = cache_folder() / f"convex-parts-{VERSION}" / f"{digest}.npz"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                np.savez(content := io.BytesIO(), *_decompose(Mesh(unit.round(6), mesh.faces)))
                replace_file(path, content.getvalue())
    with np.load(path) as stored:
        return tuple(thickened(stored[name] * length + low) for name in stored.files)


def _decompose(mesh: Mesh) -> list[Array]:
    """The parts of a mesh whose longest side is 1."""
    import trimesh

    surface = trimesh.Trimesh(mesh.vertices, mesh.faces)
    outline = _simple_hull(thickened(surface.vertices), 4 * CORNERS)
    samples, _ = trimesh.sample.sample_surface(surface, 60_000, seed=0)
    hull = ConvexHull(outline)
    probes, _ = trimesh.sample.sample_surface(
        trimesh.Trimesh(outline, hull.simplices), 5000, seed=0
    )
    depths = -(samples[:5000] @ hull.equations[:, :3].T + hull.equations[:, 3]).max(axis=1)
    gaps, _ = KDTree(samples).query(probes)
    if np.max(gaps) < CONVEX_WITHIN and np.quantile(depths, 0.25) < CONVEX_WITHIN:
        return [outline]

    import coacd

    simple = _simplified(surface)
    coacd.set_log_level("off")
    pieces = coacd.run_coacd(
        coacd.Mesh(simple.vertices, simple.faces),
        threshold=0.05,
        max_convex_hull=MOST_PARTS,
        resolution=1000,
        mcts_iterations=40,
        mcts_nodes=10,
        mcts_max_depth=2,
        seed=0,
    )
    return [_simple_hull(thickened(_within(points, hull)), CORNERS) for points, _ in pieces]


def _simplified(surface: "trimesh.Trimesh") -> "trimesh.Trimesh":
    if len(surface.faces) > FACES:
        import trimesh

        from sapwood.perception.open3d_library import open3d

        fine = open3d.geometry.TriangleMesh(
            open3d.utility.Vector3dVector(np.array(surface.vertices)),
            open3d.utility.Vector3iVector(np.array(surface.faces, np.int32)),
        )
        if len(surface.faces) > 50 * FACES:
            fine = fine.simplify_vertex_clustering(0.01)
        coarse = fine.simplify_quadric_decimation(FACES)
        surface = trimesh.Trimesh(np.asarray(coarse.vertices), np.asarray(coarse.triangles))
    return surface


def _within(points: Array, hull: ConvexHull) -> Array:
    """Mending a mesh with holes swells it. This pushes what sticks out back onto its hull."""
    for _ in range(4):
        heights = points @ hull.equations[:, :3].T + hull.equations[:, 3]
        excess = np.maximum(heights.max(axis=1, keepdims=True), 0)
        points = points - excess * hull.equations[heights.argmax(axis=1), :3]
    return points


def _simple_hull(points: Array, corners: int) -> Array:
    """At most `corners` of the points, adding each time the one farthest outside the hull."""
    if len(points) > 20_000:  # First keep only those that are outermost in some direction.
        bearings = np.random.default_rng(0).normal(size=(1500, 3))
        rough = points.T.astype(np.float32)
        chunks = np.split(bearings.astype(np.float32), 100)
        points = points[np.unique([(chunk @ rough).argmax(axis=1) for chunk in chunks])]
    points = points[ConvexHull(points, qhull_options="QJ").vertices]
    if len(points) <= corners:
        return points
    axes = np.linalg.eigh(np.cov(points.T))[1]
    directions = np.concatenate([np.eye(3), axes.T, [axes.sum(axis=1)]])
    heights = points @ directions.T
    chosen = sorted({*heights.argmax(axis=0), *heights.argmin(axis=0)})
    chosen += [i for i in range(8) if i not in chosen][: max(0, 8 - len(chosen))]
    while len(chosen) < corners:
        planes = ConvexHull(points[chosen], qhull_options="QJ").equations
        outside = (points @ planes[:, :3].T + planes[:, 3]).max(axis=1)
        if outside.max() < 0.0015:
            break
        chosen.append(outside.argmax())
    return points[chosen]


def thickened(points: Array) -> Array:
    for axis in np.linalg.eigh(np.cov(points.T))[1].T:
        if np.ptp(points @ axis) < THINNEST / 2:
            points = np.concatenate([points - axis * THINNEST / 2, points + axis * THINNEST / 2])
    return np.array(points)
