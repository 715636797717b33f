"""`open_cabinet` on furniture that others modelled, and how the missions end when a part is faulty.

    python benchmarks/furniture.py [FURNITURE_SIM] [--trials N] [--seed N]

With a copy of the repository furniture_sim, it opens three of its pieces. Without one, it adds
each fault to a shipped scene.
"""

import argparse
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ruamel.yaml import YAML

from sapwood.runtime import api
from sapwood.runtime.checked import locate

PIECES = {
    "microwave": ("microwave.xml", [0.88, 0.98], 0, {}),
    "hinged cabinet": ("hingecabinet.xml", [0.96, 1.06], 0, {}),
    "desk drawer": ("studyTable.xml", [0.95, 1.05], -0.3, {"part": "studyTable_Drawer_Joint"}),
}
"""The file, the distance to its middle, the height of its feet, and which part must open."""
FAULTS = {
    "locked": ("open_cabinet", "shut_cabinet", {"locked": True}),
    "slippery handle": ("open_cabinet", "shut_cabinet", {"handle_friction": 0.02}),
    "light, locked, loose": (
        "open_cabinet",
        "shut_cabinet",
        {"locked": True, "fixed": False, "mass": {"between": ["2 kg", "5 kg"]}},
    ),
    "jam while opening": (
        "open_cabinet",
        "shut_cabinet",
        {"jams_at": {"between": ["10 %", "45 %"]}},
    ),
    "deep drawer, late jam": (
        "open_cabinet",
        "shut_cabinet",
        {"shape": "drawers", "length": "60 cm", "jams_at": {"between": ["45 %", "49 %"]}},
    ),
    "jam nearly shut": ("close_cabinet", "ajar_cabinet", {"jams_at": {"between": ["4 %", "8 %"]}}),
    "jam while closing": (
        "close_cabinet",
        "ajar_cabinet",
        {"open": {"between": ["45 %", "70 %"]}, "jams_at": {"between": ["15 %", "35 %"]}},
    ),
}
Case = tuple[str, str, dict]
"""A label, a mission and a scene."""


def pieces(folder: Path) -> Iterator[Case]:
    for label, (file, distance, height, part) in PIECES.items():
        pose = {
            "xyz": [{"between": distance}, {"between": [-0.12, 0.12]}, height],
            "rpy": [0, 0, {"between": ["-100 deg", "-80 deg"]}],
        }
        piece = {"model": str((folder / file).resolve()), "fixed": True, "pose": pose}
        goal = [{"opened": "cabinet"} | part, {"released": "cabinet"}]
        yield label, "open_cabinet", {"objects": {"cabinet": piece}, "goal": goal}


def faults() -> Iterator[Case]:
    for label, (mission, name, fault) in FAULTS.items():
        scene = YAML().load(locate(name, "scene"))
        scene["objects"]["cabinet"].update(fault)
        yield label, mission, scene


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("furniture_sim", nargs="?", type=Path)
    parser.add_argument("--trials", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    runs = {"seed": options.seed, "trials": options.trials, "jobs": options.jobs}

    print(f"{'':24}{'passed':>10}{'goal met':>10}{'false':>7}{'greatest force':>16}  ended as")
    for label, mission, scene in pieces(folder) if (folder := options.furniture_sim) else faults():
        with tempfile.TemporaryDirectory() as out:
            YAML().dump(scene, path := Path(out, "scene.yaml"))
            report = api.sim(mission, scene=path, out=out, **runs)
        trials, summary = report.trials, report.summary
        passed = f"{sum(trial.passed for trial in trials)} of {len(trials)}"
        force = max(trial.metrics.get("peak_contact_force", float("inf")) for trial in trials)
        endings = Counter(trial.code or str(trial.outcome) for trial in trials)
        print(
            f"{label:24}{passed:>10}{summary.goal_met:10}{summary.false_successes:7}",
            f"{force:12.0f} N",
            ", ".join(f"{ending} {count}" for ending, count in endings.items()),
            sep="  ",
            flush=True,
        )


if __name__ == "__main__":
    main()
