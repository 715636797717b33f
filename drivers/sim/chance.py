"""A value in a scene that may differ from trial to trial."""

from __future__ import annotations

from typing import Any, Generic, TypeVar, cast, get_args

import numpy as np
from pydantic import GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema

T = TypeVar("T")


class Chance(Generic[T]):
    """Written as a plain value, as `{between: [low, high]}` or as `{one_of: [a, b, c]}`."""

    # Not a dataclass: pydantic passes over the schema hook of a generic one.
    def __init__(self, values: tuple[T, ...], between: bool = False) -> None:
        self.values, self.between = values, between

    @property
    def varies(self) -> bool:
        return len(self.values) > 1

    def draw(self, rng: np.random.Generator) -> T:
        if not self.between:
            return self.values[rng.integers(len(self.values)) if self.varies else 0]
        low, high = cast(tuple[float, float], self.values)
        if isinstance(low, int):
            return cast(T, int(rng.integers(low, int(high), endpoint=True)))
        return cast(T, rng.uniform(low, high))

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        value = handler.generate_schema(get_args(source)[0])
        values = core_schema.typed_dict_field(core_schema.list_schema(value), required=False)
        written = core_schema.typed_dict_schema(
            {"between": values, "one_of": values}, extra_behavior="forbid"
        )
        return core_schema.tagged_union_schema(
            {
                "plain": core_schema.no_info_after_validator_function(lambda v: cls((v,)), value),
                "drawn": core_schema.no_info_after_validator_function(
                    _drawn, core_schema.no_info_before_validator_function(_one_key, written)
                ),
            },
            lambda data: "drawn" if isinstance(data, dict) else "plain",
        )


def _one_key(data: dict[str, object]) -> dict[str, object]:
    if list(data) not in (["between"], ["one_of"]):
        raise ValueError(
            f"a random value has one key, `between` or `one_of`, but this has {list(data)}\n"
            "Write {between: [low, high]} or {one_of: [a, b, c]}."
        )
    return data


def _drawn(written: dict[str, list[Any]]) -> Chance[Any]:
    ((key, values),) = written.items()
    if key == "one_of":
        if not values:
            raise ValueError("`one_of` has nothing to choose from\nWrite {one_of: [a, b, c]}.")
        return Chance(tuple(values))
    if len(values) != 2 or not all(isinstance(value, int | float) for value in values):
        raise ValueError(
            "`between` takes two numbers\nWrite {between: [low, high]}, or use one_of."
        )
    return Chance(tuple(sorted(values)), between=True)
