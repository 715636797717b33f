"""Synthetic images of an object, with their labels: scenes for the detector, and crops."""

from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from sapwood.core.geometry import Array, Pose
from sapwood.perception.pose import beliefs, crops
from sapwood.perception.pose.sources import Image
from sapwood.perception.pose.subject import Subject
from sapwood.perception.rasteriser import Stage
from sapwood.perception.scan import Intrinsics
from sapwood.training.pose import sprites
from sapwood.training.pose.patterns import Floats, Painter, window
from sapwood.training.pose.photography import photograph

SCENE = 128
"""Pixels along each side of a scene."""
SPANS, SHARES = (19, 40, 125, 320), (0, 0.17, 0.8, 1)
"""Pixels across the object in a scene, and the share of instances that are smaller than each.
Some overflow it, as a near object does in use, or a part would be taken for a small whole."""
CLOSE_UP, OTHER = 256, 88
"""Pixels along each side of the drawing of an instance that overflows, and of some other object."""
PICTURES, STRANGERS = 24, 90
"""Backgrounds and other objects that one studio makes."""
USES = 3
"""Of each drawing of the object."""
MOST_HIDDEN = 0.45
ABSENT, TURNED = 0.15, 0.09
"""The shares of crops that lack the object, and that have it far from upright."""
CELLS = crops.SIDE // crops.STRIDE

Sample = tuple[NDArray[Any], ...]
"""An image, then its labels."""


@dataclass(frozen=True, slots=True, eq=False)
class _Layer:
    image: Floats
    span: float
    at: Array


