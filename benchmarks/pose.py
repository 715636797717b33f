"""Detection and tracking at 640 x 480 on one core, beside a forward pass at the paper's size.

    python benchmarks/pose.py [MODEL]

The baseline is one pass of the `paper` detector in float32, as its authors run it, and is spared
the decoding, PnP and refinement that ours is timed with. Its weights are random, which does not
change its time. The same pass in the processor's quickest number format is shown too. The images
are those of `sapwood eval pose`. Tracking starts 1 cm and 5 degrees from the truth.
"""

import sys
import time
from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
import torch
from threadpoolctl import threadpool_limits

from sapwood.core.geometry import Pose, rotation_from_rotvec
from sapwood.perception.networks.precision import quick_dtype
from sapwood.perception.pose.layers import normalised
from sapwood.perception.pose.learned import load_source
from sapwood.perception.pose.networks import SIZES, Networks
from sapwood.training.pose.evaluation_images import Shots
from sapwood.training.pose.evaluation_scenes import LENS

IMAGES = 20


def milliseconds(calls: list[Callable[[], object]]) -> float:
    """The mean, after the first call has been made once to warm up."""
    calls[0]()
    start = time.process_time()
    for call in calls:
        call()
    return 1000 * (time.process_time() - start) / len(calls)


@torch.inference_mode()
def paper_pass(colour: np.ndarray, dtype: torch.dtype) -> float:
    networks = Networks(SIZES["paper"]).eval().to(dtype)
    return milliseconds([partial(networks, normalised(torch.tensor(colour)[None], dtype))])


def main() -> None:
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    source = load_source(sys.argv[1] if len(sys.argv) > 1 else "carton")
    series, centre = Shots(source.mesh, [], 0), source.model.subject.centre
    shots = [series.shot(number, True) for number in range(IMAGES)]
    empty = [series.shot(number, False) for number in range(IMAGES)]
    turn = rotation_from_rotvec(np.radians([3, 4, 0]))
    nudge = Pose(centre - turn @ centre + (0.006, 0, 0.008), turn)
    tracks = [partial(source.track, s.colour, LENS, s.camera_from_object @ nudge) for s in shots]
    ours = {
        "detection": milliseconds([partial(source.detect, s.colour, LENS) for s in shots]),
        "detection, absent": milliseconds([partial(source.detect, s.colour, LENS) for s in empty]),
        "tracking": milliseconds(tracks),
    }
    quickest = quick_dtype(torch.device("cpu"))
    paper = {dtype: paper_pass(shots[0].colour, dtype) for dtype in (torch.float32, quickest)}
    for dtype, spent in paper.items():
        print(f"paper forward pass, {dtype}: {spent:.0f} ms")
    for name, spent in ours.items():
        ratios = ", ".join(f"{theirs / spent:.0f}x {dtype}" for dtype, theirs in paper.items())
        print(f"{name}: {spent:.1f} ms ({ratios})")
    print(f"{sum(track() is not None for track in tracks)} of {IMAGES} were kept in track.")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
