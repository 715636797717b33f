"""Shape and pose from a partial cloud, with a refusal where the cloud does not settle them."""

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.spatial import KDTree

from sapwood.core.errors import Failure
from sapwood.core.geometry import Array, Pose
from sapwood.perception.warp.category import CategoryModel, load_model
from sapwood.perception.warp.neighbours import CROPPED, POSSIBLE, sight
from sapwood.perception.warp.observation import Observation, measured, observe, table_under
from sapwood.perception.warp.search import DISTINCT, Guess, Search, apart
from sapwood.perception.warp.shape_fit import ShapeFit


@dataclass(frozen=True, slots=True)
class Limits:
    """What a fit must meet to be believed."""

    explained: float = 0.82
    """The least share of the cloud that lies on the surface, to within the noise."""
    jutting: float = 0.015
    """The greatest share of the cloud that stands well out of the shape's convex hull."""
    contradicted: float = 0.06
    """The greatest share of the surface that is where the cameras saw nothing."""
    covered: float = 0.4
    """The least share of the surface that was seen."""
    strangeness: float = 1.35
    """How far the shape may be from the mean. A typical member of the category is at 0.6."""
    flawless: float = 0.99
    """A fit with this score, from known viewpoints and with any handle seen, may be stranger."""
    strangeness_if_flawless: float = 1.7
    overhang: float = 0.025
    """Metres by which a shape with no known support may run on past the end of the cloud."""
    telling: float = 0.25
    """The least share of a handle or peg that must be seen for the yaw to be known."""
    prominence: float = 0.4
    """The least that it must stand out from the body, as a share of how far the mean shape's does.
    A handle that is flattened against a wall is near that wall's points wherever it is."""
    beyond_doubt: float = 0.985
    """An upright fit with a lower score is compared with one that is upside down."""
    lead: float = 12.0
    """The least margin in cost, a chi-squared, over a fit in another orientation."""
    thickness: float = 0.1
    """The cloud's least thickness for its size, as a share of the mean shape's."""
    noise: float = 0.1
    """The greatest noise, as a share of the object's size."""


def fit_shape(
    model: CategoryModel,
    points: Array,
    viewpoints: Array | None = None,
    *,
    upright: bool = True,
    support: float | None = None,
    need_yaw: bool = True,
    limits: Limits | None = None,
) -> ShapeFit:
    """Complete the one object that `points` are of, in metres, in a world whose z is up.

    Args:
        points: (n, 3), or an image of them. NaNs, repeats, strays and scraps of table do no harm.
        viewpoints: Where the camera was, for all the points or for each. They tell the two sides
            of a wall apart and rule out shapes that would have been seen, so give them if you can.
        upright: Whether the object is known to stand the way that the model's meshes did. In a
            frame whose z is not up, such as a camera's, it must be false.
        support: The z of the surface that it rests on.
        need_yaw: If false, an unseen handle gives `yaw_known=False` instead of a Failure.

    Raises:
        Failure: With code too_few_points, poor_fit, ambiguous or unknown_yaw.
    """
    limits = limits or Limits()
    points, eyes = measured(points, viewpoints)
    try:
        return _fit(
            model, observe(points, eyes, model.traits.size), upright, support, need_yaw, limits
        )
    except Failure as failure:
        if failure.code != "poor_fit" or (support is None and not upright):
            raise
        # The lowest points are kept at first, as they may be a box's floor or a rack's foot.
        table, level = table_under(points, support)
        if not table.any():
            raise
        try:
            seen = observe(
                points[~table], None if eyes is None else eyes[~table], model.traits.size
            )
            return _fit(model, seen, upright, level, need_yaw, limits)
        except Failure as second:
            raise (second if second.code == "unknown_yaw" else failure) from None


def _fit(
    model: CategoryModel,
    seen: Observation,
    upright: bool,
    support: float | None,
    need_yaw: bool,
    limits: Limits,
) -> ShapeFit:
    name = model.name
    if seen.noise > limits.noise * seen.size or not 0.2 < seen.size / model.traits.size < 5:
        raise Failure(
            f"this is no {name}: the cloud spreads {100 * seen.size:.3g} cm from its centre with "
            f"{1000 * seen.noise:.3g} mm of noise, and a {name} about "
            f"{100 * model.traits.size:.2g} cm"
            + "; are the points in metres?"
            * (seen.size > 20 * model.traits.size),
            "poor_fit",
        )
    if _thickness(seen.points) < limits.thickness * _thickness(model.points[0].astype(float)):
        raise Failure(f"this is no {name}: the points lie in a plane or on a line", "poor_fit")
    level = np.nan if support is None else float(support - seen.centre[2])
    open_below = bool(support is None and (upright or not seen.towards.any()))
    # A handle tells the height of a mug whose base is missing, so that is given its chance.
    search = Search(model, seen, bool(upright), level, open_below and not model.telling.any())
    best, *rivals = search.finalists()
    if open_below and _overhang(search, best) > limits.overhang:
        search = replace(search, endless=True)
        best, *rivals = search.finalists()
    fit = _judged(search, best, limits)
    if open_below and _overhang(search, best) > limits.overhang:
        raise Failure(f"one end of the {name} was not seen; say what it stands on", "ambiguous")
    if (
        upright
        and fit.score < limits.beyond_doubt
        and search.upside_down().cost < best.cost - limits.lead
    ):
        raise Failure(f"the {name} is not upright: it fits better upside down", "poor_fit")

    close = [apart(best, r, model.traits.turns) for r in rivals if r.cost < best.cost + limits.lead]
    if any(tilt > DISTINCT for tilt, _ in close):
        raise Failure(f"the {name} fits more than one way up; look from another side", "ambiguous")
    if model.traits.turns == 1 and any(yaw > DISTINCT for _, yaw in close):
        fit = replace(fit, yaw_known=False)
    if need_yaw and not fit.yaw_known:
        raise Failure(
            f"nothing in view, such as a handle, shows which way the {name} faces; "
            "look from another side",
            "unknown_yaw",
        )
    if fit.yaw_known and model.telling.any():
        polished = _judged(search, search.polish(best), limits)
        return polished if polished.yaw_known else fit
    return fit


