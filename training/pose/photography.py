"""What light and a real camera do to a clean picture."""

import cv2
import numpy as np
from numpy.random import Generator

from sapwood.perception.pose.sources import Image
from sapwood.training.pose.patterns import Floats


def photograph(rng: Generator, image: Floats, noise: Floats, coarsest: float) -> Image:
    """Shadows, blur, white balance, exposure, noise, gamma, sharpening and JPEG, all at random.

    `noise` is a larger image of normal deviates, which are dear to draw afresh. The picture keeps
    at least the share `coarsest` of its pixels along each side.
    """
    side = len(image)
    if rng.random() < 0.5:
        image = cv2.multiply(image, _shadows(rng, side)).astype(np.float32, copy=False)
    colours = (0.0, rng.uniform(-0.25, 0.4))[int(rng.random() < 0.7)]
    mixing = (1 - colours) * np.eye(3) + colours / 3 + rng.normal(0, 0.025, (3, 3))
    warmth = rng.normal(0, 0.09) * np.array([1, 0, -1])
    mixing *= np.exp(warmth + rng.normal(0, 0.03, 3) + rng.normal(0, 0.2))[:, None]
    exposed = cv2.transform(
        _blurred(rng, image, coarsest), np.column_stack([mixing, [rng.normal(0.01, 0.025)] * 3])
    )
    row, column = rng.integers(len(noise) - side, size=2)
    grain = noise[row : row + side, column : column + side]
    noisy = cv2.scaleAdd(grain, 0.04 * rng.random() ** 2, exposed)
    curve = (np.linspace(0, 1, 256) ** np.exp(rng.normal(-0.05, 0.2)) * 255).astype(np.uint8)
    photo = cv2.LUT(cv2.convertScaleAbs(np.maximum(noisy, 0), alpha=255), curve)
    if rng.random() < 0.2:
        amount = rng.uniform(0.3, 1.5)
        photo = cv2.addWeighted(photo, 1 + amount, cv2.GaussianBlur(photo, (5, 5), 1), -amount, 0)
    if rng.random() < 0.25:
        quality = (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 95)))
        photo = np.asarray(cv2.imdecode(cv2.imencode(".jpg", photo, quality)[1], cv2.IMREAD_COLOR))
    return np.asarray(photo, np.uint8)


def _shadows(rng: Generator, side: int) -> Floats:
    """Patches of shade, with edges from hard to very soft."""
    field = cv2.resize(rng.random((4, 4), np.float32), (side, side), interpolation=cv2.INTER_CUBIC)
    shade = np.clip((field - rng.uniform(0.4, 0.7)) * 60 ** rng.random() + 0.5, 0, 1)
    light = 1.1 - shade * rng.uniform(0.1, 0.65)
    return np.asarray(cv2.merge([light] * 3), np.float32)


def _blurred(rng: Generator, image: Floats, coarsest: float) -> Floats:
    """By the lens, by motion, or by being enlarged from few pixels."""
    kind, side = rng.random(), len(image)
    if kind < 0.3:
        return np.asarray(
            cv2.GaussianBlur(image, (5, 5), rng.uniform(0.3, 1.3 - 0.6 * coarsest)), np.float32
        )
    if kind < 0.34:
        streak, end = np.zeros((7, 7), np.float32), rng.integers(-3, 4, 2)
        cv2.line(streak, (3 + end).tolist(), (3 - end // 2).tolist(), (1,))
        rows, columns = np.nonzero(streak)
        middle = round(columns.mean()), round(rows.mean())
        return np.asarray(cv2.filter2D(image, -1, streak / streak.sum(), None, middle), np.float32)
    if kind < 0.6:
        few = int(side * rng.uniform(coarsest, 0.9))
        small = cv2.resize(image, (few, few), interpolation=cv2.INTER_AREA)
        return np.asarray(cv2.resize(small, (side, side)), np.float32)
    return image
