"""A scene's events and goals, as they are written."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, StrictBool, model_validator

from sapwood.core.units import Angle, Duration, Force, Length, Number, Point, Quantity
from sapwood.core.validation import Spec
from sapwood.drivers.sim.approach_specs import Carry, Facing
from sapwood.drivers.sim.chance import Chance
from sapwood.drivers.sim.furniture_specs import Share
from sapwood.drivers.sim.object_specs import PoseChance
from sapwood.drivers.sim.soft_specs import Shaped, SoftGoal
from sapwood.drivers.sim.surgical_specs import Connected, Retracted, Wrapped

FaultKind = Literal[
    "protective_stop", "emergency_stop", "stale_state", "unplugged", "frozen", "grip_slip"
]
FAULT_DEVICES: dict[FaultKind, tuple[str, ...]] = {
    "protective_stop": ("arms", "bases"),
    "emergency_stop": ("arms", "bases"),
    "stale_state": ("arms", "bases", "grippers", "ios"),
    "unplugged": ("cameras",),
    "frozen": ("cameras",),
    "grip_slip": ("grippers",),
}
"""The kinds of device that each fault can strike, as a cell lists them."""
GOAL_OPTIONS = {
    "within": ("near", "tool_near", "upright", "closed"),
    "arm": ("tool_near",),
    "by": ("opened",),
    "part": ("opened", "closed"),
}
"""The goals that take each option."""

Delay = Annotated[Duration, Field(ge=0)]
Text = Annotated[str, BeforeValidator(lambda v: str(v) if type(v) in (int, float) else v)]


class OneKind(Spec):
    """A mapping that has exactly one of the keys in `KINDS`."""

    KINDS: ClassVar[tuple[str, ...]]

    @property
    def kind(self) -> str:
        return next(kind for kind in self.KINDS if getattr(self, kind) is not None)

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        given = [kind for kind in self.KINDS if getattr(self, kind) is not None]
        if len(given) > 1:
            raise ValueError(
                f"this item has both `{given[0]}` and `{given[1]}`\nMake each an item of its own."
            )
        if not given:
            raise ValueError(f"this item is incomplete\nAdd one of: {', '.join(self.KINDS)}.")
        return self


@dataclass(frozen=True, slots=True)
class OperatorAction:
    kind: Literal["pause", "acknowledge", "stop", "answer"]
    text: str = ""
    """The answer."""


class Move(Spec):
    object: str
    to: PoseChance


class EventSpec(OneKind):
    KINDS = (
        *("set_input", "move", "carry", "hide", "show"),
        *("fault", "speed_slider", "operator", "answer"),
    )

    at: Chance[Delay] | None = None
    every: Chance[Annotated[Duration, Field(ge=0.01)]] | None = None
    when: Annotated[dict[str, StrictBool], Field(min_length=1)] | None = None
    """Outputs, and the values that they must change to."""
    gripped: str | None = None
    """An object. The event happens once, when a gripper first squeezes it."""
    after: Chance[Delay] | None = None

    set_input: dict[str, StrictBool] | None = None
    move: Move | None = None
    carry: Carry | None = None
    hide: str | None = None
    show: str | None = None
    fault: FaultKind | None = None
    speed_slider: Chance[Annotated[Number, Field(ge=0, le=1)]] | None = None
    device: str | None = None
    """The device that `fault` or `speed_slider` acts on. Without it, all that fit."""
    operator: Literal["pause", "acknowledge", "stop"] | None = None
    answer: Text | None = None

    @property
    def subject(self) -> str | None:
        """The object that it moves, hides or shows."""
        moved = self.move or self.carry
        return moved.object if moved else self.hide or self.show

    @property
    def action(self) -> OperatorAction | None:
        """What the operator does, if it is that kind of event."""
        if self.answer is not None:
            return OperatorAction("answer", self.answer)
        return OperatorAction(self.operator) if self.operator else None

    @model_validator(mode="after")
    def _one_trigger(self) -> Self:
        if [bool(self.at or self.every), bool(self.when), bool(self.gripped)].count(True) != 1:
            raise ValueError(
                "an event needs either a time or an output to wait for, or a grip\n"
                "Give it `at: 5 s`, `every: 20 s` or both, or else `when: {start: true}` or "
                "`gripped: part`."
            )
        if self.after and (self.at or self.every):
            raise ValueError("`after` is the delay that follows `when`\nAdd the delay to `at`.")
        if self.device and self.kind not in ("fault", "speed_slider"):
            raise ValueError(f"`{self.kind}` takes no `device`\nRemove it.")
        return self


class GoalSpec(OneKind):
    KINDS = (
        *("inside", "on", "hanging", "near", "upright", "held", "lifted", "tool_near", "output"),
        *("shaped", "retracted", "connected", "wrapped"),
        *("facing", "touches_only", "opened", "closed", "released", "gentle"),
    )

    inside: tuple[str, str] | None = None
    on: tuple[str, str] | None = None
    hanging: tuple[str, str] | None = None
    near: tuple[str, str | Point] | None = None
    upright: str | None = None
    held: str | None = None
    lifted: tuple[str, Length] | None = None
    tool_near: str | Point | None = None
    output: dict[str, StrictBool] | None = None
    shaped: Shaped | None = None
    retracted: Retracted | None = None
    connected: Connected | None = None
    wrapped: Wrapped | None = None
    facing: Facing | None = None
    touches_only: tuple[str, ...] | None = None
    """The objects that a gripper may touch. No robot touches anything else, all through the run."""
    opened: str | None = None
    closed: str | None = None
    released: str | None = None
    gentle: tuple[str, Annotated[Force, Field(gt=0)]] | None = None
    """An object, and the most force that the robots may put on it."""
    by: Annotated[Share, Field(gt=0)] | None = None
    """The share of its travel by which a part must be `opened`."""
    part: str | None = None
    """The one that `opened` or `closed` is about."""
    within: Annotated[float, Field(gt=0)] | None = None
    """An angle for `upright`, and a distance for `near`, `tool_near` and `closed`."""
    arm: str | None = None
    """The arm that `tool_near` is about. Without it, any."""

    @property
    def watched(self) -> bool:
        """Whether it is judged from the whole run."""
        return self.kind in ("facing", "touches_only", "gentle")

    @property
    def soft(self) -> SoftGoal | None:
        """What it asks, if it is about soft objects."""
        value = getattr(self, self.kind)
        return value if isinstance(value, SoftGoal) else None

    @model_validator(mode="before")
    @classmethod
    def _read_within(cls, data: Any) -> Any:
        if not isinstance(data, dict) or data.get("within") is None:
            return data
        unit: Any = Angle if "upright" in data else Length
        quantity: Quantity = unit.__metadata__[0]
        return data | {"within": quantity.read(data["within"])}

    @model_validator(mode="after")
    def _fitting_options(self) -> Self:
        for option, kinds in GOAL_OPTIONS.items():
            if getattr(self, option) and self.kind not in kinds:
                raise ValueError(f"`{self.kind}` takes no `{option}`\nRemove it.")
        return self
