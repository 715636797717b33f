"""Whole shape-servoing missions on unseen objects and goals. Every run counts.

Each trial's row is appended to a file as it ends, so an evaluation that is run again goes on from
where it was. The file is named after the model and the code, so old rows are never reused.
"""

import hashlib
import json
import math
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import starmap
from pathlib import Path
from statistics import fmean, median

from sapwood.core.documents import load_document
from sapwood.drivers.sim.scene import prepare_scene
from sapwood.perception.mesh_files import read_mesh
from sapwood.perception.networks.files import DEFORMER_MODELS
from sapwood.runtime.checked import SHIPPED, Mission, check_mission
from sapwood.runtime.outputs import make_folder
from sapwood.training.missions import Timed, run_missions

SHAPES = ("box", "cylinder", "hemi_ellipsoid")
STIFFNESSES = {1: (800, 1200), 5: (4000, 6000), 10: (9000, 11000)}
"""Young's modulus in pascals, by its name in kilopascals."""
VARIANTS: dict[str, dict[str, object]] = {
    "full": {},
    "network": {"finish": False},
    "network-classifier": {"finish": False, "method": "classifier"},
    "network-true": {"finish": False},
    "network-random": {"finish": False, "method": "random"},
}
"""The mission's parameters in each. `network` has no elastic model to refine points or actions.
It takes points from the dense predictor, unless a second word says otherwise."""
TIME_LIMIT = 180.0
"""Simulated seconds."""
ROOT = Path(__file__).parents[2]
SOURCES = (
    "perception/**/*.py",
    "skills/*.py",
    "drivers/**/*.py",
    "missions/**/*.yaml",
    "training/deformer/mission_evaluation.py",
)


@dataclass(frozen=True, slots=True)
class Case:
    variant: str
    arms: int
    shape: str
    """A generated shape's name, or a mesh's path."""
    stiffness: int
    seed: int


@dataclass(frozen=True, slots=True)
class Row:
    """Lengths are in metres, and infinite where the run ended in an error."""

    case: Case
    outcome: str
    code: str | None
    false_success: bool
    underrated: bool
    start: float
    floor: float
    rms: float
    node_rms: float
    steps: int
    speed: float
    """Simulated seconds for each second of processor time."""


@dataclass(frozen=True, slots=True)
class Summary:
    """Lengths are medians over all the runs. `steps` is a mean over those that made any."""

    label: str
    trials: int
    succeeded: int
    false_successes: int
    errors: int
    underrated: int
    start: float
    floor: float
    rms: float
    node_rms: float
    steps: float
    speed: float


def cases(
    variant: str, arms: int, shapes: Sequence[str], trials: int, first_seed: int = 0
) -> list[Case]:
    """`trials` for each shape and stiffness, each with its own seed, in rounds."""
    cells = [(shape, stiffness) for stiffness in STIFFNESSES for shape in shapes]
    return [
        Case(variant, arms, *cell, first_seed + trial * len(cells) + number)
        for trial in range(trials)
        for number, cell in enumerate(cells)
    ]


def evaluate(
    wanted: Sequence[Case],
    out: Path,
    model: str = "compact",
    scale: float = 1.0,
    jobs: int | None = None,
    on_row: Callable[[Row], None] | None = None,
) -> list[Row]:
    """Run those of the cases that `out` has no row for. `scale` is that of a mesh."""
    weights = DEFORMER_MODELS.check(model).resolve()
    make_folder(out, "--out")
    path = out / f"missions-{_fingerprint(weights, scale, wanted)}.jsonl"
    rows = {row.case: row for row in _read(path)}
    missing = [(replace(case, seed=0), case.seed) for case in wanted if case not in rows]
    runs = run_missions(partial(_mission, weights, scale, out), missing, TIME_LIMIT, jobs)
    with path.open("a") as file:
        for row in starmap(_row, runs):
            rows[row.case] = row
            print(f"\n{json.dumps({'version': 1, **asdict(row)})}", end="", file=file, flush=True)
            if on_row:
                on_row(row)
    return [rows[case] for case in wanted]


