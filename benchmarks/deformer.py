"""One DeformerNet prediction from raw clouds on one core, beside the paper's size in plain torch.

    python benchmarks/deformer.py

The baseline samples as PointConv's authors do: farthest points in a torch loop, down to 1,024 and
again at each level, and neighbours by `topk` of all the distances. It then makes one pass of the
`paper` network. It is spared the per-point features and the mirrored pass that ours is timed with.
Its weights are random, which does not change its time.
"""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from sapwood.perception.deformer.encoding import CONTEXT, FEATURES, SIZES
from sapwood.perception.deformer.model import Deformer, load_model
from sapwood.perception.deformer.networks import Batch, Networks
from sapwood.perception.sampling import sample_surface
from sapwood.perception.shapes.soft import box

PAPER = Networks(SIZES["paper"]).eval()


def torch_farthest(points: torch.Tensor, count: int) -> torch.Tensor:
    gaps, chosen = torch.full((len(points),), torch.inf), [0]
    for _ in range(count - 1):
        gaps = torch.minimum(gaps, (points - points[chosen[-1]]).square().sum(1))
        chosen.append(int(gaps.argmax()))
    return points[chosen]


@torch.inference_mode()
def baseline(current: np.ndarray, goal: np.ndarray) -> torch.Tensor:
    features, groups = torch.zeros(2, PAPER.size.points, FEATURES), []
    for side, cloud in enumerate((current, goal)):
        points = torch_farthest(torch.from_numpy(cloud).float(), PAPER.size.points)
        features[side, :, :3], found = points, []
        for level in PAPER.size.levels:
            centres = torch_farthest(points, level.centres)
            found.append(torch.cdist(centres, points).topk(level.neighbours, largest=False).indices)
            points = centres
        groups.append(found)
    levels = [torch.stack(pair) for pair in zip(*groups, strict=True)]
    return PAPER.servo(Batch(features, levels, torch.zeros(1, CONTEXT)))


def milliseconds(work: Callable[[], object], repeats: int) -> float:
    work()
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return 1000 * float(np.median(times))


def main() -> None:
    torch.set_num_threads(1)
    compact, paper = load_model(), Deformer(PAPER)
    mesh = box(np.random.default_rng(0), length=0.3, width=0.12).mesh
    tools = np.array([[0.12, 0.04, 0.04], [0.05, -0.04, 0.04]])
    print("Milliseconds. The ratio is the baseline over `compact`.")
    print("raw points  baseline  paper, our sampling  compact  ratio  two arms  dense  classifier")
    for count in (1500, 6000, 50_000):
        current = sample_surface(mesh, count)[0]
        goal = current + np.outer((current[:, 0] + 0.15) ** 2, (0, 0.6, 0.3))
        theirs = milliseconds(partial(baseline, current, goal), 3)
        large = milliseconds(partial(paper.predict, current, goal, tools[:1]), 3)
        ours = milliseconds(partial(compact.predict, current, goal, tools[:1]), 30)
        two = milliseconds(partial(compact.predict, current, goal, tools), 10)
        dense = milliseconds(partial(compact.score_points, current, goal), 10)
        classifier = milliseconds(partial(compact.score_points, current, goal, 1, "classifier"), 3)
        print(
            f"{count:10,} {theirs:9.1f} {large:20.1f} {ours:8.1f} {theirs / ours:6.1f}"
            f" {two:9.1f} {dense:6.1f} {classifier:11.1f}"
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