class Studio:
    """Makes a few hundred images from one stock of backgrounds and other objects."""

    def __init__(self, subject: Subject, rng: Generator) -> None:
        self.subject, self.rng, mesh = subject, rng, subject.mesh
        if mesh.texture is not None and mesh.texture.size > 3 * 700**2:
            half = cv2.resize(mesh.texture, None, None, 0.5, 0.5, cv2.INTER_AREA)
            mesh = replace(mesh, texture=np.asarray(half, np.uint8))
        self._stage = Stage([mesh])
        self._views = [sprites.view_of(subject, self._stage, rng) for _ in range(8)] * USES
        self._close_ups: list[sprites.View] = []
        palette = np.vstack([[(0.5, 0.5, 0.5)], *(v.albedo[v.depth > 0] for v in self._views[:8])])
        self._painter = Painter(rng, palette.astype(np.float32), 0.7)
        self._pictures = [replace(self._painter, dullness=1.8).picture() for _ in range(PICTURES)]
        self._strangers = [sprites.stranger(rng, self._surface).lit(rng) for _ in range(STRANGERS)]
        self._noise = rng.standard_normal((512, 512, 3), np.float32)

    def scene(self) -> tuple[Image, list[beliefs.Instance], Floats]:
        """Clutter, with up to three of the object in it, at any angle, and the mask of them."""
        rng, side, instances = self.rng, SCENE, list[beliefs.Instance]()
        image = self._backdrop(side, rng.integers(1, 6), 55)
        for _ in range(rng.integers(3)):
            self._decoy(image, rng.uniform(0, side, 2), rng.uniform(SPANS[0], SPANS[2]))
        layers: list[_Layer] = []
        for _ in range(rng.integers(1, 4) * (rng.random() > 0.05)):
            span = np.exp(np.interp(rng.random(), SHARES, np.log(SPANS)))
            at = side / 2 + rng.uniform(-1, 1, 2) * max(0.46 * side, 0.33 * span)
            if any(np.linalg.norm(at - o.at) < 0.35 * (span + o.span) for o in layers):
                continue
            view = self._view(span)
            sprite = view.lit(rng)
            matrix = sprites.placing(
                sprite, at, span, rng.uniform(0, 2 * np.pi), self._squash(0.04)
            )
            layers.append(_Layer(sprites.placed(sprite, matrix, side), span, at))
            self._paste(image, layers[-1])
            keypoints = view.pixels(self.subject.keypoints) @ matrix[:, :2].T + matrix[:, 2]
            instances.append(beliefs.Instance(keypoints, span))
        for layer in layers:
            self._hide(image, layer, [other.image[..., 3] for other in layers])
        mask = sum((layer.image[..., 3] for layer in layers), np.zeros((side, side), np.float32))
        return photograph(rng, image, self._noise, 0.8), instances, np.minimum(mask, 1)

    def portrait(self, camera: Intrinsics) -> tuple[Image, Pose]:
        """The object in clutter, in true perspective for a square camera, and its pose."""
        rng, side, subject = self.rng, camera.width, self.subject
        at, span = rng.uniform(0.3, 0.7, 2) * side, rng.uniform(0.25, 0.55) * side
        centre = np.linalg.solve(camera.matrix, (*at, 1)) * 2 * subject.radius / span
        turn = Rotation.random(rng=rng).as_matrix()
        pose = Pose(centre * camera.fx - turn @ subject.centre, turn)
        view = sprites.drawn(self._stage, pose, camera, centre[2] * camera.fx, subject.radius)
        image, layer = self._backdrop(side, 6, span * 0.7), _Layer(view.lit(rng), span, at)
        self._paste(image, layer)
        self._hide(image, layer, [layer.image[..., 3]])
        return photograph(rng, image, self._noise, 0.8), pose

    def scene_sample(self) -> Sample:
        """The image, the detector's maps, their weights, and each cell's share of the object."""
        image, instances, mask = self.scene()
        shares = cv2.resize(mask, (SCENE // beliefs.STRIDE,) * 2, interpolation=cv2.INTER_AREA)
        return image, *(m.astype(np.float16) for m in (*beliefs.encode(instances, SCENE), shares))

    def crop_sample(self) -> Sample:
        """The image, each cell's share of the object, the point that it shows, and uprightness.

        Half are cut as loosely as about a detector's box, and the rest as about a rough pose.
        Points are from the object's centre, in radii. Uprightness is NaN if it cannot be told.
        """
        rng, side = self.rng, crops.SIDE
        image = self._backdrop(side, rng.integers(5), 80)
        shares, points = np.zeros((CELLS, CELLS)), np.full((CELLS * CELLS, 3), np.nan)
        kind, upright = rng.random(), 0.0
        if kind < ABSENT:
            self._decoy(image, rng.normal(side / 2, 0.1 * side, 2), side * rng.uniform(0.6, 1.4))
        else:
            view, slack = self._view(), rng.choice([0.35, 1.0])
            roll, upright = slack * rng.uniform(-0.9, 0.9), 1.0
            if kind < ABSENT + TURNED:
                end_on = abs(view.pose.rotation[2] @ self.subject.long_axis) > 0.9
                roll, upright = rng.uniform(1.2, 2 * np.pi - 1.2), np.nan if end_on else 0.0
            span = crops.FILL * side * np.exp(slack * rng.normal(0, 0.19))
            at, sprite = (side - 1) / 2 + slack * rng.normal(0, 0.06 * side, 2), view.lit(rng)
            matrix = sprites.placing(sprite, at, span, roll, self._squash(0.01))
            layer = _Layer(sprites.placed(sprite, matrix, side), span, at)
            self._paste(image, layer)
            seen = layer.image[..., 3]
            self._hide(image, layer, [seen])
            if rng.random() < 0.06:  # The edge of the camera's image.
                edge = int(rng.uniform(0.05, 0.4) * side)
                turns = int(rng.integers(4))
                np.rot90(image, turns)[:edge] = np.rot90(seen, turns)[:edge] = 0
            shares = np.asarray(cv2.resize(seen, (CELLS, CELLS), interpolation=cv2.INTER_AREA))
            if upright != 0:
                pixels = (_MIDDLES - matrix[:, 2]) @ np.linalg.inv(matrix[:, :2]).T
                points = (view.points(pixels) - self.subject.centre) / self.subject.radius
                points[shares.ravel() < 0.3] = np.nan
        labels = (np.asarray(part, np.float16) for part in (shares, points, upright))
        return photograph(rng, image, self._noise, 0.22), *labels

    def _view(self, span: float = 0) -> sprites.View:
        """Drawn large enough for that span, or blur would give its size away."""
        views, side = (self._close_ups, CLOSE_UP) if span > SCENE else (self._views, sprites.SIDE)
        if len(views) < 9:
            views += [sprites.view_of(self.subject, self._stage, self.rng, side)] * USES
        return views.pop(self.rng.integers(len(views)))

    def _surface(self) -> Floats:
        """For another object: plain, patterned, or a jumble of this object's own print."""
        rng, kind = self.rng, self.rng.random()
        if kind < 0.35:
            return np.tile(self._painter.colour(), (OTHER, OTHER, 1))
        if kind < 0.75:
            return self._painter.label(OTHER)
        if kind < 0.9:
            return window(rng, self._pictures[rng.integers(PICTURES)], OTHER)
        albedo = self._views[rng.integers(8)].albedo
        return window(rng, albedo[44:84, 52:76].copy(), OTHER)

    def _backdrop(self, side: int, others: int | np.integer[Any], span: float) -> Floats:
        rng = self.rng
        image = window(rng, self._pictures[rng.integers(PICTURES)], side)
        if rng.random() < 0.5:
            image = np.asarray(cv2.transform(image, rng.permutation(np.eye(3))), np.float32)
        for _ in range(others):
            at = rng.uniform(0, side, 2)
            self._paste(image, self._stranger(side, at, span * np.exp(rng.normal(0, 0.55))))
        return image

    def _stranger(self, side: int, at: Array, span: float) -> _Layer:
        sprite, roll = self._strangers[self.rng.integers(STRANGERS)], self.rng.uniform(0, 2 * np.pi)
        matrix = sprites.placing(sprite, at, span, roll, self._squash(0.1))
        return _Layer(sprites.placed(sprite, matrix, side), span, at)

    def _decoy(self, image: Floats, at: Array, span: float) -> None:
        """Another thing, partly hidden as the object is, so that a heap is no sign of it."""
        layer = self._stranger(len(image), at, span)
        self._paste(image, layer)
        self._hide(image, layer, [])

    def _hide(self, image: Floats, layer: _Layer, masks: list[Floats]) -> None:
        """Put things in front of a layer, and take what they cover out of each mask."""
        rng, least = self.rng, [(1 - MOST_HIDDEN) * mask.sum() for mask in masks]
        for _ in range(rng.choice([0, 0, 1, 1, 2])):
            at = layer.at + rng.normal(0, 0.3 * layer.span, 2)
            front = self._stranger(len(image), at, min(layer.span, OTHER) * rng.uniform(0.4, 1.5))
            left = [mask * (1 - front.image[..., 3]) for mask in masks]
            if all(mask.sum() >= area for mask, area in zip(left, least, strict=True)):
                self._paste(image, front)
                for mask, after in zip(masks, left, strict=True):
                    mask[:] = after

    def _paste(self, image: Floats, layer: _Layer) -> None:
        right, down = self.rng.laplace(0, 0.08 * layer.span, 2).astype(int)
        sprites.paste(image, layer.image, max(self.rng.uniform(-0.4, 0.7), 0.0), right, down)

    def _squash(self, amount: float) -> Array:
        return self.rng.normal(0, amount, (2, 2))


_MIDDLES = (np.indices((CELLS, CELLS))[::-1].reshape(2, -1).T + 0.5) * crops.STRIDE - 0.5
