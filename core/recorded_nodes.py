"""A mission's tree as plain data, which is how a record holds it."""

from dataclasses import dataclass, field
from typing import Any

from sapwood.core.problems import Position


@dataclass(frozen=True, slots=True)
class RecordedNode:
    """One node of the tree. All of its text is the user's own, so escape it before drawing it."""

    id: int
    label: str
    position: Position
    children: tuple[tuple[str, int], ...]
    """The role (`finally`, `case red`, or empty for an ordinary child) and id of each."""
    kind: str = ""
    """`skill`, `subtree`, or a word of the language such as `sequence`. Empty in format 1."""
    name: str = ""
    """The skill's or subtree's name, or else the same as `kind`."""
    detail: str = ""
    modifiers: tuple[str, ...] = ()
    wrapped: bool = False
    """Whether each attempt has `inner` events."""
    constants: dict[str, Any] = field(default_factory=dict)
    """Snapshots of the inputs that were known at load. A CALLED event has the others."""
    devices: dict[str, str | tuple[str, ...] | None] = field(default_factory=dict)
