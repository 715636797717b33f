"""Starts a user's project, with schemas that give an editor completion."""

import json
from pathlib import Path
from typing import Any, ClassVar

from pydantic.json_schema import GenerateJsonSchema

from sapwood.core.documents import load_document
from sapwood.core.validation import Spec, suggest
from sapwood.drivers.cell import Cell
from sapwood.drivers.sim.scene import SceneSpec
from sapwood.runtime.checked import SHIPPED, bad_option, skills_for
from sapwood.runtime.testing.specs import FileSpec
from sapwood.trees.registry import SkillRegistry
from sapwood.trees.schema import mission_schema

_COPIES = {
    "mission.yaml": ("starter/mission.yaml", "mission"),
    "cells/cell.yaml": ("cells/ur5e_table.yaml", "cell"),
    "scenes/scene.yaml": ("scenes/parts_and_bin.yaml", "scene"),
    "tests/test_mission.yaml": ("starter/tests/test_mission.yaml", "test"),
}
_PATTERNS = {
    "mission": ["/*.yaml", "/library/*.yaml"],
    "cell": "/cells/*.yaml",
    "scene": "/scenes/*.yaml",
    "test": "/tests/*.yaml",
}


class _WithoutOpaqueDefaults(GenerateJsonSchema):
    ignored_warning_kinds: ClassVar = {"skipped-choice", "non-serializable-default"}  # type: ignore[misc]


def schema_of(kind: str, skills: SkillRegistry) -> dict[str, Any]:
    if kind not in _PATTERNS:
        raise bad_option(kind, f"there is no schema for '{kind}'", suggest(kind, _PATTERNS))
    if kind == "mission":
        return mission_schema(skills)
    models: dict[str, type[Spec]] = {"cell": Cell, "scene": SceneSpec, "test": FileSpec}
    return models[kind].model_json_schema(schema_generator=_WithoutOpaqueDefaults)


def create_project(folder: Path, like: str | None = None) -> list[Path]:
    """Write every file, or none if one is in the way."""
    copies = _COPIES if like is None else _files_of(like)
    skills = skills_for(SHIPPED / "starter/mission.yaml")
    settings = {"yaml.schemas": {f"./schemas/{k}.json": files for k, files in _PATTERNS.items()}}
    texts = {name: _with_schema(name, *source) for name, source in copies.items()}
    if like is None:
        texts["my_skills.py"] = (SHIPPED / "starter/my_skills.py").read_text("utf-8")
    texts |= {f"schemas/{kind}.json": _json(schema_of(kind, skills)) for kind in _PATTERNS}
    texts[".vscode/settings.json"] = _json(settings)
    texts[".vscode/extensions.json"] = _json({"recommendations": ["redhat.vscode-yaml"]})
    files = {folder / name: text for name, text in texts.items()}
    try:
        if taken := [str(path) for path in files if path.exists() or path.is_symlink()]:
            cause = f"there is already {', '.join(taken)}"
            raise bad_option(f"new {folder}", cause, "Name a new folder.")
        for path in files:
            path.parent.mkdir(parents=True, exist_ok=True)
        for path, text in files.items():
            path.write_text(text, "utf-8")
    except OSError as error:
        cause = f"cannot write '{error.filename}': {error.strerror}"
        raise bad_option(f"new {folder}", cause, "Name a new folder.") from None
    return list(files)


def _files_of(mission: str) -> dict[str, tuple[str, str]]:
    """A shipped mission with its cell and scene. Its libraries and models stay shipped."""
    names = sorted(path.stem for path in SHIPPED.glob("*.yaml"))
    if (name := mission.removesuffix(".yaml")) not in names:
        cause = f"there is no shipped mission '{mission}'"
        raise bad_option(f"--from {mission}", cause, suggest(name, names))
    keys = load_document(SHIPPED / f"{name}.yaml").data
    named = {keys[kind]: (keys[kind], kind) for kind in ("cell", "scene") if kind in keys}
    return {"mission.yaml": (f"{name}.yaml", "mission")} | named


def _with_schema(name: str, source: str, kind: str) -> str:
    schema = "../" * name.count("/") + f"schemas/{kind}.json"
    return f"# yaml-language-server: $schema={schema}\n" + (SHIPPED / source).read_text("utf-8")


def _json(value: object) -> str:
    return json.dumps(value, indent=1) + "\n"
