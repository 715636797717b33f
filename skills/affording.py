"""Where to pull or push: first from afar, then from close by (Coarse-to-Fine Affordance)."""

import os
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field

from sapwood.core.geometry import Array
from sapwood.perception.affordance.maps import PROMISING, Action, AffordanceMap, CoarseMap, Spot
from sapwood.perception.articulation.found import Contacts, FarScan, MovedPart, Prospect
from sapwood.perception.cloud import Mask, PointTest, View
from sapwood.perception.networks.files import AFFORDANCE_MODELS
from sapwood.skills.api import ArmView, Failure, Point, Scan, World, offload, publish, skill
from sapwood.skills.furniture_cloud import remembered, view_in
from sapwood.skills.scanning import SCANNING, Place, region_of, spelled

NETWORKS = [
    *SCANNING,
    "sapwood.perception.affordance.model",
    "sapwood.perception.affordance.pictures",
    "sapwood.perception.articulation.evidence",
    "sapwood.perception.articulation.parts",
]
WORTH_A_LOOK: dict[Action, float] = {"pull": 0.1, "push": PROMISING}
"""The least coarse score that earns a close look. A far handle is a blur, so little is asked."""
TRIED = 0.1
"""Metres round a place that has been tried within which no other is chosen."""
MOVED = 0.01
"""Metres that a face must have gone to be a front, and not a side that bore a push."""
SURE = 0.6
"""The coarse score from which a face is pushed, though no view shows that it stands off."""
LEVEL, WIDEST_LID = 0.995, 0.33
"""A face whose normal rises more than this, and which is so many metres wide, is a worktop."""
FURTHEST = 1.4
"""Metres from the arm's base beyond which a place is passed over."""
NOTHING: dict[Action, tuple[str, str]] = {
    "pull": ("nothing to open", "nothing_to_open"),
    "push": ("nothing to close", "nothing_to_close"),
}


def _folder(name: str) -> str:
    path = Path(name).absolute()
    nearest = next(place for place in (path, *path.parents) if os.access(place, os.F_OK))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise ValueError(f"{nearest} is not a folder that can be written to\nName another.")
    return name


AffordanceModel = Annotated[str, AfterValidator(AFFORDANCE_MODELS.validate)]
Folder = Annotated[str, AfterValidator(_folder)]


@skill(loads=NETWORKS, extra="learned")
async def coarse_affordance(
    arm: ArmView,
    world: World,
    scan: FarScan,
    action: Action = "pull",
    within: Place | None = None,
    avoid: tuple[Point, ...] = (),
    shut: tuple[MovedPart, ...] = (),
    least: Annotated[float, Field(ge=0, le=1)] = 0.0,
    model: AffordanceModel = "compact",
    pictures: Folder | None = None,
) -> Prospect:
    """Score a far scan, and give the most promising place for a closer look.

    The result has a `point`, a `direction` to look along and a `score`. A place counts only if it
    stands off a flat face (to pull), or lies on the outside of one that is ajar (to push). Fails
    with `nothing_to_open` or `nothing_to_close`.

    Args:
        scan: From `far_scan`.
        action: `pull` to open, or `push` to close.
        within: Says which part is meant: one of the cell's regions, or `{box, pose}`.
        avoid: Points that have been tried. Nothing within 10 cm of one is chosen.
        shut: Results of `push_closed`. Their faces, those flush with them, and the frames and
            sides behind them are passed over.
        least: The lowest score to accept. It is never below 0.1 to pull, or 0.25 to push.
        model: A shipped model's name, or a file that `sapwood train affordance` made.
        pictures: A folder in which to save the map as a picture.
    """
    from sapwood.perception.articulation.parts import of_carcass, stand_on

    region, base = region_of(world, within), arm.base_pose.position
    allowed = region.contains if region else None

    def wanted(points: Array) -> Mask:
        kept: Mask = np.linalg.norm(points - base, axis=1) < FURTHEST
        for point in avoid:
            kept &= np.linalg.norm(points - point, axis=1) > TRIED
        for part in shut:
            kept &= ~stand_on(points, part.front)
            if part.distance > MOVED:
                inward = part.joint.velocity_at(part.point) / part.joint.lever(part.point)
                kept &= ~of_carcass(points, part.front, inward)
        return kept & allowed(points) if allowed else kept

    maps, best = await offload(_prospect, scan, action, model, wanted, remembered(world))
    for view, coarse in maps:
        await _show("coarse", coarse, view, pictures)
    if best is None or best[0].score < least:
        what, code = NOTHING[action]
        raise Failure(f"there is {what} in {'the region' if region else 'sight'}", code=code)
    spot, coarse = best
    return Prospect(spot.point, spot.approach, spot.score, scan.view, coarse, allowed)


