"""Turns what a run saw into shapes in a viser scene. No name from a mission ever goes into one."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from viser import SceneApi

from sapwood.core.geometry import Pose
from sapwood.core.gltf import Surface, to_glb
from sapwood.core.sightings import Points
from sapwood.perception.affordance.pictures import score_colours

Colour = tuple[int, int, int]

POINT_SIZE = 0.004
MOST_DEPTH_POINTS = 40_000
FARTHEST = 4.0
"""Metres of a depth image that are drawn."""
SENSED: Colour = (0, 120, 255)
FITTED: Colour = (40, 220, 130)
PROPOSED: Colour = (200, 40, 190)

_Y_UP_TO_Z_UP = np.array([0.5**0.5, 0.5**0.5, 0.0, 0.0])
_LINEAR = np.round(255 * (np.arange(256) / 255) ** 1.8).astype(np.uint8)
"""glTF's colours are linear. The true power of 2.2 would turn a dark gripper into a blot."""
_JAWS = np.array(
    [
        [(0, -0.04, 0.01), (0, -0.04, -0.04)],
        [(0, 0.04, 0.01), (0, 0.04, -0.04)],
        [(0, -0.04, -0.04), (0, 0.04, -0.04)],
        [(0, 0, -0.04), (0, 0, -0.08)],
    ]
)
"""A gripper's outline in the tool's frame, in metres."""
_RAYS = np.stack([np.zeros((3, 3)), 0.2 * np.eye(3)], axis=1)


def solid(scene: SceneApi, name: str, surface: Surface) -> None:
    """In its own colours."""
    if surface.colours is not None:
        surface = replace(surface, colours=_LINEAR[surface.colours])
    scene.add_glb(name, to_glb(surface), wxyz=_Y_UP_TO_Z_UP)


def ghost(scene: SceneApi, name: str, surface: Surface) -> None:
    """A mesh that was fitted or is wanted, through which the real thing can be seen."""
    vertices, faces = surface.vertices, surface.faces
    options: dict[str, Any] = {"side": "double", "cast_shadow": False, "receive_shadow": False}
    scene.add_mesh_simple(name, vertices, faces, color=FITTED, opacity=0.6, **options)


def cloud(scene: SceneApi, name: str, seen: Points) -> None:
    """An affordance map runs from grey, at a score of 0, to red at 1."""
    scores = seen.scores
    colours = seen.colours if scores is None else score_colours(np.nan_to_num(scores).astype(float))
    finite = np.isfinite(seen.points).all(axis=1)
    size = POINT_SIZE * (1 if seen.scores is None else 2)
    options: dict[str, Any] = {"point_shape": "circle", "point_shading": "flat"}
    scene.add_point_cloud(
        name, seen.points[finite], colours[finite], point_size=size, precision="float32", **options
    )


def tinted(seen: Points, tint: Colour) -> Points:
    """So that a cloud can be told from the object that it lies on."""
    return replace(seen, colours=(0.3 * seen.colours + np.multiply(0.7, tint)).astype(np.uint8))


def axes(scene: SceneApi, name: str, poses: tuple[Pose, ...]) -> None:
    turns = np.array([pose.quaternion for pose in poses])
    places = np.array([pose.position for pose in poses])
    sizes = np.array([1.0] + [0.5] * (len(poses) - 1))
    scene.add_batched_axes(name, turns, places, sizes, axes_length=0.05, axes_radius=0.002)


def rays(scene: SceneApi, name: str, pose: Pose) -> None:
    """Long axes of one width at any distance. An object would hide short ones at its centre."""
    lines = pose.apply(_RAYS.reshape(-1, 3)).reshape(-1, 2, 3)
    colours = (_RAYS[:, [1, 1]] > 0).astype(np.uint8) * np.uint8(220)
    scene.add_line_segments(name, lines, colours, thickness=2.5, thickness_units="screen")


def jaws(scene: SceneApi, name: str, poses: tuple[Pose, ...]) -> None:
    lines = np.concatenate([pose.apply(_JAWS.reshape(-1, 3)).reshape(-1, 2, 3) for pose in poses])
    scene.add_line_segments(name, lines, PROPOSED, thickness=3, thickness_units="screen")


def camera(scene: SceneApi, name: str, lens: dict[str, Any], pose: Pose) -> None:
    height, width = lens["height"], lens["width"]
    view = 2 * float(np.arctan2(height / 2, lens["K"][4]))
    options: dict[str, Any] = {"thickness": 1.5, "thickness_units": "screen", "scale": 0.05}
    options |= {"wxyz": pose.quaternion, "position": pose.position, "color": (31, 111, 235)}
    scene.add_camera_frustum(name, view, width / height, **options)


def depth_points(
    depth: NDArray[np.float32], rgb: NDArray[np.uint8] | None, lens: dict[str, Any], pose: Pose
) -> Points:
    """An even sample of a depth image as it was taken, with its flaws."""
    step = int(np.ceil(np.sqrt(depth.size / MOST_DEPTH_POINTS)))
    sample = depth[::step, ::step]
    v, u = (index * step for index in np.nonzero((sample > 0) & (sample < FARTHEST)))
    fx, _, cx, _, fy, cy, *_ = lens["K"]
    z, apart = depth[v, u], round(lens["width"] / depth.shape[1])  # A record may thin it.
    v, u = v * apart, u * apart
    points = pose.apply(np.stack([(u - cx) / fx * z, (v - cy) / fy * z, z], 1)).astype(np.float32)
    if rgb is None or rgb.shape[:2] != (lens["height"], lens["width"]):
        return Points(points, np.full((len(z), 3), 128, np.uint8), None)
    return Points(points, rgb[v, u], None)
