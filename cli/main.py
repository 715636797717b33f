"""The `sapwood` command. Each command imports what it needs, so that `check` starts quickly."""

import shlex
import sys
from contextlib import suppress
from pathlib import Path

import typer

from sapwood.cli import authoring, running, setting_up, training
from sapwood.core.errors import DeviceFault
from sapwood.core.problems import InvalidInput, Position, Problem

app = typer.Typer(
    help="Behavior trees for robot manipulation: write a mission in YAML, simulate it, run it.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    authoring.new,
    authoring.check,
    authoring.show,
    running.sim,
    running.run,
    authoring.skills,
    authoring.schema,
    setting_up.doctor,
    setting_up.calibrate,
):
    app.command()(command)
app.add_typer(setting_up.teach, name="teach")
app.add_typer(training.train, name="train")
app.add_typer(training.evaluate, name="eval")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"sapwood {version('sapwood')}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(False, "--version", callback=_print_version, help="Show it."),
) -> None:
    pass


def execute(arguments: list[str]) -> int:
    """Carry out one command line, and return its exit status."""
    try:
        return app(_name_video(arguments or ["--help"]), "sapwood", standalone_mode=False) or 0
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
    except Exception:
        sys.excepthook(*sys.exc_info())
        return 3
    print(problem, file=sys.stderr)
    return 2


def main() -> None:
    status = execute(sys.argv[1:])
    with suppress(BrokenPipeError):
        sys.stdout.flush()
    sys.exit(status)


def _name_video(arguments: list[str]) -> list[str]:
    """`--video` may stand with no file after it, which typer has no way to say."""
    following = [*arguments[1:], "-"]
    return [
        f"--video={running.BESIDE_RECORD}"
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
