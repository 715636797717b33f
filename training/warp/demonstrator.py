"""A scripted person, who sees the true objects and gives a demonstration in the simulator."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Literal

from sapwood.core.documents import load_document
from sapwood.core.geometry import HALF_TURN, Pose
from sapwood.core.validation import Spec, validate
from sapwood.drivers.sim.simulator import Simulator
from sapwood.perception.shapes.shape import Shape
from sapwood.runtime.session import Session
from sapwood.training.warp.tasks import Script

STANDOFF = 0.08
"""Metres behind the grasp from which the fingers are brought in."""
HEADROOM = 0.1
"""Metres above the higher of the grasp and the approach at which the child is carried."""
ARRIVED = (0.0005, 0.005)
"""Metres and radians."""
PATIENCE = 20.0
"""Seconds after which the person gives up on a pose."""


class WrittenScript(Spec):
    """What the person does, as a user writes it. Poses are in the frames of the scene's objects."""

    version: Literal[1] = 1
    child: str
    """The name in the scene of the object that is moved."""
    parent: str
    grasp: Pose
    """The tool, in the child's frame."""
    approach: Pose
    """The child, in the parent's frame, as is `release`."""
    release: Pose

    def __call__(self, _child: Shape, _parent: Shape) -> Script:
        return Script(self.grasp, 0.0, self.approach, self.release)


def read_script(path: Path) -> WrittenScript:
    return validate(WrittenScript, load_document(path))


class Demonstrator:
    """At each prompt of the teaching mission, leads the arm to the next pose and then replies."""

    def __init__(
        self,
        simulator: Simulator,
        arm: str,
        names: tuple[str, str],
        script: Callable[[Shape, Shape], Script],
    ) -> None:
        self._simulator, self._arm, self._names = simulator, arm, names
        self._script = script(*map(simulator.shape, names))
        self._stages = self._plan()
        self._route: list[Pose] = []
        self._deadline = 0.0

    def __call__(self, session: Session) -> None:
        simulator, prompt = self._simulator, session.prompt
        if prompt is None:
            return
        if not self._route:
            self._route, self._deadline = list(next(self._stages)), simulator.time + PATIENCE
        simulator.guide(self._arm, self._route[0])
        distance, angle = simulator.truth(self._arm).distance_to(self._route[0])
        if distance < ARRIVED[0] and angle < ARRIVED[1]:
            del self._route[0]
            self._deadline = simulator.time + PATIENCE
        elif simulator.time > self._deadline:
            prompt.refusal = (
                f"the scripted person is stuck {1000 * distance:.0f} mm from {self._route[0]}; "
                "change the script, or try another --seed"
            )
            self._route = []
        if not self._route:
            simulator.guide(self._arm, None)
            if prompt.refusal is None:
                prompt.offer("")

    def _plan(self) -> Iterator[Sequence[Pose]]:
        """The way to each pose. Each is worked out when it is asked for, from how things are."""
        truth, script = self._simulator.truth, self._script
        child, parent = self._names
        grasp = truth(child) @ script.child_from_tool
        grasp = min(
            grasp, grasp @ HALF_TURN, key=lambda pose: pose.distance_to(truth(self._arm))[1]
        )
        before = grasp.backed_off(STANDOFF)
        yield before.shifted((0, 0, HEADROOM)), before, grasp
        held = truth(child).inverse() @ truth(self._arm)
        approach = truth(parent) @ script.approach @ held
        height = max(grasp.z, approach.z) + HEADROOM
        yield *(pose.shifted((0, 0, height - pose.z)) for pose in (grasp, approach)), approach
        held = truth(child).inverse() @ truth(self._arm)
        yield (truth(parent) @ script.release @ held,)
        yield (truth(self._arm).backed_off(STANDOFF),)
