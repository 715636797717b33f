"""The object as it would look in a pose: its own colours, its normals and its exact outline.

The outline is taken from the mesh's edges between a face that is turned towards the camera and one
that is turned away, so it is not rounded to pixels.
"""

from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numba import njit

from sapwood.core.geometry import Array, Pose
from sapwood.perception.mesh import Mesh
from sapwood.perception.rasteriser import NEAR, Rendering, Stage
from sapwood.perception.sampling import face_normals
from sapwood.perception.scan import Intrinsics

LEDGE = 5.0
"""A step in depth of so many pixels' width is an outline within the object."""
_EYE = Pose()


@dataclass(frozen=True, slots=True, eq=False)
class Sketch:
    image: Rendering
    """Unlit, and cut to the object."""
    corner: tuple[int, int]
    """The column and row, in the whole image, of its first pixel."""
    outline: Array
    """Rows of u and v in `image`, depth, the outward direction, and 1 if the object lies beyond."""
    spacing: int
    """Pixels between the points of the outline."""


class Sketcher:
    """Draws a mesh at about `density` pixels to a metre."""

    def __init__(self, mesh: Mesh, density: float) -> None:
        self.stage, self.density = Stage([_with_texture_for(mesh, density)]), density
        self._vertices, copies = np.unique(mesh.vertices, axis=0, return_inverse=True)
        self._edges, self._planes = _hinges(self._vertices, copies.ravel()[mesh.faces])

    def sketch(self, pose: Pose, lens: Intrinsics, spacing: int) -> Sketch | None:
        """With a point of outline every `spacing` pixels. None if the object is out of view."""
        optics = (float(lens.fx), float(lens.fy), float(lens.cx), float(lens.cy))
        pixels, (left, top, right, bottom, nearest) = _project(self._vertices, pose.matrix, optics)
        if not nearest > NEAR:
            return None
        u, v = max(int(left) - 2, 0), max(int(top) - 2, 0)
        width, height = min(int(right) + 4, lens.width) - u, min(int(bottom) + 4, lens.height) - v
        if min(width, height) < 6:
            return None
        cut = Intrinsics(width, height, lens.fx, lens.fy, lens.cx - u, lens.cy - v)
        image = self.stage.render([pose], cut, _EYE, lit=False)
        eye = -pose.position @ pose.rotation
        outline = _outline(
            pixels, self._edges, self._planes, eye, image.depth, (u, v), spacing, LEDGE / lens.fx
        )
        return Sketch(image, (u, v), outline, spacing)


def _with_texture_for(mesh: Mesh, density: float) -> Mesh:
    """With about a texel to a pixel. Texels that no face uses are left out of the means."""
    if mesh.texture is None or mesh.uv is None:
        return mesh
    height, width = mesh.texture.shape[:2]
    texels = (mesh.uv * (width, -height) + (-0.5, height - 0.5))[mesh.faces]
    (a, b), (c, d) = (texels[:, 1:] - texels[:, :1]).transpose(1, 2, 0)
    area = face_normals(mesh.vertices, mesh.faces)[1].sum()
    zoom = 0.9 * density * np.sqrt(2 * area / max(np.abs(a * d - b * c).sum(), 1e-9))
    if zoom >= 1:
        return mesh
    tiled = mesh.uv.min() < -0.01 or mesh.uv.max() > 1.01
    used = np.full((height, width), tiled, np.uint8)
    for triangle in () if tiled else np.rint(texels).astype(np.int32):
        cv2.fillConvexPoly(used, triangle, (1,))
    size = (max(round(width * zoom), 1), max(round(height * zoom), 1))
    weighted = np.dstack([mesh.texture * used[..., None], used]).astype(np.float32)
    sums = cv2.resize(weighted, size, interpolation=cv2.INTER_AREA)
    sums = sums + 0.01 * cv2.blur(sums, (5, 5))  # So that the gaps take their neighbours' colour.
    return replace(mesh, texture=(sums[..., :3] / (sums[..., 3:] + 1e-9) + 0.5).astype(np.uint8))


def _hinges(vertices: Array, faces: Any) -> tuple[Any, Array]:
    """Each edge's two ends, a third corner beside it and its two faces; and each face's plane.

    An edge that has not exactly two faces is given -1 for its second.
    """
    normals, areas = face_normals(vertices, faces)
    planes = np.column_stack([normals, (normals * vertices[faces[:, 0]]).sum(axis=1)])
    owners = np.repeat(np.flatnonzero(areas > 0), 3)
    turns = faces[areas > 0][:, [(0, 1, 2), (1, 2, 0), (2, 0, 1)]].reshape(-1, 3)
    keys = turns[:, :2].min(axis=1) * len(vertices) + turns[:, :2].max(axis=1)
    order = np.argsort(keys, kind="stable")
    _, firsts, counts = np.unique(keys[order], return_index=True, return_counts=True)
    one, other = order[firsts], order[firsts + counts - 1]
    edges = np.column_stack([turns[one], owners[one], np.where(counts == 2, owners[other], -1)])
    return edges.astype(np.int32), planes


