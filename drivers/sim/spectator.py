"""The view of someone who stands by the cell, for videos."""

from typing import Any

import cv2
import numpy as np
from numba import njit
from numpy.typing import NDArray

from sapwood.core.geometry import Array, Pose
from sapwood.drivers.sim.physics import Physics
from sapwood.perception.rasteriser import looking_at
from sapwood.perception.scan import Intrinsics

FIELD_OF_VIEW = np.radians(28)
"""From the top of the image to its bottom."""
BEARING, ELEVATION = np.radians(-58), np.radians(24)
"""Of the viewer, from the line that leads from the robots to the objects."""
MARGIN = 1.18
SUN_BEARING, SUN_ELEVATION = np.radians(-115), np.radians(56)
LAMP_DISTANCE = 12.0
"""In radii of what is framed. From so far, a lamp's rays are nearly parallel."""
SHADOW_MAP = 640
"""Pixels along a side."""
SHADOW_BLUR, SKY_BLUR = 0.008, 0.05
"""Metres over which the sun's shadow, and the shade from the sky, fade."""
BACKDROP = (234.0, 238.0, 243.0)


class Spectator:
    """Frames the robots and objects as they first are. It moves only with a mobile base."""

    def __init__(self, physics: Physics, follow: bool) -> None:
        self._physics, self._follow = physics, follow
        self._subjects = self._outline()

    def render(self, width: int, height: int) -> NDArray[np.uint8]:
        physics = self._physics
        points, heading = self._outline() if self._follow else self._subjects
        heading = self._subjects[1]
        model = physics.model
        afloat = {b for b in physics.robot_bodies if _is_fixed_camera(model, b)}
        stage, poses = physics.appearance.staged(
            physics.data, physics.hidden | afloat, physics.soft
        )
        poses[0] = poses[0] if self._follow or physics.model.geom("floor").pos[2] > -0.1 else None
        focal = height / np.tan(FIELD_OF_VIEW / 2)
        camera = Intrinsics(2 * width, 2 * height, focal, focal, width - 0.5, height - 0.5)
        eye = _framing(points, _direction(heading + BEARING, ELEVATION), camera)
        image = stage.render(poses, camera, eye, lit=False)

        centre = (points.min(axis=0) + points.max(axis=0)) / 2
        radius = 1.6 * float(np.linalg.norm(points - centre, axis=1).max())
        middle, zoom = (SHADOW_MAP - 1) / 2, SHADOW_MAP / 2 * LAMP_DISTANCE
        lamp = Intrinsics(SHADOW_MAP, SHADOW_MAP, zoom, zoom, middle, middle)
        lights = []
        for direction in (_direction(heading + SUN_BEARING, SUN_ELEVATION), np.array([0, 0, 1.0])):
            place = looking_at(centre + direction * radius * LAMP_DISTANCE, centre)
            lights.append((stage.depth(poses, lamp, place), (place.inverse() @ eye).matrix))
        lens = (focal, camera.cx, camera.cy)
        _light(image.colour, image.depth, image.normals, lens, *lights, zoom, radius)
        return np.asarray(cv2.resize(image.colour, (width, height), interpolation=cv2.INTER_AREA))

    def _outline(self) -> tuple[Array, float]:
        """Points to keep in view, and the bearing of the objects from the robots."""
        physics, model, data = self._physics, self._physics.model, self._physics.data
        robots = [b for b in physics.robot_bodies if model.body_weldid[b]]
        things = [
            body
            for name, item in physics.items.items()
            for body in physics.bodies[name]
            if item.place and body not in physics.hidden
        ]
        geoms = np.flatnonzero(np.isin(model.geom_bodyid, robots + things))
        signs = np.indices((2, 2, 2)).reshape(3, -1).T * 2 - 1
        corners = model.geom_aabb[geoms, None, :3] + model.geom_aabb[geoms, None, 3:] * signs
        turns = data.geom_xmat[geoms].reshape(-1, 3, 3).transpose(0, 2, 1)
        points = (corners @ turns + data.geom_xpos[geoms, None]).reshape(-1, 3)
        points = np.vstack([points, *(nodes for _, nodes in physics.soft)])
        if not robots:
            return np.array(points if things else signs / 2, float), 0.0
        foot = data.xpos[model.body_rootid[robots[0]]]
        x, y, _ = data.xipos[things or robots].mean(axis=0) - foot
        return np.vstack([points, foot]), float(np.arctan2(y, x))


def _is_fixed_camera(model: Any, body: int) -> bool:
    """A cell does not say what holds one up, so it would hang in the air."""
    return bool(model.body_parentid[body] == 0 and model.body(body).name.endswith("/housing"))


def _direction(bearing: float, elevation: float) -> Array:
    level = np.cos(elevation)
    return np.array([level * np.cos(bearing), level * np.sin(bearing), np.sin(elevation)])


