"""The commands for writing missions. None of them connects to anything."""

import json
import shlex
import sys
from typing import Annotated

from typer import Argument, Option

from sapwood.cli.options import CellName, MissionName, SceneName, Settings, parameters
from sapwood.core.collector import collector_paused
from sapwood.core.problems import InvalidInput
from sapwood.runtime import api

WithPlugins = Annotated[
    str | None, Option("--mission", metavar="MISSION", help="Add the skills of its plugins.")
]


def new(
    folder: Annotated[str, Argument(metavar="DIR", help="Where to put it.")],
    like: Annotated[
        str | None,
        Option("--from", metavar="MISSION", help="Copy a shipped mission, its cell and its scene."),
    ] = None,
) -> None:
    """Start a project: a mission, a cell, a scene, a skill, a test, and completion in VS Code."""
    for path in api.new(folder, like=like):
        print(f"made {path}")
    print(f"\nNext:\n    cd {shlex.quote(folder)}\n    sapwood sim mission.yaml --video run.gif")
    if like is None:
        print("    sapwood test")


@collector_paused()
def check(
    missions: Annotated[list[str], Argument(metavar="MISSION...", help="Paths or shipped names.")],
    cell: CellName = None,
    scene: SceneName = None,
    settings: Settings = None,
) -> int:
    """Report every problem in a mission, its cell and its scene."""
    params, problems = parameters(settings), 0
    for mission in missions:
        try:
            api.check(mission, cell=cell, scene=scene, params=params)
        except InvalidInput as invalid:
            problems += len(invalid.problems)
            print(invalid, file=sys.stderr)
        else:
            print(f"{mission}: ok")
    if problems:
        print(f"{problems} problem{'s' * (problems > 1)}", file=sys.stderr)
    return 2 if problems else 0


def show(mission: MissionName, cell: CellName = None, settings: Settings = None) -> None:
    """Draw a mission's tree."""
    print(api.show(mission, cell=cell, params=parameters(settings)))


def skills(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="Describe this one.")] = None,
    mission: WithPlugins = None,
    markdown: Annotated[bool, Option("--markdown", help="Print the whole reference.")] = False,
) -> None:
    """List the skills, or describe one."""
    from sapwood.runtime import skill_reference

    found = api.skills(name, mission=mission)
    if markdown:
        print(skill_reference.manual(found), end="")
    elif name:
        print(skill_reference.plain_text(found[0]))
    else:
        width = max(len(skill.name) for skill in found)
        print("\n".join(f"{skill.name:{width}}  {skill.summary}" for skill in found))


def schema(
    kind: Annotated[
        str, Argument(metavar="[KIND]", help="mission, cell, scene or test.")
    ] = "mission",
    mission: WithPlugins = None,
) -> None:
    """Print the JSON Schema that gives editors completion."""
    print(json.dumps(api.schema(kind, mission=mission), indent=1))
