"""The mistakes in a scene's furniture that show without building it in the simulator."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from sapwood.core.validation import Loc, Mistake, suggest
from sapwood.drivers.sim.object_specs import ObjectSpec
from sapwood.drivers.sim.script_specs import GoalSpec
from sapwood.perception.shapes.articulated.catalogue import CATEGORIES, DESIGN, generate_furniture

STATE = ("open", "part", "locked", "jams_at", "resistance")
"""The settings that a `model` takes too."""
TRIES = 12
"""Pieces that are drawn to learn which parts there can be."""


def furniture_mistakes(
    loc: Loc, item: ObjectSpec, objects: Mapping[str, ObjectSpec], goals: Sequence[GoalSpec]
) -> Iterator[Mistake]:
    shapes = item.shape.values if item.shape else ()
    if container := item.container:
        yield from _container_mistakes((*loc, "inside"), item, container, objects)
    useless = list(_useless_settings(loc, item, shapes))
    yield from useless
    kinds = [shape for shape in shapes if shape in CATEGORIES]
    if useless or not kinds or any(set(item.sizes) - set(CATEGORIES[k].sizes) for k in kinds):
        return
    try:
        parts = _possible_parts(item, kinds)
    except ValueError as error:
        cause, _, advice = str(error).partition("\n")
        yield Mistake((*loc, "shape"), cause, advice)
        return
    named: list[tuple[Loc, str | None]] = []
    named += [((*loc, "part"), part) for part in (item.part.values if item.part else ())]
    for index, goal in enumerate(goals):
        named += [(("goal", index, "part"), goal.part)] * (loc[-1] in (goal.opened, goal.closed))
    for name, other in objects.items():
        if other.container and other.container[0] == loc[-1]:
            named.append((("objects", name, "inside"), other.container[1]))
    for where, part in named:
        if part is not None and part not in parts:
            yield Mistake(where, f"{loc[-1]} has no part '{part}'", suggest(part, parts))


def _useless_settings(loc: Loc, item: ObjectSpec, shapes: tuple[str, ...]) -> Iterator[Mistake]:
    for key in item.given(*DESIGN, "handle_friction", *STATE):
        takers = [n for n, kind in CATEGORIES.items() if key not in DESIGN or key in kind.settings]
        advice = f"It is for {', '.join(takers)}{' and a `model`' if key in STATE else ''}."
        if lacking := [shape for shape in shapes if shape not in takers]:
            yield Mistake((*loc, key), f"the shape '{lacking[0]}' has no `{key}`", advice, True)
        elif not shapes and not (item.model and key in STATE):
            source = "model" if item.model else "mesh"
            yield Mistake((*loc, key), f"a `{source}` takes no `{key}`", advice, True)
    if item.part and not item.open:
        cause = "`part` names the part that starts open"
        yield Mistake((*loc, "part"), cause, "Add `open: 50 %`, or remove it.", True)
    if CATEGORIES.keys() & shapes:
        for key in sorted({"scale", "up", "density", "on"} & item.model_fields_set):
            yield Mistake((*loc, key), f"generated furniture takes no `{key}`", "Remove it.", True)


def _container_mistakes(
    loc: Loc, item: ObjectSpec, container: tuple[str, str | None], objects: Mapping[str, ObjectSpec]
) -> Iterator[Mistake]:
    name, part = container
    if item.on or item.soft:
        yield Mistake(loc, "an object that is soft or on an arm takes no `inside`", "Remove it.")
    elif (other := objects.get(name)) is None:
        yield Mistake(loc, f"unknown object '{name}'", suggest(name, objects))
    elif other.count or other.inside or other.hidden or other.soft or other.on:
        advice = "Name one without `count`, `inside`, `hidden`, `soft` or `on`."
        yield Mistake(loc, f"nothing can start inside '{name}'", advice)
    elif part and not (other.shape and CATEGORIES.keys() >= {*other.shape.values}):
        advice = f"Write `inside: {name}`, with a `pose` from the middle of its footprint."
        yield Mistake(loc, "`inside` takes a part only of generated furniture", advice)


def _possible_parts(item: ObjectSpec, kinds: Sequence[str]) -> list[str]:
    """Raises `ValueError` if the most cramped piece that the settings allow cannot be built."""
    chances = item.sizes | item.given(*DESIGN)
    cramped: dict[str, Any] = {
        k: (max if k in DESIGN else min)(c.values) for k, c in chances.items()
    }
    rng, names = np.random.default_rng(0), set[str]()
    for kind in kinds:
        generate_furniture(kind, rng, **cramped)
        for _ in range(TRIES):
            drawn: dict[str, Any] = {key: chance.draw(rng) for key, chance in chances.items()}
            drawn["handle"] = "none"
            names |= {part.name for part in generate_furniture(kind, rng, **drawn).parts}
    return sorted(names)
