"""What the monitor costs a run, how it copes with large trees, and how fast a long record opens.

    python benchmarks/monitor.py [cost] [trees] [hour] [--record FILE]

`hour` simulates an hour first, unless it is given a record. It needs the tests' Chromium, and
Linux for another process's CPU time.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from itertools import groupby
from multiprocessing import get_context
from pathlib import Path

for pool in ("OMP", "OPENBLAS", "NUMBA"):
    os.environ[f"{pool}_NUM_THREADS"] = "1"
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import numpy as np  # noqa: E402
from mcap.reader import make_reader  # noqa: E402
from mcap.writer import Writer  # noqa: E402
from viser import __version__ as viser_version  # noqa: E402
from websockets.exceptions import ConnectionClosed  # noqa: E402

from sapwood.runtime import api  # noqa: E402
from sapwood.runtime.viewing_live import Monitor  # noqa: E402
from support.browser import chromium, new_page  # noqa: E402
from support.monitor import Client, socket_to  # noqa: E402

PAIRS = 12
FRAME_PERIOD = 0.04
"""As the page asks."""
HOUR = """
cell: cells/ur5e_table.yaml
scene: scenes/parts_and_bin.yaml
params: {cycles: {type: int, default: 0}}
tree:
  until: now() > 3600 s
  reactive_fallback:
    - check: arm.force > 200 N
    - sequence:
        - move_to: {target: look}
        - {sense: {camera: wrist}, as: seen}
        - log: "saw {len(seen.objects)}"
        - move_to: {target: home}
        - sequence: [STEPS]
"""


def cpu_of(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(pid: int) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1024


def scene_socket(url: str):
    return socket_to(url, "scene/1", subprotocols=[f"viser-v{viser_version}"], max_queue=None)


def follow(url: str) -> int:
    """Asks what an open page with its 3D view asks, until the run ends. Returns the frames."""
    frames, frame = 0, {}
    with suppress(ConnectionClosed), Client(url) as page, scene_socket(url) as scene:
        scene.recv()
        page.hear("run", lambda run: run["phase"] == "ready")
        page.command("start")
        while not frame.get("result"):
            span = {"width": 1366} if frames % 6 == 0 else None
            frame = page.ask(time=frame.get("end", 0), scene=True, timeline=span).get("frame", {})
            frames += 1
            time.sleep(FRAME_PERIOD)
    return frames


def cost(folder: Path) -> None:
    """Each seed with and without a monitor, at full speed, from the first tick to the last."""

    def timed(seed: int, monitor: Monitor | None = None) -> np.ndarray:
        marks = []

        def mark(session) -> None:
            if not marks or session.engine.result:
                served = cpu_of(monitor.pid) if monitor else 0.0
                marks.append([time.process_time(), time.perf_counter(), served, session.clock.now])

        api.sim("pick_and_place", seed=seed, out=folder, watchers=[mark], monitor=monitor)
        return np.subtract(marks[-1], marks[0])

    timed(0)
    plain, watched, frames = [], [], 0
    with ProcessPoolExecutor(1, get_context("spawn")) as browser:
        for seed in range(PAIRS):
            with Monitor(speed=0) as monitor:
                following = browser.submit(follow, monitor.url)
                watched.append(timed(seed, monitor))
                frames += following.result()
            plain.append(timed(seed))
    alone, viewed = np.sum(plain, axis=0), np.sum(watched, axis=0)
    each = np.array(watched)[:, 0] / np.array(plain)[:, 0] - 1
    print(f"pick_and_place, {PAIRS} seeds, {alone[3]:.0f} s of mission, {frames} frames served")
    print(f"  the run's CPU time: {alone[0]:.2f} s alone, {viewed[0]:.2f} s with a page open:")
    print(
        f"    {viewed[0] / alone[0] - 1:+.1%} (seeds from {each.min():+.1%} to {each.max():+.1%})"
    )
    print(
        f"  its wall time: {viewed[1] / alone[1] - 1:+.1%}, at a load of {os.getloadavg()[0]:.1f}"
    )
    print(f"  the monitor's own process: {viewed[2] / frames * 1000:.1f} ms of CPU for each frame")


def steps(count: int, wait: str) -> str:
    """About `count` nodes, in named groups of ten."""
    group = f"[{{wait: {wait}}}, {{set: {{cycles: =cycles + 1}}}}" + ", {check: cycles > 0}" * 7
    return ", ".join(f"{{name: step {n}, sequence: {group}]}}" for n in range(count // 10))


def trees(folder: Path) -> None:
    """The page's own time for each frame, while it plays and the tree is scrolled."""
    scrolling = """async (count) => {
      const tree = document.getElementById("tree");
      for (let frame = 0; frame < count; frame++) {
        tree.scrollTop += 48;
        await new Promise(requestAnimationFrame);
      }
    }"""
    for count in (1_000, 10_000):
        head = "params: {cycles: {type: int, default: 0}}\n"
        lines = steps(count, "0.05 s").replace("}, {name", "},\n  {name")
        (folder / "tree.yaml").write_text(f"{head}tree: {{repeat: 10, sequence: [{lines}]}}")
        record = api.sim(folder / "tree.yaml", out=folder).trials[0].record
        with api.view(record) as view, chromium() as browser:
            page = new_page(browser)
            page.goto(view.url)
            page.get_by_text("Succeeded", exact=True).wait_for()
            page.get_by_role("button", name="Follow").click()
            page.get_by_role("button", name="Play").click()
            tools = page.context.new_cdp_session(page)
            tools.send("Performance.enable", {"timeDomain": "threadTicks"})
            page.evaluate(scrolling, frames := 200)
            metrics = {
                m["name"]: m["value"] for m in tools.send("Performance.getMetrics")["metrics"]
            }
            page.close()
            with Client(view.url) as client:
                end, before = client.frame()["end"], cpu_of(view.pid)
                for moment in np.linspace(0, end, frames):
                    client.ask(time=moment, node=1)
                served = (cpu_of(view.pid) - before) / frames
        print(
            f"{count:,} nodes: {metrics['TaskDuration'] / frames * 1000:.1f} ms of the page's "
            f"thread for each frame, and {served * 1000:.1f} ms of the server's for each moment"
        )


