"""Colour, depth and label images of triangle meshes, with no graphics library.

A pixel's ray is r = ((u - cx) / fx, (v - cy) / fy, 1). For a triangle a, b, c in the camera's
frame, the weights (b x c).r, (c x a).r and (a x b).r, each over det(a, b, c), are all positive
where the ray meets it. They sum to 1 / z and are in the ratio of the barycentric coordinates, so
nothing needs clipping and textures are right in perspective. Both sides of a face are drawn.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from sapwood.core.geometry import Pose
from sapwood.perception.mesh import Mesh
from sapwood.perception.scan import Intrinsics
from sapwood.perception.shading import corner_normals, shade

NEAR = 0.005
"""Metres. Nothing closer to the camera is drawn."""
PLAIN = (180, 180, 180)
"""The colour of a mesh that has none."""
BACKGROUND = (28, 30, 34)
LIGHT = np.array([0.3, -0.4, 0.866])
"""The direction towards the lamp, in the world."""


@dataclass(frozen=True, slots=True, eq=False)
class Rendering:
    colour: NDArray[np.uint8]
    depth: NDArray[np.float32]
    """Metres along z, and 0 where the ray meets nothing."""
    labels: NDArray[np.int32]
    """The index of the mesh at each pixel, or -1."""
    normals: NDArray[np.float32]
    """In the camera's frame, facing it. Empty unless the rendering is unlit."""


class Stage:
    """Meshes packed once, to be drawn many times in different poses.

    Every method takes `world_from_meshes`, with a pose for each mesh, or None to hide it.
    """

    def __init__(self, meshes: Sequence[Mesh]) -> None:
        meshes = [*meshes, Mesh(np.zeros((0, 3)), np.zeros((0, 3), np.int32))]
        self._vertex_starts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes[:-1]])
        self._face_starts = np.cumsum([0] + [len(mesh.faces) for mesh in meshes[:-1]])
        self._vertices = np.concatenate([mesh.vertices for mesh in meshes], dtype=np.float64)
        faces = [m.faces + start for m, start in zip(meshes, self._vertex_starts, strict=True)]
        self._faces = np.ascontiguousarray(np.concatenate(faces), np.int32)
        self._vertices = np.ascontiguousarray(self._vertices)
        self._owners = np.repeat(
            np.arange(len(meshes), dtype=np.int32), [len(mesh.faces) for mesh in meshes]
        )
        self._meshes = meshes
        self._looks: tuple[NDArray[Any], ...] | None = None

    def depth(
        self, world_from_meshes: Sequence[Pose | None], camera: Intrinsics, world_from_camera: Pose
    ) -> NDArray[np.float32]:
        """Depth alone, which is quicker than `render`."""
        return self._trace(world_from_meshes, camera, world_from_camera)[0]

    def render(
        self,
        world_from_meshes: Sequence[Pose | None],
        camera: Intrinsics,
        world_from_camera: Pose,
        *,
        lit: bool = True,
    ) -> Rendering:
        """All the images. With `lit` false, the surfaces' own colours and their normals."""
        depth, hits, points, rotations = self._trace(world_from_meshes, camera, world_from_camera)
        colour = np.empty((*depth.shape, 3), np.uint8)
        labels = np.empty(depth.shape, np.int32)
        normals = np.zeros((0, 0, 3) if lit else colour.shape, np.float32)
        if self._looks is None:
            self._looks = (corner_normals(self._vertices, self._faces), *_pack_looks(self._meshes))
        geometry = (hits, points, self._faces, self._owners, rotations, _lens(camera))
        light = LIGHT @ world_from_camera.rotation
        shade(*geometry, *self._looks, light, BACKGROUND, colour, labels, normals)
        return Rendering(colour, depth, labels, normals)

    def _trace(
        self, world_from_meshes: Sequence[Pose | None], camera: Intrinsics, world_from_camera: Pose
    ) -> tuple[NDArray[Any], ...]:
        if len(world_from_meshes) != len(self._meshes) - 1:
            raise ValueError(f"{len(self._meshes) - 1} meshes, but {len(world_from_meshes)} poses")
        shown = np.array([pose is not None for pose in world_from_meshes], bool)
        poses = [pose or world_from_camera for pose in world_from_meshes]
        rotations = np.array([pose.rotation for pose in poses]).reshape(-1, 3, 3)
        positions = np.array([pose.position for pose in poses]).reshape(-1, 3)
        rotations = np.ascontiguousarray(world_from_camera.rotation.T @ rotations)
        positions = (positions - world_from_camera.position) @ world_from_camera.rotation
        points = _place(self._vertices, self._vertex_starts, rotations, positions)
        depth = np.zeros((camera.height, camera.width), np.float32)
        hits = np.full(depth.shape, -1, np.int32)
        _draw(points, self._faces, self._face_starts, shown, _lens(camera), depth, hits)
        return depth, hits, points, rotations


def render(meshes: Sequence[Mesh], camera: Intrinsics, world_from_camera: Pose) -> Rendering:
    """Draw meshes that are given in the world's frame."""
    return Stage(meshes).render([Pose()] * len(meshes), camera, world_from_camera)


