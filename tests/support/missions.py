"""Missions from YAML text on the bench, with a few skills and two axes, `arm` and `base`."""

import asyncio
import textwrap

from sapwood.core import tasks
from sapwood.core.errors import Failure
from sapwood.core.resources import ResourceInfo
from sapwood.core.tasks import Live
from sapwood.trees.checker import compile_mission
from sapwood.trees.loader import read_mission
from sapwood.trees.registry import SkillRegistry
from sapwood.trees.signature import skill
from support.bench import Axis, Bench


@skill
async def move(axis: Axis, tag: str, ticks: int = 3, ok: bool = True) -> None:
    for _ in range(ticks):
        axis.drive(tag)
        await tasks.next_tick()
    if not ok:
        raise Failure(f"{tag} slipped", "slipped")


@skill
async def work(ticks: int = 0, ok: bool = True, value: float = 0.0) -> float:
    await tasks.sleep(ticks * tasks.period())
    if not ok:
        raise Failure("it did not work", "no_luck")
    return value


@skill
async def watch(value: Live[float], ticks: int = 3) -> None:
    for _ in range(ticks):
        tasks.log(f"{value.value:g}")
        await tasks.next_tick()


@skill
async def explode(ticks: int = 0, error: str = "value") -> None:
    await tasks.sleep(ticks * tasks.period())
    if error == "asyncio":
        await asyncio.sleep(0)
    errors = {"exit": SystemExit, "keyboard": KeyboardInterrupt, "cancelled": tasks.Cancelled}
    raise errors.get(error, ValueError)("boom")


class Missions:
    """Compiles missions in a folder. `modules` hold more skills."""

    def __init__(self, folder, *modules):
        self.path = folder / "mission.yaml"
        self.modules = [__name__, *modules]

    def plan(self, text, plugin=""):
        text = textwrap.dedent(text).lstrip("\n")
        if plugin:
            (self.path.parent / "plugin.py").write_text(textwrap.dedent(plugin))
            text += "\nplugins: [plugin.py]\n"
        self.path.write_text(text)
        devices = [ResourceInfo(name, Axis, fields={"speed": int}) for name in ("arm", "base")]
        return compile_mission(read_mission(self.path), SkillRegistry(self.modules), devices, {})

    def start(self, text, braking=0, plugin="", **options):
        return Bench(self.plan(text, plugin), [Axis("arm", braking), Axis("base")], **options)

    def run(self, text, **options):
        return self.start(text, **options).finish()
