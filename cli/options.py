"""The arguments and options that several commands share."""

import inspect
from collections.abc import Callable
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
    int | None,
    Option("--jobs", metavar="N", min=1, help="Processes to use. The default is all cores."),
]
Ray = Annotated[
    str | None, Option("--ray", metavar="ADDRESS", help="Do the work on this Ray cluster.")
]


def with_ray(command: Callable[..., int]) -> Callable[..., int]:
    """Whichever command takes `--jobs` takes `--ray` too."""
    if "jobs" not in inspect.signature(command).parameters:
        return command
    signature = inspect.signature(command, eval_str=True)

    def on_ray(ray: str | None, **options: object) -> int:
        from sapwood.runtime.batch import on_cluster

        with on_cluster(ray):
            return command(**options)

    ray = inspect.Parameter("ray", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Ray)
    vars(on_ray)["__signature__"] = inspect.Signature([*signature.parameters.values(), ray])
    on_ray.__doc__, on_ray.__annotations__ = command.__doc__, {}
    return on_ray


def parameters(settings: list[str] | None) -> dict[str, object]:
    """The values of `--set`, still as YAML text."""
    return {**_assigned("--set", settings, "lift=5cm")}


def sweeps(settings: list[str] | None) -> dict[str, list[str]]:
    """The values of each `--sweep`, which is a YAML list with or without its brackets."""
    from ruamel.yaml import YAML, SequenceNode
    from ruamel.yaml.error import YAMLError

    found = {}
    for name, values in _assigned("--sweep", settings, "lift=5cm,8cm").items():
        text = f"[{values}]"
        try:
            listed = YAML().compose(text)
        except (YAMLError, RecursionError):
            listed = None
        if not isinstance(listed, SequenceNode):
            advice = "Put commas between the values, and quotes round one that has a comma."
            raise bad_option(f"--sweep {name}={values}", "this is not a list", advice)
        items = listed.value
        if len(items) == 1 and isinstance(items[0], SequenceNode):
            items = items[0].value
        found[name] = [text[item.start_mark.index : item.end_mark.index] for item in items]
    return found


def _assigned(option: str, settings: list[str] | None, example: str) -> dict[str, str]:
    values = {}
    for setting in settings or ():
        name, equals, value = (part.strip() for part in setting.partition("="))
        if not name or not equals:
            advice = f"Write it like {option} {example}."
            raise bad_option(f"{option} {setting}", f"{option} needs NAME=VALUE", advice)
        if name in values:
            raise bad_option(f"{option} {setting}", f"'{name}' is set twice", "Remove one.")
        values[name] = value
    return values
