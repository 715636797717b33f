"""Sets and judges the goals about soft objects, from ground truth."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from sapwood.core.geometry import Array
from sapwood.drivers.sim.camera import SimCamera
from sapwood.drivers.sim.items import stream
from sapwood.drivers.sim.soft_specs import Shaped, SoftGoal
from sapwood.drivers.sim.soft_targets import Target, draw_target
from sapwood.drivers.sim.soft_world import SoftWorld
from sapwood.drivers.sim.surgical_goals import SurgicalJudge
from sapwood.perception.cloud_files import read_cloud, write_cloud
from sapwood.perception.deformer.metrics import goal_rms, node_rms

FEWEST_POINTS = 100
STILL = 0.001
"""Metres that a node may move while it is held still. Its speed can be the solver's chatter."""


@dataclass(slots=True)
class SoftJudge:
    """To add a kind of goal, give it a `SoftGoal`, a key in `GoalSpec` and a case in `reasons`."""

    world: SoftWorld
    cameras: Mapping[str, SimCamera]
    usual_cameras: Sequence[str]
    seed: int
    measures: dict[str, float] = field(default_factory=dict)
    """What has been measured, for the trial's metrics."""
    _targets: dict[str, Target] = field(default_factory=dict)
    _clouds: dict[str, Array] = field(default_factory=dict)
    _held: dict[str, tuple[Array, float]] = field(default_factory=dict)
    """The nodes and strain of each object when it was last held still for long enough."""
    _still_since: dict[str, tuple[float, Array]] = field(default_factory=dict)
    _surgical: SurgicalJudge = field(init=False)

    def __post_init__(self) -> None:
        self._surgical = SurgicalJudge(self.world, self.seed, self.measures)

    def brief(self, goal: SoftGoal, given: Mapping[str, object], stem: Path) -> dict[str, object]:
        """The parameters that tell a mission its goal, with files whose names begin with `stem`.

        A goal that the user has `given` is judged instead. Raises `ValueError`.
        """
        if not isinstance(goal, Shaped):
            return self._surgical.brief(goal, given)
        name, nodes = goal.object, self.world.flexes[goal.object].nodes
        if (path := given.get(goal.param)) is not None:
            try:
                self._clouds[name] = read_cloud(Path(str(path)))
            except ValueError:  # The mission will say what is wrong with it.
                self._clouds[name] = np.zeros((0, 3))
            return {}
        target = self._targets[name] = draw_target(
            self.world, goal, stream(self.seed, "goal", name)
        )
        self._clouds[name] = cloud = self.view(goal, target.nodes)
        again = stream(self.seed, "floor", name).permutation(cloud)
        self.measures |= {
            "start_rms": goal_rms(cloud, self.view(goal, nodes)),
            "start_node_rms": node_rms(target.nodes, nodes),
            "floor_rms": goal_rms(cloud[::2], again[: len(again) // 2]),
        }
        path = stem.with_name(f"{stem.name}-{goal.param}.ply")
        path.parent.mkdir(parents=True, exist_ok=True)
        write_cloud(path, self.view(goal, target.nodes, stream(self.seed, "view", name)))
        told = {goal.points_param: target.gripped.tolist()} if goal.points_param else {}
        return {goal.param: str(path.resolve()), **told}

    def watch(self, goal: Shaped, time: float) -> None:
        """Call it after each step, for a goal with `held_for`."""
        name, flex = goal.object, self.world.flexes[goal.object]
        if not self.world.holder_of(name):
            self._still_since.pop(name, None)
            return
        nodes = flex.nodes
        since, before = self._still_since.setdefault(name, (time, nodes))
        if np.abs(nodes - before).max() > STILL:
            self._still_since[name] = time, nodes
        elif time - since >= (goal.held_for or 0.0):
            self._held[name], self._still_since[name] = (nodes, flex.strain), (time, nodes)

    def reasons(self, goal: SoftGoal) -> Iterator[str]:
        """Why a goal is not met."""
        match goal:
            case Shaped():
                yield from self._shaped(goal)
            case _:
                yield from self._surgical.reasons(goal)

    def view(self, goal: Shaped, nodes: Array, noise: np.random.Generator | None = None) -> Array:
        """What the cameras would see of an object in some shape, with nothing in the way."""
        name, names = goal.object, goal.cameras or self.usual_cameras
        mesh = self.world.flexes[name].shape.surface(nodes)
        points = np.concatenate([self.cameras[one].points_on(mesh, noise) for one in names])
        if len(points) < FEWEST_POINTS:
            raise ValueError(f"no camera sees '{name}'\nMove it, or aim a camera at it.")
        return points

    def _shaped(self, goal: Shaped) -> Iterator[str]:
        name, flex = goal.object, self.world.flexes[goal.object]
        if not len(self._clouds.get(name, ())):
            yield f"{name} has no goal shape"
            return
        if goal.held_for and name not in self._held:
            yield f"{name} was never held still for {goal.held_for:g} s"
            return
        nodes, strain = self._held[name] if goal.held_for else (flex.nodes, flex.strain)
        self.measures["true_rms"] = rms = goal_rms(self._clouds[name], self.view(goal, nodes))
        self.measures["true_strain"] = strain
        if rms > goal.within:
            yield f"{name} is {_mm(rms)} from its goal shape, more than {_mm(goal.within)}"
        if name in self._targets:
            self.measures["true_node_rms"] = rms = node_rms(self._targets[name].nodes, nodes)
            if goal.nodes_within and rms > goal.nodes_within:
                yield f"{name}'s nodes are {_mm(rms)} off, more than {_mm(goal.nodes_within)}"


def _mm(metres: float) -> str:
    return f"{metres * 1000:.1f} mm"
