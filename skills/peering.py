"""Looks at a part that the hand has moved, for what touch cannot tell."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from sapwood.core.geometry import Array
from sapwood.perception.articulation.joint import Joint
from sapwood.perception.cloud import View
from sapwood.skills.api import Arm, Camera, Failure, Pose, World, offload
from sapwood.skills.following import Track
from sapwood.skills.scanning import Sight, look, sights_of

if TYPE_CHECKING:
    from sapwood.perception.articulation.faces import Face

DISTANCE, SLANTS = 0.36, tuple(map(math.radians, (58, 48, 38, 30)))
"""From where the camera looks past a part's edge."""
TRAY_SIGHTS = ((0.25, 0.24), (0.16, 0.24), (0.1, 0.26), (0.25, 0.34), (0.1, 0.36))
"""Metres before a drawer's handle and above it, from which the camera looks along its tray."""
SINKING = 0.05
"""Metres that a handle sinks, for each that it comes out, if it tips its furniture."""


def face_at(view: View, point: Array, known: Array) -> Face | None:
    from sapwood.perception.articulation import faces, parts

    eye = view.scan.world_from_camera.position
    plane = faces.plane_near(view.cloud.points, point, eye, parts.STANDOFFS["push"])
    return faces.face_in(known, plane) if plane else None


def looks_ajar(face: Face, edge: Pose, view: View) -> bool:
    from sapwood.perception.articulation.evidence import gapes_at, is_ajar

    lens, points = view.scan.world_from_camera, view.cloud.points
    seen = face_at(view, edge.apply((-0.04, 0, 0)), points)
    return gapes_at(edge, points, lens.position) or is_ajar(seen or face, [view.scan])


class Peering:
    """The wrist camera. A look that the arm cannot give is passed over."""

    def __init__(self, arm: Arm, camera: Camera, world: World) -> None:
        self._devices = arm, camera, world
        self.hindrance = "it has no free edge"
        """Why the last look that could not be had could not."""

    async def past_edges(
        self, edges: Sequence[Pose], shows: Callable[[Pose, View], bool], most: int
    ) -> bool | None:
        """Whether a look past one of so many edges shows something, or None if there was no look.

        One is not enough, since a worktop or a neighbour may hide the gap there.
        """
        looked = 0
        for edge in edges:
            ways = [-edge.rotation @ (math.sin(a), 0, math.cos(a)) for a in SLANTS]
            sights = [(edge.position - DISTANCE * way, way) for way in ways]
            if (view := await self._look(sights, "see past its edge")) is None:
                continue
            if await offload(shows, edge, view):
                return True
            if (looked := looked + 1) == most:
                break
        return False if looked else None

    async def stayed_out(self, face: Face, track: Track) -> bool:
        """Of a face that was pulled a little and let go. Fails if its furniture came along.

        One that goes back has a spring, unless it sank on its way, as a piece that tips does.
        """
        from sapwood.perception.articulation import evidence, parts

        moved = face.moved(Pose(track.point - track.path[0]))
        sights = sights_of(*self._devices, moved.pose.position, -face.normal, DISTANCE)
        if (view := await self._look(sights, "look at it")) is None:
            return True
        if evidence.sees_to(moved, view.scan, beyond=0.02):
            sank = track.path[0][2] - track.point[2] > SINKING * track.distance
            if not sank and evidence.sees_to(face, view.scan, beyond=-0.012):
                return False
        elif evidence.shows_old_place(face, face.pose.position, view.scan):
            return True
        else:

            def gap(edge: Pose, view: View) -> bool:
                behind = evidence.shows_old_place(face, edge.position, view.scan)
                return behind or looks_ajar(moved, edge, view)

            edges = parts.edges_of(moved, Joint(face.normal))
            edges.sort(key=lambda edge: math.dist(edge.position, moved.pose.position))
            if await self.past_edges(edges[:3], gap, 2) is not False:
                return True
        reason = f"the whole thing came along for {100 * track.distance:.0f} cm: it may be locked"
        raise Failure(reason, code="dragged")

    async def along_tray(self, face: Face) -> float:
        """The metres that an open drawer is seen to reach behind its front."""
        from sapwood.perception.articulation.parts import tray_length

        aim = face.pose.position - 0.2 * face.normal
        places = [face.pose.apply((0, up, out)) for out, up in TRAY_SIGHTS]
        sights = [(place, (aim - place) / np.linalg.norm(aim - place)) for place in places]
        view = await self._look(sights, "look into it")
        return tray_length(view.cloud.points, face) if view else 0.0

    async def _look(self, sights: Iterable[Sight], purpose: str) -> View | None:
        try:
            return await look(*self._devices, sights, purpose)
        except Failure as failure:
            if failure.code not in ("unreachable", "no_path", "fixed"):
                raise
            self.hindrance = failure.reason
            return None
