"""What the mission language knows of devices: names, kinds, state, and how to stop one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar


class Resource:
    """Base of every type that is bound to a skill's parameter at load.

    A parameter whose class sets `exclusive` holds the resource for as long as the skill runs.
    Its read-only base class (`ArmView` for `Arm`) leaves that false.
    """

    exclusive: ClassVar[bool] = False
    moves: ClassVar[bool] = False
    """Whether commanding it changes the physical cell, so that rules 1 and 6 apply."""

    name: str

    def halt(self) -> None:
        """Drop the current command and begin to brake. Never blocks; may be called again."""

    @property
    def at_rest(self) -> bool:
        """Whether braking is over."""
        return True


@dataclass(frozen=True, slots=True)
class Names:
    """Marks a text input as a name that one of the skill's resources must declare.

    `Annotated[str, Names("pose")]` accepts what is listed under `ResourceInfo.names["pose"]`.
    """

    group: str


@dataclass(frozen=True, slots=True)
class ResourceInfo:
    """What the checker is told of one resource, without connecting to it."""

    name: str
    kind: type[Resource]
    mount: str | None = None
    fields: Mapping[str, object] = field(default_factory=dict)
    """The attributes that expressions may read, each with its type annotation."""
    names: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
