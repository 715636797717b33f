"""How a batch's wall time falls with a second worker, through the command line.

    python benchmarks/trials.py [MISSION [TRIALS]]

Start-up counts. Run it on an idle machine.
"""

import json
import subprocess
import sys
import tempfile
import time


def batch(mission, trials, jobs):
    with tempfile.TemporaryDirectory() as out:
        words = ["sim", mission, "--trials", trials, "--jobs", str(jobs), "--out", out, "--json"]
        start = time.perf_counter()
        ran = subprocess.run([sys.executable, "-m", "sapwood.cli", *words], stdout=subprocess.PIPE)
        spent = time.perf_counter() - start
    return spent, [(t["outcome"], t["mission_time"]) for t in json.loads(ran.stdout)["trials"]]


def main(mission="pick_and_place", trials="60"):
    batch(mission, "1", 1)  # Compiles, the first time.
    (one, alone), (two, together) = batch(mission, trials, 1), batch(mission, trials, 2)
    assert alone == together, "the number of workers changed a result"
    print(f"{trials} trials of {mission}: {one:.1f} s with one worker, {two:.1f} s with two")
    print(f"two workers are {one / two:.2f} times as fast")


if __name__ == "__main__":
    main(*sys.argv[1:])