def an_hour(folder: Path) -> Path:
    (folder / "hour.yaml").write_text(HOUR.replace("STEPS", steps(1_000, "0.5 s")))
    return api.sim(folder / "hour.yaml", out=folder, time_limit=4000).trials[0].record


def as_on_hardware(record: Path, folder: Path) -> Path:
    """A copy in as many small chunks as a run in real time writes, which is slower to open."""
    for part in record.parent.glob(f"{record.stem}*.mcap"):
        with part.open("rb") as source, (folder / part.name).open("wb") as copy:
            reader, writer, ids = make_reader(source), Writer(copy), {}
            writer.start()
            for entry in reader.iter_metadata():
                writer.add_metadata(entry.name, entry.metadata)
            for file in reader.iter_attachments():
                writer.add_attachment(0, 0, file.name, file.media_type, file.data)
            periods = groupby(reader.iter_messages(), lambda m: m[2].log_time // 250_000_000)
            for _, messages in periods:
                for _, chunk in groupby(sorted(messages, key=chunk_of), chunk_of):
                    for schema, channel, message in chunk:
                        if channel.id not in ids:
                            kind = schema and writer.register_schema(schema.name, "", b"")
                            ids[channel.id] = writer.register_channel(channel.topic, "", kind or 0)
                        writer.add_message(ids[channel.id], message.log_time, message.data, 0)
                    writer.flush()
            writer.finish()
    return folder / record.name


def chunk_of(found) -> str:
    topic = found[1].topic
    if topic.startswith(("/tree", "/log")):
        return "events"
    return "states" if topic.startswith(("/devices", "/tf")) else topic


def hour(record: Path) -> None:
    began, spent = time.perf_counter(), time.process_time()
    with api.view(record) as view, Client(view.url) as page:
        nodes = len(page.hear("mission")["nodes"])
        page.frame(lambda _: True)
        first = time.process_time() - spent + cpu_of(view.pid)
        end = page.frame(timeline={"width": 1366})["end"]
        whole, wall = time.process_time() - spent + cpu_of(view.pid), time.perf_counter() - began
        memory = peak_megabytes(view.pid)
        with scene_socket(view.url) as scene:
            scene.recv()
            seeks = []
            for moment in np.random.default_rng(0).uniform(0, end, 51):
                before = cpu_of(view.pid)
                page.ask(time=moment, node=3, scene=True)
                seeks.append(cpu_of(view.pid) - before)
    size = sum(part.stat().st_size for part in record.parent.glob(f"{record.stem}*.mcap")) / 1e6
    print(f"{end:.0f} s, {nodes} nodes, {size:.0f} MB:")
    print(
        f"  first frame after {first:.1f} s of CPU, all indexed after {whole:.1f} s ({wall:.1f} s)"
    )
    print(f"  {memory:.0f} MB of memory; a jump takes {statistics.mean(seeks[1:]) * 1000:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["cost", "trees", "hour"])
    parser.add_argument("--record", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if "cost" in options.parts:
            cost(Path(folder))
        if "trees" in options.parts:
            trees(Path(folder))
        if "hour" in options.parts:
            (copies := Path(folder, "copies")).mkdir()
            hour(as_on_hardware(options.record or an_hour(Path(folder)), copies))


if __name__ == "__main__":
    main()
