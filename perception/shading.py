"""The rasteriser's second pass: the colour of the face that each pixel has met."""

from typing import Any

import numpy as np
from numba import njit

CREASE = 0.8
"""The cosine of the angle between two faces beyond which their edge is drawn sharp."""
AMBIENT, LAMP, HEADLIGHT = 0.5, 0.35, 0.15
"""The shares of light that come from all round, from the lamp and from the camera."""
MOST_SAMPLES = 4
"""Along each side of a pixel, where it covers many texels."""


@njit(cache=True, nogil=True, error_model="numpy")
def corner_normals(vertices: Any, faces: Any) -> Any:
    """A normal for each corner of each face, smoothed over the faces that meet there gently."""
    areas, units = np.empty((len(faces), 1)), np.empty((len(faces), 3))
    newest, older = np.full(len(vertices), -1), np.empty(faces.size, np.int64)
    for face in range(len(faces)):
        a, b, c = vertices[faces[face, 0]], vertices[faces[face, 1]], vertices[faces[face, 2]]
        x, y, z = _cross(
            (b[0] - a[0], b[1] - a[1], b[2] - a[2]), (c[0] - a[0], c[1] - a[1], c[2] - a[2])
        )
        area = np.sqrt(x * x + y * y + z * z) + 1e-30
        areas[face, 0] = area
        units[face, 0], units[face, 1], units[face, 2] = x / area, y / area, z / area
        for corner in range(3):
            older[3 * face + corner] = newest[faces[face, corner]]
            newest[faces[face, corner]] = 3 * face + corner
    normals = np.empty((len(faces), 3, 3), np.float32)
    for face in range(len(faces)):
        for corner in range(3):
            x, y, z, link = 0.0, 0.0, 0.0, newest[faces[face, corner]]
            while link >= 0:
                other, link = link // 3, older[link]
                ox, oy, oz = units[other, 0], units[other, 1], units[other, 2]
                if ox * units[face, 0] + oy * units[face, 1] + oz * units[face, 2] > CREASE:
                    area = areas[other, 0]
                    x, y, z = x + area * ox, y + area * oy, z + area * oz
            length = np.sqrt(x * x + y * y + z * z) + 1e-30
            normals[face, corner, 0] = x / length
            normals[face, corner, 1] = y / length
            normals[face, corner, 2] = z / length
    return normals


@njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
def shade(
    hits: Any,
    points: Any,
    faces: Any,
    owners: Any,
    rotations: Any,
    lens: Any,
    corners: Any,
    paints: Any,
    texels: Any,
    layout: Any,
    light: Any,
    background: Any,
    colour: Any,
    labels: Any,
    normals: Any,
) -> None:
    """Fill `colour` and `labels`, a run of pixels on one face at a time.

    If `normals` is not empty it is filled too, and the colours are left unlit.
    """
    fx, fy, cx, cy = lens
    height, width = hits.shape
    for v in range(height):
        end, y = 0, (v - cy) / fy
        while end < width:
            start, face = end, hits[v, end]
            while end < width and hits[v, end] == face:
                end += 1
            if face < 0:
                for u in range(start, end):
                    labels[v, u] = -1
                    colour[v, u, 0], colour[v, u, 1], colour[v, u, 2] = background
                continue
            mesh = owners[face]
            i, j, k = faces[face, 0], faces[face, 1], faces[face, 2]
            a, b, c = _row(points, i), _row(points, j), _row(points, k)
            edges = (_cross(b, c), _cross(c, a), _cross(a, b))
            side = -1.0 if _dot(a, edges[0]) > 0 else 1.0
            paint = (_row(paints, i), _row(paints, j), _row(paints, k))
            turn, own = rotations[mesh], corners[face]
            axes = (_row(turn, 0), _row(turn, 1), _row(turn, 2))
            bends = (_row(own, 0), _row(own, 1), _row(own, 2))
            texture = (layout[mesh, 0], layout[mesh, 1], layout[mesh, 2])
            uniform = (
                texture[1] == 0
                and paint[0] == paint[1] == paint[2]
                and bends[0] == bends[1] == bends[2]
            )
            rgb = normal = (0.0, 0.0, 0.0)
            for u in range(start, end):
                if u == start or not uniform:
                    x = (u - cx) / fx
                    weights = _weights(edges, x, y)
                    rgb = _mix(weights, paint)
                    if texture[1]:
                        across = _mix(_weights(edges, x + 1 / fx, y), paint)
                        down = _mix(_weights(edges, x, y + 1 / fy), paint)
                        rgb = _footprint(texels, texture, rgb, across, down)
                    bend = _mix(weights, bends)
                    s = side / (np.sqrt(_dot(bend, bend)) + 1e-12)
                    normal = (
                        s * _dot(axes[0], bend),
                        s * _dot(axes[1], bend),
                        s * _dot(axes[2], bend),
                    )
                    if not normals.size:
                        lamp = max(_dot(normal, (light[0], light[1], light[2])), 0.0)
                        gain = AMBIENT + LAMP * lamp + HEADLIGHT * abs(normal[2])
                        rgb = (rgb[0] * gain, rgb[1] * gain, rgb[2] * gain)
                labels[v, u] = mesh
                for channel in range(3):
                    colour[v, u, channel] = int(min(max(rgb[channel] + 0.5, 0.0), 255.0))
                if normals.size:
                    normals[v, u, 0], normals[v, u, 1], normals[v, u, 2] = normal


