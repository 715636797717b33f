"""What a scene may say about things that open."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field, StrictBool, StrictInt

from sapwood.core.units import Force, Number
from sapwood.core.validation import Spec
from sapwood.drivers.sim.chance import Chance
from sapwood.perception.shapes.articulated.furniture import HandleKind, Hinge


def _share(value: float) -> float:
    if not 0 <= value <= 1:
        raise ValueError(f"{value:g} is not a share of the travel\nWrite 0 % to 100 %, or 0 to 1.")
    return value


Share = Annotated[Number, AfterValidator(_share)]


class FurnitureSettings(Spec):
    parts: Chance[Annotated[StrictInt, Field(ge=1, le=8)]] | None = None
    """How many doors or drawers."""
    hinge: Chance[Hinge] | None = None
    handle: Chance[HandleKind] | None = None
    shelves: Chance[Annotated[StrictInt, Field(ge=0, le=8)]] | None = None
    handle_friction: Chance[Annotated[Number, Field(ge=0.001, le=3)]] | None = None
    open: Chance[Share] | None = None
    part: Chance[str] | None = None
    """The part that starts `open`. Without it, one is drawn."""
    locked: Chance[StrictBool] | None = None
    jams_at: Chance[Share] | None = None
    resistance: Chance[Annotated[Force, Field(ge=0, le=1000)]] | None = None

    def given(self, *keys: str) -> dict[str, Chance[Any]]:
        return {key: getattr(self, key) for key in keys if getattr(self, key)}
