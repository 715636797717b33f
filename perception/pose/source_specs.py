"""What a skill is told to look for. Checking it imports nothing heavy."""

from contextlib import suppress
from typing import Annotated, Any, TypeAlias

from pydantic import PlainValidator, ValidationInfo

from sapwood.core.validation import describe, find_file
from sapwood.perception.pose.marker_specs import Marker


def _sought(value: Any, info: ValidationInfo) -> Marker | str:
    if isinstance(value, Marker | dict):
        return Marker.model_validate(value, context=info.context)
    if not isinstance(value, str):
        raise ValueError(
            f"expected a pose model or a marker, not {describe(value)}\n"
            "Write a model's name or file, or a marker like {id: 3, size: 8 cm}."
        )
    from sapwood.perception.pose.files import FORMAT, SHIPPED, SUFFIX, find_model

    if not (SHIPPED / f"{value}{SUFFIX}").is_file():
        with suppress(ValueError):  # That is where `sapwood train pose` puts a model.
            value = str(find_file(f"models/{value}{SUFFIX}", info).resolve())
    path = find_model(find_file(value, info) if value.endswith(SUFFIX) else value)
    FORMAT.read(path)
    return str(path.resolve()) if value.endswith(SUFFIX) else value


Sought: TypeAlias = Annotated[
    Marker | str, PlainValidator(_sought, json_schema_input_type=Marker | str)
]
"""A marker, a pose model's file, or the name of one that is shipped or is in `models/`."""
