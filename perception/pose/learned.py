"""A trained model as a pose source: the networks propose, and the mesh is fitted and judged."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from sapwood.core.geometry import Array, Pose
from sapwood.perception.mesh import Mesh
from sapwood.perception.pose.beliefs import Instance
from sapwood.perception.pose.crops import FILL, SIDE, Crop
from sapwood.perception.pose.estimate import TRUSTED, PoseEstimate
from sapwood.perception.pose.model import Look, PoseModel, load_model
from sapwood.perception.pose.refinement import Fit, Refiner, Step
from sapwood.perception.pose.search import COARSE, Search
from sapwood.perception.pose.sources import Image
from sapwood.perception.pose.views import Gallery
from sapwood.perception.pose.windows import Window
from sapwood.perception.rasteriser import Stage, looking_at
from sapwood.perception.scan import Intrinsics

DETECTED = 0.8
"""The score that a detection needs before any rival lowers it. Tracking knows where to look."""
ABSENT = 0.05
"""The network's belief that a crop holds the object, below which it is not fitted."""
CLEAR = 0.58
"""The agreement of a rough fit that needs no wider search."""
LIKELY = 0.25
"""The score of a rough fit that gets the wider search before other candidates are looked at."""
HOPELESS = 0.03
"""The score of a rough fit that is not worth finishing."""
RIVAL = 0.6
"""Once an instance is found, a candidate needs this share of its belief to be looked at."""
PATIENCE = (5, 1)
"""How many false candidates are looked at: before an instance is found, and after the last."""
SEARCHES = 2
"""Wider searches that may come to nothing, in one image."""
PROMISING = 0.35
"""The belief and rough score, together, that earn a doubtful candidate one of those."""
BELIEVED = 0.5
"""The belief that earns a candidate a second judgement, and a second box."""
ENLARGED = 1.5
SUGGESTIONS = 14
"""Poses that the wider search takes from the gallery."""
DECISIVE = 0.8
"""The lead in merit over a rival pose at which that is forgotten."""
SAME_PLACE = 0.35
"""Of the radius. Two instances whose lines of sight are nearer are one."""
TRACKING = (*COARSE, Step(1, 3, 0.6), Step(2, 3, 0.45, 0.1))
STEADY = 0.55
"""The agreement at which tracking needs no help from the network."""


@dataclass(frozen=True, slots=True, eq=False)
class _Lead:
    """A place where the object may be."""

    candidate: Instance
    crop: Crop
    look: Look
    window: Window
    fits: list[Fit]

    @property
    def agreement(self) -> float:
        return self.fits[0].evidence.agreement if self.fits else 0.0

    @property
    def score(self) -> float:
        return self.fits[0].evidence.score if self.fits else 0.0

    @property
    def promise(self) -> float:
        return self.candidate.score * self.look.presence + self.score


