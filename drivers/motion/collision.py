"""The collision model: the robots, and what the run's `World` says is round them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from sapwood.core.geometry import Array, Pose
from sapwood.drivers.cell import Cell
from sapwood.drivers.devices.world import Item, Shape
from sapwood.drivers.motion.distance import BOX, ROOM, TREE
from sapwood.drivers.motion.kinematics import Indices, Records
from sapwood.drivers.motion.skeleton import Skeleton
from sapwood.drivers.motion.solids import Form, Solid, SolidMask, obstacle_solid, pack, pose_from
from sapwood.drivers.motion.sphere_tree import Nodes, SphereTree, sphere_tree
from sapwood.drivers.motion.sweep import PAIR, measure, place, sweep

GIVE = 0.001
"""How many metres nearer two solids that begin too near may come while they move apart."""
SAMPLED_GIVE = 0.003
"""The same where one is a cloud or a mesh, whose distance is rougher."""
NESTED = 0.005
"""Two parts of one arm that are never this many metres apart are built to fit together."""

EVERYTHING = "*"
"""As a name to ignore: every obstacle and shape, though no device."""


@dataclass(frozen=True, slots=True, eq=False)
class CollisionModel:
    """Never changed once made, so that jobs and the tick can share it."""

    joints: Records
    parts: Sequence[Solid]
    solids: Records
    nodes: Nodes
    pairs: Records
    levers: Array

    def gaps(self, q: Array, caps: Array) -> Array:
        """Each pair's distance, or its cap if that is less."""
        gaps = caps.copy()
        measure(self.joints, self.solids, self.nodes, self.pairs, q, gaps)
        return gaps

    def margins(self, margin: float, ignore: Mapping[str, frozenset[str]]) -> Array:
        """`margin` for each pair, but -inf where a device's hand may touch the other solid."""
        margins = np.full(len(self.pairs), margin)
        a, b = self.pairs["a"], self.pairs["b"]
        for device, names in ignore.items():
            if names:
                hand = np.array([part.hand_of == device for part in self.parts])
                named = np.array([_is_named(part, names) for part in self.parts])
                margins[hand[a] & named[b] | hand[b] & named[a]] = -np.inf
        return margins

    def floors(self, q: Array, margins: Array, extra_give: Array | float = 0.0) -> Array:
        """How near each pair may come on a motion from `q`: less than its margin if it must."""
        give = self.pairs["give"] + extra_give
        return np.asarray(np.minimum(margins, self.gaps(q, margins + give + 1e-9) - give))

    def sweep(
        self, path: Array, margins: Array, floors: Array, tighten_until: float = np.inf
    ) -> tuple[float, int]:
        """Where on a path a pair first comes too near, and that pair, or -1. Raises `floors`."""
        arrays = self.joints, self.solids, self.nodes, self.pairs, self.levers
        place, pair = sweep(*arrays, path, margins, floors, tighten_until)
        return place, pair

    def sides(self, pair: int) -> tuple[Solid, Solid]:
        """A pair's solids, with the one that is further along a robot first."""
        a, b = self.parts[self.pairs[pair]["a"]], self.parts[self.pairs[pair]["b"]]
        return (a, b) if a.frame >= b.frame else (b, a)

    def explain(self, pair: int) -> tuple[str, str]:
        """What would happen, and the code of the failure."""
        a, b = self.sides(pair)
        if b.form.kind == ROOM:
            return f"{a.label} would leave its workspace", "workspace"
        return f"{a.label} would hit {b.label}", "collision"

    def mask(self, chosen: Sequence[int], q: Array, padding: float) -> SolidMask:
        solids, nodes = pack([self.parts[index] for index in chosen])
        poses = np.empty((len(solids), 3, 4))
        place(self.joints, solids, q, np.empty((len(q) + 1, 3, 4)), poses)
        return SolidMask(solids, poses, nodes, float(padding))


