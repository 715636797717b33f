"""Interaction Warping on one core, beside the paper's Adam fit (torch) and pycpd.

    python benchmarks/warp.py [CLOUDS]

The Adam fit is the paper's: 100 steps at 0.01 from 12 yaws or 180 rotations, with eight
components and 1,000 model points. It is sped up by finding nearest neighbours with a k-d tree and
passing gradients through those alone. It gets 1,000 of the cloud's points, and the residuals are
measured at those. Ours gets the whole cloud with its camera positions, and its cleaning is timed.
"""

import sys
import time

import numpy as np
import pycpd
import torch
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from threadpoolctl import threadpool_limits

from sapwood.perception.mesh import Mesh
from sapwood.perception.sampling import sample_surface
from sapwood.perception.shapes.household import mug
from sapwood.perception.warp.category import load_model
from sapwood.perception.warp.cpd import register
from sapwood.perception.warp.fitting import fit_shape, warm_up
from sapwood.training.warp.placement_test import lay_out

OBSERVED, MODELLED, COMPONENTS = 1000, 1000, 8
MODEL = load_model("mug")


def timed(function, *args, **kwargs):
    start = time.process_time()
    result = function(*args, **kwargs)
    return result, time.process_time() - start


def adam_fit(cloud, starts):
    centre = cloud.mean(axis=0)
    observed = torch.tensor(cloud - centre, dtype=torch.float32)
    middle = MODEL.points[0, :MODELLED].mean(axis=0)
    spread = np.linalg.norm(MODEL.points[1 : COMPONENTS + 1, :MODELLED], axis=(1, 2))
    # The paper's components have unit length, which is what its learning rate suits.
    per_unit = torch.tensor(1 / spread)

    def place(modes, latent, scales, turn, shift):
        shape = modes[0] - torch.tensor(middle)
        shape = shape + torch.einsum("bk,kij->bij", latent * per_unit, modes[1 : COMPONENTS + 1])
        if turn.ndim == 1:
            c, s, zero = turn.cos(), turn.sin(), torch.zeros_like(turn)
            x, y = torch.stack([c, s, zero], 1), torch.stack([-s, c, zero], 1)
        else:
            x = torch.nn.functional.normalize(turn[:, 0], dim=1)
            y = turn[:, 1] - (turn[:, 1] * x).sum(1, keepdim=True) * x
            y = torch.nn.functional.normalize(y, dim=1)
        axes = torch.stack([x, y, torch.linalg.cross(x, y)], 1)
        return (shape * scales[:, None]) @ axes + shift[:, None]

    count, modes = len(starts), torch.tensor(MODEL.points[:, :MODELLED])
    turn = torch.tensor(starts, dtype=torch.float32)
    free = [torch.zeros(count, COMPONENTS), torch.ones(count, 3), turn, torch.zeros(count, 3)]
    optimiser = torch.optim.Adam([p.requires_grad_() for p in free], lr=0.01)
    for _ in range(100):
        points = place(modes, *free)
        found = [KDTree(p).query(observed.numpy())[1] for p in points.detach().numpy()]
        nearest = points.gather(1, torch.tensor(np.array(found))[..., None].expand(-1, -1, 3))
        losses = (nearest - observed).norm(dim=2).mean(1) + 0.01 * points.norm(dim=2).amax(1)
        optimiser.zero_grad()
        losses.sum().backward()
        optimiser.step()
    best = [p.detach()[losses.argmin()][None] for p in free]
    return Mesh(place(torch.tensor(MODEL.vertices), *best)[0].numpy() + centre, MODEL.faces)


def residual(cloud, mesh):
    return 1000 * KDTree(sample_surface(mesh, 100_000)[0]).query(cloud)[0].mean()


def row(name, ours, theirs, our_error, their_error):
    print(
        f"{name:<28}{1000 * ours:>9.0f}{1000 * theirs:>10.0f}{theirs / ours:>8.0f}"
        f"{our_error:>13.2f}{their_error:>10.2f}",
        flush=True,
    )


def fits(orientation, clouds):
    upright = orientation == "upright"
    starts = np.arange(12) * np.pi / 6 if upright else Rotation.random(180, 0).as_matrix()[:, :2]
    results = []
    for seed in range(5000, 5000 + clouds):
        seen = lay_out("mug_on_rack", orientation, seed).child_cloud
        fit, ours = timed(fit_shape, MODEL, seen.points, seen.viewpoints, upright=upright)
        cloud = np.random.default_rng(seed).permutation(seen.points)[:OBSERVED]
        mesh, theirs = timed(adam_fit, cloud, starts)
        results.append((ours, theirs, residual(cloud, fit.mesh), residual(cloud, mesh)))
    row(f"Fit, {orientation} (Adam)", *np.mean(results, axis=0))


def drift(rounds=30):
    source, target = (sample_surface(mug(np.random.default_rng(s)).mesh, 2000)[0] for s in (1, 2))
    register(source[:50], target[:50], 2000, 0.05, 1)
    ours, our_time = timed(register, source, target, 2000, 0.05, rounds)
    peer = pycpd.DeformableRegistration(
        X=target, Y=source, alpha=2000, beta=0.05, max_iterations=rounds, tolerance=0
    )
    (theirs, _), their_time = timed(peer.register)
    errors = (1000 * KDTree(moved).query(target)[0].mean() for moved in (ours, theirs))
    row("CPD, 2,000 points (pycpd)", our_time, their_time, *errors)
    print(f"The two warps differ by {1000 * np.abs(ours - theirs).max():.3f} mm at most.")


if __name__ == "__main__":
    clouds = int(sys.argv[1]) if len(sys.argv) > 1 else 4
    torch.set_num_threads(1)
    with threadpool_limits(1):
        warm_up()
        adam_fit(MODEL.points[0, :10].astype(float), np.zeros(1))
        print(
            f"{'':<28}{'Ours, ms':>9}{'Peer, ms':>10}{'Ratio':>8}{'Residual, mm':>13}{'Peer':>10}"
        )
        fits("upright", clouds)
        fits("arbitrary", max(clouds // 2, 1))
        drift()
