"""`sapwood locate`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from sapwood.cli.models import require_torch
from sapwood.cli.options import Json
from sapwood.runtime.checked import as_bad_input, bad_option

if TYPE_CHECKING:
    from sapwood.perception.pose.marker_specs import Marker

MODEL_HELP = "A shipped pose model, or a file that `sapwood train pose` made."
PICTURES = (".png", ".jpg", ".jpeg")


def locate(
    photograph: Annotated[Path, Argument(metavar="PHOTO", help="A JPEG or PNG file of any size.")],
    intrinsics: Annotated[str, Option(metavar="FX,FY,CX,CY", help="In the photograph's pixels.")],
    model: Annotated[str | None, Option("--model", metavar="MODEL", help=MODEL_HELP)] = None,
    marker: Annotated[
        str | None, Option(metavar="ID,SIZE[,FAMILY]", help="A marker instead, as in 3,80mm.")
    ] = None,
    distortion: Annotated[str, Option(metavar="K1,K2,P1,P2,K3", help="As OpenCV has it.")] = "",
    out: Annotated[
        Path | None, Option(metavar="FILE", help="The picture. The default is ./PHOTO.pose.jpg.")
    ] = None,
    as_json: Json = False,
) -> int:
    """Find an object or a marker in a photograph, and draw its pose. Exits 1 if there is none."""
    if (model is None) == (marker is None):
        advice = "Write --model drill.safetensors, or --marker 3,80mm."
        raise bad_option("locate", "give exactly one of --model and --marker", advice)
    out = out or Path(f"{photograph.stem}.pose.jpg")
    if out.suffix.lower() not in PICTURES or (
        out.exists() and photograph.exists() and out.samefile(photograph)
    ):
        cause = "the picture needs a .png or .jpg file other than the photograph"
        raise bad_option(f"--out {out}", cause, "Write it like --out found.png.")
    lens, bends = _numbers("--intrinsics", intrinsics), _numbers("--distortion", distortion)
    if model is not None:
        require_torch("locate --model")
    sought = _marker(marker or "") if model is None else model
    from PIL import Image

    from sapwood.perception.pose import photographs

    with as_bad_input(f"locate {photograph}"):
        located = photographs.locate(sought, photograph, lens, bends)
    out.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(located.picture).save(out, quality=92)
    if as_json:
        found = [
            {"score": one.score, "camera_from_object": one.pose.matrix.tolist()}
            for one in located.estimates
        ]
        print(json.dumps({"estimates": found, "picture": str(out)}))
    else:
        lines = [f"score {one.score:.2f}  {one.pose}" for one in located.estimates]
        print("\n".join(lines) or f"{sought} was not found.", f"Wrote {out}.", sep="\n")
    return 0 if located.estimates else 1


def _numbers(option: str, text: str) -> list[float]:
    try:
        return [float(word) for word in text.replace(",", " ").split()]
    except ValueError:
        advice = "Write numbers with commas between them."
        raise bad_option(f"{option} {text}", f"{option} is not a list of numbers", advice) from None


def _marker(text: str) -> "Marker":
    from pydantic import ValidationError

    from sapwood.perception.pose.marker_specs import Marker

    words, typed = [word.strip() for word in text.split(",")], f"--marker {text}"
    advice = "Write it like --marker 3,80mm or --marker 3,80mm,aruco_4x4."
    if len(words) not in (2, 3) or not words[0].isdecimal():
        raise bad_option(typed, "a marker is an id and a size", advice)
    try:
        return Marker.model_validate(
            dict(zip(("id", "size", "family"), (int(words[0]), *words[1:]), strict=False))
        )
    except ValidationError as error:
        cause, _, better = error.errors()[0]["msg"].removeprefix("Value error, ").partition("\n")
        raise bad_option(typed, cause, better or advice) from None
