"""Choosing where to pinch a soft body, pinching it, and letting it go."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, Field

from sapwood.core.geometry import HALF_TURN, Array
from sapwood.drivers.devices.group import Group
from sapwood.perception.networks.files import DEFORMER_MODELS
from sapwood.perception.servoing.body import Grip, ManipulationPoints, ShapeGoal, SoftBody
from sapwood.skills.api import (
    Arm,
    ArmView,
    Failure,
    Gripper,
    Length,
    Point,
    Pose,
    World,
    log,
    offload,
    publish,
    rng,
    skill,
)
from sapwood.skills.gripping import GripForce
from sapwood.skills.moving import ToolSpeed
from sapwood.skills.soft_sensing import MODELLING

NETWORKS = [*MODELLING, "sapwood.perception.servoing.choosing", "sapwood.perception.deformer.model"]
STANDOFF = Pose.from_xyz_rpy((0, 0, -0.08))
"""Where the straight approach begins, in the frame of the tool at its pinch."""
OPENING = 0.035
"""Metres between the fingers as they sink in."""
ANGLES_TRIED = 12
LOOSE_MISFIT = 0.005
"""Metres that a fit may leave if no side of the body lies where it does in the goal."""
OFF_BODY = 0.05
"""Metres from a body beyond which a given point is not a place on it."""


DeformerModel = Annotated[str, AfterValidator(DEFORMER_MODELS.validate)]


@skill(loads=NETWORKS, extra="learned")
async def select_manipulation_point(
    arms: Sequence[ArmView],
    body: SoftBody,
    goal: ShapeGoal,
    method: Literal["dense", "classifier", "random"] = "dense",
    model: DeformerModel = "compact",
    refine: bool = True,
    points: Sequence[Point] | None = None,
    hopeless: Annotated[Length, Field(gt=0)] = 0.007,
) -> ManipulationPoints:
    """Choose where each of one or two arms is to pinch a body, so as to bring it to a goal.

    Only a point that the arm can reach is chosen, with the hand at an angle from which it can
    also make the move that is expected. Fails with `unreachable`. With `refine`, it also fails
    with `unreachable_goal` or `goal_mismatch` if no such move would come near the goal.

    Args:
        arms: The default is all of them.
        method: DeformerNet's dense predictor or its classifier, or chance, for comparison.
        model: A shipped model's name, or a file that `sapwood train deformer` made.
        refine: Slide each point to where the elastic model best meets the goal.
        points: Pinch here, in place of what `method` would choose.
        hopeless: The error, expected by the elastic model, at which the goal is refused.
    """
    from sapwood.perception.servoing.choosing import candidate_points, guess_grips
    from sapwood.perception.servoing.finishing import fit_grips
    from sapwood.perception.servoing.goal_checks import require_same_size

    if len(arms) > 2 or (points is not None and len(points) != len(arms)):
        raise Failure("shaping takes one arm or two, and a point for each", code="bad_command")
    for point in points or ():
        if (gap := np.linalg.norm(body.skin.points - point, axis=1).min()) > OFF_BODY:
            raise Failure(f"a point to pinch is {gap:.2f} m from {body}", code="bad_command")

    def guess(goal: ShapeGoal) -> list[list[Grip]]:
        path = Path(model)
        if points is not None:
            return [guess_grips(body, goal, np.array(points), path)]
        choices = candidate_points(body, goal, len(arms), method, path, rng())
        return [guess_grips(body, goal, choice, path) for choice in choices]

    def misfit(other: ShapeGoal) -> float:
        return fit_grips(body, other, guess(other)[:2]).error

    guesses: list[Sequence[Grip]] = [*await offload(guess, goal)]
    if not refine:
        return await reachable_pinches(arms, body, guesses)
    fit = await offload(fit_grips, body, goal, guesses, latency=0.4)
    log(f"the elastic model expects to come within {1000 * fit.error:.1f} mm")
    await offload(require_same_size, goal, body, fit.error, misfit)
    _require_hope(body, fit.error, hopeless)
    pinches = await reachable_pinches(arms, body, [fit.grips, *guesses])
    return replace(pinches, sag=fit.sag)


@skill(loads=MODELLING)
async def grasp_soft_body(
    arms: Sequence[Arm],
    grippers: Sequence[Gripper],
    world: World,
    body: SoftBody,
    at: ManipulationPoints,
    force: GripForce | None = None,
) -> SoftBody:
    """Sink the fingers into a soft body and pinch it, and give the body with its grips.

    Fails with `already_holding` or `missed_grasp`.

    Args:
        at: What `select_manipulation_point` chose. The arms that it does not name stay still.
        force: How hard to squeeze. The default is 40 N.
    """
    from sapwood.perception.servoing.finishing import weighed

    moving = arms_named(arms, [grip.arm for grip in at.grips])
    hands = [_gripper_on(arm, grippers) for arm in moving]
    for arm, hand, posture in zip(moving, hands, at.postures, strict=True):
        await hand.open(OPENING)
        await arm.move_to(posture)
    await Group(*moving).move_linear([grip.start for grip in at.grips], ignore=body.name)
    missed = [hand.name for hand in hands if not await hand.close(force)]
    if missed:
        for hand in hands:
            await hand.open(OPENING)
        await Group(*moving).move_linear([g.start @ STANDOFF for g in at.grips], ignore=body.name)
        raise Failure(f"{missed[0]} closed on nothing at {body}", code="missed_grasp")
    world.remove(body.name)
    body = await offload(weighed, body, at.sag, latency=0.01)
    return replace(body, grips=at.grips)


@skill
async def release_soft_body(
    arms: Sequence[Arm],
    grippers: Sequence[Gripper],
    world: World,
    body: SoftBody,
    speed: ToolSpeed = 0.1,
) -> None:
    """Take the tools back the way that they came, let go where they pinched, and withdraw.

    The body is slack by then, so it does not spring back. Fails with `not_gripped`.

    Args:
        body: As it was last seen. An older one leaves out the way since then.
    """
    names = [grip.arm for grip in body.grips]
    hands = [hand for hand in grippers if hand.mounted_on in names]
    if not any(hand.holding for hand in hands):
        raise Failure(f"no arm grips {body}", code="not_gripped")
    group = Group(*arms_named(arms, names))
    for poses in (*reversed(body.way), [grip.start for grip in body.grips]):
        await group.move_linear(poses, speed=speed)
    for hand in hands:
        await hand.open(OPENING)
    await group.move_linear([grip.start @ STANDOFF for grip in body.grips], speed=speed)
    world.put(body.name, body.lattice.skin.points)


async def reachable_pinches(
    arms: Sequence[ArmView],
    body: SoftBody,
    guesses: Sequence[Sequence[Grip]],
    keep_angles: bool = False,
) -> ManipulationPoints:
    """The first guess that the arms can pinch, at the best angles that lead on to its aims."""
    from sapwood.perception.servoing.choosing import angled

    bases, refusal = [arm.base_pose.position for arm in arms], "the hands have no room there"
    for guess in guesses:
        grips = [replace(g, arm=a.name) for a, g in zip(arms, _shared(guess, bases), strict=True)]
        choices = [tuple(grips)]
        if not keep_angles:
            choices = (await offload(angled, body, grips, bases, latency=0.03))[:ANGLES_TRIED]
        for onward in (1.0, 0.6, 0.0):
            for choice in choices:
                found = [
                    await _reach(a, g, body, onward) for a, g in zip(arms, choice, strict=True)
                ]
                taken = [pair for pair in found if not isinstance(pair, str)]
                if len(taken) == len(arms):
                    publish("manipulation_point", taken[0][0].start)
                    chosen, postures = zip(*taken, strict=True)
                    return ManipulationPoints(chosen, postures)
                refusal = next(reason for reason in found if isinstance(reason, str))
    raise Failure(f"no manipulation point on {body} can be reached: {refusal}", "unreachable")


def arms_named(arms: Sequence[Arm], names: Sequence[str]) -> list[Arm]:
    known = {arm.name: arm for arm in arms}
    if missing := [name for name in names if name not in known]:
        raise Failure(f"{missing[0]} is needed, but is not among `arms`", code="bad_command")
    return [known[name] for name in names]


async def _reach(
    arm: ArmView, grip: Grip, body: SoftBody, onward: float
) -> tuple[Grip, Array] | str:
    """The grip or its twin, whichever is nearer, with its posture. Or why neither will do."""
    aim, turned = grip.aim or grip.start, grip.start @ HALF_TURN
    twins = [grip, replace(grip, start=turned, pose=turned, aim=aim @ HALF_TURN)]
    routes = [
        [g.start @ STANDOFF, g.start, g.start.part_way_to(g.aim or g.start, onward)] for g in twins
    ]
    reaches = await arm.reachable(routes, opening=OPENING, ignore=body.name)
    twin, reach = min(zip(twins, reaches, strict=True), key=lambda pair: pair[1].travel)
    return reach.reason if reach.joints is None else (twin, reach.joints)


def _shared(grips: Sequence[Grip], bases: Sequence[Array]) -> Sequence[Grip]:
    """The grips in the order of the arms that should take them, so that the arms do not cross."""

    def stretch(order: Sequence[Grip]) -> float:
        return sum(math.dist(g.point, base) ** 2 for g, base in zip(order, bases, strict=True))

    return min(grips, grips[::-1], key=stretch)


def _require_hope(body: SoftBody, misfit: float, hopeless: float) -> None:
    gap = f"the nearest shape that it can be given is {1000 * misfit:.0f} mm from the goal"
    if misfit > LOOSE_MISFIT and not body.lattice.pinned.any():
        reason = f"the goal is out of place, or of another object than {body}: {gap}"
        raise Failure(reason, code="goal_mismatch")
    if misfit > hopeless:
        raise Failure(
            f"the goal is out of reach, or of another object than {body}: {gap}",
            code="unreachable_goal",
        )


def _gripper_on(arm: Arm, grippers: Sequence[Gripper]) -> Gripper:
    gripper = next((gripper for gripper in grippers if gripper.mounted_on == arm.name), None)
    if gripper is None:
        raise Failure(f"{arm.name} has no gripper", code="bad_command")
    if gripper.holding:
        raise Failure(f"{gripper.name} already holds something", code="already_holding")
    return gripper
