"""Runs the commands in docs/figures.md, for `make bench` and `make eval`.

A command is a line of an `sh` block that begins with `# make bench` or `# make eval`. What follows
`# quick:` on its line is added for a quick run, or replaces a variable that the line sets.
"""

import argparse
import hashlib
import os
import platform
import re
import subprocess
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ASSETS = "SAPWOOD_ASSETS"
BLOCK = re.compile(r"^```sh\n# make (bench|eval)\n(.*?)^```", re.MULTILINE | re.DOTALL)
MEASURED = "benchmarks cli core drivers missions monitor perception runtime skills training trees"


@dataclass(frozen=True)
class Command:
    target: str
    section: str
    line: str
    quick: str

    def made_quick(self) -> "Command":
        if variable := re.match(r"\w+=", self.quick):
            return replace(self, line=re.sub(rf"{variable[0]}\S+", self.quick, self.line))
        return replace(self, line=f"{self.line} {self.quick}".strip())

    @property
    def good_statuses(self) -> tuple[int, ...]:
        """A trial that fails is a result, and `sapwood sim` then exits with 1."""
        return (0, 1) if self.line.startswith("sapwood sim ") else (0,)

    def output(self, folder: Path) -> Path:
        words = slug(
            " ".join(re.sub(r"python benchmarks/|sapwood |\.py", "", self.line).split()[:2])
        )
        name = f"{words[:30]}-{hashlib.sha256(self.line.encode()).hexdigest()[:6]}.txt"
        return folder / self.section / name


def slug(text: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", text.lower()))


def commands_in(page: str) -> list[Command]:
    found = []
    for section in re.split(r"^## ", page, flags=re.MULTILINE)[1:]:
        name = slug(section.partition("\n")[0])
        for target, block in BLOCK.findall(section):
            for text in re.sub(r" *\\\n *", " ", block).splitlines():
                line, _, remark = text.partition("#")
                if line.strip():
                    quick = remark.partition("quick:")[2].strip()
                    found.append(Command(target, name, line.strip(), quick))
    return found


def fingerprint() -> str:
    """Of the code and models, so that a run resumes only what the same ones began."""
    digest = hashlib.sha256()
    for path in sorted(path for folder in MEASURED.split() for path in (ROOT / folder).rglob("*")):
        if path.is_file() and "__pycache__" not in path.parts:
            digest.update(path.read_bytes())
    return digest.hexdigest()[:8]


def run(command: Command, output: Path) -> bool:
    """Shows and keeps what the command prints. The file is a `.part` until it has ended well."""
    output.parent.mkdir(parents=True, exist_ok=True)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    variables = os.environ | {"PATH": path, "OUT": str(output.parent), "PYTHONUNBUFFERED": "1"}
    draft, began = output.with_suffix(".part"), time.monotonic()
    with draft.open("w", encoding="utf-8", buffering=1) as kept:

        def say(text: str) -> None:
            print(text, end="", flush=True)
            kept.write(text)

        say(f"$ {command.line}\n")
        with subprocess.Popen(
            ["bash", "-c", f"IFS=; {command.line}"],  # A space in a folder's name splits nothing.
            cwd=ROOT,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        ) as process:
            for text in process.stdout:
                say(text)
            _, status, used = os.wait4(process.pid, 0)
        status = os.waitstatus_to_exitcode(status)
        say(
            f"[status {status}; {time.monotonic() - began:.0f} s, of CPU "
            f"{used.ru_utime + used.ru_stime:.0f} s; peak memory {used.ru_maxrss / 1024:.0f} MB; "
            f"load {os.getloadavg()[0]:.1f} on {os.cpu_count()} {platform.machine()} cores; "
            f"Python {platform.python_version()}]\n\n"
        )
    if status in command.good_statuses:
        draft.replace(output)
    return status in command.good_statuses


def remake(commands: list[Command], folder: Path) -> int:
    failed, skipped = [], []
    for command in commands:
        output = command.output(folder)
        if output.exists():
            print(f"[kept from an earlier run]\n{output.read_text('utf-8')}", end="")
        elif ASSETS in command.line and not os.environ.get(ASSETS):
            skipped.append(command)
        elif not run(command, output):
            failed.append(command)
    done = len(commands) - len(failed) - len(skipped)
    print(f"{done} of {len(commands)} commands are done. Their output is in {folder}.")
    if skipped:
        print(f"Skipped, because {ASSETS} is not set (see Outside files, in docs/figures.md):")
        print("".join(f"  {command.line}\n" for command in skipped), end="")
    for command in failed:
        print(f"Failed: {command.line}\n  See {command.output(folder).with_suffix('.part')}.")
    return 1 if failed else 0


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=["bench", "eval"])
    parser.add_argument("sections", nargs="*", help="headings, such as pick-and-place; all of them")
    parser.add_argument("--quick", action="store_true", help="only show that each command works")
    parser.add_argument("--out", type=Path, help="a folder to fill or resume, whatever the code")
    parser.add_argument("--page", type=Path, default=ROOT / "docs/figures.md")
    options = parser.parse_args(arguments)

    listed = [c for c in commands_in(options.page.read_text("utf-8")) if c.target == options.target]
    sections = dict.fromkeys(command.section for command in listed)
    wanted = [slug(name) for name in options.sections] or sections
    if unknown := [name for name in wanted if name not in sections]:
        parser.error(f"{options.target} has no section {unknown[0]}. It has {', '.join(sections)}.")
    if assets := os.environ.get(ASSETS):
        os.environ[ASSETS] = str(folder := Path(assets).expanduser().resolve())
        if not folder.is_dir():
            parser.error(f"{ASSETS} is {assets}, which is not a folder.")
    chosen = [c.made_quick() if options.quick else c for c in listed if c.section in wanted]
    folder = options.out or ROOT / "runs/figures" / (fingerprint() + "-quick" * options.quick)
    try:
        return remake(chosen, folder.resolve())
    except KeyboardInterrupt:
        print("\nStopped. The same command resumes.")
        return 130


if __name__ == "__main__":
    sys.exit(main())
