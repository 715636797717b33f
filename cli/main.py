"""The `sapwood` command. Each command imports what it needs, so that `check` starts quickly."""

import errno
import gc
import importlib
import io
import os
import shlex
import sys
from contextlib import suppress
from pathlib import Path

import typer

from sapwood.cli.options import with_ray
from sapwood.core.collector import collector_paused, own_process
from sapwood.core.errors import DeviceFault
from sapwood.core.problems import InvalidInput, Position, Problem

COMMANDS = {
    "new": "authoring.new",
    "check": "authoring.check",
    "show": "authoring.show",
    "sim": "running.sim",
    "run": "running.run",
    "view": "viewing.view",
    "test": "testing.run_tests",
    "replay": "testing.replay",
    "skills": "authoring.skills",
    "schema": "authoring.schema",
    "doctor": "setting_up.doctor",
    "calibrate": "setting_up.calibrate",
    "locate": "locating.locate",
    "teach": "teaching.group",
    "teach pose": "teaching.teach_pose",
    "teach demo": "teaching.teach_demo",
    "teach goal": "teaching.teach_goal",
    "train": "training.group",
    "train warp": "training.train_warp",
    "train deformer": "training.train_deformer",
    "train pose": "training.train_pose",
    "train affordance": "training.train_affordance",
    "eval": "models.evaluate",
    "eval warp": "warp.evaluate_warp",
    "eval deformer": "shape_servoing.evaluate_deformer",
    "eval surgery": "surgery.evaluate_surgery",
    "eval pose": "pose.evaluate_pose",
    "eval affordance": "affordance.evaluate_affordance",
}
"""Where in this package each command or group is. Two words name a command in a group above it."""

NO_CACHE = "sapwood: compiled code cannot be kept. Set NUMBA_CACHE_DIR to a writable folder."

CLOSED_PIPE = 141
"""The exit status when the output's reader has gone, as a shell reports it for other programs."""


@collector_paused()
def _application(first_word: str) -> typer.Typer:
    """The command that the word names, or all if it names none. Only their modules are imported."""
    app = typer.Typer(
        help="Behavior trees for robot manipulation: write a mission in YAML, simulate it, run it.",
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_options)
    groups = {"": app}
    for words in [words for words in COMMANDS if words.split()[0] == first_word] or COMMANDS:
        module, _, attribute = COMMANDS[words].partition(".")
        command = getattr(importlib.import_module(f"sapwood.cli.{module}"), attribute)
        group, _, name = words.rpartition(" ")
        if isinstance(command, typer.Typer):
            groups[group].add_typer(command, name=name)
            groups[words] = command
        else:
            groups[group].command(name)(with_ray(command))
    return app


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"sapwood {version('sapwood')}")
        raise typer.Exit


def _options(
    version: bool = typer.Option(False, "--version", callback=_print_version, help="Show it."),
) -> None:
    pass


def execute(arguments: list[str]) -> int:
    """Carry out one command line, and return its exit status."""
    words = _name_video(arguments or ["--help"])
    try:
        return _application(words[0])(words, "sapwood", standalone_mode=False) or 0
    except typer.TyperException as error:
        problem = _misuse(error, arguments)
    except InvalidInput as invalid:
        print(invalid, file=sys.stderr)
        return 2
    except DeviceFault as fault:
        print(fault, file=sys.stderr)
        return 3
    except (KeyboardInterrupt, typer.Abort):
        return 130
    except SystemExit as leaving:
        if isinstance(leaving.__context__, BrokenPipeError):  # typer's answer, which says "failed".
            return CLOSED_PIPE
        raise
    except OSError as error:
        print(f"sapwood: {error}", file=sys.stderr)
        return 2 if error.errno == errno.ENAMETOOLONG else 3
    except Exception as error:
        if "no locator available" in str(error):  # numba's words, for a read-only package and home.
            print(NO_CACHE, file=sys.stderr)
        else:
            sys.excepthook(*sys.exc_info())
        return 3
    print(problem, file=sys.stderr)
    return 2


def main() -> None:
    own_process()
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # Looking for them is slow.
    streams = [s for s in (sys.stdout, sys.stderr) if isinstance(s, io.TextIOWrapper)]
    for stream in streams:
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    status = CLOSED_PIPE
    with suppress(BrokenPipeError):
        status = execute(sys.argv[1:])
    for stream in streams:
        try:
            stream.flush()
        except OSError as error:
            if not isinstance(error, BrokenPipeError):
                print(f"sapwood: {error}", file=sys.stderr)
                status = 3
            # Or Python would try again as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    if "ruckig" not in sys.modules:  # It would report its uncollected objects as leaks.
        gc.freeze()  # Spares the collections that Python makes as it exits.
    sys.exit(status)


def _name_video(arguments: list[str]) -> list[str]:
    """`--video` may stand with no file after it, which typer has no way to say."""
    following = [*arguments[1:], "-"]
    return [
        "--video="
        if word == "--video" and (after.startswith("-") or Path(after).suffix in ("", ".yaml"))
        else word
        for word, after in zip(arguments, following, strict=True)
    ]


def _misuse(error: typer.TyperException, arguments: list[str]) -> Problem:
    """Point at the word of the command line that the parser's message names."""
    typed, cause = shlex.join(["sapwood", *arguments]), error.format_message()
    named = [word for word in arguments if f"'{word.partition('=')[0]}'" in cause]
    column = typed.find(named[0]) + 1 if named else 1
    context = getattr(error, "ctx", None)
    advice = f"See `{context.command_path if context else 'sapwood'} --help`."
    return Problem(Position("<options>", 1, max(column, 1), typed), cause, advice)
