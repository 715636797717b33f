"""Whether memory stays flat over many simulated cycles of `tend_machine`, with recording.

    python benchmarks/memory.py [CYCLES]

The cell's speed limits are raised, to keep a cycle short. The rest is as shipped.
"""

import gc
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from sapwood.runtime import api
from sapwood.runtime.checked import locate

SLOW = "tool_speed: 25 cm/s"
FAST = "tool_speed: 1 m/s, joint_speed: 150 deg/s, joint_acceleration: 600 deg/s^2"
ROWS = 10


def resident() -> float:
    """Megabytes."""
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmRSS:")[2].split()[0]) / 1024


class Gauge:
    """Takes a reading at the end of each cycle."""

    def __init__(self, cycles: int) -> None:
        self.megabytes = np.ones(cycles)
        self.done = 0
        self._every = max(1, cycles // ROWS)

    def __call__(self, session) -> None:
        if session.context.metrics.get("parts", 0) > self.done:
            self.megabytes[self.done] = resident()
            self.done += 1
            if self.done % self._every == 0:
                gc.collect()
                print(
                    f"{self.done:6} {session.clock.now:12.0f} {resident():12.1f} "
                    f"{sys.getallocatedblocks():14} {time.process_time():8.0f}",
                    flush=True,
                )


def main(cycles: int) -> None:
    gauge = Gauge(cycles)
    print(
        f"{'cycle':>6} {'simulated s':>12} {'resident MB':>12} {'Python blocks':>14} {'CPU s':>8}"
    )
    with tempfile.TemporaryDirectory() as folder:
        cell = Path(folder, "cell.yaml")
        cell.write_text(locate("ur5e_machine", "cell").read_text().replace(SLOW, FAST))
        (trial,) = api.sim(
            "tend_machine",
            cell=cell,
            params={"cycles": cycles},
            out=folder,
            time_limit=60.0 * cycles,
            watchers=[gauge],
        ).trials
        size = trial.record.stat().st_size / 1e6
    print(f"{trial.outcome}, goal met: {trial.goal_met}, record {size:.0f} MB", trial.reason or "")
    settled = gauge.megabytes[gauge.done // ROWS : gauge.done]
    slope = np.polyfit(np.arange(len(settled)), settled, 1)[0]
    print(f"after the first tenth, resident memory grows by {slope * 1024:.2f} kB a cycle")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
