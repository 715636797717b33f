"""Sets a trial up: its model, its devices, and where things start. Raises `InvalidInput`."""

from collections.abc import Mapping

import mujoco

from sapwood.core.problems import InvalidInput, Problem
from sapwood.drivers.cell import Cell
from sapwood.drivers.sim.arm import SimArm, SimImpedanceArm
from sapwood.drivers.sim.base import SimBase
from sapwood.drivers.sim.building import build_model
from sapwood.drivers.sim.camera import SimCamera
from sapwood.drivers.sim.device import SimDevice
from sapwood.drivers.sim.gripper import SimGripper
from sapwood.drivers.sim.io import SimIo
from sapwood.drivers.sim.items import draw_items, stream
from sapwood.drivers.sim.physics import Physics
from sapwood.drivers.sim.placement import Placer
from sapwood.drivers.sim.scene import BaseFlaws, CameraFlaws, Scene, SceneSpec
from sapwood.drivers.sim.starting import start_base


def build_physics(cell: Cell, scene: Scene, seed: int) -> Physics:
    items = draw_items(cell, scene, seed)
    movable = {event.subject or "" for event in scene.spec.events}
    try:
        markers = {f"{n}/chassis": b.marker for n, b in cell.bases.items() if b.marker}
        markers |= {f"{n}/mount": a.marker for n, a in cell.arms.items() if a.marker}
        return Physics(build_model(cell, items, movable), items, markers)
    except ValueError as error:
        cause = f"MuJoCo cannot build this scene: {' '.join(str(error).split())}"
        advice = "Check the sizes and the files of the object that it names."
        position = scene.position("objects", key=True)
        raise InvalidInput([Problem(position, cause, advice)]) from error


def make_device(name: str, physics: Physics, cell: Cell, scene: SceneSpec, seed: int) -> SimDevice:
    if name in cell.arms:
        kind = SimImpedanceArm if cell.arms[name].description.driver == "franka" else SimArm
        return kind(name, physics, cell, stream(seed, "arm", name))
    if name in cell.grippers:
        return SimGripper(name, physics, cell)
    if name in cell.cameras:
        return SimCamera(name, physics, cell, scene.cameras.get(name) or CameraFlaws(), seed)
    if name in cell.bases:
        flaws, rng = scene.bases.get(name) or BaseFlaws(), stream(seed, "base", name)
        drift = flaws.distance_drift.draw(rng), flaws.heading_drift.draw(rng)
        return SimBase(name, physics, cell, drift)
    return SimIo(name, physics, cell)


def lay_out(physics: Physics, scene: Scene, devices: Mapping[str, SimDevice], seed: int) -> None:
    """Fixed objects first, and of each kind first those that have no choice of place."""
    placer = Placer(physics)
    items = [(item, item.place) for item in physics.items.values() if item.place]
    for item, _ in items:
        placer.hide(item)
    items.sort(key=lambda pair: (bool(pair[0].container), not pair[0].fixed, pair[1].varies))
    for item, place in items:
        try:
            if not item.hidden:
                placer.place(item, place, stream(seed, "pose", item.name))
        except ValueError as error:
            problem = scene.problem(("objects", item.group, "pose"), error)
            raise InvalidInput([problem]) from error
    for name, flaws in scene.spec.bases.items():
        base = devices[name]
        assert isinstance(base, SimBase)
        try:
            start_base(base, flaws, physics, stream(seed, "start", name))
        except ValueError as error:
            problem = scene.problem(("bases", name, "start"), error)
            raise InvalidInput([problem]) from error
    mujoco.mj_forward(physics.model, physics.data)