def strangeness(fit: ShapeFit) -> float:
    """The latent's length, plus terms for an odd size and for being stretched.

    The length is scaled as a root mean square of 24 components, however many there are, so a
    model from a few meshes, which knows less of its category's range, is more lenient.
    """
    logs = np.log(fit.scales)
    return float(np.linalg.norm(fit.latent) / 4.9 + abs(logs.mean()) / 2 + np.ptp(logs))


def warm_up() -> None:
    """Compile the fit, or load it from numba's cache."""
    model = load_model("mug")
    eye, points = np.ones(3), model.points[0].astype(float)
    with suppress(Failure):
        fit_shape(model, points, eye, support=0.0)


def _judged(search: Search, best: Guess, limits: Limits) -> ShapeFit:
    seen, level, name = search.seen, search.support, search.model.name
    pose, tolerance = Pose(best.state[:3] + seen.centre, best.rotation), seen.tolerance
    fit = ShapeFit(search.model, pose, best.state[6:], np.exp(best.state[3:6]))
    surface = fit.pose.apply(fit.points) - seen.centre
    explained = float(np.mean(best.residuals < tolerance))
    verdicts = sight(surface, seen.sightlines, 2 * tolerance, search.cut - CROPPED)
    contradicted = float(np.mean(verdicts != POSSIBLE))
    distances = np.asarray(KDTree(seen.points).query(surface)[0])
    covered = float(np.mean(distances < tolerance + 0.1 * seen.size))
    telling = distances[fit.model.telling] < tolerance + 0.05 * seen.size
    known = not len(telling) or bool(
        telling.mean() >= limits.telling and _prominence(fit) >= limits.prominence
    )
    flawless = known and seen.towards.any() and explained - contradicted >= limits.flawless
    if not explained >= limits.explained:
        reason = f"the best {name} leaves {1 - explained:.0%} of the points unexplained"
    elif _jutting(seen.points, surface, level, tolerance + 0.1 * seen.size) > limits.jutting:
        reason = f"it has a part that sticks out where a {name} has none"
    elif contradicted > limits.contradicted:
        reason = f"{contradicted:.0%} of the best {name} would be where the cameras saw nothing"
    elif strangeness(fit) > (limits.strangeness_if_flawless if flawless else limits.strangeness):
        reason = f"its shape is unlike any {name} that the model knows"
    elif covered < limits.covered:
        reason = f"only {covered:.0%} of a {name} was seen; look from another side"
        raise Failure(reason, "ambiguous")
    else:
        score, residual = explained - contradicted, float(best.residuals.mean())
        return replace(fit, score=score, residual=residual, yaw_known=known)
    raise Failure(f"this does not look like a {name}: {reason}", "poor_fit")


def _overhang(search: Search, guess: Guess) -> float:
    """Metres by which a shape runs on, along its own z, past either end of the cloud."""
    shape = ShapeFit(search.model, Pose(), guess.state[6:], np.exp(guess.state[3:6])).points[:, 2]
    seen = (search.seen.points - guess.state[:3]) @ guess.rotation[:, 2]
    return float(max(seen.min() - shape.min(), shape.max() - seen.max()))


def _prominence(fit: ShapeFit) -> float:
    telling = fit.model.telling
    fitted, usual = (
        np.max(KDTree(points[~telling]).query(points[telling])[0])
        for points in (fit.points / fit.scales, fit.model.points[0])
    )
    return float(fitted / usual)


def _thickness(points: Array) -> float:
    spreads = np.linalg.svd(points - points.mean(axis=0), compute_uv=False)
    return float(spreads[2] / spreads[0])


def _jutting(points: Array, surface: Array, level: float, margin: float) -> float:
    """The share of the points beyond the surface's reach, other than those of the support."""
    directions = np.array(list(product((-1, 0, 1), repeat=3)), float).T
    directions /= np.linalg.norm(directions, axis=0).clip(min=1)
    beyond = (points @ directions - (surface @ directions).max(axis=0)).max(axis=1) > margin
    floor = surface[:, 2].min() if np.isnan(level) else level
    return float(np.mean(beyond & (np.abs(points[:, 2] - floor) > CROPPED / 2)))