class LearnedSource:
    def __init__(self, model: PoseModel) -> None:
        self.model, self._subject = model, model.subject
        self._refiner = refiner = Refiner(model.subject)
        self._search = Search(model.subject, refiner)

    @property
    def mesh(self) -> Mesh:
        return self._subject.mesh

    @cached_property
    def _gallery(self) -> Gallery:
        """It takes longer to draw than a detection takes, and a clear view never needs it."""
        return Gallery(self._refiner.sketchers[0].stage, self._refiner.centre, self._refiner.radius)

    def detect(self, colour: Image, lens: Intrinsics, far: bool = True) -> list[PoseEstimate]:
        return self.confirm(colour, lens, self.model.detect(colour, lens, far))

    def confirm(
        self, colour: Image, lens: Intrinsics, candidates: Sequence[Instance]
    ) -> list[PoseEstimate]:
        """Those of the detector's candidates that the mesh fits."""
        found: list[PoseEstimate] = []
        doubtful: list[_Lead] = []
        taken: list[Look] = []
        least, misses, searches = 0.0, 0, SEARCHES
        for candidate in candidates:
            if candidate.score < least or misses >= PATIENCE[bool(found)]:
                break
            part = any(look.visible(candidate.keypoints[8:])[0] > 0.5 for look in taken)
            if part or self._is_among(self._place(Crop.of_box(candidate.box, lens)), found):
                continue
            lead, misses = self._follow(colour, lens, candidate), misses + 1
            if lead and lead.score < (LIKELY if searches > 0 else TRUSTED):
                doubtful.append(lead)
            elif lead and self._add(colour, lens, lead, found):
                least, misses = least or RIVAL * candidate.score, 0
                taken.append(lead.look)
            elif lead:
                searches -= 1
        for lead in self._last_hopes(colour, lens, doubtful, searches) if not found else ():
            if self._add(colour, lens, lead, found):
                break
        return sorted(found, key=lambda estimate: -estimate.score)

    def track(self, colour: Image, lens: Intrinsics, guess: Pose) -> PoseEstimate | None:
        refiner = self._refiner
        centre = guess.apply(refiner.centre)
        if not (np.isfinite(centre).all() and centre[2] > 0):
            return None
        window = Window(colour, lens, centre, refiner.radius)
        if window.empty:
            return None
        best = refiner.refine(window, guess, TRACKING)
        if not best or best.evidence.agreement < STEADY:
            hypotheses = self.model.look(colour, lens, guess).hypotheses
            starts = [guess, *(one.pose for one in hypotheses), *([best.pose] if best else [])]
            rough = self._search.rough(window, starts)
            best = refiner.refine(window, rough[0].pose, TRACKING[-1:]) if rough else None
        estimate = best and self._estimate(best)
        return estimate.nearest_to(guess) if estimate else None

    def _follow(self, colour: Image, lens: Intrinsics, candidate: Instance) -> _Lead | None:
        look, crop = self.model.look(colour, lens, candidate.box), Crop.of_box(candidate.box, lens)
        window = Window(colour, lens, self._place(crop), self._refiner.radius, look)
        if look.presence < ABSENT or window.empty:
            return None
        fits = self._search.rough(window, [hypothesis.pose for hypothesis in look.hypotheses])
        return _Lead(candidate, crop, look, window, fits)

    def _last_hopes(
        self, colour: Image, lens: Intrinsics, doubtful: list[_Lead], searches: int
    ) -> Iterator[_Lead]:
        """The best leads, and the very best with a larger box: what is end-on looks small."""
        hopes = [lead for lead in doubtful if lead.promise > PROMISING]
        hopes.sort(key=lambda lead: -lead.promise)
        yield from hopes[: max(searches, 1)]
        if hopes and (best := hopes[0].candidate).score > BELIEVED:
            larger = self._follow(colour, lens, replace(best, span=ENLARGED * best.span))
            yield from [larger] if larger else []

    def _widen(self, colour: Image, lens: Intrinsics, lead: _Lead) -> _Lead:
        """With the gallery's poses too, and the network's from crops that are better placed."""
        starts = self._gallery.suggest(colour, lens, lead.crop, lead.look, SUGGESTIONS)
        poses = [fit.pose for fit in lead.fits]
        looks = [self.model.look(colour, lens, pose) for pose in (*poses[:1], *starts[:1])]
        poses += [one.pose for look in looks for one in look.hypotheses]
        return replace(lead, fits=self._search.rough(lead.window, poses + starts))

    def _add(self, colour: Image, lens: Intrinsics, lead: _Lead, found: list[PoseEstimate]) -> bool:
        """Finish the fit, and keep it if it holds and is new."""
        if lead.agreement < CLEAR:
            lead = self._widen(colour, lens, lead)
        fits = self._search.finish(lead.window, lead.fits) if lead.score > HOPELESS else []
        believed = lead.candidate.score > BELIEVED
        if fits and believed and LIKELY < fits[0].evidence.score < DETECTED:
            fits = self._judged_again(colour, lens, fits)
        if not fits or fits[0].evidence.score < DETECTED:
            return False
        estimate = self._estimate(fits[0], self._search.rival(fits))
        if not estimate or self._is_among(estimate.centre, found):
            return False
        found.append(estimate)
        return True

    def _judged_again(self, colour: Image, lens: Intrinsics, fits: list[Fit]) -> list[Fit]:
        """By a crop about the best pose, since the first crop may have been badly placed."""
        refiner, pose = self._refiner, fits[0].pose
        look = self.model.look(colour, lens, pose)
        window = Window(colour, lens, pose.apply(refiner.centre), refiner.radius, look)
        if look.presence < TRUSTED or window.empty:
            return []
        return self._search.polish(window, fits)

    def _estimate(self, fit: Fit, rival: Fit | None = None) -> PoseEstimate | None:
        subject, score, other = self._subject, fit.evidence.score, None
        if score < TRUSTED:
            return None
        if rival and (lead := (fit.evidence.merit - rival.evidence.merit) / DECISIVE) < 1:
            score, other = TRUSTED + lead * (score - TRUSTED), rival.pose
        return PoseEstimate(fit.pose, score, subject.corners, subject.look_symmetries, other)

    def _place(self, crop: Crop) -> Array:
        """Where the object's centre is, if it fills the crop."""
        return crop.camera_from_crop[:, 2] * 2 * self._refiner.radius * crop.focal / (FILL * SIDE)

    def _is_among(self, centre: Array, found: Sequence[PoseEstimate]) -> bool:
        """Whether it lies on the line of sight to one of them."""
        ray = centre / np.linalg.norm(centre)
        reach = SAME_PLACE * self._refiner.radius
        return any(np.linalg.norm(np.cross(ray, one.centre)) < reach for one in found)


def load_source(name: str | Path = "carton") -> LearnedSource:
    """A shipped model's name, or a path. Raises ValueError with a cause and a suggestion."""
    return _source(load_model(name))


def warm_up() -> None:
    """Compile the kernels and load the shipped model, so that no tick waits for either."""
    source, lens = load_source(), Intrinsics(160, 120, 150.0, 150.0, 79.5, 59.5)
    eye = looking_at((0.3, -0.3, 0.3), source.model.subject.centre)
    colour = Stage([source.mesh]).render([Pose()], lens, eye).colour
    source.detect(colour, lens)
    source.track(colour, lens, eye.inverse())


@lru_cache(maxsize=8)
def _source(model: PoseModel) -> LearnedSource:
    return LearnedSource(model)
