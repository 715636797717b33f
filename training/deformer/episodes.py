"""Random objects, grasps and motions on the bench, and what cameras saw of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sapwood.core.geometry import Array, Pose, rotation_from_rpy
from sapwood.drivers.sim.flex import Material
from sapwood.perception.deformer.encoding import DENSE
from sapwood.perception.deformer.pinch import APART, pinch
from sapwood.perception.networks.sampling import spread
from sapwood.perception.shapes.soft import SOFT_SHAPES, SoftShape
from sapwood.training.deformer.bench import GRIPPERS, Bench
from sapwood.training.deformer.views import HAND, draw_cameras, look

FAMILIES = {"box": 0.32, "cylinder": 0.22, "hemi_ellipsoid": 0.24, "tissue": 0.13, "tube": 0.09}
"""Each shape's share of the training objects."""
REACH = 0.3
"""How far a gripper moves along each axis, as a share of the object's length."""
TURNS = {1: np.radians((60, 60, 90)), 2: np.radians((30, 30, 30))}
"""The most roll, pitch and yaw, by the number of arms."""
FREE_PART = 0.6
"""The share of the object's length, furthest from its pinned end, in which it is grasped."""
FEWEST_POINTS = 150
"""A view with fewer is of no use."""


@dataclass(frozen=True, slots=True, eq=False)
class Episode:
    """The states that one grasp went through. In the first the object is at rest."""

    arms: int
    tools: NDArray[np.float32]
    """`world_from_tool` matrices, by state and gripper. One that is not used is all zeros."""
    held: NDArray[np.float16]
    """Each state's cloud, as the episode's cameras saw it past the grippers."""
    clear: NDArray[np.float16]
    """Each state's cloud with no gripper in the way, and often from elsewhere, as a goal may be."""


def draw_shape(rng: Generator) -> SoftShape:
    return SOFT_SHAPES[rng.choice(list(FAMILIES), p=list(FAMILIES.values()))](rng)


def draw_material(rng: Generator) -> Material:
    young, density = np.exp(rng.uniform(np.log((800, 60)), np.log((12000, 200))))
    return Material(young, density, friction=rng.uniform(0.1, 0.4))


def draw_grasp(bench: Bench, arms: int, rng: Generator) -> list[Pose]:
    """Tool poses that pinch the top of the object, away from its pinned end."""
    surface = bench.surface
    points = surface.points_on_top(200, rng)
    points = points[points[:, 0] > surface.vertices[:, 0].max() - FREE_PART * length_of(bench)]
    chosen = points[:1]
    if arms == 2:
        gaps = np.minimum(np.linalg.norm(points[:, None] - points, axis=2), APART)
        chosen = points[list(np.unravel_index(gaps.argmax(), gaps.shape))]
    return [pinch(point, rng.uniform(-np.pi, np.pi)) for point in chosen]


def draw_move(
    grasp: Sequence[Pose], length: float, rng: Generator, near: Array | None = None, size: float = 1
) -> tuple[Array, list[Pose]]:
    """Tool poses within the paper's ranges of the grasp, and each axis's share of its range.

    With `near`, the shares are within `size` of those.
    """
    apart = min(APART, 0.9 * grasp[0].distance_to(grasp[-1])[0])
    for _ in range(50):
        shares = rng.uniform(-1, 1, (len(grasp), 6))
        if near is not None:
            shares = np.clip(near + size * shares, -1, 1)
        shares[:, 2] = np.abs(shares[:, 2])
        tools = [
            Pose(
                start.position + REACH * length * share[:3],
                rotation_from_rpy(TURNS[len(grasp)] * share[3:]) @ start.rotation,
            )
            for start, share in zip(grasp, shares, strict=True)
        ]
        if all(map(clears_table, tools)) and tools[0].distance_to(tools[-1])[0] >= apart:
            return shares, tools
    return np.zeros((len(grasp), 6)), list(grasp)


def clears_table(tool: Pose) -> bool:
    return bool(tool.apply(HAND.vertices)[:, 2].min() > 0)


def length_of(bench: Bench) -> float:
    return float(np.ptp(bench.shape.nodes[:, 0]))


def record_episode(bench: Bench, arms: int, moves: int, rng: Generator) -> Episode | None:
    """None if the grasp held nothing, or the cameras saw too little.

    Two smaller moves follow each large one, so that the network learns to finish.
    """
    bench.reset()
    grasp, cameras = draw_grasp(bench, arms, rng), draw_cameras(rng)
    if not bench.grasp(grasp):
        return None
    states, shares = [(bench.surface, grasp)], None
    for move in range(moves):
        size = (1, rng.uniform(0.15, 0.6), rng.uniform(0.03, 0.2))[move % 3]
        near = shares if move % 3 else None
        drawn, tools = draw_move(grasp, length_of(bench), rng, near, size)
        if bench.move(tools):
            shares = drawn
            states.append((bench.surface, tools))
    poses, held, clear = [], [], []
    for index, (surface, tools) in enumerate(states):
        elsewhere = draw_cameras(rng) if index and rng.random() < 0.5 else cameras
        views = look(surface, tools, cameras, rng), look(surface, [], elsewhere, rng)
        if min(map(len, views)) < FEWEST_POINTS:
            if index == 0:
                return None
            continue
        poses.append([tool.matrix for tool in tools] + [np.zeros((4, 4))] * (GRIPPERS - arms))
        held.append(spread(views[0], DENSE))
        clear.append(spread(views[1], DENSE))
    if len(poses) < 2:
        return None
    return Episode(
        arms, np.array(poses, np.float32), np.array(held, np.float16), np.array(clear, np.float16)
    )