def summarise(label: str, rows: Sequence[Row]) -> Summary:
    def middle(values: Iterable[float]) -> float:
        return median([value for value in values if math.isfinite(value)] or [math.nan])

    return Summary(
        label,
        len(rows),
        sum(row.outcome == "success" for row in rows),
        sum(row.false_success for row in rows),
        sum(row.outcome == "error" for row in rows),
        sum(row.underrated for row in rows),
        middle(row.start for row in rows),
        middle(row.floor for row in rows),
        median(row.rms for row in rows),
        median(row.node_rms for row in rows),
        fmean([row.steps for row in rows if row.steps] or [math.nan]),
        middle(row.speed for row in rows),
    )


def strain_underrated(metrics: Mapping[str, float]) -> bool:
    """Whether a run ended more stretched than it reckoned, so that some `max_strain` would fail
    to hold. A body that was never moved is reckoned at 0."""
    return 0 < metrics.get("strain", 0) < metrics.get("true_strain", 0)


def _row(case: Case, run: Timed) -> Row:
    trial = run.trial
    metrics = {} if trial.outcome == "error" else trial.metrics
    names = ("start_rms", "floor_rms", "true_rms", "true_node_rms")
    start, floor, rms, node_rms = (metrics.get(name, math.inf) for name in names)
    ending = replace(case, seed=trial.seed), trial.outcome, trial.code, trial.false_success
    steps, underrated = metrics.get("steps", 0), strain_underrated(metrics)
    return Row(*ending, underrated, start, floor, rms, node_rms, steps, run.speed)


def _mission(model: Path, scale: float, out: Path, case: Case) -> Mission:
    """Raises `InvalidInput`, as for a mesh that is not closed."""
    with tempfile.NamedTemporaryFile("w", suffix=".yaml", dir=out, delete=False) as file:
        json.dump(
            _scene(case, scale), file
        )  # Under its own name, since other workers write it too.
    name = f"{case.variant}-{case.arms}-{Path(case.shape).stem}-{case.stiffness}kPa.yaml"
    scene = Path(file.name).replace(out / name)
    params = {"model": str(model), "release": False, **VARIANTS[case.variant]}
    mission = check_mission("shape_servo" + "_bimanual" * (case.arms == 2), None, scene, params)
    assert mission.scene is not None
    prepare_scene(mission.scene)
    return mission


def _scene(case: Case, scale: float) -> dict[str, object]:
    """The shipped mission's own scene, with one shape and one range of stiffness."""
    name = "soft_object" + "_two_hands" * (case.arms == 2)
    scene = json.loads(json.dumps(load_document(SHIPPED / f"scenes/{name}.yaml").data))
    (body,), (goal,) = scene["objects"].values(), scene["goal"]
    body["soft"]["young"] = {"between": STIFFNESSES[case.stiffness]}
    body["shape"] = case.shape
    if Path(case.shape).suffix:
        del body["shape"]
        body |= {"mesh": case.shape, "scale": scale}
        body["soft"]["pinned"], quarter_turns = _long_axis(Path(case.shape), scale)
        body["pose"]["rpy"][2] = {"between": [f"{d - 90 * quarter_turns} deg" for d in (150, 210)]}
    if case.variant.endswith("true"):
        goal["shaped"]["points_param"] = "points"
    return dict(scene)


def _long_axis(mesh: Path, scale: float) -> tuple[str, int]:
    """The end of a mesh that is to be pinned, and the quarter turns from x to its length."""
    try:
        x, y, _ = read_mesh(mesh, scale).vertices.std(axis=0)
    except ValueError:  # The scene's check will say what is wrong with it.
        x, y = 1, 0
    return ("-x", 0) if x >= y else ("-y", 1)


def _fingerprint(model: Path, scale: float, wanted: Sequence[Case]) -> str:
    meshes = sorted({Path(case.shape) for case in wanted if Path(case.shape).is_file()})
    sources = sorted(path for pattern in SOURCES for path in ROOT.glob(pattern))
    contents = [path.read_bytes() for path in (model, *sources, *meshes)]
    return hashlib.sha256(b"".join(contents) + repr(scale).encode()).hexdigest()[:10]


def _read(path: Path) -> list[Row]:
    rows = []
    for line in path.read_text().splitlines() if path.exists() else ():
        with suppress(json.JSONDecodeError):  # It was cut short as it was written.
            fields = json.loads(line)
            del fields["version"]
            rows.append(Row(**fields | {"case": Case(**fields["case"])}))
    return rows
