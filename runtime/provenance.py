"""What a record says of its run before the first tick, so that it stands alone.

Files are copied as they were written: `${UR_HOST}` stays as it is, and nothing else is taken from
the environment.
"""

import platform
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cache, lru_cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import sapwood.perception
from sapwood.core.files import file_sha256
from sapwood.core.snapshots import WHOLE, Snapshots
from sapwood.drivers.cell import IoSpec
from sapwood.drivers.inventory import inventory
from sapwood.runtime.checked import Mission
from sapwood.runtime.references import References
from sapwood.trees.outline import recorded_nodes
from sapwood.trees.signature import SkillDefinition

_LIBRARIES = ("sapwood", "numpy", "scipy", "numba", "mujoco", "torch", "py_trees")
_MODELS = Path(sapwood.perception.__file__).parent


@dataclass(frozen=True, slots=True)
class Provenance:
    files: dict[str, bytes]
    about: dict[str, Any]
    tree: dict[str, Any]
    language: dict[str, Any]
    """What the checker needs in order to read the mission with no plugin, cell or model."""


def snapshots_for(mission: Mission) -> Snapshots:
    """The words that follow a dot in a mission are all the fields that it may read."""
    lines = (line for document in mission.file.documents for line in document.lines)
    return Snapshots({"stamp", *re.findall(r"\.\s*([^\W\d_]\w*)", "\n".join(lines))})


def provenance(mission: Mission, seed: int, simulated: bool) -> Provenance:
    file, plan, scene = mission.file, mission.plan, mission.scene and mission.scene.document
    staging = [document for document in (mission.cell and mission.cell.document, scene) if document]
    texts = {str(document.path): "\n".join(document.lines) for document in file.documents}
    snapshots, written = snapshots_for(mission), list(texts)
    texts |= {str(document.path): "\n".join(document.lines) for document in staging}
    files = {name: text.encode(errors="replace") for name, text in texts.items()}
    files |= {str(path): path.read_bytes() for path in file.plugins if path.is_file()}
    about = {
        "mission": mission.name,
        "simulated": simulated,
        "seed": seed,
        "started": time.strftime("%Y-%m-%dT%H:%M:%S%z"),
        "cell": str(mission.cell.path) if mission.cell else None,
        "scene": str(scene.path) if scene else None,
        "params": {name: snapshots.take(value, WHOLE) for name, value in plan.params.items()},
        "settings": {
            name: snapshots.take(value, WHOLE) for name, value in mission.settings.items()
        },
        "versions": _versions(),
        "sha256": dict(_hashes(mission, [*map(Path, files)])),
    }
    nodes = [
        {entry.name: getattr(node, entry.name) for entry in fields(node)}
        | {"position": str(node.position), "source": node.position.source_line}
        for node in recorded_nodes(plan, snapshots)
    ]
    ios = mission.cell.ios if mission.cell else {}
    language = {
        "files": written,
        "named": sorted(snapshots.named),
        "skills": {skill.name: _signature(skill) for skill in plan.skills},
        "devices": [
            {"name": info.name, "kind": info.kind.__name__, "mount": info.mount}
            | {"fields": list(info.fields), "names": dict(info.names)}
            | ({"pins": _pins(ios[info.name])} if info.name in ios else {})
            for info in inventory(mission.cell)
        ],
    }
    return Provenance(files, about, {"nodes": nodes}, language)


def _pins(io: IoSpec) -> dict[str, tuple[str, int]]:
    """Where each signal is in the device's recorded state."""
    outputs = {name: ("outputs", output.pin) for name, output in io.outputs.items()}
    return outputs | {name: ("inputs", pin) for name, pin in io.inputs.items()}


def _signature(skill: SkillDefinition[..., Any]) -> dict[str, Any]:
    return {
        "inputs": {name: given.live for name, given in skill.inputs.items()},
        "devices": {n: [d.kind.__name__, d.many, d.optional] for n, d in skill.devices.items()},
    }


@cache
def _versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in _LIBRARIES:
        try:
            found[name] = version(name)
        except PackageNotFoundError:
            continue
    return found


def _hashes(mission: Mission, copied: list[Path]) -> Iterator[tuple[str, str]]:
    """Of the models, meshes and other files that the run uses and the record does not hold."""
    references = References()
    for path in copied:
        if path.is_file():
            references.add(path)
    for value in mission.settings.values():
        references.add_named_in(str(value))
    methods = {
        name.split(".")[2] for name in mission.modules if name.startswith("sapwood.perception.")
    }
    shipped = [
        path for name in sorted(methods) for path in _MODELS.glob(f"{name}/models/*.safetensors")
    ]
    held = {path.resolve() for path in copied}
    for path in (*references.files, *shipped):
        if path.resolve() not in held and path.suffix not in (".yaml", ".yml"):
            status = path.stat()
            name = str(path.relative_to(_MODELS)) if path in shipped else str(path)
            yield name, _sha256(path, (status.st_ino, status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=1024)
def _sha256(path: Path, _revision: tuple[int, ...]) -> str:
    return file_sha256(path)
