"""The categories of furniture, and the one call that makes a piece."""

import inspect
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

from numpy.random import Generator

from sapwood.core.validation import suggest
from sapwood.perception.shapes.articulated import appliances, cases, vessels
from sapwood.perception.shapes.articulated.furniture import Furniture

DESIGN = ("parts", "hinge", "handle", "shelves")
"""The settings, besides sizes, that only some categories take."""


@dataclass(frozen=True, slots=True)
class Category:
    build: Callable[..., Furniture]
    resistance: tuple[float, float]
    """The usual range, in newtons."""

    @property
    def settings(self) -> tuple[str, ...]:
        return tuple(inspect.signature(self.build).parameters)[1:]

    @property
    def sizes(self) -> tuple[str, ...]:
        return tuple(name for name in self.settings if name not in DESIGN)


CATEGORIES = {
    "cabinet": Category(cases.cabinet, (1.0, 8.0)),
    "drawers": Category(cases.drawers, (2.0, 12.0)),
    "microwave": Category(appliances.microwave, (1.5, 8.0)),
    "refrigerator": Category(appliances.refrigerator, (3.0, 12.0)),
    "kettle": Category(vessels.kettle, (1.0, 4.0)),
    "washing_machine": Category(appliances.washing_machine, (1.5, 8.0)),
    "pot": Category(vessels.pot, (2.0, 7.0)),
    "safe": Category(appliances.safe, (3.0, 12.0)),
}
HELD_OUT = ("washing_machine", "pot", "safe")
"""The categories that no shipped model is trained on."""
SEEN = tuple(name for name in CATEGORIES if name not in HELD_OUT)


def generate_furniture(
    category: str,
    rng: Generator,
    *,
    open: float = 0.0,
    part: str | None = None,
    locked: bool = False,
    resistance: float | None = None,
    handle_friction: float | None = None,
    **settings: object,
) -> Furniture:
    """Draws whatever is not given. Raises `ValueError("cause\\nsuggestion")`.

    One part starts `open` by that share of its travel: `part`, or else one that is drawn.
    """
    kind = CATEGORIES[category]
    furniture = kind.build(rng, **settings)
    usual = rng.uniform(*kind.resistance)
    ajar = chosen_part([each.name for each in furniture.parts], part, rng)
    parts = [
        replace(
            each,
            start=open * each.travel if each.name == ajar else 0.0,
            locked=locked,
            resistance=usual if resistance is None else resistance,
            handle=each.handle and replace(each.handle, friction=handle_friction),
        )
        for each in furniture.parts
    ]
    return replace(furniture, parts=tuple(parts))


def chosen_part(names: Collection[str], name: str | None, rng: Generator) -> str:
    """The part of that name, or else one that is drawn."""
    if name is not None and name not in names:
        raise ValueError(f"it has no part '{name}'\n{suggest(name, names)}")
    return name or list(names)[rng.integers(len(names))]
