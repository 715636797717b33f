"""What each command costs, on a usual input and on ten times as much.

    python benchmarks/commands.py [--only WORD]... [--usual-only] [--cold]

Times are CPU time, with that of any other process that the command starts. A command is timed in a
new process, with bytecode cached as it is in an installed package, and then in this one, which has
run it before: that is the cost of the Python function behind it. `--cold` times the first use
instead, with nothing compiled or cached. `teach pose` and `teach goal` wait for a person, and
`train` is timed with each method.
"""

import argparse
import contextlib
import io
import os
import resource
import shlex
import signal
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

for pool in ("OMP", "OPENBLAS", "MKL"):
    os.environ[f"{pool}_NUM_THREADS"] = "1"

import command_inputs as inputs  # noqa: E402

from sapwood.cli.main import execute  # noqa: E402
from sapwood.drivers.standins.harness import StandIn  # noqa: E402
from sapwood.runtime import api  # noqa: E402
from sapwood.runtime.checked import locate  # noqa: E402

COMMAND = """
import atexit, sys
from sapwood.cli.main import main
atexit.register(lambda: print(open("/proc/self/status").read(), file=sys.stderr))
main()
"""
"""It gives its own peak memory, since `getrusage` would count that of this process too."""


@dataclass(frozen=True)
class Job:
    words: str
    """`FILE` stands for the input, `N` for its size, and `NEW` for a name that is not taken."""
    what: str = ""
    size: int = 0
    """The usual one, or 0 if there is only one."""
    make: Callable[[int], Path] | None = None
    status: int = 0
    compiles: bool = False

    def arguments(self, size: int) -> list[str]:
        given = {"N": size, "FILE": self.make and self.make(size)}
        given["NEW"] = Path(tempfile.mkdtemp(dir="."), "new.safetensors")
        return [str(given.get(word, word)) for word in shlex.split(self.words)]


def written(text: Callable[[int], str]) -> Callable[[int], Path]:
    def make(size: int) -> Path:
        (path := Path(f"{text.__name__}-{size}.yaml")).write_text(text(size))
        return path

    return make


def recorded(text: Callable[[int], str]) -> Callable[[int], Path]:
    def make(size: int) -> Path:
        folder = Path(f"{text.__name__}-{size}")
        if not folder.exists():
            api.sim(written(text)(size), out=folder)
        return next(folder.glob("*.mcap"))

    return make


SKILLS, CALLS = written(inputs.skills), written(inputs.calls)
LONG_RECORD = recorded(inputs.long_run)
JOBS = [
    Job("--help"),
    Job("new NEW"),
    Job("skills"),
    Job("schema"),
    Job("check pick_and_place"),
    *(
        Job("check FILE", f"nodes: {name}", 1000, written(text), 2 * (name == "mistakes"))
        for name, text in inputs.SHAPES.items()
    ),
    Job("show FILE", "nodes: skills", 1000, SKILLS),
    Job("sim pick_and_place --jobs 1 --trials N", "trials", 1, compiles=True),
    Job("sim hang_mug", compiles=True),
    Job("sim FILE", "nodes: calls", 1000, CALLS),
    Job("sim FILE", "steps", 3000, written(inputs.long_run)),
    Job("sim FILE --jobs 1 --trials N", "short trials", 100, written(inputs.short_run)),
    Job("run FILE --yes", "nodes: wide", 1000, written(inputs.wide)),
    Job("test FILE", "tests", 30, written(inputs.tests)),
    Job("replay FILE", "steps", 3000, LONG_RECORD),
    Job("replay FILE", "nodes: calls", 1000, recorded(inputs.calls)),
    Job("view FILE", "steps", 3000, LONG_RECORD),
    Job("view FILE", "nodes: calls", 1000, recorded(inputs.calls)),
    Job("doctor ur5e_machine"),
    Job("calibrate ur5e_table --camera wrist --sim board_on_table", compiles=True),
    Job(
        "locate FILE --marker 3,80mm --intrinsics 800,800,320,240",
        "pixels",
        307_200,
        inputs.photograph,
    ),
    Job(
        "teach demo ur5e_table NEW --child mug --parent rack "
        "--sim mug_and_rack --script mug_on_rack --seed 5000"
    ),
    Job("eval warp --task hang_mug --test upright --jobs 1 --trials N", "trials", 1),
]


