"""A batch's finished trials, a line each, so that a batch that was killed can be resumed."""

import hashlib
import itertools
import json
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Self

from sapwood.runtime.checked import bad_option
from sapwood.runtime.references import References
from sapwood.runtime.report import Trial

FORMAT, VERSION = "sapwood-trials", 1


def fingerprint(files: Iterable[Path], settings: Iterable[str]) -> str:
    """Changes with the settings, with any file that they or the files lead to, or with Sapwood."""
    references, digest = References(), hashlib.sha256(version("sapwood").encode())
    for file in files:
        references.add(file)
    for setting in settings:
        references.add_named_in(setting)
        digest.update(ascii(setting).encode())
    for file in references.files:
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()


@dataclass
class Journal:
    path: Path
    trials: list[Trial] = field(default_factory=list)
    """Those that it held when it was opened."""

    @classmethod
    def begin(cls, folder: Path, name: str, inputs: str) -> Self:
        """`inputs` is the batch's fingerprint."""
        stem = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}"
        header = json.dumps({"format": FORMAT, "version": VERSION, "inputs": inputs})
        for suffix in itertools.chain([""], (f"-{n}" for n in itertools.count(2))):
            path = folder.absolute() / f"{stem}{suffix}.jsonl"
            with suppress(FileExistsError), path.open("x", encoding="utf-8") as file:
                file.write(header)
                break
        return cls(path)

    @classmethod
    def resume(cls, path: Path, inputs: str) -> Self:
        typed, advice = f"--resume {path}", "Name the .jsonl file that a batch left in its --out."
        try:
            with path.open("rb") as file:
                header = json.loads(file.readline(1000))
                if header["format"] != FORMAT:
                    raise ValueError
                newer, changed = header["version"] > VERSION, header["inputs"] != inputs
                lines = file.readlines()
        except OSError as error:
            raise bad_option(typed, f"cannot read '{path}': {error.strerror}", advice) from None
        except (ValueError, KeyError, TypeError):
            raise bad_option(typed, f"'{path}' is not a list of trials", advice) from None
        if newer:
            raise bad_option(typed, f"'{path}' is of a newer format", "Upgrade Sapwood.")
        if changed:
            cause = "the mission, one of its files or an option has changed since that batch"
            raise bad_option(typed, cause, "Leave out --resume, to run every trial anew.")
        journal = cls(path.absolute())
        for line in lines:
            with suppress(ValueError):  # A line that was cut off. Its trial is run again.
                journal.trials.append(Trial.from_json(json.loads(line)))
        return journal

    def add(self, trial: Trial) -> None:
        with self.path.open("a", encoding="utf-8") as file:
            file.write("\n" + json.dumps(trial.to_json()))
