"""The one way from a skill's command to a driver. All of a tick's commands pass it together."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from sapwood.core.errors import Failure
from sapwood.core.geometry import Array
from sapwood.drivers.devices.world import Item, World
from sapwood.drivers.motion.collision import CollisionModel
from sapwood.drivers.motion.control import Control
from sapwood.drivers.motion.posture import Posture

SERVO_MARGIN = 0.003
"""The metres at which a motion that was not planned is stopped short of anything."""
PLANNED_MARGIN = -0.001
"""The same for a path that was checked with a wider margin, and is tracked a little off it."""
PLANNED_GIVE = 0.0015
"""The metres that such a path is allowed beyond the planner's give, for the same reason."""
RESTART_GIVE = 0.00025
"""The metres that are allowed on setting off again after a refusal, for the error in distances."""

ModelOf = Callable[[Mapping[str, Item]], CollisionModel | None]
"""Gives the collision model of a world's items, or None if it is not ready."""


class Guard:
    def __init__(
        self, controls: Sequence[Control], posture: Posture, model_of: ModelOf, world: World
    ) -> None:
        self._controls, self._posture = controls, posture
        self._model_of, self._world = model_of, world
        self._path = np.empty((2, len(posture.q)))
        self._margins = self._floors = np.zeros(0)
        self._terms: tuple[object, ...] | None = None
        self._openings: dict[str, float] = {}

    def note_opening(self, gripper: str, width: float) -> None:
        """Fingers are not guarded, so what they have come near is taken as a new start."""
        if abs(width - self._openings.get(gripper, -1.0)) > RESTART_GIVE:
            self._openings[gripper], self._terms = width, None

    def send(self) -> None:
        for control in self._controls:
            if control.pending is not None:
                try:
                    control.shape(control.pending)
                except Failure as failure:
                    control.refuse(failure)
        while any(control.pending for control in self._controls) and self._refuse_collision():
            pass
        for control in self._controls:
            if control.pending is None:
                control.brake()
            else:
                control.transmit(control.pending)

    def _refuse_collision(self) -> bool:
        """Sweep all that moves to where it could stop. Refuse the devices of a pair that meets."""
        model, path = self._model_of(self._world.items), self._path
        commanded = [control for control in self._controls if control.pending]
        if model is None:  # Nothing moves unguarded. The moves go on afterwards, as after a pause.
            for control in commanded:
                control.halt()
            return False
        path[:] = self._posture.q
        for control in self._controls:
            if control.pending or not control.at_rest:
                path[1, control.chain] = control.stopping_point()
        self._set_floors(model, commanded)
        pair = model.sweep(path, self._margins, self._floors, 0.0)[1]
        if pair >= 0:
            reason, code = model.explain(pair)
            for control in commanded:
                if model.levers[control.chain, pair].any():
                    control.refuse(Failure(f"{control.name} was stopped: {reason}", code=code))
        return pair >= 0

    def _set_floors(self, model: CollisionModel, commanded: Sequence[Control]) -> None:
        """Whatever is inside its margin when a motion begins may stay so, but come no nearer."""
        commands = {c.name: c.pending for c in commanded if c.pending}
        terms = (model, *((name, c.ignore, c.ahead is None) for name, c in commands.items()))
        if terms == self._terms and all(control.sent is not None for control in commanded):
            return
        margins = np.full(len(model.pairs), -np.inf)
        for control in commanded:
            margin = SERVO_MARGIN if commands[control.name].ahead is None else PLANNED_MARGIN
            moved = model.levers[control.chain].any(axis=0)
            margins[moved] = np.maximum(margins[moved], margin)
        margins += model.margins(0.0, {name: c.ignore for name, c in commands.items()})
        q, planned = self._posture.q, margins < SERVO_MARGIN
        floors: Array = model.floors(q, margins, np.where(planned, PLANNED_GIVE, 0.0))
        if terms == self._terms:  # Trying again and again must not creep in by a give each time.
            kept = np.minimum(self._floors, model.gaps(q, margins + RESTART_GIVE) - RESTART_GIVE)
            floors = np.where(planned, floors, np.maximum(floors, kept))
        self._terms, self._margins, self._floors = terms, margins, floors
