"""A checked mission, ready to run: what the checker makes and the engine reads.

A plan is frozen and holds no state, so any number of runs can share one. Subtrees are expanded:
each call has its own copy of the body, with its own node ids, and every device name in it is
already the cell's own.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol, TypeVar

from sapwood.core.clock import Clock
from sapwood.core.problems import Position
from sapwood.core.resources import Resource

T = TypeVar("T")

MAX_DEPTH = 100
"""How many nodes deep a tree may be once its subtrees are expanded."""


class Scope(Protocol):
    """What an expression is called with."""

    @property
    def variables(self) -> Mapping[str, Any]:
        """Read as `variables[name]`, never with `get` or `in`.

        That finds parameters (live ones too), variables, and the names that an enclosing node
        gives: a `for_each` item, `iteration`, `attempt` (failed attempts so far, so 1 in the
        first `recover`) and `failure` (a `Failure`). A subtree sees only its own.
        """

    @property
    def resources(self) -> Mapping[str, Resource]:
        """The devices, by their names in the cell."""

    @property
    def clock(self) -> Clock:
        """The run's time."""


Expression = Callable[[Scope], Any]
"""Any exception that it raises ends the run with an error, except `Failure`, which fails the node.

Conversion and validation of the value, where needed, are part of the callable.
"""


@dataclass(frozen=True, slots=True)
class Constant(Generic[T]):
    """An expression whose value was known, and validated, at load."""

    value: T

    def __call__(self, scope: Scope) -> T:
        return self.value


@dataclass(frozen=True, slots=True)
class Condition:
    """A test, with its text as written for the reason of a failure."""

    text: str
    holds: Expression


@dataclass(frozen=True, slots=True)
class Input:
    """One input of a skill or subtree: evaluated at the start, or at each read if `live`.

    A skill gets a live input as a `Live`, even if it is constant. In a subtree, each read of a
    live parameter evaluates it anew in the caller's scope.
    """

    value: Expression
    live: bool = False


@dataclass(frozen=True, slots=True)
class Binding:
    """The devices for one parameter of a skill.

    `names` is one name, a tuple for a sequence of devices, or None for an absent optional one.
    The flags are those of the parameter's declared class (`ArmView` holds nothing).
    """

    names: str | tuple[str, ...] | None
    exclusive: bool = False
    moves: bool = False

    @property
    def devices(self) -> tuple[str, ...]:
        return (self.names,) if isinstance(self.names, str) else self.names or ()

    @property
    def commands(self) -> bool:
        """Whether the skill may command them, and so holds them while it runs."""
        return self.exclusive or self.moves


class SkillLike(Protocol):
    """What the engine needs of a skill's definition."""

    @property
    def name(self) -> str: ...

    @property
    def function(self) -> Callable[..., Any]:
        """A `def`, an `async def`, or a subclass of py_trees' `Behaviour`.

        It is called with the inputs and devices as keywords. A `Behaviour` also gets `name=`, and
        is built once for each node and run, so its inputs must be constant or live.
        """


@dataclass(frozen=True, slots=True)
class Skill:
    """A call of a skill or of a stock py_trees behaviour. Omitted inputs keep their defaults."""

    definition: SkillLike
    inputs: Mapping[str, Input] = field(default_factory=dict)
    bindings: Mapping[str, Binding] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Subtree:
    """A call of a subtree. `inputs` has every parameter that is not a device, defaults included."""

    name: str
    body: Node
    inputs: Mapping[str, Input] = field(default_factory=dict)
    result: Expression | None = None
    gives: Any = None
    """The checker's type of the result."""


@dataclass(frozen=True, slots=True)
class Sequence:
    """`sequence` or `reactive_sequence`."""

    children: tuple[Node, ...]
    reactive: bool = False


@dataclass(frozen=True, slots=True)
class Fallback:
    """`fallback` or `reactive_fallback`."""

    children: tuple[Node, ...]
    reactive: bool = False


