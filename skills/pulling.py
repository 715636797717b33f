"""The work of `pull_open`: grip, pull, let go, and judge how far the part came."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from sapwood.core.geometry import Array
from sapwood.perception.articulation.found import Contacts, MovedPart
from sapwood.perception.articulation.joint import (
    NARROWEST_DOOR,
    SHORTEST_LEVER,
    Joint,
    bent_towards,
)
from sapwood.skills.api import Arm, Failure, Gripper, World
from sapwood.skills.following import FIRM_DAMPING, STRAIN, Contact, Effort, End, Track
from sapwood.skills.furniture_cloud import FURNITURE, remembered
from sapwood.skills.peering import Peering
from sapwood.skills.scanning import BERTH, spelled
from sapwood.skills.touching import PART, back_off, can_back_off, choose_touch, put_part, reach_for

if TYPE_CHECKING:
    from sapwood.perception.articulation.faces import Face
    from sapwood.perception.articulation.touches import Touch

WIDEST, LONGEST = math.radians(120), 0.55
"""Where a door and a drawer are left, if neither a stop nor the arm ends the motion sooner."""
PLANNED_TURN, PLANNED_PULL = math.radians(95), 0.36
"""What the grasp and posture are chosen for."""
DOUBT = 0.06
"""Metres that a part is pulled before it is let go and looked at. A light piece of furniture that
is locked, and slides or tips, feels just the same."""
GIVE_BACK = 0.025
"""Metres by which a part is pushed back at a time, until the hand has room to leave it."""
KNOWN_AFTER = 0.08
"""Metres of motion after which the joint is known well enough to move the part's points."""
RATTLE = 0.012
"""Metres. A part that moves less is locked."""
BREAKAWAY = 0.02
"""Metres that a part is drawn in a firm grip before that is loosened."""
LID_BENDS = (9.0, 6.0, 5.0, 4.0, 3.0, 3.0)
"""A lid's hinge is so near that it cannot rise unless the hand turns with it. Each time that it
resists, its path is bent towards the torque that is felt, by so many radians a metre."""