@njit(cache=True, error_model="numpy", fastmath=True)
def _footprint(texels: Any, texture: Any, uv: Any, across: Any, down: Any) -> Any:
    """The mean of a texture over one pixel, given the UV here and at the next two pixels."""
    first, height, width = texture
    x, y = uv[0] * width - 0.5, (1 - uv[1]) * height - 0.5
    xu, yu = (across[0] - uv[0]) * width, (uv[1] - across[1]) * height
    xv, yv = (down[0] - uv[0]) * width, (uv[1] - down[1]) * height
    count = int(min(max(abs(xu), abs(yu), abs(xv), abs(yv)) + 1, MOST_SAMPLES))
    count = max(count, 1)
    red = green = blue = 0.0
    for m in range(count):
        for n in range(count):
            s, t = (m + 0.5) / count - 0.5, (n + 0.5) / count - 0.5
            sx, sy = x + s * xu + t * xv, y + s * yu + t * yv
            column, row = int(np.floor(sx)), int(np.floor(sy))
            for dy in range(2):
                line = first + _wrap(row + dy, height) * width
                for dx in range(2):
                    share = (1 - abs(sx - column - dx)) * (1 - abs(sy - row - dy))
                    texel = line + _wrap(column + dx, width)
                    red += share * texels[texel, 0]
                    green += share * texels[texel, 1]
                    blue += share * texels[texel, 2]
    return red / count**2, green / count**2, blue / count**2


@njit(cache=True)
def _wrap(index: int, size: int) -> int:
    return index if 0 <= index < size else index % size


@njit(cache=True, error_model="numpy")
def _weights(edges: Any, x: float, y: float) -> Any:
    ray = (x, y, 1.0)
    a, b, c = _dot(edges[0], ray), _dot(edges[1], ray), _dot(edges[2], ray)
    scale = 1 / (a + b + c)
    return a * scale, b * scale, c * scale


@njit(cache=True)
def _mix(weights: Any, values: Any) -> Any:
    (a, b, c), (p, q, r) = weights, values
    return (
        a * p[0] + b * q[0] + c * r[0],
        a * p[1] + b * q[1] + c * r[1],
        a * p[2] + b * q[2] + c * r[2],
    )


@njit(cache=True)
def _row(array: Any, i: int) -> Any:
    return np.float64(array[i, 0]), np.float64(array[i, 1]), np.float64(array[i, 2])


@njit(cache=True)
def _dot(a: Any, b: Any) -> Any:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@njit(cache=True)
def _cross(a: Any, b: Any) -> Any:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