def looking_at(eye: NDArray[Any] | Sequence[float], target: NDArray[Any] | Sequence[float]) -> Pose:
    """`world_from_camera` for a level camera at `eye` that has `target` in the image's centre."""
    position = np.array(eye, float)
    forward = np.asarray(target, float) - position
    forward /= np.linalg.norm(forward)
    right = np.cross(forward, (0, 0, 1) if abs(forward[2]) < 0.9999 else (0, 1, 0))
    right /= np.linalg.norm(right)
    return Pose(position, np.column_stack([right, np.cross(forward, right), forward]))


def _lens(camera: Intrinsics) -> tuple[float, float, float, float]:
    return float(camera.fx), float(camera.fy), float(camera.cx), float(camera.cy)


def _pack_looks(meshes: Sequence[Mesh]) -> tuple[NDArray[Any], ...]:
    """Each vertex's RGB or UV, all the texels, and each mesh's first texel, height and width."""
    paints, texels, layout = [], [np.zeros((0, 3), np.uint8)], []
    for mesh in meshes:
        paint = np.empty((len(mesh.vertices), 3), np.float32)
        paint[:] = PLAIN if mesh.colours is None else mesh.colours
        if mesh.texture is None or mesh.uv is None:
            layout.append((0, 0, 0))
        else:
            paint[:, :2] = mesh.uv
            layout.append((sum(map(len, texels)), len(mesh.texture), mesh.texture.shape[1]))
            texels.append(mesh.texture.reshape(-1, 3))
        paints.append(paint)
    return np.concatenate(paints), np.concatenate(texels), np.array(layout, np.int64)


@njit(cache=True, nogil=True)
def _place(vertices: Any, starts: Any, rotations: Any, positions: Any) -> Any:
    points = np.empty_like(vertices)
    for mesh in range(len(rotations)):
        r, t = rotations[mesh], positions[mesh]
        for i in range(starts[mesh], starts[mesh + 1]):
            x, y, z = vertices[i, 0], vertices[i, 1], vertices[i, 2]
            for k in range(3):
                points[i, k] = r[k, 0] * x + r[k, 1] * y + r[k, 2] * z + t[k]
    return points


@njit(cache=True, nogil=True, error_model="numpy")
def _draw(
    points: Any, faces: Any, starts: Any, shown: Any, lens: Any, depth: Any, hits: Any
) -> None:
    """Keep the nearest face at each pixel. `depth` holds 1 / z until the end."""
    fx, fy, cx, cy = lens
    height, width = depth.shape
    slack = 1e-6  # pixels, so that rounding opens no crack between two faces
    for mesh in range(len(shown)):
        for face in range(starts[mesh], starts[mesh + 1] if shown[mesh] else 0):
            i, j, k = faces[face, 0], faces[face, 1], faces[face, 2]
            ax, ay, az = points[i, 0], points[i, 1], points[i, 2]
            bx, by, bz = points[j, 0], points[j, 1], points[j, 2]
            qx, qy, qz = points[k, 0], points[k, 1], points[k, 2]
            if max(az, bz, qz) < NEAR:
                continue
            left, right, top, bottom = 0.0, width - 1.0, 0.0, height - 1.0
            if min(az, bz, qz) >= NEAR:
                ia, ib, iq = 1 / az, 1 / bz, 1 / qz
                left = max(left, np.ceil(min(ax * ia, bx * ib, qx * iq) * fx + cx - slack))
                right = min(right, np.floor(max(ax * ia, bx * ib, qx * iq) * fx + cx + slack))
                top = max(top, np.ceil(min(ay * ia, by * ib, qy * iq) * fy + cy - slack))
                bottom = min(bottom, np.floor(max(ay * ia, by * ib, qy * iq) * fy + cy + slack))
                if left > right or top > bottom:
                    continue
            first = (by * qz - bz * qy, bz * qx - bx * qz, bx * qy - by * qx)
            second = (qy * az - qz * ay, qz * ax - qx * az, qx * ay - qy * ax)
            third = (ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx)
            det = ax * first[0] + ay * first[1] + az * first[2]
            if not abs(det) > 1e-18:
                continue
            per_u, per_v, scale = 1 / (det * fx), 1 / (det * fy), 1 / det
            for v in range(int(top), int(bottom) + 1):
                low, high, slope, level = left, right, 0.0, 0.0
                for edge in (first, second, third):
                    a = edge[0] * per_u
                    b = edge[1] * per_v * (v - cy) + edge[2] * scale - a * cx
                    if a > 0:
                        low = max(low, -b / a - slack)
                    elif a < 0:
                        high = min(high, -b / a + slack)
                    elif b < -1e-12:
                        high = -1.0
                    slope, level = slope + a, level + b
                if low > high:
                    continue
                for u in range(int(np.ceil(low)), int(high) + 1):
                    nearness = slope * u + level
                    if depth[v, u] < nearness < 1 / NEAR:
                        depth[v, u], hits[v, u] = nearness, face
    for v in range(height):
        for u in range(width):
            depth[v, u] = 1 / depth[v, u] if depth[v, u] > 0 else 0
