"""What a skill is told to look for. Checking it imports nothing heavy."""

from pathlib import Path
from typing import Annotated, Any, TypeAlias

from pydantic import PlainValidator, ValidationInfo

from sapwood.core.validation import describe
from sapwood.perception.pose.marker_specs import Marker


def _sought(value: Any, info: ValidationInfo) -> Marker | str:
    if isinstance(value, Marker | dict):
        return Marker.model_validate(value, context=info.context)
    if not isinstance(value, str):
        raise ValueError(
            f"expected a pose model or a marker, not {describe(value)}\n"
            "Write a model's name or file, or a marker like {id: 3, size: 8 cm}."
        )
    from sapwood.perception.pose.files import POSE_MODELS

    path = Path(POSE_MODELS.validate(value, info))
    return value if value in POSE_MODELS.shipped() else str(path.resolve())


Sought: TypeAlias = Annotated[
    Marker | str, PlainValidator(_sought, json_schema_input_type=Marker | str)
]
"""A marker, a pose model's file, or the name of one that is shipped or is in `models/`."""
