"""Pushing a door, drawer or lid shut."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field

from sapwood.core.geometry import Array
from sapwood.perception.articulation.found import Contacts, MovedPart
from sapwood.perception.articulation.joint import Joint, joint_between
from sapwood.perception.cloud import View
from sapwood.skills.api import Arm, Camera, Failure, Force, Gripper, Pose, World, offload, skill
from sapwood.skills.following import FIRM_DAMPING, Effort, End, Track
from sapwood.skills.furniture_cloud import FURNITURE, explain_slivers, remembered, suppose_sides
from sapwood.skills.moving import ToolSpeed
from sapwood.skills.opening import PARTS
from sapwood.skills.peering import Peering, face_at, looks_ajar
from sapwood.skills.picking import hand_of, require_no_load
from sapwood.skills.scanning import BERTH, look, sights_of, spelled
from sapwood.skills.touching import PART, back_off, choose_touch, put_part, reach_for

if TYPE_CHECKING:
    from sapwood.perception.articulation.faces import Face

NUDGE = 0.05
"""Metres of the first push, which shows what kind of joint it is."""
PLANNED_TURN, PLANNED_PUSH = math.radians(70), 0.3
"""What the posture is chosen for, where no frame has been seen."""
WIDEST, LONGEST = math.radians(150), 0.8
"""A thing that goes further than this is no door or drawer."""
NARROW = 0.12
"""Metres across that the edge of a part may measure, with the side of its handle."""
PUSHES = 3


@skill(loads=PARTS)
async def push_closed(
    arm: Arm,
    gripper: Gripper,
    camera: Camera,
    world: World,
    at: Contacts,
    force: Annotated[Force, Field(gt=0)] | None = None,
    speed: ToolSpeed | None = None,
) -> MovedPart:
    """Push a door, drawer or lid shut with the fingertips, and look to see that it is.

    A short push and a second scan show its joint, which the hand then follows until the part
    stops. It is shut if the camera, looking past its edge, cannot see behind it. The result
    is as `pull_open`'s; its `distance` is next to nothing if the part was shut before. Fails with
    `already_holding`, `nothing_to_close`, `unreachable`, or `blocked` if it is still ajar.

    Args:
        camera: The one that took the close scan.
        at: From `fine_affordance`.
        force: The most to push with. The default, and the most, is 70% of the arm's limit.
        speed: Along the joint. The default keeps a bump into a rigid stop within the arm's force
            limit, and depends on the arm's posture. Furniture that gives a little allows more.
    """
    from sapwood.perception.articulation.parts import is_edge

    require_no_load(arm, gripper, world)
    await gripper.open(0.0)
    first = await offload(face_at, at.view, at.point, remembered(world))
    if first is None:
        reason = f"there is no door or drawer at {spelled(at.point)}"
        raise Failure(reason, code="nothing_to_close")
    if is_edge(first):
        reason = f"only the edge of a part shows at {spelled(at.point)}, and it could swing aside"
        raise Failure(reason, code="unreachable")
    explain_slivers(world, first)
    targets = np.array([proposal.point for proposal in at.proposals])
    push = _Push(
        arm,
        gripper,
        camera,
        world,
        first,
        Joint(-first.normal),
        targets,
        Effort.of(arm, force, speed),
    )
    end = await push.go(NUDGE, NUDGE)
    if end is not End.STOPPED:
        await push.learn_joint(at.view)
        for _ in range(PUSHES):
            hinged = push.joint.hinged
            end = await push.go(
                PLANNED_TURN if hinged else PLANNED_PUSH, WIDEST if hinged else LONGEST
            )
            if end is not End.STRETCHED:
                break
    return await push.verdict(end, at)


@dataclass
class _Push:
    """One part, from the first touch to the last look."""

    arm: Arm
    gripper: Gripper
    camera: Camera
    world: World
    face: Face
    """Where it was at first, as are the `targets` on it."""
    joint: Joint
    targets: Array
    effort: Effort
    travel: float = 0.0
    limit: str = ""
    easiest: float = math.inf
    """As a `Track`'s, which a later push may begin too near the stop to learn."""

    @property
    def motion(self) -> Pose:
        return self.joint.motion(self.travel)

    async def go(self, likely: float, furthest: float) -> End:
        """Touch the part, push it until something ends that, and draw back."""
        from sapwood.perception.articulation import parts

        arm, world, joint = self.arm, self.world, self.joint
        face, known = self.face.moved(self.motion), remembered(world)
        aims, hand = self.motion.apply(self.targets), hand_of(self.gripper)
        pushes, to_frame = await offload(parts.ways_to_shut, known, face, joint, aims, hand)
        if not pushes:
            reason = f"{self.gripper.name} has no room to push at {spelled(face.pose.position)}"
            raise Failure(reason, code="unreachable")
        margin = 0.02 / joint.lever(face.pose.position)
        planned = min(furthest, to_frame + margin if to_frame else likely)
        own, gone = parts.on_part(known, face, parts.THICKEST if joint.hinged else LONGEST), 0.0
        world.put(FURNITURE, known[~own])
        motions = [joint.motion(travel) for travel in np.linspace(0, 1.3 * planned, 7)]
        put_part(world, known[own], face, motions)
        for motion in motions:  # Nothing hides where the part itself is about to go.
            explain_slivers(world, face.moved(motion))
        try:
            touch, posture, _ = await choose_touch(arm, world, pushes, [(joint, planned)])
            await arm.move_to(posture, berth=BERTH)
            contact = await reach_for(arm, world, touch.pose, slack=0.015, feel=0.012)
            if joint.hinged:  # A door may swing into the arm that pushes it.
                world.attach(PART, self.gripper.name, arm.pose)
            else:
                world.remove(PART)
            track = Track(joint, [arm.pose.position], learning=False, easiest=self.easiest)
            end = await contact.follow(
                track, self.effort, lambda: End.ARRIVED if track.travel >= furthest else None
            )
            await contact.settle(0.3, FIRM_DAMPING)
            gone = max(float(joint.travel_to(track.path[0], arm.pose.position)), 0)
            self.limit, self.easiest = track.limit, track.easiest
        finally:
            world.remove(PART)
            world.put(FURNITURE, parts.moved_in(known, face, joint, gone))
        self.travel += gone
        await back_off(arm, world)
        return end

    async def learn_joint(self, before: View) -> None:
        """Scan the face again. If it is not where it was pushed to, a broad one is taken to slide.

        A narrow one may be the edge of a door or a flap, which has swung where nothing expects it.
        """
        from sapwood.perception.articulation import faces, parts

        touched = self.arm.pose.position
        point = self.face.pose.apply(self.face.local(touched) * (1, 1, 0) - (0, 0, self.travel))
        way = before.scan.world_from_camera.rotation[:, 2]
        view = await self._look(
            point, way, math.dist(point, before.scan.world_from_camera.position)
        )
        eye = view.scan.world_from_camera.position
        after = await offload(faces.plane_near, view.cloud.points, point, eye, (-0.015, 0.03))
        if after is not None and after.rotation[:, 2] @ self.face.normal > 0.7:
            self.joint, self.travel = joint_between(self.face.pose, after)
        elif min(self.face.high - self.face.low) < NARROW:
            reason = f"the part at {spelled(point)} did not go the way that it was pushed"
            raise Failure(reason, code="blocked")
        if self.joint.hinged:
            self.face = parts.trimmed(self.face, self.joint, beyond=math.inf)

    async def verdict(self, end: End, at: Contacts) -> MovedPart:
        from sapwood.perception.articulation import faces, parts

        face, where = self.face.moved(self.motion), spelled(at.point)
        so_far, distance = (
            self.joint.describe(self.travel),
            self.travel * self.joint.lever(at.point),
        )
        if end is End.ARRIVED:
            raise Failure(f"the part at {where} met no stop in {so_far}", code="nothing_to_close")
        if end is End.STRETCHED:
            reason = f"{self.arm.name} could follow the part for only {so_far}: {self.limit}"
            raise Failure(reason, code="unreachable")
        front = await offload(faces.face_in, remembered(self.world), face.pose) or face
        suppose_sides(self.world, front)
        peering, edges = (
            Peering(self.arm, self.camera, self.world),
            parts.edges_of(face, self.joint),
        )
        if (ajar := await peering.past_edges(edges, partial(looks_ajar, face), 2)) is None:
            raise Failure(f"the part may be shut, but {peering.hindrance}", code="unreachable")
        if ajar:
            reason = f"the part at {where} stuck after {so_far}, against {self.effort.force:.0f} N"
            raise Failure(f"{reason}, and is still ajar", code="blocked")
        hinged, none = self.joint.hinged, np.zeros((0, 3))
        angle = self.travel if hinged else 0.0
        return MovedPart(
            hinged, angle, distance, face.pose.position, self.joint, none, none, front.interior(0)
        )

    async def _look(self, point: Array, way: Array, distance: float) -> View:
        sights = sights_of(self.arm, self.camera, self.world, point, way, distance)
        return await look(self.arm, self.camera, self.world, sights, f"look at {spelled(point)}")
