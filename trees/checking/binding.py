"""Chooses the devices for a skill's or a subtree's parameters. Where in doubt it asks."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from sapwood.core.problems import Position
from sapwood.core.resources import ResourceInfo
from sapwood.core.validation import describe, suggest
from sapwood.trees.checking.names import TreeNames
from sapwood.trees.checking.values import is_expression
from sapwood.trees.signature import DeviceParameter
from sapwood.trees.sites import Report, Site

Chosen = dict[str, tuple[str, ...]]
"""For each parameter, its devices' names in the cell."""


def _related(one: ResourceInfo, other: ResourceInfo) -> bool:
    return one.mount == other.name or other.mount == one.name


class Binder:
    """Binds the devices of one call."""

    def __init__(self, report: Report, names: TreeNames, position: Position) -> None:
        self._report, self._names, self._position = report, names, position
        self._cell = names.cell or {}
        self._chosen: Chosen = {}

    def bind(self, parameters: Mapping[str, DeviceParameter], given: Mapping[str, Site]) -> Chosen:
        if self._names.cell is None:
            return dict.fromkeys(parameters, ())
        before, open_ = self._report.count, []
        for name, parameter in parameters.items():
            if name in given:
                self._chosen[name] = self._named(parameter, given[name])
            elif parameter.many:
                self._chosen[name] = tuple(info.name for info in self._fitting(parameter))
                if not self._chosen[name] and not parameter.optional:
                    self._complain(parameter, [])
            else:
                open_.append(parameter)
        while open_ and (found := self._next(open_)):
            self._chosen[found[0].name] = (found[1],)
            open_.remove(found[0])
        named_wrongly = self._report.count != before
        for parameter in open_:
            candidates = self._candidates(parameter)
            # An optional device that is only read can be done without.
            can_lack = parameter.optional and not (candidates and parameter.kind.moves)
            if not named_wrongly and not can_lack:
                self._complain(parameter, candidates)
        return {name: self._chosen.get(name, ()) for name in parameters}

    def _fitting(self, parameter: DeviceParameter) -> list[ResourceInfo]:
        return [info for info in self._cell.values() if issubclass(info.kind, parameter.kind)]

    def _infos(self, names: Iterable[str | None]) -> list[ResourceInfo]:
        return [self._cell[name] for name in names if name]

    def _bound(self) -> list[ResourceInfo]:
        return self._infos(name for names in self._chosen.values() for name in names)

    def _belongs_elsewhere(self, device: ResourceInfo, others: list[ResourceInfo]) -> bool:
        """Whether it is, say, the gripper of another arm than the one among `others`."""
        if any(device is other or _related(device, other) for other in others):
            return False
        return any(
            one.mount and one.mount in self._cell and self._cell[one.mount].kind is other.kind
            for anchor in others
            for one, other in ((device, anchor), (anchor, device))
        )

    def _candidates(self, parameter: DeviceParameter) -> list[ResourceInfo]:
        bound = self._bound()
        context = bound + self._infos([*self._names.devices.values(), *self._names.inherited])
        return [
            info
            for info in self._fitting(parameter)
            if info not in bound
            and not self._belongs_elsewhere(info, context if info.kind.exclusive else bound)
        ]

    def _next(self, open_: list[DeviceParameter]) -> tuple[DeviceParameter, str] | None:
        """The first choice that the strongest rule settles."""
        own, bound = self._names.devices, self._bound()
        near, far = self._infos(own.values()), self._infos(self._names.inherited)
        rules: list[Callable[[DeviceParameter, ResourceInfo], bool]] = [
            lambda parameter, info: own.get(parameter.name) == info.name,
            lambda _, info: any(_related(info, other) for other in bound),
            lambda _, info: info in near,
            lambda _, info: any(_related(info, other) for other in near),
            lambda _, info: info in far,
            lambda _, info: any(_related(info, other) for other in far),
            lambda _, info: True,
            lambda parameter, info: parameter.name == info.name,
        ]
        candidates = [(parameter, self._candidates(parameter)) for parameter in open_]
        for rule in rules:
            for parameter, infos in candidates:
                passed = [info for info in infos if rule(parameter, info)]
                if len(passed) == 1:
                    return parameter, passed[0].name
        return None

    def _complain(self, parameter: DeviceParameter, candidates: list[ResourceInfo]) -> None:
        kind, fitting = parameter.kind.__name__, self._fitting(parameter)
        choices = " or ".join(info.name for info in candidates or fitting)
        advice = f"Name it with `{parameter.name}:`, as {choices}."
        if candidates:
            cause = f"more than one device could be '{parameter.name}'"
        elif fitting:
            cause = f"no {kind} that could be '{parameter.name}' goes with the other devices here"
        else:
            cause = f"this needs a device of the kind {kind}, and there is none"
            advice = "Add one to the cell. A mission names its cell with `cell:` or --cell."
        self._report.add(self._position, cause, advice)

    def _named(self, parameter: DeviceParameter, site: Site) -> tuple[str, ...]:
        if site.value is None and parameter.optional:
            return ()
        listed = parameter.many and isinstance(site.value, list) and site.value
        found: list[str] = []
        for part in site.parts() if listed else [site]:
            if (name := self._device(parameter, part)) is None:
                continue
            if name in found or (parameter.kind.exclusive and self._cell[name] in self._bound()):
                self._report.add(part, f"'{name}' is named twice", "Name another device.")
            found.append(name)
        return tuple(found)

    def _device(self, parameter: DeviceParameter, site: Site) -> str | None:
        name, names = site.value, self._names
        choices = [*names.devices, *(info.name for info in self._fitting(parameter))]
        if is_expression(name):
            name = name[1:].strip()
            if known := names.known.get(name):
                name, site = known.value, known.origin
            elif name not in names.devices and name not in self._cell:
                advice = "Give its name, or a parameter whose value is known at load."
                self._report.add(site, "a device is chosen at load, not by an expression", advice)
                return None
        if not isinstance(name, str):
            self._report.add(
                site, f"expected a device's name, not {describe(name)}", suggest("", choices)
            )
            return None
        device = names.devices.get(name, name)
        if device and device not in self._cell:
            self._report.add(site, f"unknown device '{name}'", suggest(name, choices))
        elif device and not issubclass(self._cell[device].kind, parameter.kind):
            cause = f"'{device}' is of the kind {self._cell[device].kind.__name__}"
            self._report.add(site, f"{cause}, not {parameter.kind.__name__}", suggest("", choices))
        else:
            return device
        return None
