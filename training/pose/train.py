"""Makes a pose model from a mesh: draws the images, trains the two networks, and tries them."""

import hashlib
import shutil
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from sapwood.perception.networks.files import SizeName
from sapwood.perception.networks.weights import arrays_of
from sapwood.perception.pose.files import POSE_MODELS, Stored, read_model, write_model
from sapwood.perception.pose.model import load_model
from sapwood.perception.pose.networks import ANCHORS, SIZES, Networks
from sapwood.perception.pose.subject import Subject
from sapwood.perception.sampling import farthest_points, sample_surface
from sapwood.perception.storage import SUFFIX
from sapwood.training.loop import Schedule, choose_device, fit, seeded
from sapwood.training.making import Trained, command_for, making, model_path, write_manifest
from sapwood.training.pose.lessons import Course, Lesson, Part
from sapwood.training.pose.meshes import mesh_to_train_on
from sapwood.training.pose.sheet import TRIALS, Check, draw_sheet
from sapwood.training.progress import Progress, silent

SHARES: dict[Part, float] = {"detector": 1.0, "reader": 0.7}
"""Each network's steps, as a share of `Settings.steps`."""
RATE, DECAY = 5e-3, 0.2
GENERIC_NAMES = ("textured", "textured_simple", "model", "mesh")
"""A mesh of such a name gives its model the name of its folder."""
CREDIT = (
    "The trunk is the first three stages of ResNet-18, trained on ImageNet-1k by Ross Wightman "
    "(timm/resnet18.a1_in1k, Apache-2.0), with its normalisation folded in. The rest was trained "
    "on synthetic images."
)


@dataclass(frozen=True, slots=True)
class Settings:
    """Each is an argument or an option of the command."""

    mesh: str | Path
    """A file, or `carton`."""
    scale: float = 1.0
    colour: str | None = None
    """Paints the whole mesh."""
    size: SizeName = "compact"
    steps: int = 3200
    seed: int = 0
    start: str | Path = "carton"
    """A pose model whose weights are the starting point, or the weights of a ResNet-18."""
    trials: int = TRIALS

    @property
    def command(self) -> str:
        return command_for("pose", self)

    @property
    def name(self) -> str:
        path = Path(self.mesh).absolute()
        return path.parent.name if path.stem in GENERIC_NAMES and path.parent.name else path.stem


def train(
    out: Path,
    settings: Settings,
    device: str | None = None,
    jobs: int | None = None,
    progress: Progress = silent,
    announce: Callable[[Subject], None] = lambda _: None,
) -> Trained[Check]:
    """`out` is a .safetensors file, or a folder for one. Run it again to resume.

    Raises ValueError with a cause and a suggestion, or InvalidInput if `out` is no place for it.
    """
    subject = Subject.of(mesh_to_train_on(settings.mesh, settings.scale, settings.colour))
    networks = _starting_networks(subject, settings).to(choose_device(device))
    path, label = model_path(out, settings.name), _fingerprint(subject, networks, settings)
    announce(subject)
    with making(path) as work:
        for part, share in SHARES.items():
            steps = max(round(share * settings.steps), 1)
            course = Course(subject, part, steps, settings.seed, jobs)
            lesson = Lesson(networks, course, partial(progress, f"{part} images"))
            schedule = Schedule(steps, settings.seed, RATE, DECAY)
            fit(lesson, lesson, schedule, work / f"{part}-{label}{SUFFIX}", partial(progress, part))
        write_model(path, Stored(settings.size, subject, arrays_of(networks)))
        model = load_model(path.absolute())
        check = draw_sheet(model, sheet_path(path), settings.seed, settings.trials)
    public = replace(settings, mesh=Path(settings.mesh).name, start=Path(settings.start).name)
    manifest = write_manifest(
        path,
        POSE_MODELS.format,
        public.command,
        seed=settings.seed,
        settings=asdict(public),
        credit=CREDIT,
        scores=asdict(check),
    )
    shutil.rmtree(work)
    return Trained(path, manifest, [check])


def sheet_path(model: Path) -> Path:
    """The pictures of what a new model found."""
    return model.with_name(f"{model.stem}.samples.png")


def _starting_networks(subject: Subject, settings: Settings) -> Networks:
    with seeded(settings.seed):
        networks = Networks(SIZES[settings.size])
    path = POSE_MODELS.find(settings.start)
    try:
        tensors = load_file(path)
    except SafetensorError as error:
        raise ValueError(f"{path.name} cannot be read ({error})\nLeave out --start.") from error
    if "layer3.1.conv2.weight" in tensors:
        try:
            networks.trunk.adopt(tensors)
        except (KeyError, RuntimeError) as error:
            raise ValueError(f"{path.name} is not a ResNet-18\nLeave out --start.") from error
    else:
        stored = read_model(path)
        parts = ("trunk", "reader", "detector")[: 3 if stored.size == settings.size else 2]
        kept = {n: torch.tensor(a) for n, a in stored.weights.items() if n.startswith(parts)}
        del kept["reader.surface.2.weight"], kept["reader.surface.2.bias"]  # Its anchors differ.
        networks.load_state_dict(kept, strict=False)
    points = sample_surface(subject.mesh, 40 * ANCHORS)[0]
    anchors = (points[farthest_points(points, ANCHORS)] - subject.centre) / subject.radius
    networks.reader.anchors.copy_(torch.tensor(anchors))
    return networks


def _fingerprint(subject: Subject, networks: Networks, settings: Settings) -> str:
    """Changes with all that a checkpoint depends on, so that no other run's is resumed."""
    mesh, digest = subject.mesh, hashlib.sha256(f"{settings.steps} {settings.seed}".encode())
    for array in (
        mesh.vertices,
        mesh.colours,
        mesh.uv,
        mesh.texture,
        *arrays_of(networks).values(),
    ):
        digest.update(b"" if array is None else np.ascontiguousarray(array).tobytes())
    return digest.hexdigest()[:12]