@skill(loads=NETWORKS, extra="learned")
async def fine_affordance(
    world: World,
    scan: Scan,
    prospect: Prospect,
    model: AffordanceModel = "compact",
    pictures: Folder | None = None,
) -> Contacts:
    """Score a close scan, with what the far one showed, and propose poses for the gripper.

    The result has the best proposal's `point` and `score`. Fails with `nothing_to_open` or
    `nothing_to_close` if the promise does not hold from close by.

    Args:
        scan: From `zoom_in_scan`, just before.
        prospect: From `coarse_affordance`.
        model: The same as that was given.
        pictures: A folder in which to save the map as a picture.
    """
    from sapwood.perception.affordance.encoding import TooFewPoints
    from sapwood.perception.affordance.model import load_model

    view, (what, code) = await view_in(world, scan), NOTHING[prospect.map.action]
    nothing = f"a close look shows {what} at {spelled(prospect.point)}"
    inputs = view.cloud.points, scan.world_from_camera.position, prospect.map, prospect.point
    try:
        fine = await offload(lambda: load_model(model).fine(*inputs))
    except TooFewPoints:
        raise Failure(nothing, code=code) from None
    await _show("fine", fine, view, pictures)
    proposals = tuple(
        proposal
        for proposal in fine.proposals
        if proposal.score >= max(PROMISING, fine.proposals[0].score / 2)
        and (not prospect.allowed or prospect.allowed(proposal.point))
    )
    if not proposals:
        raise Failure(nothing, code=code)
    return Contacts(proposals[0].point, proposals[0].score, proposals, fine, view)


def _prospect(
    scan: FarScan, action: Action, model: str, wanted: PointTest, known: Array
) -> tuple[list[tuple[View, CoarseMap]], tuple[Spot, CoarseMap] | None]:
    from sapwood.perception.affordance.encoding import TooFewPoints
    from sapwood.perception.affordance.model import load_model

    maps = []
    for view in scan.views:
        eye = view.scan.world_from_camera.position
        try:
            maps.append((view, load_model(model).coarse(view.cloud.points, eye, action)))
        except TooFewPoints:
            continue
    spots = [(spot, far) for _, far in maps for spot in far.spots(among=wanted(far.points))]
    spots = sorted((pair for pair in spots if pair[0].score >= WORTH_A_LOOK[action]), key=_rank)
    return maps, _first_on_a_part(spots, scan, known)


def _rank(pair: tuple[Spot, CoarseMap]) -> float:
    return -pair[0].score


def _first_on_a_part(
    spots: list[tuple[Spot, CoarseMap]], scan: FarScan, known: Array
) -> tuple[Spot, CoarseMap] | None:
    """The first whose face could be moved as is wanted, to be looked at square to that face."""
    from sapwood.perception.articulation import evidence, faces, parts

    refused: list[faces.Face] = []
    scans = [view.scan for view in scan.views]
    shown = np.concatenate([view.cloud.points for view in scan.views])
    for spot, far in spots:
        if any(parts.on_part(spot.point[None], face, 0.02)[0] for face in refused):
            continue
        standoff = parts.STANDOFFS[far.action]
        plane = faces.plane_near(known, spot.point, far.camera, standoff, 2 * faces.FLATNESS)
        if plane is None or (face := faces.face_in(known, plane)) is None:
            continue
        if far.action == "pull" or (
            not (face.normal[2] > LEVEL and max(face.high - face.low) > WIDEST_LID)
            and parts.leans_on_body(known, face)
            and (
                spot.score >= SURE
                or evidence.is_ajar(face, scans, roughly=True)
                or (spot.score >= PROMISING and parts.stands_off(shown, face))
            )
        ):
            return Spot(spot.point, -face.normal, spot.score), far
        refused.append(face)
    return None


async def _show(stage: str, scores: AffordanceMap, view: View, folder: str | None) -> None:
    from sapwood.perception.affordance.pictures import save_map

    publish(f"affordance/{stage}", scores)
    if folder is not None:
        path = Path(folder) / f"{view.scan.stamp:07.2f}s-{stage}-{scores.action}.png"
        await offload(save_map, path, scores, view.cloud.points)
