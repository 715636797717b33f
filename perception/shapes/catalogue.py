"""The shapes that a scene can name."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass

from sapwood.perception.shapes import board, household, printed, solids
from sapwood.perception.shapes.shape import Shape

DENSITY = 600.0
"""In kg/m^3, about that of wood, or of a full package."""
CERAMIC = 2000.0


@dataclass(frozen=True, slots=True)
class ShapeKind:
    generate: Callable[..., Shape]
    """Takes a random generator, and sizes by name."""
    density: float = DENSITY
    colour: tuple[int, int, int] | None = None
    """None for a colour that is drawn for each trial."""

    @property
    def sizes(self) -> tuple[str, ...]:
        return tuple(inspect.signature(self.generate).parameters)[1:]


SHAPES = {
    "box": ShapeKind(solids.box),
    "cylinder": ShapeKind(solids.cylinder),
    "sphere": ShapeKind(solids.sphere),
    "capsule": ShapeKind(solids.capsule),
    "random": ShapeKind(solids.random_part),
    "bin": ShapeKind(solids.open_bin, 950.0, (74, 96, 128)),
    "mug": ShapeKind(household.mug, CERAMIC),
    "rack": ShapeKind(household.rack, colour=(140, 96, 58)),
    "bowl": ShapeKind(household.bowl, CERAMIC),
    "bottle": ShapeKind(household.bottle),
    "open_box": ShapeKind(household.open_box, colour=(176, 132, 84)),
    "board": ShapeKind(board.board),
    "carton": ShapeKind(printed.carton, 300.0),
}