@dataclass(frozen=True, slots=True)
class Parallel:
    """`parallel`. With `need` left out, every child must succeed."""

    children: tuple[Node, ...]
    need: int | None = None


@dataclass(frozen=True, slots=True)
class Race:
    """`race`."""

    children: tuple[Node, ...]


@dataclass(frozen=True, slots=True)
class Switch:
    """`switch`. Cases are compared with `==`. No match and no default is a failure."""

    value: Expression
    cases: tuple[tuple[object, Node], ...]
    default: Node | None = None


@dataclass(frozen=True, slots=True)
class ForEach:
    """`for_each`. The name `item` is visible, and read-only, inside `body` alone."""

    item: str
    items: Expression
    body: Node


@dataclass(frozen=True, slots=True)
class Check:
    """`check`."""

    condition: Condition


@dataclass(frozen=True, slots=True)
class Wait:
    """`wait`, in seconds."""

    duration: Expression


@dataclass(frozen=True, slots=True)
class WaitUntil:
    """`wait_until`."""

    condition: Condition


@dataclass(frozen=True, slots=True)
class Set:
    """`set`. All the values are evaluated before any is stored."""

    values: Mapping[str, Expression]


@dataclass(frozen=True, slots=True)
class Log:
    """`log`."""

    text: Expression


@dataclass(frozen=True, slots=True)
class Metric:
    """`metric`."""

    values: Mapping[str, Expression]


@dataclass(frozen=True, slots=True)
class Succeed:
    """`succeed`."""


@dataclass(frozen=True, slots=True)
class Fail:
    """`fail`."""

    reason: Expression
    code: Expression


Composite = Sequence | Fallback | Parallel | Race
BuiltIn = Check | Wait | WaitUntil | Set | Log | Metric | Succeed | Fail
Kind = Skill | Subtree | Composite | Switch | ForEach | BuiltIn


@dataclass(frozen=True, slots=True)
class Modifiers:
    """A node's modifiers, outermost first. Counts and durations (s) are evaluated on entry.

    `iteration` is visible in `until` and in all that `repeat`, `until` or `every` wraps;
    `attempt` and `failure` are visible in `recover` alone.
    """

    if_: Condition | None = None
    else_: Node | None = None
    optional: bool | tuple[str, ...] = False
    """Whether every failure counts as success, or the codes of those that do."""
    invert: bool = False
    finally_: Node | None = None
    while_: Condition | None = None
    repeat: Expression | None = None
    until: Condition | None = None
    every: Expression | None = None
    retry: Expression | None = None
    recover: Node | None = None
    timeout: Expression | None = None
    as_: str | None = None


@dataclass(frozen=True, slots=True)
class Node:
    """One node as written. `id` is unique in the plan; `label` is its `name:`, or else its kind."""

    id: int
    label: str
    position: Position
    kind: Kind
    modifiers: Modifiers = Modifiers()

    def branches(self) -> list[tuple[str, Node]]:
        """The nodes directly below, each with its role ("" for an ordinary child)."""
        kind, found = self.kind, []
        if isinstance(kind, Composite):
            found = [("", child) for child in kind.children]
        elif isinstance(kind, Subtree | ForEach):
            found = [("", kind.body)]
        elif isinstance(kind, Switch):
            found = [(f"case {value}", child) for value, child in kind.cases]
            found += [("default", kind.default)] if kind.default else []
        modifiers = self.modifiers
        if not (modifiers.recover or modifiers.finally_ or modifiers.else_):
            return found
        extra = ("recover", modifiers.recover), ("finally", modifiers.finally_)
        return found + [(role, n) for role, n in (*extra, ("else", modifiers.else_)) if n]

    def walk(self) -> Iterator[Node]:
        """This node and all below it, parents first."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending += [child for _, child in reversed(node.branches())]


@dataclass(frozen=True, slots=True)
class Plan:
    """A whole mission. `params` are the top tree's first variables."""

    root: Node
    params: Mapping[str, object] = field(default_factory=dict)
    skills: tuple[Any, ...] = ()
    """The definitions of the skills that it uses."""
