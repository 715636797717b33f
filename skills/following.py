"""Moving a door, drawer or lid along its joint, with a bounded force, giving way to all else."""

from __future__ import annotations

import math
from collections.abc import Awaitable, Callable, Generator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from types import coroutine

import numpy as np

from sapwood.core.geometry import Array, rotvec_from_rotation
from sapwood.perception.articulation.joint import SHORTEST_LEVER, Joint, joint_along
from sapwood.skills.api import Arm, Failure, next_tick, now, period, sleep

EFFORT = 0.7
"""The share of the arm's force limit that is used at most. The rest is for overshoot."""
DAMPING, FIRM_DAMPING = 1000.0, 2500.0
"""In N s/m, for a light and a firm contact. With less, an arm's delay would make it chatter."""
BLOW = 0.85
"""The share of the force limit that a bump into a rigid stop may reach, which sets the speed."""
FASTEST = 0.03
"""Metres a second along a joint, however soft the arm is."""
SLIPPING, SWINGING = 5000.0, 2600.0
"""The most that `Arm.impact` comes to where the pads of a light grip slip: on a drawer, and on a
door, whose stop acts through a lever."""
EASING = 0.55
"""The last share of the force, over which the speed falls to zero."""
CREEP, RISE, PLAY = 0.25, 4.0, 0.002
"""The share of the speed that is kept after a rise of so many newtons, and for the first metres."""
STRAIN = 0.4
"""The share of the force limit, across the motion, which shows that the arm cannot follow."""
TURN_DAMPING = 0.04
"""Nm s/rad for each N s/m."""
LONGEST_YIELD = 2.0
"""Seconds. An arm that went on giving way could keep closing fingers from coming to rest."""
STIFFER = 5.0
"""The factor on a firm contact's damping while the part stands still, when it is hardest."""
ACCELERATION = 0.1
"""In m/s^2. The inertia of a heavy drawer must not be taken for a stop."""
TURN_GAIN = 2.0
"""How fast the hand takes up the part's turn, in 1/s."""
STALL_TIME, STALL_SHARE = 0.4, 0.15
"""A part has stalled once it has kept below this share of its free speed for these seconds."""
BORNE, PATIENCE = 0.85, 3.0
"""The share of the force that it must then bear, or else the seconds that the arm is given."""
SMOOTHING = 0.02
"""The share of each tick's reading in the running measure of resistance."""
RUN_IN = 0.02
"""Metres of travel after which a part's resistance is its own, and no longer that of starting."""
HEAVIER, GIVE = 4.0, 0.008
"""A part whose resistance steps up by half and these newtons, and stays so for these metres, is at
its stop: what gives way is the whole piece of furniture."""
DRIFT = 50.0
"""Newtons a metre by which a spring, or the arm's own error, may raise that without a step."""
STEP = 0.004
"""Metres between the places that a joint is estimated from."""
LEAST_STEPS, PROVING_STEPS = 4, 10
"""How many it takes for an estimate, and for a straight path to disprove a hinge."""
ARM_LIMITS = ("collision", "joint_limit", "workspace", "blocked")


class End(Enum):
    ARRIVED = auto()
    STOPPED = auto()
    """The part bore the whole force and did not move, or began to take its furniture along."""
    STRETCHED = auto()
    """The arm can follow no further."""
    FREED = auto()
    """The part runs easily."""
    DOUBTED = auto()
    """What has come so far may be the whole piece of furniture."""
    LOST = auto()


