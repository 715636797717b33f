"""The mistakes in a scene that show against its cell, without reading a mesh."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING, Literal

from sapwood.core.validation import Loc, Mistake, suggest
from sapwood.drivers.cell import Cell
from sapwood.drivers.sim.approach_specs import Facing
from sapwood.drivers.sim.furniture_checks import furniture_mistakes
from sapwood.drivers.sim.object_specs import MAX_OBJECTS, ObjectSpec
from sapwood.drivers.sim.script_specs import FAULT_DEVICES, EventSpec, GoalSpec
from sapwood.drivers.sim.soft_specs import MAX_SOFT_OBJECTS, SOFT_SIZES
from sapwood.perception.shapes.articulated.catalogue import CATEGORIES
from sapwood.perception.shapes.catalogue import SHAPES

if TYPE_CHECKING:
    from sapwood.drivers.sim.scene import SceneSpec


def signals(cell: Cell, direction: Literal["inputs", "outputs"]) -> dict[str, tuple[str, int]]:
    """The device and pin of each signal: by `io.name`, and by `name` where that is unique."""
    found: dict[str, list[tuple[str, int]]] = {}
    for device, io in cell.ios.items():
        outputs = {name: output.pin for name, output in io.outputs.items()}
        for name, pin in (io.inputs if direction == "inputs" else outputs).items():
            for spelling in (name, f"{device}.{name}"):
                found.setdefault(spelling, []).append((device, pin))
    return {name: places[0] for name, places in found.items() if len(places) == 1}


def scene_mistakes(spec: SceneSpec, cell: Cell) -> Iterator[Mistake]:
    for name, item in spec.objects.items():
        yield from _object_mistakes(name, item, spec, cell)
    if sum(max(o.count.values) if o.count else 1 for o in spec.objects.values()) > MAX_OBJECTS:
        yield Mistake(("objects",), f"more than {MAX_OBJECTS} objects", "Use fewer.", at_key=True)
    if sum(bool(item.soft) for item in spec.objects.values()) > MAX_SOFT_OBJECTS:
        yield Mistake(
            ("objects",), f"more than {MAX_SOFT_OBJECTS} soft objects", "Use fewer.", True
        )
    yield from _unknown_keys(("inputs",), spec.inputs, signals(cell, "inputs"), "input")
    yield from _unknown_keys(("cameras",), spec.cameras, cell.cameras, "camera")
    yield from _unknown_keys(("bases",), spec.bases, cell.bases, "base")
    for name, base in spec.bases.items():
        around = base.start.around if base.start else None
        yield from _unknown(("bases", name, "start", "around"), around, _rigid(spec), "object")
    for index, event in enumerate(spec.events):
        yield from event_mistakes(("events", index), event, spec, cell)
    for index, goal in enumerate(spec.goal):
        yield from _goal_mistakes(("goal", index), goal, spec, cell)


def _object_mistakes(name: str, item: ObjectSpec, spec: SceneSpec, cell: Cell) -> Iterator[Mistake]:
    loc = ("objects", name)
    if name in cell.devices:
        yield Mistake(loc, f"the cell has a device called '{name}'", "Rename this object.", True)
    if item.pose is None and not item.inside and name not in cell.obstacles:
        yield Mistake(loc, f"'{name}' has no place", "Add `pose: {xyz: [0.5, 0, 0]}`.", True)
    yield from _unknown((*loc, "on"), item.on, cell.arms, "arm")
    staged = any(event.subject in {name, *_copies(name, item)} for event in spec.events)
    if item.on and (item.model or item.hidden or staged):
        cause = "an object on an arm cannot be a `model`, be hidden or be moved by an event"
        yield Mistake((*loc, "on"), cause, "Remove `on`.", True)
    for twin in _copies(name, item) & spec.objects.keys():
        cause = f"'{twin}' is also the name of a copy of '{name}'"
        yield Mistake(("objects", twin), cause, "Rename it.", True)
    yield from _softness_mistakes(loc, item, name in cell.obstacles)
    yield from furniture_mistakes(loc, item, spec.objects, spec.goal)
    sizes_of = {shape: kind.sizes for shape, kind in SHAPES.items()}
    sizes_of |= {shape: kind.sizes for shape, kind in CATEGORIES.items()}
    sizes_of = {**sizes_of, **SOFT_SIZES} if item.soft else {**SOFT_SIZES, **sizes_of}
    for size in item.sizes:
        where = (*loc, size if getattr(item, size) else "size")
        if item.shape is None:
            yield Mistake(where, f"only a `shape` takes `{where[-1]}`", "Use `scale`.", True)
            break
        if lacking := [shape for shape in item.shape.values if size not in sizes_of[shape]]:
            sizes = ", ".join(sizes_of[lacking[0]]) or "none; it draws its own"
            cause = f"the shape '{lacking[0]}' has no `{size}`"
            yield Mistake(where, cause, f"Its sizes are: {sizes}.", True)
            break
    if item.model and item.density:
        cause = "a `model` takes no `density`"
        yield Mistake((*loc, "density"), cause, "Set it in the file.", True)


def _softness_mistakes(loc: Loc, item: ObjectSpec, is_obstacle: bool) -> Iterator[Mistake]:
    for shape in item.shape.values if item.shape else ():
        if item.soft and shape not in SOFT_SIZES:
            yield Mistake(
                (*loc, "shape"), f"a '{shape}' cannot be soft", suggest(shape, SOFT_SIZES)
            )
        elif not item.soft and shape not in SHAPES and shape not in CATEGORIES:
            advice = "Add `soft: {young: 5 kPa}`."
            yield Mistake((*loc, "shape"), f"a '{shape}' is always soft", advice)
    if item.soft:
        refused = {
            "model",
            "on",
            "fixed",
            "hidden",
            "count",
            "marker",
            *(("scale", "up") if item.shape else ()),
        }
        for key in sorted(refused & item.model_fields_set):
            yield Mistake((*loc, key), f"this soft object takes no `{key}`", "Remove it.", True)
        if is_obstacle:
            yield Mistake(
                loc, "an obstacle of the cell cannot be soft", "Rename this object.", True
            )


def event_mistakes(loc: Loc, event: EventSpec, spec: SceneSpec, cell: Cell) -> Iterator[Mistake]:
    yield from _unknown_keys((*loc, "when"), event.when, signals(cell, "outputs"), "output")
    yield from _unknown_keys((*loc, "set_input"), event.set_input, signals(cell, "inputs"), "input")
    objects = _object_names(spec)
    if event.subject in _soft_names(spec):
        yield Mistake((*loc, event.kind), "an event cannot act on a soft object", "Remove it.")
    yield from _unknown((*loc, event.kind), event.hide or event.show, objects, "object")
    yield from _unknown((*loc, "gripped"), event.gripped, objects, "object")
    if event.move:
        yield from _unknown((*loc, "move", "object"), event.move.object, objects, "object")
    if event.carry:
        where, item = (*loc, "carry", "object"), spec.objects.get(event.carry.object)
        yield from _unknown(where, event.carry.object, spec.objects, "object")
        if item and (not item.fixed or item.hidden):
            cause = "only an object that is fixed, and there from the start, can be carried"
            yield Mistake(where, cause, "Give it `fixed: true`, and no `hidden`.")
    if event.fault or event.speed_slider:
        kinds = FAULT_DEVICES[event.fault] if event.fault else ("arms",)
        fitting = [name for kind in kinds for name in getattr(cell, kind)]
        what = f"device for {event.fault or event.kind}:"
        yield from _unknown((*loc, "device"), event.device, fitting, what)
        if not fitting and not event.device:
            cause = f"the cell has no {' or '.join(kinds)} for this event to act on"
            yield Mistake((*loc, event.kind), cause, "Remove the event.")


def _goal_mistakes(loc: Loc, goal: GoalSpec, spec: SceneSpec, cell: Cell) -> Iterator[Mistake]:
    where, value = (*loc, goal.kind), getattr(goal, goal.kind)
    objects = _object_names(spec)
    places = {*objects, *cell.obstacles, *(cell.regions if goal.inside else ())}
    yield from _unknown((*loc, "arm"), goal.arm, cell.arms, "arm")
    named = value if isinstance(value, tuple) else (value,)
    if goal.soft:
        for name in goal.soft.objects:
            yield from _unknown(where, name, _soft_names(spec), "soft object")
        if goal.wrapped:
            shapes = {name: item.shape for name, item in spec.objects.items() if not item.soft}
            round_ones = [
                n for n, shape in shapes.items() if shape and shape.values == ("cylinder",)
            ]
            yield from _unknown((*where, "around"), goal.wrapped.around, round_ones, "cylinder")
        for index, name in enumerate(goal.shaped.cameras if goal.shaped else ()):
            yield from _unknown((*where, "cameras", index), name, cell.cameras, "camera")
        if goal.shaped and not cell.cameras:
            yield Mistake(where, "the cell has no cameras", "Remove this goal.", True)
    elif goal.facing:
        yield from _facing_mistakes(where, goal.facing, spec)
    elif goal.touches_only is not None:
        for index, name in enumerate(goal.touches_only):
            yield from _unknown((*where, index), name, objects, "object")
    elif any(isinstance(name, str) and name in _soft_names(spec) for name in named):
        yield Mistake(where, f"`{goal.kind}` is not for soft objects", "Use `shaped`.", True)
    elif goal.output is not None:
        yield from _unknown_keys(where, goal.output, signals(cell, "outputs"), "output")
    elif isinstance(value, tuple):
        yield from _unknown((*where, 0), value[0], objects, "object")
        yield from _unknown((*where, 1), value[1], places, "object")
        if isinstance(value[1], str) and value[0] == value[1]:
            yield Mistake(where, f"'{value[0]}' is named twice", "Name two different objects.")
    else:
        yield from _unknown(where, value, places if goal.kind == "tool_near" else objects, "object")
    needed = {"held": "grippers", "tool_near": "arms", "facing": "arms"}.get(goal.kind)
    if needed and not getattr(cell, needed):
        yield Mistake(where, f"the cell has no {needed}", "Remove this goal.", True)


def _facing_mistakes(loc: Loc, goal: Facing, spec: SceneSpec) -> Iterator[Mistake]:
    yield from _unknown((*loc, "object"), goal.object, _rigid(spec), "object")
    if goal.marker and (item := spec.objects.get(goal.object)) and not item.marker:
        yield Mistake((*loc, "marker"), f"'{goal.object}' has no marker", "Give it a `marker`.")


def _rigid(spec: SceneSpec) -> set[str]:
    """The rigid objects of which there is exactly one."""
    return {name for name, item in spec.objects.items() if not (item.soft or item.count)}


def _copies(name: str, item: ObjectSpec) -> set[str]:
    return {f"{name}_{n + 1}" for n in range(max(item.count.values) if item.count else 0)}


def _soft_names(spec: SceneSpec) -> set[str]:
    return {name for name, item in spec.objects.items() if item.soft}


def _object_names(spec: SceneSpec) -> set[str]:
    return set(spec.objects).union(*(_copies(*pair) for pair in spec.objects.items()))


def _unknown(loc: Loc, name: object, known: Collection[str], what: str) -> Iterator[Mistake]:
    if isinstance(name, str) and name not in known:
        yield Mistake(loc, f"unknown {what} '{name}'", suggest(name, known))


def _unknown_keys(
    loc: Loc, mapping: Mapping[str, object] | None, known: Collection[str], what: str
) -> Iterator[Mistake]:
    for name in mapping or ():
        if name not in known:
            yield Mistake((*loc, name), f"unknown {what} '{name}'", suggest(name, known), True)
