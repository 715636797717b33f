"""Writes one value into a user's cell file, and keeps the rest of it, comments included."""

import io
import math
import os
import re
import stat
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from sapwood.core.documents import parse_document
from sapwood.core.files import replace_file
from sapwood.core.geometry import Pose
from sapwood.drivers.cell import cell_in
from sapwood.drivers.robots.device_kinds import MODELS

Written = Mapping[str, Sequence[str]]
"""A pose or a posture, as it is to stand in the file."""

PATHS = (("devices", "model"), ("devices", "recording"), ("obstacles", "mesh"))
"""The sections of a cell, and the keys of their entries, that may name a file."""

_AROUND = re.compile(
    r"(?P<head>(?:(?:%.*|[ \t]*(?:#.*)?)\n)*---[ \t]*(?:#.*)?\n)?"
    r"(?P<body>(?s:.*?))(?P<tail>^\.\.\.(?s:.*))?",
    re.MULTILINE,
)
"""Document markers, and the comments beyond them, which ruamel.yaml would drop."""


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
    parts = _AROUND.fullmatch(re.sub(r"\r\n?", "\n", original))
    assert parts is not None
    root = entry = yaml.load(parts["body"])
    _move_paths(root, source.parent.resolve(), target.parent.resolve())
    for key in keys:
        entry = _own_child(entry, key, flow=key == keys[-1])
    for key in entry.keys() - value.keys():
        del entry[key]
    for key, items in value.items():
        _set_list(entry, key, items)
    yaml.dump(root, body := io.StringIO())
    text = (parts["head"] or "") + body.getvalue() + (parts["tail"] or "")
    cell_in(parse_document(text, target))
    content = (text.replace("\n", "\r\n") if "\r\n" in original else text).encode()
    replace_file(target.resolve(), content, stat.S_IMODE(source.stat().st_mode) | stat.S_IWUSR)


def _move_paths(root: Any, old: Path, new: Path) -> None:
    """Make a copy in another folder name the same files."""
    named = [
        (entry, key, entry[key])
        for section, key in PATHS
        for entry in (root.get(section) or {}).values()
        if old != new and entry.get(key) and (key != "model" or entry[key] not in MODELS)
    ]
    for entry, key, path in named:
        if not Path(path).expanduser().is_absolute() and (old / path).exists():
            entry[key] = os.path.relpath((old / path).parent.resolve() / Path(path).name, new)


def _own_child(parent: Any, key: str, *, flow: bool) -> Any:
    """The mapping under a key, copied first if an anchor shares it with another place."""
    child = parent.get(key)
    inherited = key not in dict(parent.non_merged_items())
    if not isinstance(child, CommentedMap) or child.anchor.value or inherited:
        parent[key] = CommentedMap(deepcopy(dict(child or {})))
        if isinstance(child, CommentedMap):
            deepcopy(child).copy_attributes(parent[key])
            parent[key].yaml_set_anchor(None)
        elif flow:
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