@dataclass(frozen=True, slots=True)
class Effort:
    force: float
    speed: float
    blow: float
    """The newtons that a bump may reach."""
    cushioned: bool = False
    """Whether the grip is so light that it slips in one."""

    @property
    def damping(self) -> float:
        return DAMPING if self.cushioned else FIRM_DAMPING

    def safe_speed(self, impact: float, load: float = 0.0) -> float:
        """At which a bump, on top of the newtons that are borne already, is not too hard."""
        spare = max(self.blow - max(load, 0.0), 0.1 * self.blow)
        return min(self.speed, spare / impact)

    def speed_against(self, resistance: float, usual: float, gone: float, impact: float) -> float:
        """Falls to zero at the full force. It creeps at the start, and while a load builds up."""
        wary = gone < PLAY or (resistance > usual + RISE and not self.cushioned)
        spare = min(1.0, 1 - resistance / self.force)
        shoved = max(0.0, -resistance - RISE) / self.damping
        eased = (CREEP * spare if wary else spare / EASING) * self.safe_speed(impact)
        return min(eased, self.safe_speed(impact, max(resistance, usual))) + shoved

    @classmethod
    def of(cls, arm: Arm, force: float | None, speed: float | None) -> Effort:
        """What was asked for, or else what keeps within the arm's force limit."""
        limit = arm.limits.force
        most = min(force or math.inf, EFFORT * limit)
        return cls(most, speed or FASTEST, math.inf if speed else BLOW * limit)


@dataclass
class Track:
    """The path of one point of a part, and the joint and travel that explain it."""

    joint: Joint
    path: list[Array]
    learning: bool = False
    """Whether the joint is estimated anew as the path grows."""
    shortest: float = SHORTEST_LEVER
    """The least lever that an estimate may have."""
    limit: str = ""
    """What the arm last ran into."""
    resistance: float = 0.0
    usual: float = 0.0
    """Newtons with which the part opposes the motion: now, and over the last half second."""
    easiest: float = math.inf
    """The least that `usual` has lately been while the part ran."""
    laboured: float = 0.0
    """Metres that it has gone since it became much harder to move than that."""
    point: Array = field(init=False)

    def __post_init__(self) -> None:
        self.point = self.path[-1]

    @property
    def travel(self) -> float:
        return float(self.joint.travel_to(self.path[0], self.point))

    @property
    def distance(self) -> float:
        return self.travel * self.joint.lever(self.point)

    def arrived_after(self, metres: float) -> End | None:
        return End.ARRIVED if self.distance >= metres else None

    def feel(self, resistance: float, advance: float, running: bool) -> None:
        """Take in one tick's newtons and metres along the joint."""
        self.resistance = resistance
        self.usual += SMOOTHING * (resistance - self.usual)
        if running:
            self.easiest = min(self.easiest + DRIFT * advance, max(self.usual, 0.0))
        hard = 1.5 * self.easiest + HEAVIER
        self.laboured = self.laboured + advance if max(resistance, self.usual) > hard else 0.0

    def note(self, point: Array) -> None:
        self.point, heading = point, self.joint.velocity_at(point)
        if (point - self.path[-1]) @ heading > STEP * math.hypot(*heading):
            self.path.append(point)
            if self.learning and len(self.path) > LEAST_STEPS:
                steps = np.array(self.path[1:])  # The first takes up slack.
                fitted = joint_along(steps, self.shortest)
                if fitted.hinged or not self.joint.hinged or len(self.path) > PROVING_STEPS:
                    self.joint = fitted


@dataclass
class Chatter:
    """In a stiff posture, an arm that gives way too readily rocks ever harder against a part."""

    last: Array = field(default_factory=lambda: np.zeros(3))
    reversals: float = 0.0

    def felt(self, force: Array) -> bool:
        """Take in one tick's newtons, and give whether they have lately changed direction."""
        self.reversals *= 1 - SMOOTHING
        if math.hypot(*force) > RISE:
            self.reversals += bool(force @ self.last < 0)
            self.last = force
        return self.reversals > 0.5


