"""Reading a folder of training meshes, and naming each one that would spoil the model."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from sapwood.core.geometry import Array
from sapwood.core.problems import InvalidInput, Position, Problem
from sapwood.perception.mesh_files import FORMATS, read_mesh
from sapwood.perception.sampling import face_normals
from sapwood.training.progress import Progress
from sapwood.training.warp.shape_space import choose_canonical
from sapwood.training.warp.specimen import Specimen, prepare, upright_axis

FEWEST = 5
MOST = 200
SIZE_RATIO = 4.0
"""A mesh this many times larger or smaller than the median is taken to be in other units."""
BETTER_TURNED = 0.77
"""A mesh is unaligned if turning it shrinks its residual to this share."""

_OTHER_FORMATS = (".dae", ".fbx", ".gltf", ".off", ".step", ".stp", ".3mf", ".blend")
_ALIGN = "Turn every mesh to stand along +z and face the same way, such as handles along +x."


def read_specimens(folder: Path, progress: Progress) -> list[Specimen]:
    """Every mesh in the folder and below it. Raises InvalidInput with all the problems."""
    if not folder.is_dir():
        raise InvalidInput([_problem(folder, "this is not a folder", "Name a folder of meshes.")])
    paths = [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in FORMATS + _OTHER_FORMATS
        and not path.is_dir()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    if len(paths) > MOST:
        cause = f"there are {len(paths)} meshes here, and the limit is {MOST}"
        raise InvalidInput([_problem(folder, cause, "Keep a varied few dozen.")])
    problems, specimens = [], []
    if len(paths) < FEWEST:
        names = ", ".join(path.name for path in paths) or "no OBJ, STL, PLY or GLB files"
        cause = f"too few meshes: {len(paths)} ({names}), and a model needs at least {FEWEST}"
        problems.append(_problem(folder, cause, "About ten varied ones work well."))
    for done, path in enumerate(paths):
        progress("Reading", done, len(paths), "")
        try:
            specimens.append(_read(folder, path))
        except ValueError as error:
            problems.append(_problem(path, *str(error).split("\n", 1)))
    if len(specimens) >= 3:
        found = [*_copies(specimens), *_mixed_units(specimens), *_unaligned(specimens)]
        problems += [_problem(folder / name, cause, fix) for name, cause, fix in found]
    if problems:
        raise InvalidInput(problems)
    return specimens


def _problem(path: Path, cause: str, suggestion: str = "") -> Problem:
    return Problem(Position(str(path)), cause, suggestion)


def _read(folder: Path, path: Path) -> Specimen:
    try:
        mesh = read_mesh(path)
    except ValueError as error:
        if "implausibly" not in str(error):
            raise
        cause = str(error).splitlines()[0]
        raise ValueError(f"{cause}: its units are not metres\nExport it in metres.") from error
    if face_normals(mesh.vertices, mesh.faces)[1].sum() < 1e-9:
        raise ValueError(f"{path.name} has no area\nExport it as a surface.")
    return prepare(str(path.relative_to(folder)), mesh)


def _copies(specimens: Sequence[Specimen]) -> Iterator[tuple[str, str, str]]:
    """Copies do no harm, unless they leave too few different shapes."""
    first: dict[bytes, str] = {}
    for specimen in specimens:
        first.setdefault(
            np.rint(specimen.mesh.vertices * 1000).astype(int).tobytes(), specimen.name
        )
    if len(first) < FEWEST <= len(specimens):
        copies = ", ".join(s.name for s in specimens if s.name not in first.values())
        cause = f"too few meshes differ: {len(first)}, as {copies} repeat others"
        yield "", cause, f"A model needs at least {FEWEST} shapes, and about ten work well."


def _mixed_units(specimens: Sequence[Specimen]) -> Iterator[tuple[str, str, str]]:
    usual = min((s.size for s in specimens), key=lambda size: _spread(size, specimens))
    for specimen in specimens:
        ratio = specimen.size / usual
        if not 1 / SIZE_RATIO < ratio < SIZE_RATIO:
            cause = f"{specimen.name} is {ratio:.3g} times the size of the others: mixed units"
            yield specimen.name, cause, "Export every mesh in metres."


def _spread(size: float, specimens: Sequence[Specimen]) -> float:
    return float(sum(abs(np.log(specimen.size / size)) for specimen in specimens))


def _unaligned(specimens: Sequence[Specimen]) -> Iterator[tuple[str, str, str]]:
    swap = [0, 2, 1]
    about_z = np.median([upright_axis(s.points, s.normals)[1] for s in specimens])
    about_y = np.median([upright_axis(s.points[:, swap], s.normals[:, swap])[1] for s in specimens])
    if about_z > 4 * about_y + 0.05:
        yield "", "the meshes are unaligned: they stand along y, not z", _ALIGN
        return
    reference = choose_canonical(specimens)
    tree = KDTree(_boxed(reference.points[:800], reference.normals[:800]))
    steps = np.radians([-45, -22.5, 22.5, 45])[:, None, None] * np.eye(3)
    slight = Rotation.from_rotvec(steps.reshape(-1, 3)).as_matrix()
    yaws = Rotation.from_rotvec(np.radians([[0, 0, 135], [0, 0, -135]])).as_matrix()
    turns = np.vstack([Rotation.create_group("O").as_matrix(), slight, yaws])
    for specimen in specimens:
        points, normals = specimen.points[:400], specimen.normals[:400]
        residuals = [_residual(tree, _boxed(points @ r.T, normals @ r.T)) for r in turns]
        if min(residuals) < BETTER_TURNED * _residual(tree, _boxed(points, normals)):
            angle = np.degrees(Rotation.from_matrix(turns[np.argmin(residuals)]).magnitude())
            cause = (
                f"{specimen.name} is unaligned: it matches {reference.name} "
                f"better when turned by about {angle:.0f} degrees"
            )
            yield specimen.name, cause, _ALIGN


def _boxed(points: Array, normals: Array) -> Array:
    """Points stretched to fill a unit box, beside their normals."""
    low, high = points.min(axis=0), points.max(axis=0)
    sides = np.maximum(high - low, 0.1 * (high - low).max())
    return np.hstack([(points - (low + high) / 2) / sides, 0.3 * normals])


def _residual(tree: KDTree, cloud: Array) -> float:
    both = np.r_[tree.query(cloud)[0], KDTree(cloud).query(tree.data[:400])[0]]
    return float(np.sqrt(np.mean(both**2)))