def _framing(points: Array, direction: Array, camera: Intrinsics) -> Pose:
    """The nearest pose that looks against `direction` and has all the points in view."""
    rotation = looking_at(direction, (0, 0, 0)).rotation
    local = points @ rotation
    slopes = np.array([camera.cx, camera.cy]) / camera.fx / MARGIN
    lows = (local[:, :2] + local[:, 2:] * slopes).min(axis=0)
    highs = (local[:, :2] - local[:, 2:] * slopes).max(axis=0)
    back = ((lows - highs) / (2 * slopes)).min()
    return Pose(rotation @ np.array([*(lows + highs) / 2, back]), rotation)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _light(
    colour: Any, depth: Any, normals: Any, lens: Any, sun: Any, sky: Any, zoom: float, radius: float
) -> None:
    """Light the surfaces' own colours in place, with a sun, the sky and a lamp by the viewer."""
    focal, cx, cy = lens
    taps = np.empty((4, 8, 3))  # The four samples of a pixel share one spiral between them.
    for n in range(32):
        reach, angle = np.sqrt((n + 0.5) / 32), 2.39996 * n
        taps[n % 4, n // 4] = reach * np.cos(angle), reach * np.sin(angle), reach
    lx, ly, lz = -sun[1][2, 0], -sun[1][2, 1], -sun[1][2, 2]
    far = depth[depth.shape[0] // 2].max() + 4 * radius
    for v in range(depth.shape[0]):
        for u in range(depth.shape[1]):
            z = depth[v, u]
            backdrop = 1.04 - 0.1 * v / depth.shape[0]
            if z == 0:
                for k in range(3):
                    colour[v, u, k] = min(BACKDROP[k] * backdrop, 255.0)
                continue
            x, y = (u - cx) / focal, (v - cy) / focal
            nx, ny, nz = normals[v, u, 0], normals[v, u, 1], normals[v, u, 2]
            point, normal, own = (x * z, y * z, z * 1.0), (nx, ny, nz), taps[v % 2 * 2 + u % 2]
            facing = nx * lx + ny * ly + nz * lz
            sunlit = _open(sun, zoom, point, normal, own, SHADOW_BLUR, 1e3) if facing > 0 else 0.0
            open_sky = _open(sky, zoom, point, normal, own, SKY_BLUR, 0.12)
            up = -(nx * sky[1][2, 0] + ny * sky[1][2, 1] + nz * sky[1][2, 2])
            ray = 1 / np.sqrt(x * x + y * y + 1)
            hx, hy, hz = lx - x * ray, ly - y * ray, lz - ray
            glint = max(nx * hx + ny * hy + nz * hz, 0.0) / np.sqrt(hx * hx + hy * hy + hz * hz)
            ambient = (0.56 + 0.16 * up) * (0.55 + 0.45 * open_sky) + 0.14 * abs(nz)
            direct = 0.42 * max(facing, 0.0) * sunlit
            shine = 46 * glint**40 * sunlit + 12 * glint**4
            haze = min(max(z / far - 0.3, 0.0), 1.0) ** 2
            for k in range(3):
                lit = colour[v, u, k] * (ambient * (0.97 + 0.04 * k) + direct * (1.05 - 0.07 * k))
                colour[v, u, k] = min(
                    (lit + shine) * (1 - haze) + BACKDROP[k] * backdrop * haze, 255.0
                )


@njit(cache=True, fastmath=True, error_model="numpy")
def _open(
    light: Any, zoom: float, point: Any, normal: Any, taps: Any, blur: float, fade: float
) -> float:
    """The share of a light that reaches a point. A shade is half as deep from `fade` metres."""
    depths, m = light
    nx = m[0, 0] * normal[0] + m[0, 1] * normal[1] + m[0, 2] * normal[2]
    ny = m[1, 0] * normal[0] + m[1, 1] * normal[1] + m[1, 2] * normal[2]
    nz = m[2, 0] * normal[0] + m[2, 1] * normal[1] + m[2, 2] * normal[2]
    x = m[0, 0] * point[0] + m[0, 1] * point[1] + m[0, 2] * point[2] + m[0, 3]
    y = m[1, 0] * point[0] + m[1, 1] * point[1] + m[1, 2] * point[2] + m[1, 3]
    z = m[2, 0] * point[0] + m[2, 1] * point[1] + m[2, 2] * point[2] + m[2, 3]
    scale, size, shade = zoom / z, len(depths), 0.0
    bias = 1.5 / scale + blur * np.sqrt(nx * nx + ny * ny)
    x, y, z = x + nx * bias, y + ny * bias, z + nz * bias
    for n in range(len(taps)):
        u = int((x + taps[n, 0] * blur) * scale + size / 2)
        v = int((y + taps[n, 1] * blur) * scale + size / 2)
        if 0 <= u < size and 0 <= v < size and 0 < depths[v, u] < z - 0.2 * blur * taps[n, 2]:
            shade += 1 / (1 + ((z - depths[v, u]) / fade) ** 2)
    return float(1 - shade / len(taps))
