"""How fast a tree ticks, beside stock py_trees and BehaviorTree.CPP with Python leaves.

    python benchmarks/ticking.py

Missions are compiled from YAML and call real skills. Times are the process's CPU time, so the
recorder's thread counts, as does closing its file. Engines take turns, and each one's median round
is shown.
"""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import behaviortreepy as btcpp
import py_trees

from sapwood.core.clock import Clock
from sapwood.core.events import GATHER_PERIOD, EventBuffer
from sapwood.core.records import Channel, Recorder
from sapwood.core.tasks import RunContext
from sapwood.trees.checker import compile_mission
from sapwood.trees.engine import Engine
from sapwood.trees.loader import read_mission
from sapwood.trees.registry import SkillRegistry

ROUNDS = 9
PLUGIN = """
from sapwood.core.tasks import next_tick
from sapwood.trees.signature import skill

@skill
def done() -> None:
    pass

@skill
async def done_async() -> None:
    pass

@skill
def done_with(count: int) -> None:
    pass

@skill
async def busy() -> None:
    while True:
        await next_tick()
"""

Shape = str | list["Shape"]
"""A leaf's name, or a sequence."""
Ticker = AbstractContextManager[Callable[[], object]]


@dataclass(frozen=True)
class Case:
    title: str
    shape: Shape
    ticks: int
    leaf: str = "done"
    """What a leaf that succeeds is in the mission. The other engines have only one form."""


def chain(depth: int) -> Shape:
    return [chain(depth - 1)] if depth else "busy"


WIDE: Shape = [["done"] * 9] * 100
CASES = [
    Case("1,001 nodes, 900 leaves that succeed", WIDE, 200),
    Case("One running leaf, ten deep", chain(10), 20_000),
    Case("11 nodes", ["done"] * 10, 10_000),
    Case("1,001 nodes, each leaf with an input", WIDE, 100, "{done_with: {count: 3}}"),
    Case("1,001 nodes, each leaf an async def", WIDE, 40, "done_async"),
]


@contextmanager
def sapwood(case: Case, recording: bool) -> Iterator[Callable[[], object]]:
    def text(shape: Shape) -> str:
        if isinstance(shape, str):
            return case.leaf if shape == "done" else shape
        return "{sequence: [" + ", ".join(map(text, shape)) + "]}"

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "leaves.py").write_text(PLUGIN)
        # An engine is one run, so `every` starts the tree again on each tick, as the others do.
        again = "" if "busy" in text(case.shape) else "  every: 10 ms\n"
        tree = f"tree:\n  sequence: [{', '.join(map(text, case.shape))}]\n{again}"
        (folder / "mission.yaml").write_text(f"plugins: [leaves.py]\n{tree}")
        plan = compile_mission(read_mission(folder / "mission.yaml"), SkillRegistry([]), [], {})
        clock, sink, channel = Clock(), EventBuffer(), Channel("events", encoding="sapwood")
        engine = Engine(plan, RunContext(clock, sink=sink if recording else None), {})
        recorder = Recorder(folder / "run.mcap") if recording else None

        def tick() -> None:
            engine.tick()
            if recorder and (batch := sink.drain(clock, GATHER_PERIOD)):
                recorder.write(channel, clock.stamp, batch.data)
            clock.advance(clock.stamp + clock.period)

        yield tick
        if recorder:
            recorder.close()
        assert engine.result is None, engine.result


@contextmanager
def stock_py_trees(case: Case) -> Iterator[Callable[[], object]]:
    class Done(py_trees.behaviour.Behaviour):
        def update(self) -> py_trees.common.Status:
            return success

    class Busy(py_trees.behaviour.Behaviour):
        def update(self) -> py_trees.common.Status:
            return running

    def build(shape: Shape) -> py_trees.behaviour.Behaviour:
        if isinstance(shape, str):
            return Done(shape) if shape == "done" else Busy(shape)
        return py_trees.composites.Sequence("sequence", True, [build(child) for child in shape])

    success, running = py_trees.common.Status.SUCCESS, py_trees.common.Status.RUNNING
    yield build(case.shape).tick_once


@contextmanager
def behaviortree_cpp(case: Case) -> Iterator[Callable[[], object]]:
    def text(shape: Shape) -> str:
        if isinstance(shape, str):
            return f"<{shape}/>"
        return f"<Sequence>{''.join(map(text, shape))}</Sequence>"

    success, running = btcpp.NodeStatus.SUCCESS, btcpp.NodeStatus.RUNNING
    factory = btcpp.BehaviorTreeFactory()
    factory.register_simple_action("done", lambda node: success)
    factory.register_simple_stateful_action("busy", lambda node: running, lambda node: running)
    tree = factory.create_tree_from_text(
        f'<root BTCPP_format="4"><BehaviorTree ID="t">{text(case.shape)}</BehaviorTree></root>'
    )
    yield tree.tick_exactly_once


def seconds_per_tick(ticker: Ticker, ticks: int) -> float:
    with ticker as tick:
        tick()
        began = time.process_time()
        for _ in range(ticks):
            tick()
    return (time.process_time() - began) / ticks


def main() -> None:
    engines: dict[str, tuple[Callable[[Case], Ticker], int]] = {
        "py_trees": (stock_py_trees, 10),
        "BehaviorTree.CPP": (behaviortree_cpp, 2),
        "Sapwood": (partial(sapwood, recording=False), 1),
        "Sapwood, recording": (partial(sapwood, recording=True), 1),
    }
    for case in CASES:
        rounds = [
            [seconds_per_tick(make(case), case.ticks // fewer) for make, fewer in engines.values()]
            for _ in range(ROUNDS)
        ]
        times = [statistics.median(column) for column in zip(*rounds, strict=True)]
        print(f"\n{case.title:<40}{'us a tick':>10}{'x py_trees':>12}{'x BT.CPP':>10}")
        for name, each in zip(engines, times, strict=True):
            print(
                f"  {name:<38}{each * 1e6:>10.2f}{times[0] / each:>12.1f}{times[1] / each:>10.2f}"
            )


if __name__ == "__main__":
    main()