def _is_named(part: Solid, names: frozenset[str]) -> bool:
    surroundings = part.frame == 0 and part.owner == part.label
    return part.owner in names or (surroundings and EVERYTHING in names)


class Scenery:
    """Makes the collision model for each state of the world, reusing all that it can."""

    def __init__(self, cell: Cell, skeleton: Skeleton) -> None:
        self.skeleton = skeleton
        self._holders = {name: skeleton.limbs[spec.on] for name, spec in cell.grippers.items()}
        self._trees: dict[int, tuple[Shape, SphereTree | None]] = {}
        self._fixed = list(skeleton.solids)
        self._levers = self._levers_of(self._fixed)
        self.robot = range(len(self._fixed))
        pairs = self._self_pairs()
        made = (obstacle_solid(name, obstacle) for name, obstacle in cell.obstacles.items())
        self._fixed += [solid for solid in made if solid]
        self.obstacles = range(len(self.robot), len(self._fixed))
        pairs += [(a, b) for a in self.robot for b in self.obstacles]
        for name, spec in cell.arms.items():
            if region := spec.limits.workspace:
                limb, (x, y, z) = skeleton.limbs[name], region.box
                pairs.append((len(self._fixed), len(self._fixed) + 1))
                self._fixed += [
                    Solid(Form(BOX), limb.frame, pose_from(limb.tool), "", f"{name}'s tool"),
                    Solid(Form(ROOM, (x / 2, y / 2, z / 2)), 0, region.pose, "", "the workspace"),
                ]
        self._levers = self._levers_of(self._fixed)
        self._packed = pack(self._fixed)
        self._pairs = np.array(pairs, np.int64).reshape(-1, 2)
        self._latest: tuple[Mapping[str, Item], CollisionModel] = ({}, self._build({}))

    def model(self, items: Mapping[str, Item]) -> CollisionModel:
        """For a `World`'s items."""
        known, model = self._latest
        if known is not items:
            model = self._build(items)
            self._latest = items, model
        return model

    def knows(self, items: Mapping[str, Item]) -> bool:
        """Whether `model` would be quick, with no new shape to take in."""
        trees = self._trees
        return self._latest[0] is items or all(id(item.shape) in trees for item in items.values())

    def supposing(
        self, items: Mapping[str, Item], name: str, arm: str, world_from_tool: Pose
    ) -> CollisionModel:
        """As if one of the items had been grasped by an arm with its tool at that pose."""
        holder = next((key for key, limb in self._holders.items() if limb.name == arm), None)
        item = items.get(name)
        if item is None or item.holder is not None or holder is None:
            return self.model(items)
        held = replace(item, moved_by=world_from_tool.inverse() @ item.moved_by, holder=holder)
        return self._build({**items, name: held})

    def without(self, items: Mapping[str, Item], name: str) -> CollisionModel:
        return self._build({key: item for key, item in items.items() if key != name}, forget=False)

    def robot_mask(self, items: Mapping[str, Item], q: Array, padding: float) -> SolidMask:
        held = {name: item for name, item in items.items() if item.holder}
        model = self._build(held, forget=False) if held else self._latest[1]
        extra = range(len(self._fixed), len(model.parts) if held else 0)
        return model.mask([*self.robot, *extra], q, padding)

    def obstacle_mask(self, padding: float) -> SolidMask:
        return self._latest[1].mask(self.obstacles, self.skeleton.home, padding)

    def _build(self, items: Mapping[str, Item], forget: bool = True) -> CollisionModel:
        known, added = self._trees, []
        trees = {} if forget else dict(known)
        for name, item in items.items():
            key = id(item.shape)
            trees[key] = known.get(key) or (item.shape, sphere_tree(item.shape))
            if tree := trees[key][1]:
                added.append(self._item_solid(name, item, tree))
        self._trees = trees
        parts, (solids, nodes) = [*self._fixed, *added], pack(added)
        solids["root"] += len(self._packed[1])
        solids = np.concatenate([self._packed[0], solids], dtype=solids.dtype)
        hands = np.array([part.hand_of for part in parts], str)
        pairs = [self._pairs]
        for index in range(len(self._fixed), len(parts)):
            others = np.r_[: self.obstacles.stop, len(self._fixed) : index]
            if hand := parts[index].hand_of:
                others = others[hands[others] != hand]
            pairs.append(np.stack([np.full(len(others), index), others], axis=1))
        levers = np.concatenate([self._levers, self._levers_of(added)])
        nodes = np.concatenate([self._packed[1], nodes])
        return _model(self.skeleton.joints, parts, solids, nodes, np.concatenate(pairs), levers)

    def _item_solid(self, name: str, item: Item, tree: SphereTree) -> Solid:
        if item.holder is None:
            return Solid(Form.of_tree(tree), 0, item.moved_by, name, name)
        limb = self._holders[item.holder]
        pose = pose_from(limb.tool) @ item.moved_by
        return Solid(Form.of_tree(tree), limb.frame, pose, name, f"the held {name}", limb.name)

    def _levers_of(self, parts: Sequence[Solid]) -> Array:
        levers = [self.skeleton.levers(part) for part in parts]
        return np.array(levers, float).reshape(len(parts), len(self.skeleton.joints))

    def _self_pairs(self) -> list[tuple[int, int]]:
        """The pairs of the robots' own solids that are not built to touch."""
        skeleton, parts = self.skeleton, self._fixed
        parents = [0, *skeleton.joints["parent"].tolist()]
        pairs = []
        for j, b in enumerate(parts):
            for i, a in enumerate(parts[:j]):
                bodies = skeleton.bodies[i], skeleton.bodies[j]
                joined = a.frame == parents[b.frame] and (a.frame or a.owner == b.owner)
                one_hand = a.hand_of and a.hand_of == b.hand_of
                excluded = bodies in skeleton.excluded or bodies[::-1] in skeleton.excluded
                if not (joined or one_hand or excluded):
                    pairs.append((i, j))
        indices = np.array(pairs, np.int64).reshape(-1, 2)
        model = _model(skeleton.joints, parts, *pack(parts), indices, self._levers)
        generator, q = np.random.default_rng(0), skeleton.home.copy()
        caps = np.full(len(model.pairs), NESTED)
        for _ in range(50):
            caps[model.gaps(q, caps) >= NESTED] = -np.inf
            for limb in skeleton.limbs.values():
                q[limb.chain] = generator.uniform(*np.clip([limb.lower, limb.upper], -4, 4))
        apart = model.pairs[caps == -np.inf]
        return list(zip(apart["a"].tolist(), apart["b"].tolist(), strict=True))


def _model(
    joints: Records,
    parts: Sequence[Solid],
    solids: Records,
    nodes: Nodes,
    indices: Indices,
    levers: Array,
) -> CollisionModel:
    """Keep the pairs that can move against each other, each in the order that is quickest."""
    a, b = levers[indices[:, 0]], levers[indices[:, 1]]
    closing = np.where((a > 0) & (b > 0), 0.0, a + b)
    moving = closing.any(axis=1)
    first, second = indices[moving].T
    tree: NDArray[np.bool_] = solids["kind"] == TREE
    rank = np.where(tree, solids["bound"] - 1e6, np.count_nonzero(solids["half"], axis=1) * 1e3)
    rank = np.where(tree, rank, rank + solids["bound"])
    pairs, swap = np.zeros(len(first), PAIR), rank[first] > rank[second]
    pairs["a"], pairs["b"] = np.where(swap, second, first), np.where(swap, first, second)
    pairs["give"] = np.where(tree[pairs["a"]], SAMPLED_GIVE, GIVE)
    return CollisionModel(joints, parts, solids, nodes, pairs, closing[moving].T.copy())
