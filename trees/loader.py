"""Reads a mission's file and all that it includes. No Python of the user's is run here."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sapwood.core.documents import Document, read_document
from sapwood.core.problems import InvalidInput, Problem
from sapwood.core.validation import Folders, describe
from sapwood.trees.sites import Report, Site
from sapwood.trees.vocabulary import FILE_KEYS, NODES

MAX_FILES = 200
"""In one mission, counting those that it includes."""


@dataclass(slots=True)
class MissionFile:
    """A mission as written. Its `problems` are raised, with all others, by `compile_mission`."""

    top: Site
    shipped: Path | None = None
    cell: Path | None = None
    scene: Path | None = None
    files: list[Path] = field(default_factory=list)
    """The mission's own file, then its includes and plugins."""
    documents: list[Document] = field(default_factory=list)
    """The mission and its includes, as they were read."""
    plugins: dict[Path, Site] = field(default_factory=dict)
    subtrees: dict[str, Site] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    lacks_definitions: bool = False
    """Whether an include or a plugin could not be read, so that nodes will be unknown."""

    @property
    def path(self) -> Path:
        return self.top.document.path

    @property
    def is_library(self) -> bool:
        """Whether it has subtrees or plugins for others to include, and no tree of its own."""
        return not self.top.get("tree") and bool(self.subtrees or self.plugins)


def read_mission(path: Path | str, shipped: Path | None = None) -> MissionFile:
    """Read a mission. A path that is not found beside the file that names it is tried in `shipped`.

    Raises `InvalidInput` only if the file cannot be read at all.
    """
    report = Report()
    top = _read(Path(path), report)
    mission = MissionFile(top, shipped, files=[Path(path)])
    if (description := top.get("description")) and isinstance(description.value, dict | list):
        cause = f"expected text, not {describe(description.value)}"
        report.add(description, cause, "Put it in quotes.")
    mission.cell = _find(top.get("cell"), mission, report)
    mission.scene = _find(top.get("scene"), mission, report)
    pending, seen = [top], {Path(path).resolve()}
    for file in pending:
        _add(file, mission, report)
        for site in _listed(file.get("plugins")) + _listed(file.get("include")):
            found = _find(site, mission, report)
            mission.lacks_definitions |= found is None
            if found is None or found.resolve() in seen:
                continue
            seen.add(found.resolve())
            mission.files.append(found)
            if len(seen) > MAX_FILES:
                report.stop(site, f"more than the limit of {MAX_FILES} files", "Merge some.")
            if site.loc[0] == "plugins":
                mission.plugins[found] = site
                continue
            try:
                pending.append(_read(found, report))
            except InvalidInput as error:
                report.extend(error.problems)
                mission.lacks_definitions = True
    mission.problems = report.problems
    return mission


def mission_from(documents: Sequence[Document]) -> MissionFile:
    """A mission from its own text and that of its includes. No file or plugin is looked for."""
    report, top = Report(), Site.of(documents[0])
    mission = MissionFile(top, cell=Path() if top.get("cell") else None, lacks_definitions=True)
    for document in documents:
        _add(Site.of(document), mission, report)
    mission.problems = report.problems
    return mission


def _read(path: Path, report: Report) -> Site:
    top = Site.of(read_document(path))
    report.extend(top.document.problems)
    if not isinstance(top.value, dict):
        cause = f"a mission is a mapping, not {describe(top.value)}"
        report.stop(top, cause, "Put its nodes under the key `tree:`.")
    if not top.get("tree") and (node := next((top[k] for k in top.value if k in NODES), None)):
        report.stop(
            node.key_position, f"'{node.key}' is a node", "Indent it under the key `tree:`."
        )
    if not top.get("tree") and (other := top.get("devices") or top.get("objects")):
        kind = "cell" if other.key == "devices" else "scene"
        report.stop(top, f"this is a {kind}, not a mission", f"Name it in a mission's `{kind}:`.")
    report.fields(top, FILE_KEYS, () if top.get("trees") or top.get("plugins") else ["tree"])
    return top


def _listed(site: Site | None) -> list[Site]:
    if site is None or site.value is None:
        return []
    return site.parts() if isinstance(site.value, list) else [site]


def _find(site: Site | None, mission: MissionFile, report: Report) -> Path | None:
    if site is None:
        return None
    try:
        return Folders(site.document.path.parent, mission.shipped).find(site.value)
    except ValueError as error:
        report.extend([Problem.of(site.position, error)])
        return None


def _add(file: Site, mission: MissionFile, report: Report) -> None:
    mission.documents.append(file.document)
    for name, site in report.entries(file.get("trees"), "each as `name: {tree: ...}`.").items():
        if not isinstance(name, str):
            report.add(site.key_position, "a subtree's name must be a word", "Rename it.")
        elif (first := mission.subtrees.setdefault(name, site)) is not site:
            cause = f"the subtree '{name}' is also defined at {first.key_position}"
            report.add(site.key_position, cause, "Rename one of them.")
