"""A stock py_trees behaviour as a leaf."""

from collections.abc import Coroutine
from typing import Any

from py_trees.behaviour import Behaviour

from sapwood.core.errors import Failure
from sapwood.core.tasks import next_tick
from sapwood.trees.nodes.base import FAILURE, INVALID, RUNNING, SUCCESS
from sapwood.trees.nodes.skills import SkillLeaf


class StockLeaf(SkillLeaf):
    """Calls `setup` and `shutdown` once in a run, and `initialise` and `terminate` once a start."""

    _behaviour: Behaviour | None = None

    def prepare(self) -> None:
        """Build the behaviour and set it up, before the first tick."""
        behaviour: Behaviour = self.function(name=self.spec.label, **self.arguments())
        for each in behaviour.iterate():
            each.setup()
        self._behaviour = behaviour

    def release(self) -> None:
        """Shut the behaviour down, after the last tick."""
        for each in self._behaviour.iterate() if self._behaviour else ():
            each.shutdown()

    def coroutine(self) -> Coroutine[Any, Any, object]:
        if self._behaviour is None:
            raise RuntimeError("the behaviour was not set up")
        is_leaf = type(self._behaviour).tick is Behaviour.tick
        return (_drive_leaf if is_leaf else _drive_branch)(self._behaviour)


async def _drive_leaf(behaviour: Behaviour) -> None:
    """Not through `tick`, which ends a behaviour twice if `terminate` raises."""
    ended = INVALID
    try:
        behaviour.initialise()
        while (status := behaviour.update()) is RUNNING:
            behaviour.status = RUNNING
            await next_tick()
        ended = status if status in (SUCCESS, FAILURE) else INVALID
    finally:
        try:
            behaviour.stop(ended)
        finally:
            behaviour.status = ended
    _raise_unless_success(behaviour, status)


async def _drive_branch(behaviour: Behaviour) -> None:
    try:
        behaviour.tick_once()
        while behaviour.status is RUNNING:
            await next_tick()
            behaviour.tick_once()
    except BaseException:
        behaviour.stop(INVALID)
        raise
    _raise_unless_success(behaviour, behaviour.status)


def _raise_unless_success(behaviour: Behaviour, status: object) -> None:
    if status is FAILURE:
        raise Failure(behaviour.feedback_message or "it returned FAILURE")
    if status is not SUCCESS:
        raise TypeError(
            f"{type(behaviour).__name__}.update returned {status}, and not SUCCESS, FAILURE or "
            "RUNNING"
        )
