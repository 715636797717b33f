"""`@skill`: a function's signature is the one source of its inputs, devices and result."""

from __future__ import annotations

import collections.abc
import inspect
import re
import types
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, update_wrapper
from typing import (
    Annotated,
    Any,
    Generic,
    ParamSpec,
    TypeVar,
    Union,
    get_args,
    get_origin,
    get_type_hints,
    overload,
)

from pydantic.fields import FieldInfo

from sapwood.core.problems import Position, Problem
from sapwood.core.resources import Resource
from sapwood.core.tasks import Live

P = ParamSpec("P")
R = TypeVar("R")

REQUIRED: Any = inspect.Parameter.empty
"""The default of an input that has none."""


def union_members(annotation: Any) -> tuple[Any, ...]:
    """The alternatives of a union, or the annotation alone."""
    is_union = get_origin(annotation) in (Union, types.UnionType)
    return get_args(annotation) if is_union else (annotation,)


def split_annotated(annotation: Any) -> tuple[Any, tuple[Any, ...]]:
    """A type, and the metadata that `Annotated` gave it."""
    if get_origin(annotation) is Annotated:
        return annotation.__origin__, annotation.__metadata__
    return annotation, ()


@dataclass(frozen=True, slots=True)
class InputParameter:
    """A value that a mission passes. For `Live[T]`, `annotation` is `T`."""

    name: str
    annotation: Any
    default: Any = REQUIRED
    live: bool = False
    description: str = ""

    @property
    def required(self) -> bool:
        return self.default is REQUIRED


@dataclass(frozen=True, slots=True)
class DeviceParameter:
    """A parameter that is bound to devices at load."""

    name: str
    kind: type[Resource]
    many: bool = False
    optional: bool = False
    description: str = ""


def _parameter(
    name: str, annotation: Any, default: Any, about: str
) -> InputParameter | DeviceParameter:
    if isinstance(default, FieldInfo):
        raise TypeError(f"a Field is no default; write `{name}: Annotated[T, Field(...)] = VALUE`")
    bare, metadata = split_annotated(annotation)
    for item in metadata:
        about = (item.description if isinstance(item, FieldInfo) else None) or about
    members = [member for member in union_members(bare) if member is not type(None)]
    optional = len(members) < len(union_members(bare))
    if len(members) == 1:
        origin, arguments = get_origin(members[0]), get_args(members[0])
        if Live in (origin, members[0]):
            inner = arguments[0] if arguments else Any
            inner = Annotated[(inner, *metadata)] if metadata else inner
            return InputParameter(name, inner, default, live=True, description=about)
        many = origin in (collections.abc.Sequence, list, tuple) and bool(arguments)
        kind = arguments[0] if many else members[0]
        if isinstance(kind, type) and not get_origin(kind) and issubclass(kind, Resource):
            return DeviceParameter(name, kind, many, optional or default is not REQUIRED, about)
    return InputParameter(name, annotation, default, description=about)


