"""What a skill is told to look for. Checking it imports nothing heavy."""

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
    from sapwood.perception.pose.files import FORMAT, SUFFIX, find_model

    path = find_model(find_file(value, info) if value.endswith(SUFFIX) else value)
    FORMAT.read(path)
    return str(path.resolve()) if value.endswith(SUFFIX) else value


Sought: TypeAlias = Annotated[
    Marker | str, PlainValidator(_sought, json_schema_input_type=Marker | str)
]
"""A marker, a shipped pose model's name, or a file that `sapwood train pose` made."""
