"""`sapwood teach`: a person shows the robot a pose, a demonstration or a goal."""

from typing import Annotated

from typer import Argument, Option, Typer

from sapwood.cli.options import Out, Yes
from sapwood.cli.running import print_report
from sapwood.cli.setting_up import ArmName, CellFile, Save, print_learnt
from sapwood.runtime.checked import bad_option

group = Typer(help="Record what a person shows the robot.", rich_markup_mode=None)


def teach_pose(
    cell: CellFile,
    name: Annotated[str, Argument(metavar="NAME", help="What missions will call it.")],
    arm: ArmName = None,
    cartesian: Annotated[
        bool, Option("--cartesian", help="Store the tool's pose instead of the joints.")
    ] = False,
    replace: Annotated[bool, Option("--replace", help="Replace a pose of that name.")] = False,
    save: Save = None,
    out: Out = "runs",
    yes: Yes = False,
) -> int:
    """Guide an arm by hand to a pose, and write it into the cell."""
    from sapwood.runtime import set_up
    from sapwood.runtime.terminal import Terminal

    learnt = set_up.teach_pose(
        cell,
        name,
        arm=arm,
        cartesian=cartesian,
        replace=replace,
        save=save,
        out=out,
        console=Terminal(yes),
    )
    return print_learnt(name, learnt)


def teach_demo(
    cell: CellFile,
    save: Annotated[str, Argument(metavar="FILE", help="A new .safetensors file.")],
    child: Annotated[str, Option(metavar="MODEL", help="The category of what is moved.")],
    parent: Annotated[str, Option(metavar="MODEL", help="The category of what it goes on or in.")],
    arm: ArmName = None,
    scene: Annotated[
        str | None, Option("--sim", metavar="SCENE", help="Simulate it, in this scene.")
    ] = None,
    script: Annotated[
        str | None, Option(metavar="FILE", help="For --sim: what the simulated person does.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="For --sim.")] = 0,
    out: Out = "runs",
    yes: Yes = False,
) -> int:
    """Guide an arm by hand through one pick and place, and save it as a demonstration."""
    from sapwood.runtime.terminal import Terminal
    from sapwood.training.warp.teaching import teach_demonstration

    learnt = teach_demonstration(
        cell,
        save,
        child,
        parent,
        arm=arm,
        scene=scene,
        script=script,
        seed=seed,
        out=out,
        console=Terminal(yes),
    )
    status = print_report(learnt.report, as_json=False)
    if learnt.value:
        print(learnt.not_saved or f"saved a demonstration of {learnt.value} in {learnt.saved}")
    return 3 if learnt.not_saved else status


def teach_goal(
    cell: CellFile,
    file: Annotated[str, Argument(metavar="FILE.ply", help="Where to save the goal.")],
    arm: Annotated[
        list[str] | None, Option(metavar="NAME", help="An arm to guide. Give it twice for two.")
    ] = None,
    propped: Annotated[bool, Option("--propped", help="Guide no arm.")] = False,
    replace: Annotated[bool, Option("--replace", help="Replace a file of that name.")] = False,
    out: Out = "runs",
    yes: Yes = False,
) -> int:
    """Give a soft object a shape by guiding an arm, and save that shape as a goal."""
    from sapwood.runtime import goal_teaching
    from sapwood.runtime.terminal import Terminal

    if propped and arm:
        raise bad_option("--propped", "--propped guides no arm", "Leave out --arm.")
    arms = [] if propped else arm or None
    learnt = goal_teaching.teach_goal(
        cell, file, arms=arms, replace=replace, out=out, console=Terminal(yes)
    )
    status = print_report(learnt.report, as_json=False) if learnt.report.exit_status else 0
    if learnt.not_saved:
        print(f"The goal could not be saved, but is in the run's record. {learnt.not_saved}")
        return 3
    if learnt.saved:
        print(f"saved {learnt.value} in {learnt.saved}")
    return status
