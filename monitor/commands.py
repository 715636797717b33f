"""What a page may ask of a run. Anything else ends its connection, and never reaches the run."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter


class _Command(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Plain(_Command):
    action: Literal["start", "pause", "stop"]


class GoOn(_Command):
    action: Literal["continue", "step"]
    request: int
    """The number of the hold that the operator was shown, so that it counts for no other."""


class Answer(_Command):
    action: Literal["answer"]
    prompt: int
    text: str


class Speed(_Command):
    action: Literal["speed"]
    speed: Annotated[float, Field(ge=0.1, le=100)] | Literal[0]
    """Of a simulation, as a multiple of real time. Zero is as fast as it goes."""


class Breakpoint(_Command):
    action: Literal["breakpoint"]
    node: int
    on: bool


Command = Plain | GoOn | Answer | Speed | Breakpoint
COMMAND: TypeAdapter[Command] = TypeAdapter(Annotated[Command, Field(discriminator="action")])
