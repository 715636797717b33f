"""An affordance map as a picture: the cloud from its camera, grey where it scores 0."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sapwood.core.geometry import Array
from sapwood.perception.affordance.maps import PROMISING, AffordanceMap, FineMap, Proposal

WIDTH = 640
"""Pixels along the longer side."""
LEGEND = 28
"""Pixels of height for the scale of colours."""
RAMP = np.array([(150, 150, 155), (60, 110, 220), (40, 190, 130), (250, 215, 40), (235, 40, 30)])
"""The colours of scores from 0 to 1, evenly spaced."""


def score_colours(scores: Array) -> NDArray[np.uint8]:
    knots = np.linspace(0, 1, len(RAMP))
    return np.column_stack([np.interp(scores, knots, ramp) for ramp in RAMP.T]).astype(np.uint8)


def draw_map(affordance: AffordanceMap, cloud: NDArray[Any] | None = None) -> NDArray[np.uint8]:
    """RGB. Give the cloud that was scored to fill in between the samples.

    A fine map's best proposal is drawn as a gripper, if it is promising.
    """
    import cv2

    from sapwood.perception.rasteriser import looking_at

    rays = affordance.points - affordance.camera
    ahead = (rays / np.linalg.norm(rays, axis=1, keepdims=True)).mean(axis=0)
    camera_from_world = looking_at(affordance.camera, affordance.camera + ahead).inverse()

    def projected(points: Array) -> tuple[Array, Array]:
        local = camera_from_world.apply(points)
        return local[:, :2] / np.maximum(local[:, 2:], 1e-3), local[:, 2]

    flat, depths = projected(affordance.points)
    low, span = flat.min(axis=0) - 0.03, np.ptp(flat, axis=0) + 0.06
    scale = WIDTH / span.max()
    width, height = np.maximum(span * scale, 200).astype(int)
    picture = np.full((height + LEGEND, width, 3), 24, np.uint8)
    points = affordance.points if cloud is None else cloud[np.isfinite(cloud).all(axis=1)]
    flat, depth = projected(points)
    dimming = np.interp(depth, np.percentile(depths, (2, 98)), (1.0, 0.45))
    colours = score_colours(affordance.over(points, 0.1 * float(np.median(depths))))
    shaded = colours * dimming[:, None]
    pixels = ((flat - low) * scale).astype(int)
    shown = np.flatnonzero((depth > 0) & ((pixels >= 0) & (pixels < (width, height))).all(axis=1))
    radius = int(0.65 * np.sqrt(width * height / max(len(shown), 1))) + 1
    for i in shown[np.argsort(-depth[shown])]:
        cv2.circle(picture, pixels[i].tolist(), radius, shaded[i].tolist(), -1)
    if isinstance(affordance, FineMap) and affordance.proposals[0].score >= PROMISING:
        strokes = ((projected(_gripper(affordance.proposals[0]))[0] - low) * scale).astype(np.int32)
        cv2.polylines(picture, [strokes], False, (255, 255, 255), 3, cv2.LINE_AA)
    picture[height:] = 24
    picture[height + 8 : height + 20, 20:100] = score_colours(np.linspace(0, 1, 80))
    for text, left in (("0", 6), (f"1  {affordance.action}", 104)):
        cv2.putText(picture, text, (left, height + 19), 0, 0.45, (230, 230, 230), 1, cv2.LINE_AA)
    return picture


def save_map(
    path: str | Path, affordance: AffordanceMap, cloud: NDArray[Any] | None = None
) -> None:
    """Write `draw_map`'s picture, in the format that the suffix names."""
    from PIL import Image

    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(draw_map(affordance, cloud)).save(path)


def _gripper(proposal: Proposal) -> Array:
    """One line along both fingers and the wrist."""
    y = max(proposal.opening / 2, 0.004)
    outline = [(-y, 0.009), (-y, -0.037), (0, -0.037), (0, -0.07), (0, -0.037), (y, -0.037)]
    return proposal.pose.apply([(0, *corner) for corner in (*outline, (y, 0.009))])
