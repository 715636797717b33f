"""Starts the UR stand-in, and lets a person play the pendant and the signals from a terminal."""

import argparse
import sys
from pathlib import Path

from sapwood.core.problems import InvalidInput
from sapwood.drivers.cell import load_cell
from sapwood.drivers.sim.scene import load_scene
from sapwood.drivers.standins.harness import Fault, StandIn
from sapwood.drivers.standins.ur import UR, first_ur

HELP = f"Type one of: input PIN on|off, slider PERCENT, {', '.join(Fault)}, restart, goal, quit."


def obey(robot: StandIn, line: str) -> str:
    match line.split():
        case ["input", pin, "on" | "off" as level] if pin.isdecimal() and int(pin) < 18:
            robot.call("set_input", int(pin), level == "on")
        case ["slider", percent] if percent.isdecimal() and int(percent) <= 100:
            robot.call("set_slider", int(percent) / 100)
        case [fault] if fault in list(Fault):
            robot.inject(Fault(fault))
        case ["restart"]:
            robot.call("restart")
        case ["goal"]:
            return {True: "met", False: "not met", None: "none"}[robot.call("goal_met")]
        case _:
            return HELP
    return "done"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cell")
    parser.add_argument("scene", nargs="?")
    arguments = parser.parse_args()
    try:
        cell = load_cell(arguments.cell)
        first_ur(cell)
        if arguments.scene:
            load_scene(Path(arguments.scene), cell)
    except InvalidInput as invalid:
        print(invalid, file=sys.stderr)
        return 2
    with StandIn(UR, cell=arguments.cell, scene=arguments.scene) as robot:
        print(f"export UR_HOST={robot.host}\n{HELP}", flush=True)
        for line in sys.stdin:
            if line.strip() == "quit":
                break
            print(obey(robot, line), flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