def cpu_seconds(*whose: int) -> float:
    return sum(sum(resource.getrusage(each)[:2]) for each in whose)


def as_a_command(job: Job, size: int, **environment: str) -> tuple[float, float]:
    """Seconds, and peak megabytes. The monitor is ended once it has served its page."""
    command = [sys.executable, "-c", COMMAND, *job.arguments(size)]
    began = cpu_seconds(resource.RUSAGE_CHILDREN)
    with tempfile.TemporaryFile("w+") as errors:
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": errors}
        with subprocess.Popen(command, env=os.environ | environment, **streams) as process:
            if job.words.startswith("view"):
                fetch(process.stdout.readline().decode())
                process.send_signal(signal.SIGINT)
            process.stdout.read()
        errors.seek(0)
        said, _, memory = errors.read().rpartition("VmHWM:")
    assert process.returncode == job.status, (command, said[-2000:])
    return cpu_seconds(resource.RUSAGE_CHILDREN) - began, int(memory.split()[0]) / 1000


def from_python(job: Job, size: int) -> float:
    arguments, said = job.arguments(size), io.StringIO()
    began = cpu_seconds(resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    if arguments[0] == "view":
        with api.view(arguments[1]) as page:
            fetch(page.url)
    else:
        with contextlib.redirect_stdout(said), contextlib.redirect_stderr(said):
            status = execute(arguments)
        assert status == job.status, (arguments, said.getvalue()[-2000:])
    return cpu_seconds(resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN) - began


def fetch(url: str) -> None:
    handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
    urllib.request.build_opener(*handlers).open(url.strip()).close()


def warm_row(job: Job, usual_only: bool) -> list[str]:
    sizes = [job.size] if usual_only or not job.size else [job.size, 10 * job.size]
    times, peaks = zip(*(as_a_command(job, size) for size in sizes), strict=True)
    from_python(job, job.size)
    return [
        f"{' / '.join(f'{size:,}' for size in sizes)} {job.what}" * bool(job.size),
        " / ".join(f"{seconds:.2f}" for seconds in times),
        " / ".join(f"{from_python(job, size):.2f}" for size in sizes),
        " / ".join(f"{peak:.0f}" for peak in peaks),
    ]


def cold_row(job: Job) -> list[str]:
    with tempfile.TemporaryDirectory() as empty:
        seconds, peak = as_a_command(job, job.size, NUMBA_CACHE_DIR=empty, SAPWOOD_CACHE=empty)
    return [f"{seconds:.0f}", f"{peak:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", help="Jobs with this in their command or input.")
    parser.add_argument("--usual-only", action="store_true")
    parser.add_argument("--cold", action="store_true")
    options = parser.parse_args()
    jobs = [j for j in JOBS if any(w in f"{j.words} {j.what}" for w in options.only or [""])]
    warm = "Input", "Command, s", "From Python, s", "Peak MB"
    columns = "Command", *(("First use, s", "Peak MB") if options.cold else warm)
    print("|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        contextlib.ExitStack() as robots,
    ):
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ.setdefault("PYTHONPYCACHEPREFIX", f"{folder}/bytecode")
        for job in (job for job in jobs if job.compiles or not options.cold):
            if job.words.startswith("doctor"):
                cell = str(locate("ur5e_machine", "cell"))
                robot = StandIn("sapwood.drivers.standins.ur:UrController", cell=cell)
                os.environ["UR_HOST"] = robots.enter_context(robot).host
            as_a_command(job, job.size)  # Caches the bytecode, and compiles.
            row = cold_row(job) if options.cold else warm_row(job, options.usual_only)
            name = " ".join(job.words.split(" --")[0].split()[:2])
            name = name.removesuffix(" FILE").removesuffix(" NEW")
            print("|", " | ".join([f"`{name}`", *row]), "|", flush=True)
            robots.close()


if __name__ == "__main__":
    main()
