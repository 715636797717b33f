"""A test file, as it is written."""

from __future__ import annotations

from collections import Counter
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, StrictBool, StrictInt, model_validator

from sapwood.core.units import Duration, Number
from sapwood.core.validation import Spec, suggest
from sapwood.drivers.sim.script_specs import Delay, EventSpec, Text
from sapwood.trees.result import Outcome

MAX_SEEDS = 10_000
_WORDS: dict[str, dict[str, object]] = {
    "succeed": {},
    "fail": {"fail": "its stub fails"},
    "hang": {"hang": True},
    "real": {"real": True},
}


class Reply(Spec):
    """What one call of a stub does. With no `fail`, `code`, `error` or `hang`, it succeeds."""

    result: Any = Field(None, description="What `as` stores. Give only the fields that are read.")
    takes: Delay = Field(0.0, description="How long it runs.")
    fail: Text | None = Field(None, description="The reason for which it fails.")
    code: Text | None = Field(None, description="The failure's code.")
    error: Text | None = Field(None, description="An error, which ends the run.")
    hang: StrictBool = Field(False, description="It runs until it is stopped.")
    real: StrictBool = Field(False, description="It is not stubbed after all.")
    readings: dict[str, Any] = Field({}, description="Devices' fields that change as it ends.")

    @model_validator(mode="after")
    def _one_end(self) -> Self:
        given = {"fail" if key == "code" else key for key in self.model_fields_set}
        ends = sorted(given & {"result", "fail", "error", "hang", "real"})
        if len(ends) > 1:
            raise ValueError(
                f"this stub has both `{ends[0]}` and `{ends[1]}`\n"
                "For one call after another, make a list of them."
            )
        return self


def _spelt_out(value: object) -> object:
    if isinstance(value, str) and value not in _WORDS:
        advice = suggest(value, _WORDS)
        raise ValueError(f"unknown stub '{value}'\n{advice} For a result, write {{result: ...}}.")
    return _WORDS[value] if isinstance(value, str) else {} if value is None else value


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


_Word = Literal["succeed", "fail", "hang", "real"]
_Reply = Annotated[Reply, BeforeValidator(_spelt_out, json_schema_input_type=Reply | _Word)]
Replies = Annotated[
    list[_Reply],
    Field(min_length=1),
    BeforeValidator(_listed, json_schema_input_type=list[_Reply] | _Reply),
]
Texts = Annotated[list[Text], BeforeValidator(_listed, json_schema_input_type=list[str] | str)]


class Expected(Spec):
    """All of these must hold. A step is named by its skill, its subtree or its `name`."""

    outcome: Outcome | None = Field(None, description="By default, success.")
    code: Text | None = Field(None, description="The failure's code.")
    reason: Text | None = Field(None, description="Part of the failure's reason.")
    goal: StrictBool | None = Field(None, description="Whether the scene's goal is met.")
    order: Texts = Field([], description="Steps that start in this order, among others.")
    steps: Texts | None = Field(None, description="Every skill that starts, in order.")
    never: Texts = Field([], description="Steps that do not start.")
    calls: dict[Text, Annotated[StrictInt, Field(ge=0)]] = Field({}, description="How many starts.")
    log: Texts = Field([], description="Parts of log lines, in order.")
    metrics: dict[str, Any] = Field({}, description="The last value of each.")
    within: Delay | None = Field(None, description="The most mission time that it may take.")
    success_rate: Annotated[Number, Field(gt=0, le=1)] = Field(
        1.0, description="The share of the seeds for which all the rest must hold."
    )


class Setting(Spec):
    """What a file gives to all of its tests, and each test can change."""

    description: str = ""
    cell: str | None = None
    scene: str | None = None
    params: dict[str, Any] = Field({}, description="The mission's parameters.")
    stubs: dict[Text, Replies] = Field({}, description="By skill, subtree or `name`.")
    others: Replies | None = Field(None, description="The stub of every skill that has none.")
    readings: dict[str, Any] = Field({}, description="Devices' fields, such as arm.force.")
    events: tuple[EventSpec, ...] = Field((), description="As in a scene.")
    seed: Annotated[StrictInt, Field(ge=0)] = Field(0, description="The first seed.")
    seeds: Annotated[StrictInt, Field(ge=1, le=MAX_SEEDS)] = Field(1, description="How many.")
    time_limit: Annotated[Duration, Field(gt=0)] | None = None
    physics: StrictBool | None = Field(None, description="By default, only if it is needed.")

    @model_validator(mode="before")
    @classmethod
    def _empty_sections(cls, data: Any) -> Any:
        if not isinstance(data, dict | None):
            return data
        return {
            key: value
            for key, value in (data or {}).items()
            if value is not None or key not in cls.model_fields
        }


def _distinct(tests: object) -> object:
    """`1` and `"1"` are two keys, but one name, and the first test would be lost."""
    names = Counter(map(str, tests)) if isinstance(tests, dict) else Counter()
    if twice := [name for name, count in names.items() if count > 1]:
        raise ValueError(f"two tests are called '{twice[0]}'\nRename one.")
    return tests


class CaseSpec(Setting):
    expect: Expected = Field(default_factory=lambda: Expected.model_validate({}))


class FileSpec(Setting):
    version: Literal[1] = 1
    mission: str = Field(description="A path from this file, or the name of a shipped mission.")
    tests: Annotated[dict[Text, CaseSpec], Field(min_length=1), BeforeValidator(_distinct)]