@njit(cache=True, nogil=True, error_model="numpy")
def _project(vertices: Any, matrix: Any, optics: Any) -> Any:
    """Each vertex's u, v and depth; then the box round them and the least depth."""
    fx, fy, cx, cy = optics
    pixels, m = np.empty_like(vertices), matrix
    left = top = nearest = 1e6
    right = bottom = -1e6
    for i in range(len(vertices)):
        x, y, z = vertices[i, 0], vertices[i, 1], vertices[i, 2]
        depth = m[2, 0] * x + m[2, 1] * y + m[2, 2] * z + m[2, 3]
        u = fx * (m[0, 0] * x + m[0, 1] * y + m[0, 2] * z + m[0, 3]) / depth + cx
        v = fy * (m[1, 0] * x + m[1, 1] * y + m[1, 2] * z + m[1, 3]) / depth + cy
        pixels[i, 0], pixels[i, 1], pixels[i, 2] = u, v, depth
        left, right, top, bottom = min(left, u), max(right, u), min(top, v), max(bottom, v)
        nearest = min(nearest, depth)
    return pixels, (left, top, right, bottom, nearest)


@njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
def _outline(
    pixels: Any,
    edges: Any,
    planes: Any,
    eye: Any,
    depth: Any,
    corner: Any,
    spacing: int,
    ledge: float,
) -> Any:
    """In each cell of a grid, the outermost visible point for each of two opposite directions."""
    height, width = depth.shape
    columns = int(width / spacing) + 1
    slots = np.full(((int(height / spacing) + 1) * columns, 2), -1, np.int32)
    found, count = np.empty((slots.size, 6)), 0
    facing = np.empty(len(planes), np.bool_)
    for face in range(len(planes)):
        towards = planes[face, 0] * eye[0] + planes[face, 1] * eye[1] + planes[face, 2] * eye[2]
        facing[face] = towards > planes[face, 3]
    for edge in range(len(edges)):
        if edges[edge, 4] >= 0 and facing[edges[edge, 3]] == facing[edges[edge, 4]]:
            continue
        a, b, c = edges[edge, 0], edges[edge, 1], edges[edge, 2]
        du, dv = pixels[b, 0] - pixels[a, 0], pixels[b, 1] - pixels[a, 1]
        length = np.sqrt(du * du + dv * dv) + 1e-9
        inwards = dv * (pixels[c, 0] - pixels[a, 0]) - du * (pixels[c, 1] - pixels[a, 1]) > 0
        nu, nv = (-dv / length, du / length) if inwards else (dv / length, -du / length)
        steps = min(int(length) + 1, 4 * (width + height))
        for step in range(steps):
            share = (step + 0.5) / steps
            u, v = pixels[a, 0] + share * du - corner[0], pixels[a, 1] + share * dv - corner[1]
            if not (1 <= u < width - 2 and 1 <= v < height - 2):
                continue
            z = 1 / ((1 - share) / pixels[a, 2] + share / pixels[b, 2])
            beyond = depth[int(v + nv + 0.5), int(u + nu + 0.5)]
            within = depth[int(v - nv + 0.5), int(u - nu + 0.5)]
            if beyond > 0 and (beyond < z * (1 + ledge) or within > z * (1 + ledge / 2)):
                continue
            cell = int(v / spacing) * columns + int(u / spacing)
            first = slots[cell, 0]
            side = int(first >= 0 and found[first, 3] * nu + found[first, 4] * nv < 0)
            row, fresh = slots[cell, side], slots[cell, side] < 0
            if fresh:
                row = slots[cell, side] = count
                found[row, 3] = found[row, 4] = 0.0
                count += 1
            found[row, 3] += nu * length / steps
            found[row, 4] += nv * length / steps
            if fresh or (u - found[row, 0]) * nu + (v - found[row, 1]) * nv > 0.02:
                found[row, 0], found[row, 1], found[row, 2], found[row, 5] = u, v, z, beyond > 0
    for row in range(count):
        length = np.sqrt(found[row, 3] ** 2 + found[row, 4] ** 2) + 1e-12
        found[row, 3] /= length
        found[row, 4] /= length
    return found[:count]
