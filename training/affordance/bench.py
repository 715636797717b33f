"""A flying Franka hand that tries a pull or a push on a piece of furniture, in MuJoCo.

The hand slides along its own axis under a limited force, and gives way sideways on springs. A
pull comes straight in, grasps, and draws straight back. A push comes in shut and goes on.
"""

from dataclasses import dataclass

import mujoco
import numpy as np
from numpy.typing import NDArray

from sapwood.core.geometry import Pose
from sapwood.drivers.robots.catalogue import GRIPPERS
from sapwood.drivers.robots.links import Block
from sapwood.perception.affordance.maps import LEAD_IN, Action
from sapwood.perception.shapes.articulated.furniture import Furniture
from sapwood.perception.shapes.articulated.physics import furniture_spec

HAND = GRIPPERS["franka_hand"]
MOVED = 0.01
"""Radians or metres by which a joint must move the right way: the paper's rule of success."""
STEP = 0.005
FORCE, SPEED = 40.0, 0.35
"""The most newtons along the hand's axis, and its metres a second when nothing resists."""
STROKE = 0.04
"""Metres that a pull draws back, and that a push goes past its pose."""
RUN_UP = 0.025
"""Metres before its pose at which a quick push begins."""
SPRINGS = 1500.0
"""Newtons for each metre that the hand gives way."""


@dataclass(frozen=True, slots=True)
class Outcome:
    part: int = -1
    """The part that moved by the paper's rule, or -1."""
    held: bool = False
    """Whether both fingers still touched that part at the end."""
    on_handle: bool = False
    """Whether they touched its handle and nothing else."""


class Bench:
    def __init__(self, furniture: Furniture) -> None:
        spec = furniture_spec(furniture)
        spec.option.timestep, spec.option.gravity = STEP, (0, 0, 0)
        spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        spec.option.cone, spec.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 10
        spec.option.tolerance, spec.option.iterations = 1e-4, 20
        spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_ISLAND
        spec.memory = 2**22
        _add_hand(spec)
        self._model = model = spec.compile()
        model.geom_solref[:] = model.jnt_solref[:] = (2 * STEP, 1)
        model.geom_solimp[:, :2] = 0.95, 0.99
        self._data, self._start = mujoco.MjData(model), furniture.start
        self._slide = model.joint("z").id
        self._parts = np.full(model.ngeom, -1)
        for index, part in enumerate(furniture.parts):
            self._parts[model.geom_bodyid == model.body(part.name).id] = index
        self._handles = np.array(["/handle" in model.geom(i).name for i in range(model.ngeom)])
        self._fingers = [model.body(name).id for name in ("left", "right")]

    def attempt(self, action: Action, pose: Pose, opening: float, quick: bool = False) -> Outcome:
        """From the furniture's start, whatever was tried before.

        A quick attempt is given up at once if the way in is blocked or nothing movable is in reach.
        """
        data, pulling = self._data, action == "pull"
        data.qpos[:] = data.qvel[:] = data.qacc_warmstart[:] = data.qfrc_applied[:] = 0
        data.qpos[: self._slide - 2] = self._start
        data.mocap_pos[0], data.mocap_quat[0] = pose.position, pose.quaternion
        begin = -LEAD_IN
        if quick:
            begin = 0.0 if pulling else -RUN_UP
            if (self._parts[self._touched(0.0 if pulling else RUN_UP / 2, 0.0)] < 0).all():
                return Outcome()
        way_in = (-LEAD_IN, (begin - LEAD_IN) / 2, begin) if quick else (begin,)
        if any(len(self._touched(place, opening)) for place in way_in):
            return Outcome()
        end = 0.0 if pulling else STROKE
        self._model.jnt_range[self._slide] = -LEAD_IN, end
        self._model.jnt_range[-2:] = 0, max(opening / 2, 1e-4)
        data.qfrc_applied[-2:] = HAND.max_force
        self._drive(FORCE, 1.2 * (end - begin))
        if pulling:
            data.qfrc_applied[-2:] = -HAND.max_force
            self._drive(0, opening / 2 + 0.005)
            self._drive(-FORCE, 1.2 * STROKE)
        joints = np.maximum(data.qpos[: self._slide - 2], 0)  # A stop gives a little.
        moved = (joints - self._start) * (1 if pulling else -1)
        if moved.max(initial=0) < MOVED:
            return Outcome()
        part, pairs = int(moved.argmax()), data.contact.geom
        bodies = self._model.geom_bodyid[pairs[(self._parts[pairs] == part).any(axis=1)]]
        held = all(finger in bodies for finger in self._fingers)
        return Outcome(part, held, held and bool(self._handles[pairs].any(axis=1).all()))

    def _drive(self, force: float, metres: float) -> None:
        """For as long as that distance takes when nothing resists."""
        if metres > 0:
            self._data.qfrc_applied[self._slide] = force
            mujoco.mj_step(self._model, self._data, round(metres / SPEED / STEP))

    def _touched(self, along: float, opening: float) -> NDArray[np.int32]:
        """Put the hand somewhere on its axis, and give the pairs of geoms that then overlap."""
        self._data.qpos[-3:] = along, opening / 2, opening / 2
        mujoco.mj_kinematics(self._model, self._data)
        mujoco.mj_collision(self._model, self._data)
        pairs: NDArray[np.int32] = self._data.contact.geom
        return pairs


def _add_hand(spec: mujoco.MjSpec) -> None:
    def add_block(body: mujoco.MjsBody, block: Block, side: int, mass: float) -> None:
        middle = np.add(block.low, block.high) / 2 * (1, side, 1)
        body.add_geom(
            type=mujoco.mjtGeom.mjGEOM_BOX,
            size=np.divide(block.size, 2),
            pos=middle,
            mass=mass,
            conaffinity=0,
            friction=(1.0, 0.01, 0.005),
        )

    slide = mujoco.mjtJoint.mjJNT_SLIDE
    palm = spec.worldbody.add_body(mocap=True).add_body()
    add_block(palm, HAND.palm, 1, HAND.mass)
    for axis in np.eye(3)[:2]:
        palm.add_joint(type=slide, axis=axis, stiffness=SPRINGS, damping=60)
    palm.add_joint(name="z", type=slide, axis=(0, 0, 1), damping=FORCE / SPEED, range=(-1, 1))
    for name, side in (("left", 1), ("right", -1)):
        finger = palm.add_body(name=name)
        finger.add_joint(
            name=name,
            type=slide,
            axis=(0, side, 0),
            damping=HAND.max_force / SPEED,
            armature=1.0,
            range=(0, 1),
        )
        add_block(finger, HAND.finger, side, 0.02)
        add_block(finger, HAND.knuckle, side, 0.02)
    gears = spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1="left", name2="right")
    gears.data[:5], gears.solref = (0, 1, 0, 0, 0), (2 * STEP, 1)