class SkillDefinition(Generic[P, R]):
    """A skill. Calling it calls the function, so that one skill can await another.

    Annotations are resolved when first needed, so importing a module of skills costs little.
    """

    def __init__(
        self,
        name: str,
        function: Callable[P, R],
        loads: Sequence[str] = (),
        extra: str | None = None,
    ) -> None:
        update_wrapper(self, function, updated=())
        self.name = name
        self.function = function
        self.loads = tuple(loads)
        """Heavy modules, which the runtime imports after the check and before connecting."""
        self.extra = extra
        """The package's extra that must be installed."""

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)

    def __repr__(self) -> str:
        return f"<skill {self.name}>"

    @property
    def is_behaviour(self) -> bool:
        return isinstance(self.function, type)

    @property
    def description(self) -> str:
        """The docstring, without its `Args:` section."""
        return re.sub(r"(?m)^Args:\n(?: +.*\n?)*", "", inspect.getdoc(self.function) or "").strip()

    @property
    def summary(self) -> str:
        """The docstring's first paragraph, on one line."""
        return " ".join(self.description.partition("\n\n")[0].split())

    @property
    def position(self) -> Position:
        """Where it is defined."""
        code = getattr(inspect.unwrap(self._target), "__code__", None)
        return Position(code.co_filename, code.co_firstlineno) if code else Position(self.name)

    @property
    def _target(self) -> Any:
        return self.function.__init__ if self.is_behaviour else self.function

    @cached_property
    def _hints(self) -> dict[str, Any]:
        return get_type_hints(self._target, include_extras=True)

    @cached_property
    def parameters(self) -> dict[str, InputParameter | DeviceParameter]:
        """Inputs and devices, described by `Field(description=...)` or the docstring's `Args:`."""
        section = (inspect.getdoc(self.function) or "").partition("Args:\n")[2]
        described = dict(re.findall(r"(?m)^ {2,4}(\w+): *(.*(?:\n {5,}.*)*)", section))
        found = {}
        for name, declared in inspect.signature(self.function).parameters.items():
            if declared.kind is declared.POSITIONAL_ONLY:
                raise TypeError(f"'{name}' is positional-only, but inputs are passed by name")
            starred = declared.kind in (declared.VAR_KEYWORD, declared.VAR_POSITIONAL)
            if not starred and not (self.is_behaviour and name == "name"):
                about = " ".join(described.get(name, "").split())
                found[name] = _parameter(name, self._hints.get(name, Any), declared.default, about)
        return found

    def unreadable(self) -> Problem | None:
        """What is wrong with the signature, if `parameters` and `result` would raise."""
        try:
            _ = self.parameters, self.result
        except Exception as error:
            cause = f"the signature of '{self.name}' cannot be read: {error}"
            advice = "Import every type that it names." * isinstance(error, NameError)
            return Problem(self.position, cause, advice or "Correct the signature.")
        return None

    @cached_property
    def inputs(self) -> dict[str, InputParameter]:
        return {n: p for n, p in self.parameters.items() if isinstance(p, InputParameter)}

    @cached_property
    def devices(self) -> dict[str, DeviceParameter]:
        return {n: p for n, p in self.parameters.items() if isinstance(p, DeviceParameter)}

    @property
    def result(self) -> Any:
        """The annotation of what `as:` stores: `NoneType` for nothing, `Any` if none is given."""
        return type(None) if self.is_behaviour else self._hints.get("return", Any)


@overload
def skill(function: Callable[P, R], /) -> SkillDefinition[P, R]: ...
@overload
def skill(
    *, name: str | None = None, loads: Sequence[str] = (), extra: str | None = None
) -> Callable[[Callable[P, R]], SkillDefinition[P, R]]: ...
def skill(
    function: Callable[..., Any] | None = None,
    /,
    *,
    name: str | None = None,
    loads: Sequence[str] = (),
    extra: str | None = None,
) -> Any:
    """Make a `def` or an `async def` a leaf that missions can call by its name."""

    def define(function: Callable[..., Any]) -> SkillDefinition[..., Any]:
        if not callable(function):
            raise TypeError('@skill takes keywords only, as in @skill(name="...")')
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("a skill cannot yield; make it `async def` and `await next_tick()`")
        return SkillDefinition(name or function.__name__, function, loads, extra)

    return define if function is None else define(function)


def behaviour_leaf(name: str, behaviour: type) -> SkillDefinition[..., Any]:
    """Make a py_trees behaviour a leaf. Its constructor's parameters, but `name`, are its inputs.

    Assign the result to a variable of the module: `blink = behaviour_leaf("blink", Blink)`.
    """
    from py_trees.behaviour import Behaviour

    if not (isinstance(behaviour, type) and issubclass(behaviour, Behaviour)):
        raise TypeError(f"{behaviour!r} is not a subclass of py_trees' Behaviour")
    return SkillDefinition(name, behaviour)
