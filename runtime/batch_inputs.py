"""What a batch's trials are made from, so that trials of different missions are never mixed."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Self

from sapwood.core.files import file_sha256
from sapwood.runtime.checked import Mission, bad_option
from sapwood.runtime.references import References, absolute


@dataclass(frozen=True, slots=True)
class Inputs:
    fingerprint: str = ""
    """Changes with Sapwood, the settings, or any file that they or the mission lead to."""
    sources: dict[Path, str] = field(default_factory=dict)
    """The hash of each YAML and Python file of the mission."""

    @classmethod
    def of(cls, mission: Mission, settings: Iterable[str]) -> Self:
        cell = [mission.cell.path] if mission.cell else []
        scene = [mission.scene.document.path] if mission.scene and mission.scene.document else []
        own = [absolute(file) for file in (*mission.file.files, *cell, *scene)]
        references, whole = References(), hashlib.sha256(version("sapwood").encode())
        for file in own:
            references.add(file)
        for setting in settings:
            references.add_named_in(setting)
            whole.update(ascii(setting).encode())
        hashes = {file: file_sha256(file) for file in references.files}
        whole.update(bytes.fromhex("".join(hashes.values())))
        sources = {file: hashes[file] for file in hashes if file in own or file.suffix == ".py"}
        return cls(whole.hexdigest(), sources)

    def require_unchanged(self, suffix: str = "") -> None:
        """Call before the sources, or those with that suffix, are read again."""
        for file, before in self.sources.items():
            if file.name.endswith(suffix) and not (file.is_file() and file_sha256(file) == before):
                cause = f"'{file.name}' has changed since the batch began"
                raise bad_option(str(file), cause, "Start a new batch, or undo that and resume.")
