"""Gives a skill its inputs and devices, and takes its result."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from itertools import takewhile
from typing import Any

import numpy as np
from py_trees.common import Status

from sapwood.core.errors import Failure
from sapwood.core.events import Kind, live_name
from sapwood.core.tasks import Live
from sapwood.trees import plan
from sapwood.trees.nodes.base import Site, TreeNode
from sapwood.trees.scope import unshared


class Caller(TreeNode):
    """A leaf with a function and its arguments."""

    def __init__(self, site: Site, kind: plan.Skill) -> None:
        super().__init__(site)
        self.function = kind.definition.function
        code = getattr(
            inspect.unwrap(getattr(self.function, "update", self.function)), "__code__", None
        )
        self.file = code.co_filename if code else None
        self._only_answers = not (
            site.spec.modifiers.as_ or any(binding.moves for binding in kind.bindings.values())
        )
        self.fixed: dict[str, object] = {}
        self.evaluated: list[tuple[str, plan.Expression]] = []
        for name, given in kind.inputs.items():
            value = unshared(given.value)
            if given.live and site.run.context.sink and not isinstance(given.value, plan.Constant):
                self.fixed[name] = Live(partial(self._follow, live_name(site.spec.id, name), value))
            elif given.live:
                self.fixed[name] = Live(partial(value, self.scope))
            elif isinstance(value, plan.Constant):
                self.fixed[name] = value.value
            else:
                self.evaluated.append((name, value))
        resources = site.run.resources
        for name, binding in kind.bindings.items():
            if isinstance(binding.names, tuple):
                self.fixed[name] = tuple(resources[each] for each in binding.names)
            else:
                self.fixed[name] = None if binding.names is None else resources[binding.names]
        self.call: Callable[[], Any] = self.function
        self._sink = site.run.context.sink
        self._live = {
            name: self.fixed[name]
            for name, given in kind.inputs.items()
            if given.live and not isinstance(given.value, plan.Constant)
        }
        if self.evaluated or (self._live and self._sink):
            self.call = self._evaluate_and_call
        elif self.fixed:
            self.call = _bound(self.function, self.fixed)

    def _follow(self, name: str, expression: plan.Expression) -> object:
        value = expression(self.scope)
        self.run.events.follow(name, value, self.run.clock.stamp)
        return value

    def _evaluate_and_call(self) -> Any:
        arguments = self.arguments()
        if self._sink:
            inputs = {name: arguments[name] for name, _ in self.evaluated}
            self._sink.called(self.spec.id, inputs | present_values(self._live))
        return self.function(**arguments)

    def arguments(self) -> dict[str, object]:
        arguments = self.fixed.copy()
        for name, value in self.evaluated:
            arguments[name] = value(self.scope)
        return arguments

    def keep(self, result: object) -> None:
        """Take a skill's result, for `as` and for the record."""
        if inspect.iscoroutine(result):
            result.close()
            raise TypeError(
                f"it returned {result.__name__}(...) without awaiting it. Make the skill "
                "`async def`, and `await` the call"
            )
        if isinstance(result, Failure | Status):
            raise TypeError(
                f"it returned {result!r}, but a skill that returns has succeeded. To fail, "
                '`raise Failure("why")`; to keep running, `await next_tick()`'
            )
        if self._only_answers and (result is False or result is np.False_):
            raise TypeError(
                "it returned False and no `as` stores that, but a skill that returns has "
                'succeeded. To fail, `raise Failure("why")`'
            )
        self.result = result
        if result is not None and self.run.context.sink is not None:
            self.run.events.note(Kind.RETURNED, f"result/{self.spec.label}", result, self.spec.id)


def present_values(inputs: Mapping[str, object]) -> dict[str, object]:
    """The inputs, with the value that each live one has now, if it has one."""
    values = {}
    for name, given in inputs.items():
        with suppress(Exception):
            values[name] = given.value if isinstance(given, Live) else given
    return values


def _bound(function: Callable[..., Any], arguments: dict[str, object]) -> Callable[[], Any]:
    """A call with these arguments. The leading ones go by position, which is much quicker."""
    code = function.__code__ if inspect.isfunction(function) else None
    names = code.co_varnames[: code.co_argcount] if code else ()
    rest = arguments.copy()
    leading = [rest.pop(name) for name in takewhile(arguments.__contains__, names)]
    return partial(function, *leading, **rest)
