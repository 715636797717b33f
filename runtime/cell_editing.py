"""Writes one value into a user's cell file, and keeps the rest of it, comments included."""

import io
import math
import shutil
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from sapwood.core.geometry import Pose
from sapwood.drivers.cell import load_cell

Written = Mapping[str, Sequence[str]]
"""A pose or a posture, as it is to stand in the file."""


def written_pose(pose: Pose) -> Written:
    return {"xyz": [f"{round(1000 * x, 2) + 0:g} mm" for x in pose.xyz], "rpy": _degrees(pose.rpy)}


def written_joints(joints: Iterable[float]) -> Written:
    return {"joints": _degrees(joints)}


def one_line(value: Written) -> str:
    return "{" + ", ".join(f"{key}: [{', '.join(items)}]" for key, items in value.items()) + "}"


def edit_cell(source: Path, keys: Sequence[str], value: Written, target: Path) -> None:
    """Replace `target` in one step, and only with a file that is still a valid cell."""
    original = source.read_bytes().decode("utf-8-sig")
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    lines = [line for line in original.splitlines() if line.lstrip()[:1] not in ("#", "")]
    indent = min({len(line) - len(line.lstrip()) for line in lines} - {0}, default=2)
    yaml.indent(mapping=indent, sequence=indent + 2, offset=indent)
    root = entry = yaml.load(original.replace("\r\n", "\n"))
    for key in keys:
        entry = _own_child(entry, key, flow=key == keys[-1])
    for key in entry.keys() - value.keys():
        del entry[key]
    for key, items in value.items():
        _set_list(entry, key, items)
    text = io.StringIO(newline="\r\n" if "\r\n" in original else "\n")
    yaml.dump(root, text)

    target = target.resolve()
    with NamedTemporaryFile(dir=target.parent, suffix=".yaml", delete=False) as draft:
        draft.write(text.getvalue().encode())
    try:
        load_cell(draft.name)
        shutil.copymode(source, draft.name)
        Path(draft.name).replace(target)
    finally:
        Path(draft.name).unlink(missing_ok=True)


def _own_child(parent: Any, key: str, *, flow: bool) -> Any:
    """The mapping under a key, copied first if an anchor shares it with another place."""
    child = parent.get(key)
    inherited = key not in dict(parent.non_merged_items())
    if not isinstance(child, CommentedMap) or child.anchor.value or inherited:
        parent[key] = CommentedMap(deepcopy(dict(child or {})))
        if flow:
            parent[key].fa.set_flow_style()
    return parent[key]


def _set_list(entry: Any, key: str, items: Sequence[str]) -> None:
    old = entry.get(key)
    if isinstance(old, CommentedSeq) and len(old) == len(items) and not old.anchor.value:
        for index, item in enumerate(items):  # One by one, so that their comments stay.
            old[index] = item
    else:
        entry[key] = CommentedSeq(items)
        entry[key].fa.set_flow_style()


def _degrees(angles: Iterable[float]) -> list[str]:
    return [f"{round(math.degrees(angle), 3) + 0:g} deg" for angle in angles]