@dataclass(frozen=True, slots=True, eq=False)
class Contact:
    """An arm whose hand is on a part."""

    arm: Arm
    tare: Array
    """The wrench that the arm reported before it touched anything."""
    ignore: Sequence[str]

    async def settle(self, seconds: float, damping: float = DAMPING) -> None:
        """Give way, until the hand no longer leans on anything."""
        await self.yielding(sleep(seconds), damping)
        await _come_to_rest(self.arm)

    @coroutine
    def yielding(
        self, wait: Awaitable[object], damping: float = DAMPING
    ) -> Generator[object, None, None]:
        """Give way for as long as something else, such as the closing of the fingers, takes."""
        dampings, able = damping * np.repeat([1, TURN_DAMPING], 3), True
        end = now() + LONGEST_YIELD
        for tick in wait.__await__():
            try:
                if able and now() < end:
                    self.arm.servo((self.arm.wrench - self.tare) / dampings, ignore=self.ignore)
            except Failure as failure:
                if failure.code not in (*ARM_LIMITS, "force_limit"):  # Letting go will relieve it.
                    raise
                able = False
            yield tick

    async def follow(self, track: Track, effort: Effort, done: Callable[[], End | None]) -> End:
        """Drive along the joint, and give way as a damper would in every other direction."""
        arm, began = self.arm, self.arm.pose
        held, start = began.inverse().apply(track.point), track.point
        mark, marked_at, end = start, now(), None
        track.resistance = track.usual = speed = 0.0
        chatter = Chatter()
        while (end := done()) is None:
            pose, wrench, last = arm.pose, arm.wrench - self.tare, track.point
            track.note(pose.apply(held))
            joint, heading = track.joint, track.joint.velocity_at(pose.position)
            lever = math.hypot(*heading)
            resistance = float(-wrench[:3] @ heading) / lever
            gone = math.dist(start, track.point)
            track.feel(resistance, float((track.point - last) @ heading) / lever, gone > RUN_IN)
            if track.laboured > GIVE:
                end = End.STOPPED
                break
            impact = arm.impact(heading / lever)
            if effort.cushioned:
                impact = min(impact, SWINGING if joint.hinged and gone > RUN_IN else SLIPPING)
            allowed = effort.speed_against(resistance, track.usual, gone, impact)
            speed = allowed if resistance < -RISE else min(allowed, speed + ACCELERATION * period())
            across = wrench[:3] + resistance * heading / lever
            still = now() - marked_at > STALL_TIME / 2 or gone < PLAY / 2
            stiff = chatter.felt(across) or (still and not effort.cushioned)
            damping = effort.damping * (STIFFER if stiff else 1)
            velocity = speed * heading / lever + across / damping
            if math.dist(track.point, mark) > STALL_SHARE * STALL_TIME * effort.safe_speed(impact):
                mark, marked_at = track.point, now()
            elif now() - marked_at > STALL_TIME and resistance > BORNE * effort.force:
                end = End.STOPPED
                break
            elif now() - marked_at > PATIENCE:
                end = End.STOPPED if resistance > effort.force / 2 else End.STRETCHED
                track.limit = "it is at full stretch"
                break
            if math.hypot(*across) > STRAIN * arm.limits.force:
                end, track.limit = End.STRETCHED, "it began to strain against the joint"
                break
            wanted = joint.motion(float(joint.travel_to(start, track.point))) @ began
            turn = TURN_GAIN * rotvec_from_rotation(wanted.rotation @ pose.rotation.T)
            if joint.hinged:
                turn += joint.axis * (velocity @ heading) / lever**2
            try:
                twist = np.concatenate([velocity, turn + wrench[3:] / (TURN_DAMPING * damping)])
                arm.servo(twist, ignore=self.ignore)
            except Failure as failure:
                bumped = (
                    failure.code in ("force_limit", "blocked") and resistance > effort.force / 2
                )
                if not bumped and failure.code not in ARM_LIMITS:
                    raise
                end, track.limit = End.STOPPED if bumped else End.STRETCHED, failure.reason
                break
            await next_tick()
        await _come_to_rest(arm)
        return end


async def _come_to_rest(arm: Arm) -> None:
    await next_tick()
    while not arm.at_rest:
        await next_tick()
