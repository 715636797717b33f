"""The variables of a running tree."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pydantic import BaseModel

from sapwood.core.clock import Clock
from sapwood.core.events import EventBuffer
from sapwood.core.resources import Resource
from sapwood.trees.plan import Constant, Expression


class Variables(dict[str, Any]):
    """Names and values, falling back on live parameters and then on the enclosing variables."""

    __slots__ = ("live", "outer")

    def __init__(self, outer: Variables | None = None) -> None:
        self.outer = outer
        self.live: dict[str, Callable[[], object]] = {}

    def __missing__(self, name: str) -> Any:
        if name in self.live:
            return self.live[name]()
        if self.outer is None:
            raise NameError(f"the variable '{name}' is not set")
        return self.outer[name]


@dataclass(frozen=True, slots=True)
class RunScope:
    """What a node's expressions read. `shared` is where `set` and `as` write."""

    variables: Variables
    shared: Variables
    resources: Mapping[str, Resource]
    clock: Clock
    owner: int = -1
    """The id of the subtree's call that has these variables, or -1 for the top tree."""

    def nested(self) -> RunScope:
        """A scope with names of its own, so that parallel loops do not share `iteration`."""
        return replace(self, variables=Variables(self.variables))

    def separate(self, owner: int) -> RunScope:
        """A subtree's scope, which sees none of these variables."""
        variables = Variables()
        return RunScope(variables, variables, self.resources, self.clock, owner)


class Watched:
    """A device as expressions see it in a recorded run: what they read goes into the record."""

    def __init__(self, device: Resource, events: EventBuffer, clock: Clock) -> None:
        self._device, self._events, self._clock = device, events, clock

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._device, name)
        self._events.read(f"{self._device.name}.{name}", value, self._clock.stamp)
        return value


def own_copy(value: Any) -> Any:
    """The value with all that is editable in it copied, so that a skill cannot edit a plan."""
    if type(value) is list:
        return [own_copy(item) for item in value]
    if type(value) is dict:
        return {key: own_copy(item) for key, item in value.items()}
    if _is_editable_record(value):
        return copy.deepcopy(value)
    return value.copy() if isinstance(value, np.ndarray | set) else value


def _is_editable_record(value: object) -> bool:
    if isinstance(value, BaseModel):
        return not value.model_config.get("frozen")
    options = getattr(type(value), "__dataclass_params__", None)
    return options is not None and not options.frozen


def unshared(expression: Expression) -> Expression:
    """The expression, giving a new copy each time if it is a constant that could be edited."""
    if isinstance(expression, Constant) and own_copy(expression.value) is not expression.value:
        return lambda scope: own_copy(expression(scope))
    return expression
