"""Random missions in YAML, with skills, devices and an operator that misbehave at random."""

import json
import random

from sapwood.core.clock import Clock
from sapwood.core.errors import DeviceFault
from sapwood.core.offload import SimulatedOffloader
from sapwood.drivers.rig import Rig
from sapwood.runtime.checked import check_mission
from sapwood.runtime.recording import open_record
from sapwood.runtime.session import Session
from sapwood.runtime.simulation import SimulatedTime
from support.bench import Axis

PLUGIN = """
from dataclasses import dataclass
from sapwood.skills.api import *

@dataclass
class Found:
    items: list[float]
    hidden: float

    @property
    def score(self) -> float:
        return self.hidden / 2

def end(trouble):
    if rng().random() < trouble:
        raise ValueError("boom")
    if rng().random() < 0.25:
        raise Failure("bad luck", "ab"[rng().integers(2)])
    return Found(rng().random(rng().integers(3)).tolist(), 2 * rng().random())

async def last(each, trouble):
    try:
        for _ in range(rng().choice([0, 1, 2, 3, 6, 12])):
            each()
            await next_tick()
        return end(trouble)
    except Cancelled:
        if rng().random() < 0.3:
            await sleep(0.02)
        if rng().random() < 0.2:
            end(3 * trouble)
        raise

@skill
def look(trouble: float, x: float) -> Found:
    return end(trouble)

@skill
async def think(trouble: float, x: Live[float]) -> Found:
    return await last(lambda: x.value, trouble)

@skill
async def move(arm: Arm, trouble: float, x: float) -> Found:
    return await last(lambda: arm.drive(1), trouble)
"""
STOP_AT_LAST = 80


class Maker:
    def __init__(self, seed):
        self.luck = random.Random(seed)
        self.trouble = self.luck.choice([0, 0, 0.02, 0.05])

    def condition(self):
        arm = self.luck.choice(["left", "right"])
        return self.luck.choice([f"{arm}.force < 8 N", f"not {arm}.moving", "n % 3 < 2", "x < 0.7"])

    def leaf(self, arms):
        luck = self.luck
        if luck.random() < 0.35:
            waits = {"wait": f"{luck.randint(1, 5)}0 ms"}, {"wait_until": self.condition()}
            others = {"check": self.condition()}, {"set": {"n": "=n + 1"}}, {"log": "{n} {x}"}
            return dict(luck.choice([*waits, *others]))
        name = luck.choice(["look", "think", *["move"] * 3 * bool(arms)])
        inputs = {"trouble": self.trouble, "x": luck.choice([1, "=x"])}
        node = {name: inputs | ({"arm": luck.choice(arms)} if name == "move" else {})}
        if luck.random() < 0.7:
            return node
        each = {"for_each": {"item": "item", "in": "=found.items"}, "do": {"set": {"x": "=item"}}}
        return {"sequence": [node | {"as": "found"}, {"set": {"x": "=found.score"}}, each]}

    def node(self, depth, arms):
        luck = self.luck
        if depth <= 0 or luck.random() < 0.15:
            node = self.leaf(arms)
        elif luck.random() < 0.25:
            children = [self.node(depth - 1, arms[i : i + 1]) for i in range(luck.randint(2, 3))]
            node = {luck.choice(["parallel", "race"]): children}
        elif luck.random() < 0.3:
            first = {"check": self.condition()}, self.node(0, [])
            kind = luck.choice(["reactive_sequence", "reactive_fallback"])
            node = {kind: [luck.choice(first), self.node(depth - 1, arms)]}
        else:
            children = [self.node(depth - 1, arms) for _ in range(luck.randint(2, 3))]
            node = {luck.choice(["sequence", "fallback"]): children}
        for chance, make in [] if depth < 0 else self.modifiers(arms):
            node |= make() if luck.random() < chance else {}
        return node

    def modifiers(self, arms):
        def step():
            return self.node(-1, arms)

        return [
            (0.06, lambda: {"if": self.condition(), "else": step()}),
            (0.25, lambda: {"optional": True}),
            (0.04, lambda: {"invert": True}),
            (0.2, lambda: {"finally": step()}),
            (0.1, lambda: {"while": self.condition()}),
            (0.1, lambda: {"repeat": 2}),
            (0.15, lambda: {"retry": 2, "recover": [{"log": "{failure.code}"}, step()]}),
            (0.12, lambda: {"timeout": f"{self.luck.randint(1, 9)}0 ms"}),
        ]


def random_mission(folder, seed):
    """Raises `InvalidInput` for the few that the checker refuses."""
    tree = [{"set": {"n": 0, "x": 0.5}}, Maker(seed).node(3, ["left", "right"])]
    (folder / "chancy.py").write_text(PLUGIN)
    (folder / "cell.yaml").write_text(
        "devices: {left: {model: ur5e}, right: {model: ur5e, pose: {xyz: [2, 0, 0]}}}"
    )
    text = json.dumps({"cell": "cell.yaml", "plugins": ["chancy.py"], "tree": tree}, indent=1)
    (folder / f"random{seed}.yaml").write_text(text)
    return check_mission(folder / f"random{seed}.yaml")


class Chaos(Rig):
    """Arms that take time to brake, noisy readings, and a restless operator."""

    def __init__(self, mission, clock, seed):
        super().__init__(None, {}, clock)
        self.luck, self.bumped, self.ticks = random.Random(seed), [], 0
        self.arms = [Axis(name, self.luck.choice([0, 1, 3])) for name in ("left", "right")]
        self.resources |= {arm.name: arm for arm in self.arms}
        self.restless = self.luck.choice([0, 0.01, 0.03])
        nodes = [node.id for node in mission.plan.root.walk()]
        self.breakpoints = self.luck.sample(nodes, self.luck.choice([0, 0, 2]))

    def now_and_then(self, share=1.0):
        return self.luck.random() < share * self.restless

    def read(self):
        for arm in self.arms:
            arm.force, arm.moving = 10 * self.luck.random(), arm.speed > 0
        if self.now_and_then():
            self.bumped = list({*self.bumped, self.luck.choice(self.arms)})
        if self.now_and_then(0.2):
            raise DeviceFault("left", "unplugged")
        return self.bumped

    def send(self):
        for arm in self.arms:
            arm.speed = arm.braking + 1 if arm.command else max(0, arm.speed - 1)
            arm.command = None
        if self.now_and_then(0.2):
            raise DeviceFault("right", "too fast")

    def reset(self, devices, meanwhile):
        self.bumped = []

    def before_start(self, session):
        session.engine.breakpoints.set(self.breakpoints)

    def __call__(self, session):
        self.ticks += 1
        if self.ticks > STOP_AT_LAST or self.now_and_then(0.4):
            session.stop()
        elif session.hold and self.luck.random() < 0.4:
            self.luck.choice([session.acknowledge, session.acknowledge, session.step])()
        elif self.now_and_then():
            session.pause()


def random_run(mission, seed, out):
    clock = Clock(stamp=1000.0 * seed)
    chaos = Chaos(mission, clock, seed)

    class Jittery(SimulatedTime):
        def next_stamp(self):
            return clock.stamp + chaos.luck.uniform(0.005, 0.02)

    with open_record(mission, out, seed, simulated=True) as recorder:
        session = Session(mission, chaos, clock, seed, SimulatedOffloader(), recorder)
        session.run(Jittery(clock.period, None), [chaos])
        return session.finish()
