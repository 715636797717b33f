"""The arguments and options that several commands share."""

from typing import Annotated

from typer import Argument, Option

from sapwood.runtime.checked import bad_option

MissionName = Annotated[
    str, Argument(metavar="MISSION", help="A mission's path, or the name of a shipped one.")
]
CellName = Annotated[
    str | None, Option("--cell", metavar="CELL", help="Use this cell instead of the mission's.")
]
SceneName = Annotated[
    str | None, Option("--scene", metavar="SCENE", help="Use this scene instead of the mission's.")
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="Set a parameter, as in lift=5cm. Repeatable."),
]
Out = Annotated[str, Option("--out", metavar="DIR", help="The folder for records.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]
Yes = Annotated[bool, Option("--yes", help="Skip the confirmation, but never a mission's prompts.")]
Jobs = Annotated[
    int | None, Option("--jobs", metavar="N", help="Processes to use. The default is all cores.")
]


def parameters(settings: list[str] | None) -> dict[str, object]:
    """The values of `--set`, still as YAML text."""
    values: dict[str, object] = {}
    for setting in settings or ():
        name, equals, value = (part.strip() for part in setting.partition("="))
        if not name or not equals:
            advice = "Write it like --set lift=5cm."
            raise bad_option(f"--set {setting}", "--set needs NAME=VALUE", advice)
        if name in values:
            raise bad_option(f"--set {setting}", f"'{name}' is set twice", "Remove one.")
        values[name] = value
    return values
