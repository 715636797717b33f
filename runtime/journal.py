"""A batch's finished trials, a line each, so that a batch that was killed can be resumed."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from pydantic import TypeAdapter

from sapwood.runtime.checked import bad_option
from sapwood.runtime.outputs import create_in, dated
from sapwood.runtime.report import Trial

FORMAT, VERSION = "sapwood-trials", 1


@dataclass
class Journal:
    path: Path
    trials: list[Trial] = field(default_factory=list)
    """Those that it held when it was opened."""
    fault: str | None = None
    """Why a trial is missing from it. The batch goes on, and has that trial in its report."""

    @classmethod
    def begin(cls, folder: Path, name: str, inputs: str) -> Self:
        """`inputs` is the batch's fingerprint."""
        header = json.dumps({"format": FORMAT, "version": VERSION, "inputs": inputs})

        def create(path: Path) -> Path:
            with path.open("x", encoding="utf-8") as file:
                file.write(header)
            return path

        return cls(create_in(folder, f"{dated(name)}.jsonl", create))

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
        journal, reader = cls(path.absolute()), TypeAdapter(Trial)
        for line in lines:
            with suppress(ValueError):  # A line that is cut off or damaged. Its trial is run again.
                journal.trials.append(reader.validate_json(line, strict=True))
        return journal

    def add(self, trial: Trial) -> None:
        try:
            with self.path.open("a", encoding="utf-8") as file:
                file.write("\n" + json.dumps(trial.to_json()))
        except OSError as error:
            self.fault = f"trials are missing from {self.path}: {error.strerror}"
