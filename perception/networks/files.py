"""What a network's model file says of itself, and where those files are. It needs no torch."""

from typing import Literal

from pydantic import BaseModel

from sapwood.perception.model_files import ModelFiles

SizeName = Literal["compact", "paper"]


class Header(BaseModel, defer_build=True):
    size: SizeName


DEFORMER_MODELS = ModelFiles("deformer", Header)
AFFORDANCE_MODELS = ModelFiles("affordance", Header)
