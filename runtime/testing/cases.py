"""Reads a test file, and checks each test against its mission. Nothing runs yet."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from sapwood.core.documents import load_document
from sapwood.core.problems import InvalidInput, Position
from sapwood.core.tasks import TIME_TOLERANCE
from sapwood.core.units import Duration
from sapwood.core.validation import Folders, suggest, validate
from sapwood.drivers.inventory import inventory
from sapwood.drivers.sim.scene import Scene, SceneSpec
from sapwood.drivers.sim.scene_checks import event_mistakes
from sapwood.runtime.checked import SHIPPED, Mission, check_mission
from sapwood.runtime.testing.rehearsal import Change, Stage, needs_physics
from sapwood.runtime.testing.specs import CaseSpec, FileSpec, Setting
from sapwood.runtime.testing.stubs import Stub, Stubbing, definition_of, is_call, names_of
from sapwood.runtime.testing.values import Values
from sapwood.trees import plan, plugins
from sapwood.trees.expressions.types import type_of
from sapwood.trees.signature import SkillDefinition
from sapwood.trees.sites import Report, Site

_Layer = tuple[Site, Setting]


def load_cases(path: Path) -> list[Case]:
    """Raises `InvalidInput` with every problem in the file."""
    document = load_document(path)
    spec, top, report = validate(FileSpec, document), Site.of(document), Report()
    checked: dict[str, Mission] = {}
    cases = []
    for site, (name, own) in zip(top["tests"].parts(), spec.tests.items(), strict=False):
        try:
            cases.append(Case(name, [(top, spec), (site, own)], checked))
        except InvalidInput as invalid:
            report.extend(invalid.problems)
    report.raise_if_any()
    return cases


class Case:
    """One test, with what its file gives to all. Raises `InvalidInput`."""

    def __init__(self, name: str, layers: list[_Layer], checked: dict[str, Mission]) -> None:
        """`checked` keeps missions from one test of the file to the next."""
        self.name, self._layers, self._report = name, layers, Report()
        self.site, own = layers[-1]
        assert isinstance(own, CaseSpec)
        self.expected, self.position = own.expect, self.site.key_position
        self.seeds = range(self._last("seed"), self._last("seed") + self._last("seeds"))
        self.time_limit: float | None = self._last("time_limit")
        self.events = [event for _, setting in layers for event in setting.events]
        self.stage: Stage | None = None
        """Where its stubs change readings, while it runs with no physics."""
        self.written = self._checked(checked)
        """The mission with no stubs."""
        self._values = Values(self._report)
        self._stubbing = self._stubs()
        self._stubbing.check_names(self.written.plan, self._report)
        self.changes = [c for site in self._sites("readings") for c in self._changes(site)]
        self.mission = replace(self._with_events(), adapt=self._stubbed)
        self.mission = replace(self.mission, plan=self._stubbed(self.written.plan))
        self._check_own_stubs()
        self._real = [
            n
            for n in self.mission.plan.root.walk()
            if isinstance(definition_of(n), SkillDefinition)
        ]
        self.runs_plugins = any(
            definition_of(n).__module__.startswith(plugins.__name__) for n in self._real
        )
        """If it does, they are imported anew for each run."""
        self.physics = self._choose_physics()
        self._check_expected()
        self._report.raise_if_any()

    def _sites(self, key: str) -> list[Site]:
        return [site[key] for site, setting in self._layers if key in setting.model_fields_set]

    def _last(self, key: str) -> Any:
        given = [setting for _, setting in self._layers if key in setting.model_fields_set]
        return getattr((given or [self._layers[0][1]])[-1], key)

    def _file(self, kind: str) -> Path | None:
        for site in self._sites(kind)[-1:]:
            shipped = SHIPPED if kind == "mission" else SHIPPED / f"{kind}s"
            name = site.value if Path(site.value).suffix else f"{site.value}.yaml"
            try:
                return Path(
                    os.path.normpath(Folders(site.document.path.parent, shipped).find(name))
                )
            except ValueError as error:
                self._report.stop(site, *str(error).split("\n", 1))
        return None

    def _checked(self, checked: dict[str, Mission]) -> Mission:
        sites = {part.key: part for site in self._sites("params") for part in site.parts()}
        params = {name: _from_here(site) for name, site in sites.items()}
        path, cell, scene = (self._file(kind) for kind in ("mission", "cell", "scene"))
        assert path
        key = repr((cell, scene, params))
        try:
            checked[key] = checked.get(key) or check_mission(path, cell, scene, params)
        except InvalidInput as invalid:
            places = {f"--set {name}": site.key_position for name, site in sites.items()}
            moved = [
                replace(p, position=places.get(p.position.file, p.position))
                for p in invalid.problems
            ]
            raise InvalidInput(moved) from None
        return checked[key]

    def _stubs(self) -> Stubbing:
        stubs = {
            name: Stub(site, replies)
            for owner, setting in self._layers
            if setting.stubs
            for site, (name, replies) in zip(
                owner["stubs"].parts(), setting.stubs.items(), strict=False
            )
        }
        others = [Stub(site, self._last("others")) for site in self._sites("others")[-1:]]
        self._stub_readings = {
            site["readings"].loc: (
                site["readings"],
                list(self._changes(site["readings"], timed=False)),
            )
            for stub in (*stubs.values(), *others)
            for site, reply in stub.sites()
            if reply.readings
        }
        return Stubbing(stubs, next(iter(others), None), self._change_readings)

    def _check_own_stubs(self) -> None:
        """One that no node takes would leave the test to pass without it."""
        calls = [node for node in self.written.plan.root.walk() if is_call(node)]
        known = {name for node in calls for name in names_of(node)}
        for name, where in _names_in(self.site.get("stubs")):
            if name in known - self._stubbing.applied:
                cause = f"the stub '{name}' has no effect: another stub covers each of its nodes"
                self._report.add(where, cause, "Make that other stub `real`.")

    def unplayed(self, seconds: float) -> Position | None:
        """What the test injects in vain, if the mission succeeds in so many seconds.

        That is a fault of its own, or else the first of its timed events and readings.
        """
        own = [(site, e) for site, e in self._event_sites() if site.loc[:2] == self.site.loc]
        timed = [
            (min(first.values), site.position, bool(event.fault))
            for site, event in own
            if (first := event.at or event.every)
            and not (event.kind == "answer" or event.operator == "acknowledge")
        ]
        for site in self._sites("readings")[-1:] if self._layers[-1][1].readings else ():
            timed += [(change.at, site.key_position, False) for change in self._changes(site)]
        timed = sorted((entry for entry in timed if entry[0] > 0), key=lambda entry: entry[0])
        vital = [entry for index, entry in enumerate(timed) if entry[2] or not index]
        return next((place for at, place, _ in vital if at > seconds + TIME_TOLERANCE), None)

    def _change_readings(self, site: Site) -> None:
        assert self.stage
        for change in self._stub_readings[site.loc][1]:
            self.stage.change(change)

    def _stubbed(self, mission: plan.Plan) -> plan.Plan:
        return self._stubbing.apply(mission, self._report)

    def _changes(self, readings: Site, timed: bool = True) -> Iterator[Change]:
        devices = inventory(self.written.cell)
        fields = {f"{d.name}.{name}": kind for d in devices for name, kind in d.fields.items()}
        for name, site in self._report.fields(readings, fields).items():
            wanted, value = type_of(fields[name]), site.value
            if not (timed and isinstance(value, list) and all(isinstance(v, dict) for v in value)):
                yield Change(0.0, name, self._values.maker(site, wanted))
                continue
            for step in site.parts():
                keys = self._report.fields(step, ("at", "value"), ("at", "value"))
                if len(keys) == 2:
                    at = self._values.maker(keys["at"], type_of(Duration))(0.0)
                    yield Change(at, name, self._values.maker(keys["value"], wanted))

    def _event_sites(self) -> Iterator[tuple[Site, Any]]:
        return zip((p for s in self._sites("events") for p in s.parts()), self.events, strict=True)

    def _with_events(self) -> Mission:
        mission, scene = self.written, self.written.scene or Scene(SceneSpec())
        for site, event in self._event_sites():
            if mission.cell:
                found = event_mistakes(site.loc, event, scene.spec, mission.cell)
                self._report.add_mistakes(site.document, found)
            elif event.when or event.gripped or event.kind not in ("operator", "answer"):
                self._report.add(site, "this event needs a cell", "Add `cell:` to the test.")
        if not (self.events and mission.cell):
            return mission
        spec = scene.spec.model_copy(update={"events": (*scene.spec.events, *self.events)})
        return replace(mission, scene=replace(scene, spec=spec))

    def _choose_physics(self) -> bool:
        needs = [
            f"'{names_of(node)[1]}' ({node.position}) uses a device and has no stub"
            for node in self._real
            if isinstance(node.kind, plan.Skill)
            and {name for b in node.kind.bindings.values() for name in b.devices} - {"operator"}
        ]
        needs += ["it expects a `goal`"] * (self.expected.goal is not None)
        needs += [
            f"of its event on line {s.position.line}"
            for s, e in self._event_sites()
            if needs_physics(e)
        ]
        asked = self._last("physics")
        if needs and asked is False:
            self._report.add(
                self.position,
                f"this test needs physics, because {needs[0]}",
                "Change that, or remove `physics: false`.",
            )
        physics = bool(self.written.cell and (asked or needs))
        for site in (*self._sites("readings"), *(s for s, _ in self._stub_readings.values())):
            if physics and site.value and asked is not False:
                why = needs[0] if needs else "it has `physics: true`"
                cause = f"`readings` need a test with no physics, but '{self.name}' has it"
                cause += f", because {why}"
                self._report.add(site.key_position, cause, "Stub every skill, or use `events`.")
        return physics

    def _check_expected(self) -> None:
        if not (expect := self.site.get("expect")):
            return
        known = {name for node in self.mission.plan.root.walk() for name in names_of(node)}
        for key in ("order", "steps", "never", "calls"):
            for name, where in _names_in(expect.get(key)):
                if name not in known:
                    hidden = any(name in names_of(n) for n in self.written.plan.root.walk())
                    cause = (
                        "is inside a stubbed subtree"
                        if hidden
                        else "matches nothing in the mission"
                    )
                    self._report.add(where, f"the step '{name}' {cause}", suggest(name, known))
        if self.expected.goal is not None and not (
            self.written.scene and self.written.scene.spec.goal
        ):
            self._report.add(
                expect["goal"], "there is no goal to judge", "Give the scene a `goal`."
            )


def _names_in(site: Site | None) -> list[tuple[str, Any]]:
    if site is None or site.value is None:
        return []
    if isinstance(site.value, Mapping):
        return [(str(part.key), part.key_position) for part in site.parts()]
    return [(str(p.value), p) for p in (site.parts() if isinstance(site.value, list) else [site])]


def _from_here(site: Site) -> object:
    """A parameter's value. A file beside the test is found from wherever the tests are run."""
    if isinstance(site.value, str) and Path(site.value).suffix:
        with suppress(ValueError):
            return str(Folders(site.document.path.parent).find(site.value))
    return site.value
