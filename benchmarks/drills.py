"""Seconds from a fault in mid-motion to rest, for each driver against its stand-in.

    python benchmarks/drills.py [--drill NAME]

Speeds are the default limits, the drivers have their default timeouts, and times are by the
stand-in's own clock. Run it on an idle machine, or a watchdog may trip before its drill.
"""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

from sapwood.drivers.cell import ArmLimits, BaseLimits
from sapwood.drivers.conformance.drills import Drill, run_drill
from sapwood.drivers.standins.franka import FRANKA
from sapwood.drivers.standins.harness import StandIn
from sapwood.drivers.standins.ros import ROS_BASE

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.hardware import franka_arm, ros_base
from support.ur import ur_arm, ur_standin

TIMED = [drill for drill in Drill if drill is not Drill.CONTROLLER_DIES]
"""A controller that has died cannot show braking."""


def main(folder: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--drill", type=Drill, choices=TIMED)
    drills = [only] if (only := parser.parse_args().drill) else TIMED
    devices = {
        "UR": (partial(ur_standin, folder), ur_arm, ArmLimits().joint_speed),
        "Franka": (partial(StandIn, FRANKA), franka_arm, ArmLimits().joint_speed),
        "ROS base": (partial(StandIn, ROS_BASE), ros_base, BaseLimits().speed),
    }
    print(" " * 10 + "".join(f"{drill:>17}" for drill in drills))
    for name, (start, build, speed) in devices.items():
        times = []
        for drill in drills:
            with start() as standin:
                times.append(run_drill(drill, standin, build, speed).stop_time)
        print(f"{name:10}" + "".join(f"{seconds:17.2f}" for seconds in times), flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
