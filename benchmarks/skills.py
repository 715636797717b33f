"""The CPU time of every shipped skill, gathered from simulated runs of the shipped missions.

    python benchmarks/skills.py [--seed N] [--only MISSION ...]

Each mission runs cold and then warm as it is shipped, and then on large inputs: 1280 by 720
cameras, and at the table 20 objects and scans of 500,000 triangles. A skill's time is all that it
computes, on the tick and off it. The simulator's physics and drawing are not counted.
"""

import argparse
import inspect
import os
import resource
import statistics
import tempfile
import time
import types
from collections import defaultdict
from functools import wraps
from pathlib import Path

for pool in ("OMP", "OPENBLAS", "NUMBA"):
    os.environ[f"{pool}_NUM_THREADS"] = "1"

from large_inputs import large_cell, large_scene  # noqa: E402

from sapwood.drivers.sim.camera import SimCamera  # noqa: E402
from sapwood.runtime.api import sim  # noqa: E402
from sapwood.runtime.checked import locate, skills_for  # noqa: E402
from sapwood.runtime.set_up import calibrate  # noqa: E402
from sapwood.training.warp.teaching import teach_demonstration  # noqa: E402

RUNS = {
    "pick_and_place": ("ur5e_table", "parts_and_bin"),
    "hang_mug": ("ur5e_table", "mug_and_rack"),
    "first_moves": ("ur5e_table", None),
    "first_drive": ("husky_ur5", None),
    "tend_machine": ("ur5e_machine", "machine"),
    "open_cabinet": ("franka_stereo", "shut_cabinet"),
    "close_cabinet": ("franka_stereo", "ajar_cabinet"),
    "fetch_object": ("husky_ur5", "carton_to_fetch"),
    "shape_servo": ("ur5e_soft", "soft_object"),
    "retract_tissue": ("ur5e_soft", "tissue_flap"),
    "connect_tubes": ("dual_ur5e", "two_tubes"),
    "wrap_tissue": ("dual_ur5e_tall", "tissue_and_tube"),
    "locate_base": ("husky_kitchen", None),
    "look_into": ("ur5e_table", "mug_and_rack"),
    "calibrate": ("ur5e_table", "board_on_table"),
    "teach_demo": ("ur5e_table", "mug_and_rack"),
}
"""Each run's cell and scene."""
EDITED = {
    "shape_servo": locate("shape_servo").read_text()
    + "    as: body\n  - sense_goal_shape: {body: =body}\n  - release_soft_body: {body: =body}\n",
    "locate_base": "tree: [drive_to: {target: {xyz: [2, 0, 0]}}, locate_base]",
    "look_into": "tree: {look_into: {place: {box: [0.3, 0.3, 0.3], pose: {xyz: [0.5, -0.15, 0]}}}}",
}
"""For the skills that a shipped mission reaches only with a person, or after a long time."""
SIZES = ("cold", "warm", "large")


class Meter:
    """Wraps every skill, and keeps the seconds of each call."""

    def __init__(self) -> None:
        self.calls: dict[str, list[float]] = defaultdict(list)
        self._drawing = 0.0
        for definition in skills_for().values():
            definition.function = self._timed(definition.name, definition.function)
        for name in ("latest", "latest_colour"):
            setattr(SimCamera, name, self._left_out(getattr(SimCamera, name)))

    def _clock(self) -> float:
        return time.thread_time() - self._drawing

    def _left_out(self, draw):
        def drawn(camera):
            start = time.thread_time()
            frame = draw(camera)
            self._drawing += time.thread_time() - start
            return frame

        return drawn

    def _timed(self, name, function):
        def plain(*args, **kwargs):
            start = self._clock()
            try:
                return function(*args, **kwargs)
            finally:
                self.calls[name].append(self._clock() - start)

        async def stepped(*args, **kwargs):
            return await self._steps(name, function(*args, **kwargs))

        return wraps(function)(stepped if inspect.iscoroutinefunction(function) else plain)

    @types.coroutine
    def _steps(self, name, coroutine):
        spent, thrown = 0.0, None
        try:
            while True:
                start = self._clock()
                try:
                    awaited = coroutine.throw(thrown) if thrown else coroutine.send(None)
                except StopIteration as stop:
                    return stop.value
                finally:
                    spent += self._clock() - start
                try:
                    thrown = yield awaited
                except BaseException as error:
                    thrown = error
        finally:
            self.calls[name].append(spent)


def run(name: str, large: bool, seed: int, folder: Path):
    cell, scene = RUNS[name]
    if large:
        cell = large_cell(cell, folder)
        if scene and name != "teach_demo":  # Its scripted person handles generated mugs only.
            scene = large_scene(scene, folder)
    common = {"scene": scene, "seed": seed, "out": tempfile.mkdtemp(dir=folder)}
    if name == "calibrate":
        return calibrate(cell, "wrist", **common).report.trials[0]
    if name == "teach_demo":
        saved = Path(common["out"]) / "shown.safetensors"
        taught = teach_demonstration(cell, saved, "mug", "rack", script="mug_on_rack", **common)
        return taught.report.trials[0]
    mission = folder / "edited.yaml"
    mission.write_text(EDITED.get(name) or locate(name).read_text())
    return sim(mission, cell=cell, jobs=1, **common).trials[0]


def milliseconds(times: list[float]) -> str:
    mean = 1000 * statistics.mean(times) if times else None
    return "" if mean is None else f"{mean:.0f}" if mean >= 10 else f"{mean:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=7000)
    parser.add_argument("--only", nargs="+", choices=RUNS, default=RUNS, metavar="MISSION")
    options = parser.parse_args()

    meter, calls = Meter(), {size: defaultdict(list) for size in SIZES}
    print("| Run | Size | Ends | Mission, s | CPU, s | In skills, s | Peak memory so far, MB |")
    with tempfile.TemporaryDirectory() as folder:
        for size in SIZES:
            for name in options.only:
                meter.calls, start = defaultdict(list), time.process_time()
                trial = run(name, size == "large", options.seed, Path(folder))
                cpu, own = time.process_time() - start, sum(map(sum, meter.calls.values()))
                for skill, times in meter.calls.items():
                    calls[size][skill] += times
                unmet = trial.unmet if name not in EDITED else []
                ends = trial.reason or "; ".join(unmet) or "passed"
                peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
                figures = f"{trial.mission_time:.0f} | {cpu:.1f} | {own:.2f} | {peak:.0f}"
                print(f"| {name} | {size} | {ends} | {figures} |", flush=True)

    print("\n| Skill | First call, ms | Mean, ms | Large: mean, ms | Calls: usual, large |")
    for skill in skills_for():
        cold, warm, large = (calls[size][skill] for size in SIZES)
        if cold or large:
            times = " | ".join(map(milliseconds, (cold[:1], warm, large)))
            print(f"| `{skill}` | {times} | {len(warm)}, {len(large)} |")
    if missed := [skill for skill in skills_for() if not calls["warm"][skill]]:
        print(f"\nNot called: {', '.join(missed)}.")


if __name__ == "__main__":
    main()
