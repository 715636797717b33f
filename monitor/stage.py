"""Keeps one page's 3D view at the moment that the page shows. Only what has changed is sent."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Collection
from functools import lru_cache
from typing import Any

import numpy as np
from viser import FrameHandle, ViserServer

from sapwood.core.geometry import Array
from sapwood.core.record_reader import BODY_POSES, Record
from sapwood.core.sightings import Depth, Picture, Points, Poses, Surfaces, body_poses
from sapwood.monitor import drawing
from sapwood.monitor.layers import CELL, Latest, layers

BEARING = np.array([-0.42, -0.78, 0.46])
"""From what is looked at towards the first viewpoint: over the robot's shoulder, since what it has
seen lies on the sides that face it."""
LARGE = 0.75
"""Metres from which a body, such as a table, need not fit into the first view."""
GLIMPSE = 3.0
"""Seconds for which a camera's own points stay, and by which a skill's cloud may be older than
the newest. Older ones would show things where they were."""


def poses_at(record: Record, time: float) -> dict[str, Array]:
    """Each body's position and quaternion, on the way from one recorded pose to the next."""
    after = next(record.messages(BODY_POSES, time), None)
    if not (before := record.latest(BODY_POSES, time) or after):
        return {}
    after = after or before
    share = (time - before[0]) / (after[0] - before[0]) if after[0] > before[0] else 0.0
    poses, ahead = {}, _rows(after[1])
    for name, start in _rows(before[1]).items():
        end = ahead.get(name, start).copy()
        end[3:] *= 1 if start[3:] @ end[3:] >= 0 else -1
        poses[name] = start + share * (end - start)
        poses[name][3:] /= np.linalg.norm(poses[name][3:])
    return poses


@lru_cache(maxsize=4)
def _rows(message: bytes) -> dict[str, Array]:
    return {n: np.append(pose.position, pose.quaternion) for n, pose in body_poses(message).items()}


class Stage:
    """The scene's nodes are numbered, so no name from a mission is a path or a label there."""

    def __init__(self, server: ViserServer) -> None:
        self._server, self._scene = server, server.scene
        self._names: dict[object, str] = defaultdict(map("/{}".format, itertools.count()).__next__)
        self._bodies: dict[str, FrameHandle] | None = None
        self._groups: dict[tuple[str, str], FrameHandle] = {}
        self._latest = Latest()
        self._times: dict[object, float | None] = {}
        self._scene.configure_environment_map(None)  # This and shadows are dear with no GPU.
        self._scene.configure_default_lights(cast_shadow=False)
        self._scene.add_light_ambient("/daylight", intensity=1.3)
        server.gui.configure_theme(show_logo=False, show_share_button=False)

    def show(self, record: Record, time: float, hidden: Collection[str]) -> None:
        found = layers(record)
        taken = {
            (layer, part): None if layer in hidden else self._latest(record, topic, time)
            for layer, topics in found.items()
            for part, topic in topics.items()
        }
        results = [key for key in taken if key[0].startswith("result/") and key[1] == "cloud"]
        newest = max((taken[key] or 0.0 for key in results), default=0.0)
        with self._server.atomic():
            self._move_bodies(record, time, CELL not in hidden)
            for (layer, part), when in taken.items():
                glimpsed = part in ("depth", "transform")
                judged_at = time if glimpsed else newest if (layer, part) in results else 0.0
                fresh = None if judged_at - (when or 0.0) > GLIMPSE else when
                if self._is_new((layer, part), fresh):
                    self._redraw(record, layer, part, found[layer], fresh)
        self._server.flush()

    def _is_new(self, key: object, time: float | None) -> bool:
        before, self._times[key] = self._times.get(key), time
        return before != time

    def _move_bodies(self, record: Record, time: float, shown: bool) -> None:
        first = next(record.messages(BODY_POSES), None) if self._bodies is None else None
        if first:
            self._add_bodies(record, first[0])
        if self._bodies is None or not self._is_new(CELL, time if shown else None):
            return
        poses = poses_at(record, time) if shown else {}
        for name, frame in self._bodies.items():
            frame.visible = name in poses
            if name in poses:
                frame.position, frame.wxyz = poses[name][:3], poses[name][3:]

    def _add_bodies(self, record: Record, time: float) -> None:
        self._bodies, poses, points = {}, record.body_poses(time), {}
        for name, surface in record.bodies().items():
            path = self._names[name]
            self._bodies[name] = self._scene.add_frame(path, show_axes=False, visible=False)
            drawing.solid(self._scene, f"{path}/mesh", surface)
            if name in poses:
                points[name] = poses[name].apply(surface.vertices)
        if not points:
            return
        everything = np.concatenate(list(points.values()))
        floor = min(float(everything[:, 2].min()), 0.0) - 1e-3
        lines: dict[str, Any] = {"cell_color": (190, 196, 204), "section_color": (170, 177, 187)}
        self._scene.add_grid("/floor", 12, 12, fade_distance=9, position=(0, 0, floor), **lines)
        small = [each for each in points.values() if np.ptp(each, axis=0).max() < LARGE]
        framed = np.concatenate(small) if small else everything
        low, high = framed.min(axis=0), framed.max(axis=0)
        eye = self._server.initial_camera
        eye.fov, eye.look_at = 0.6, (low + high) / 2 - (0, 0, 0.2 * (high - low)[2])
        eye.position = eye.look_at + BEARING * max(1.55 * np.linalg.norm(high - low), 1.0)

    def _redraw(
        self, record: Record, layer: str, part: str, topics: dict[str, str], time: float | None
    ) -> None:
        if old := self._groups.pop((layer, part), None):
            old.remove()
        if time is None or part in ("colour", "calibration"):
            return

        def seen(wanted: str) -> Any:
            found = record.sighting(topics[wanted], time) if wanted in topics else None
            return found and found[1]

        scene, path = self._scene, self._names[layer, part]
        self._groups[layer, part] = scene.add_frame(path, show_axes=False)
        match seen(part):
            case Points() as points:
                tint = drawing.PROPOSED if "goal" in layer else drawing.SENSED
                drawing.cloud(scene, f"{path}/cloud", drawing.tinted(points, tint))
            case Surfaces(surfaces):
                draw = drawing.solid if layer.startswith("scene/") else drawing.ghost
                for number, surface in enumerate(surfaces.values()):
                    draw(scene, f"{path}/{number}", surface)
            case Poses(poses) if part == "transform":
                if lens := seen("calibration"):
                    drawing.camera(scene, f"{path}/camera", lens, poses[0])
            case Poses(poses) if poses:
                drawing.axes(scene, f"{path}/axes", poses)
                if "grasp" in layer or part == "poses":
                    drawing.jaws(scene, f"{path}/jaws", poses)
                else:
                    drawing.rays(scene, f"{path}/rays", poses[0])
            case Depth(metres):
                lens, place, picture = seen("calibration"), seen("transform"), seen("colour")
                if lens and place:
                    rgb = picture.rgb if isinstance(picture, Picture) else None
                    points = drawing.depth_points(metres, rgb, lens, place.poses[0])
                    drawing.cloud(scene, f"{path}/cloud", points)
