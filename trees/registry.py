"""The skills that a mission can call."""

from __future__ import annotations

import copy
import importlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from sapwood.core.extras import how_to_install, missing_from_extra
from sapwood.core.problems import InvalidInput, Position, Problem
from sapwood.trees.plugins import import_plugins
from sapwood.trees.signature import SkillDefinition
from sapwood.trees.vocabulary import RESERVED

ENTRY_POINT = "sapwood.skills"
Definition = SkillDefinition[..., Any]


class SkillRegistry(Mapping[str, Definition]):
    """The skills in some modules and in installed packages' `sapwood.skills` entry points, by name.

    An entry point names a module or one skill. Raises `InvalidInput` if one cannot be loaded.
    """

    def __init__(
        self, modules: Sequence[str] = (), skills: Iterable[Definition] = (), installed: bool = True
    ) -> None:
        sources: list[object] = [*map(importlib.import_module, modules), *skills]
        problems = []
        for entry in metadata.entry_points(group=ENTRY_POINT) if installed else ():
            try:
                sources.append(entry.load())
            except Exception as error:
                cause = f"the skills of an installed package cannot be loaded: {error!r}"
                problems.append(Problem(Position(entry.value), cause, "Repair or uninstall it."))
        self._skills = _collect(sources, problems)
        if problems:
            raise InvalidInput(problems)

    def __getitem__(self, name: str) -> Definition:
        return self._skills[name]

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._skills))

    def __len__(self) -> int:
        return len(self._skills)

    def with_plugins(self, files: dict[Path, Position]) -> tuple[SkillRegistry, list[Problem]]:
        """A copy that also has these files' skills, which replace any of the same name."""
        modules, problems = import_plugins(files) if files else ([], [])
        added = _collect(modules, problems, known=self._skills)
        extended = copy.copy(self)
        extended._skills = self._skills | added
        return extended, problems


def _collect(
    sources: Iterable[object],
    problems: list[Problem],
    known: Mapping[str, Definition] | None = None,
) -> dict[str, Definition]:
    found: dict[str, Definition] = {}
    for source in sources:
        for value in list(vars(source).values()) if isinstance(source, ModuleType) else [source]:
            if not isinstance(value, SkillDefinition) or (known or {}).get(value.name) is value:
                continue
            if value.name in RESERVED:
                cause = f"'{value.name}' is a word of the mission language"
                problems.append(Problem(value.position, cause, "Rename the skill."))
            elif (first := found.setdefault(value.name, value)).position != value.position:
                cause = f"the skill '{value.name}' is also defined at {first.position}"
                problems.append(Problem(value.position, cause, "Rename one of them."))
    return found


@cache
def not_installed(definition: Definition) -> tuple[str, str] | None:
    """What keeps a skill from running here, and the cure. Nothing heavy is imported to find out."""
    packages = {module.partition(".")[0] for module in definition.loads} - {"sapwood"}
    missing = sorted(package for package in packages if find_spec(package) is None)
    if definition.extra and (missing := missing_from_extra(definition.extra) or missing):
        return (
            f"'{definition.name}' needs the extra '{definition.extra}' ({', '.join(missing)})",
            how_to_install(definition.extra),
        )
    if missing:
        return f"'{definition.name}' needs the module '{missing[0]}'", "Install it with pip."
    return None