@dataclass
class Pull:
    """One part, from its first grasp to its last release."""

    arm: Arm
    gripper: Gripper
    world: World
    peering: Peering
    face: Face
    """Where it was at first."""
    angle: float | None
    distance: float | None
    effort: Effort
    grip: float
    loosen: bool
    gained: float = 0.0
    """Metres that the last grasp moved it."""
    tray: float = 0.0
    """Metres of a drawer's tray that have been seen."""
    doubtful: bool = field(init=False)
    """Whether it may yet turn out to be the whole piece of furniture."""

    def __post_init__(self) -> None:
        from sapwood.perception.articulation.parts import body_behind

        self.known, self.doubtful = remembered(self.world), not self.face.level
        self.body = body_behind(self.known, self.face)
        self.track = self._track_from(self.face.pose.position)

    def _track_from(self, point: Array) -> Track:
        shortest = SHORTEST_LEVER if self.face.level else NARROWEST_DOOR
        return Track(Joint(self.face.normal), [point], learning=True, shortest=shortest)

    def asked(self, joint: Joint) -> float | None:
        return self.angle if joint.hinged else self.distance

    def planned(self, joint: Joint) -> float:
        return self.asked(joint) or (PLANNED_TURN if joint.hinged else PLANNED_PULL)

    def enough(self, end: End) -> float:
        from sapwood.perception.articulation.parts import enough_slide, enough_turn

        joint, at_stop = self.track.joint, end is End.STOPPED
        if asked := self.asked(joint):
            return 0.95 * asked
        if joint.hinged:
            return enough_turn(joint, at_stop, end is End.STRETCHED)
        return enough_slide(self.body, self.face, self.tray if at_stop else math.inf)

    async def choose(
        self, grasps: list[Touch], motions: list[tuple[Joint, float]]
    ) -> tuple[Touch, Array, float]:
        """As `choose_touch`, and with a posture that the part does not swing into."""
        face = self._face_now()
        put_part(self.world, face.interior(0), face)
        try:
            return await choose_touch(self.arm, self.world, grasps, motions)
        finally:
            self.world.remove(PART)

    async def go(self, grasp: Touch, posture: Array) -> End:
        """Take hold, pull until something ends it, let go and draw back."""
        arm, gripper = self.arm, self.gripper
        await gripper.open(grasp.opening)
        await arm.move_to(posture, berth=BERTH)
        contact = await reach_for(arm, self.world, grasp.pose, slack=0.008, feel=0.035)
        try:
            await contact.yielding(gripper.close(gripper.model.min_force))
            if not gripper.holding:
                reason = f"the fingers closed on nothing at {spelled(grasp.pose.position)}"
                raise Failure(reason, code="missed_grasp")
            await contact.settle(0.3)  # This centres the hand on the handle.
            if len(self.track.path) == 1:
                self.track = self._track_from(arm.pose.position)
            self.world.remove(PART)
            before, end = self.track.distance, await self._draw(contact)
            self.gained = self.track.distance - before
            if end is not End.LOST:
                await self._make_room(contact)
                await contact.settle(0.4, FIRM_DAMPING)
        except Failure:
            await self._let_go(grasp)
            raise
        left = replace(grasp, pose=arm.pose)
        await self._let_go(grasp)
        if end is End.DOUBTED:
            self.doubtful, backed_off = False, arm.joints
            if await self.peering.stayed_out(self.face, self.track):
                return await self.go(left, backed_off)
            self.track = self._track_from(self.face.pose.position)
            self.world.put(FURNITURE, self.known)
            return await self.go(grasp, posture)
        return end

    async def measure_tray(self) -> None:
        """A drawer's own stop and a jam feel alike, but a jam leaves most of the tray inside."""
        joint, travel = self.track.joint, self.track.travel
        if not joint.hinged and self.enough(End.STOPPED) <= travel < self.enough(End.STRETCHED):
            self.tray = await self.peering.along_tray(self.face.moved(joint.motion(travel)))

    async def better_grasp(self, grasps: list[Touch]) -> tuple[Touch, Array] | None:
        """If the part is not yet open enough, one from which the arm can take it further."""
        joint, travel = self.track.joint, self.track.travel
        if self.track.distance < KNOWN_AFTER / 2 or travel >= self.enough(End.ARRIVED):
            return None
        moved = [grasp.moved(joint.motion(travel)) for grasp in grasps]
        if self.gained < RATTLE:  # The last grasp was no good, for a reason that was not foreseen.
            moved = [grasp for grasp in moved if grasp.pose.distance_to(self.arm.pose)[1] > 0.2]
        rest = self.planned(joint) - travel
        try:
            grasp, posture, share = await self.choose(moved, [(joint, rest)])
        except Failure:
            return None
        return (grasp, posture) if share * rest * joint.lever(self.track.point) > 0.02 else None

    def verdict(self, end: End, at: Contacts) -> MovedPart:
        track, where = self.track, spelled(self.face.pose.position)
        force = f"{self.effort.force:.0f} N"
        so_far = track.joint.describe(max(track.travel, 0))
        if end is End.LOST:
            reason = f"the handle at {where} slipped out of the fingers after {so_far}"
            raise Failure(reason, code="slipped")
        if end is End.STOPPED and track.distance < RATTLE:
            reason = f"the handle at {where} does not yield to {force}: it may be locked"
            raise Failure(reason, code="locked")
        if track.travel < self.enough(end):
            short = f"{so_far}, short of {track.joint.describe(self.enough(end))}"
            if end is End.STOPPED:
                reason = f"the part at {where} stuck after {short}, against {force}"
                raise Failure(reason, code="blocked")
            reason = f"{self.arm.name} could follow the part for {short}: {track.limit}"
            raise Failure(reason, code="unreachable")
        local = self.face.local(at.view.cloud.points)
        handle = (np.hypot(*local[:, :2].T) < 0.04) & (local[:, 2] > 0.018)
        landmark = at.view.cloud.points[handle][::5]
        hinged = track.joint.hinged
        angle = track.travel if hinged else 0.0
        return MovedPart(
            hinged,
            angle,
            track.distance,
            track.point,
            track.joint,
            landmark,
            self.body,
            self.face.interior(0),
        )

    async def _draw(self, contact: Contact) -> End:
        """Draw the part briskly in a light grip, and slowly in a firm one wherever it resists.

        A light grip is a fuse: at a rigid stop it slips a little, and so bounds the blow.
        """
        track, light = self.track, self.gripper.model.min_force
        most, bends = min(self.effort.force, light), list(LID_BENDS)
        brisk = replace(self.effort, force=2 * most, cushioned=True)

        def resisted() -> End | None:
            return self._done() or (End.STOPPED if track.resistance > most else None)

        while True:
            if self.loosen and (end := await contact.follow(track, brisk, resisted)) != End.STOPPED:
                return end
            if self.loosen and self.face.level and track.distance < BREAKAWAY and bends:
                torque = (self.arm.wrench - contact.tare)[3:]
                track.joint = bent_towards(track.joint, track.point, torque, bends.pop(0))
                await contact.settle(0.15)
                continue
            await self._tighten(contact)

            def freed(began: float = track.distance) -> End | None:
                free = track.distance > began + BREAKAWAY and track.usual < 0.75 * most
                return self._done() or (End.FREED if free and self.loosen else None)

            if (end := await contact.follow(track, self.effort, freed)) is not End.FREED:
                return end
            await self.gripper.close(light)

    async def _make_room(self, contact: Contact) -> None:
        self.world.remove(PART)
        for _ in range(3):
            if self.track.distance < KNOWN_AFTER or await can_back_off(self.arm, self.world):
                return
            back = Track(replace(self.track.joint, axis=-self.track.joint.axis), [self.track.point])
            await contact.follow(back, self.effort, partial(back.arrived_after, GIVE_BACK))
            self.track.point = back.point

    async def _tighten(self, contact: Contact) -> None:
        """In steps, since a squeeze on the slope of a slippery knob shoves the hand."""
        for squeeze in np.linspace(self.gripper.model.min_force, self.grip, 5)[1:]:
            await contact.yielding(self.gripper.close(float(squeeze)), FIRM_DAMPING)
            await contact.settle(0.1, FIRM_DAMPING)
            if math.dist(self.arm.wrench[:3], contact.tare[:3]) > STRAIN * self.arm.limits.force:
                break

    def _done(self) -> End | None:
        """Called on each tick. Once the joint is known, the guard is given the part to watch."""
        track, world = self.track, self.world
        squeezed_out = track.resistance < -STRAIN * self.arm.limits.force
        if squeezed_out or not self.gripper.holding:
            return End.LOST
        if self.doubtful and track.distance > DOUBT:
            return End.DOUBTED
        if PART not in world.items and track.distance > KNOWN_AFTER:
            rest, part = self._split()
            world.put(FURNITURE, rest)
            put_part(world, part, self._face_now())
            world.attach(PART, self.gripper.name, self.arm.pose)
        furthest = self.asked(track.joint) or (WIDEST if track.joint.hinged else LONGEST)
        return End.ARRIVED if track.travel >= furthest else None

    def _face_now(self) -> Face:
        from sapwood.perception.articulation.parts import pulled_face

        joint = self.track.joint
        return pulled_face(self.known, self.face, joint).moved(joint.motion(self.track.travel))

    def _split(self) -> tuple[Array, Array]:
        """The points of the rest of the furniture, and those of the part where it now is."""
        from sapwood.perception.articulation.parts import moved_out

        return moved_out(self.known, self.face, self.track.joint, self.track.travel)

    async def _let_go(self, grasp: Touch) -> None:
        """What was taken for the part stays an obstacle too, until a scan shows that it is gone."""
        self.world.remove(PART)
        if self.track.distance > RATTLE:
            self.world.put(FURNITURE, np.concatenate([self.known, self._split()[1]]))
        await self.gripper.open(grasp.opening)
        await back_off(self.arm, self.world)
