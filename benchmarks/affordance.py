"""Coarse and fine prediction from raw clouds on one core, beside the paper's size in plain torch.

    python benchmarks/affordance.py

The baseline draws 10,000 points of each cloud at random, and samples as PointNet++'s torch ports
do: farthest points in a loop at each level, and neighbours by `topk` of all the distances. It then
runs the `paper` networks. It is spared the range images, the relief patches, the actor and the
critic, which ours is timed with. Its weights are random, which does not change its time.
"""

import numpy as np
import torch
from deformer import milliseconds, torch_farthest
from threadpoolctl import threadpool_limits

from sapwood.perception.affordance.encoding import FEATURES, SIZES, Branch
from sapwood.perception.affordance.model import AffordanceModel, load_model
from sapwood.perception.affordance.networks import Batch, Networks
from sapwood.perception.shapes.articulated.catalogue import generate_furniture
from sapwood.training.affordance.rooms import far_view, furnished, near_view
from sapwood.training.affordance.views import Studio

PAPER = Networks(SIZES["paper"]).eval()


def torch_batch(cloud: np.ndarray, branch: Branch) -> Batch:
    points = torch.from_numpy(cloud)[torch.randint(len(cloud), (branch.points,))]
    features, groups = torch.zeros(1, branch.points, FEATURES), []
    features[0, :, :3] = points
    for level in branch.levels:
        centres = torch_farthest(points, level.centres)
        groups.append(torch.cdist(centres, points).topk(level.neighbours, largest=False).indices)
        points = centres
    return Batch(features, [group[None] for group in groups])


@torch.inference_mode()
def baseline(far_cloud: np.ndarray, near_cloud: np.ndarray) -> torch.Tensor:
    far, near = torch_batch(far_cloud, PAPER.size.far), torch_batch(near_cloud, PAPER.size.near)
    _, closing, features, _ = PAPER.coarse(far)
    centres = far.features[0, : PAPER.size.far.levels[0].centres, :3]
    nearest = torch.cdist(near.features[0, :, :3], centres).topk(3, largest=False).indices
    fine = PAPER.fine["joined"]
    return fine.scorer(fine(near, torch.cat([features, closing], 2)[:, nearest].mean(2)))


def compare(category: str) -> None:
    rng, compact = np.random.default_rng(0), load_model()
    room = furnished(generate_furniture(category, rng), rng)
    studio = Studio(room, rng, varied=False)
    far = studio.view(far_view(room, rng, whole=True))
    spot = compact.coarse(far.cloud, far.camera.position, "pull").spots(1)[0]
    near = studio.view(near_view(spot.point, spot.approach))

    def predict(model: AffordanceModel) -> object:
        coarse = model.coarse(far.cloud, far.camera.position, "pull")
        return model.fine(near.cloud, near.camera.position, coarse, spot.point)

    theirs = milliseconds(lambda: baseline(far.cloud, near.cloud), 3)
    large = milliseconds(lambda: predict(AffordanceModel(PAPER)), 1)
    ours = milliseconds(lambda: predict(compact), 20)
    print(
        f"{category:10} {len(far.cloud):10,} {len(near.cloud):12,} {theirs:9.0f} {large:20.0f}"
        f" {ours:8.1f} {theirs / ours:6.1f}"
    )


def main() -> None:
    torch.set_num_threads(1)
    print("Milliseconds. The ratio is the baseline over `compact`.")
    print("scene      far points  near points  baseline  paper, our sampling  compact  ratio")
    for category in ("cabinet", "kettle"):
        compare(category)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
