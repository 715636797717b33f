"""A soft body in MuJoCo: adding it to a model, gripping it, and knowing when it has gone wrong.

Each node is a point mass. A gripper holds nodes by `connect` constraints, because friction
between rigid pads and so coarse a mesh does not hold reliably.
"""

from collections.abc import Collection
from dataclasses import dataclass

import mujoco
import numpy as np
from numpy.typing import NDArray

from sapwood.core.geometry import Array
from sapwood.perception.shapes.soft import SoftShape

RADIUS = 0.001
"""Metres by which the body's contact surface stands out from its nodes."""
GRIP_RADIUS = 0.025
"""Metres from the tool's point within which closing fingers gather the material."""
FASTEST = 10.0
"""In m/s. No node moves faster unless the solver has thrown it."""
MOST_INVERTED = 0.01
"""The share of a body's volume that may be inside out before its shape is not believed."""
MOST_FOLDED = 0.2
"""The same, counting what is tied to a pinch or a clamp."""


@dataclass(frozen=True, slots=True)
class Material:
    young: float = 5000.0
    """Young's modulus, in pascals."""
    density: float = 100.0
    """In kg/m^3, that of a soft foam."""
    poisson: float = 0.3
    friction: float = 0.2
    """Against whatever it touches."""
    damping: float = 0.03
    """Seconds: the viscosity over the stiffness."""


def add_flex(
    spec: mujoco.MjSpec,
    name: str,
    shape: SoftShape,
    material: Material,
    pinned: Collection[int] = (),
) -> mujoco.MjsFlex:
    """Add a shape that is given in the world's frame. The model needs the discrete integrator."""
    masses = np.zeros(len(shape.nodes))
    np.add.at(masses, shape.tetrahedra, shape.volumes(shape.nodes)[:, None] * material.density / 4)
    bodies, fixed = [f"{name}:{node}" for node in range(len(masses))], set(pinned)
    for node, body_name in enumerate(bodies):
        body = spec.worldbody.add_body(
            name=body_name,
            pos=shape.nodes[node],
            mass=masses[node],
            ipos=(0, 0, 0),
            inertia=[masses[node] * 1e-5] * 3,
            explicitinertial=True,
        )
        if node not in fixed:
            for axis in np.eye(3):
                body.add_joint(type=mujoco.mjtJoint.mjJNT_SLIDE, axis=axis)
            spec.add_equality(
                name=body_name,
                type=mujoco.mjtEq.mjEQ_CONNECT,
                objtype=mujoco.mjtObj.mjOBJ_BODY,
                name1=body_name,
                name2="world",
                data=np.zeros(mujoco.mjNEQDATA),
                active=False,
                solref=(0.002, 1),
                solimp=(0.99, 0.999, 0.001, 0.5, 2),
            )
    return spec.add_flex(
        name=name,
        dim=3,
        vertbody=bodies,
        vert=np.zeros(shape.nodes.size),
        elem=shape.tetrahedra.ravel().tolist(),
        radius=RADIUS,
        young=material.young,
        poisson=material.poisson,
        damping=material.damping,
        elastic3d=1,  # Neo-Hookean. The default material turns inside out under compression.
        selfcollide=int(mujoco.mjtFlexSelf.mjFLEXSELF_NONE),
        priority=2,
        friction=(material.friction, 0, 0),
        solref=(0.01, 1),
    )


class Flex:
    """A soft body of a running simulation. `holder` is the number of a MuJoCo body."""

    def __init__(
        self, model: mujoco.MjModel, data: mujoco.MjData, name: str, shape: SoftShape
    ) -> None:
        self.name, self.shape = name, shape
        self._model, self._data = model, data
        names = [f"{name}:{node}" for node in range(len(shape.nodes))]
        self.bodies = np.array([model.body(node).id for node in names])
        kind = mujoco.mjtObj.mjOBJ_EQUALITY
        self._ties = np.array([mujoco.mj_name2id(model, kind, node) for node in names])
        self.free: NDArray[np.bool_] = self._ties >= 0
        """Which nodes are not pinned."""
        joints = model.body_jntadr[self.bodies[self.free]]
        self._places = model.jnt_qposadr[joints][:, None] + np.arange(3)
        self._speeds = model.jnt_dofadr[joints][:, None] + np.arange(3)
        self._volumes = shape.volumes(shape.nodes)
        pairs = shape.tetrahedra[:, np.array(np.triu_indices(4, 1)).T].reshape(-1, 2)
        self._edges = np.unique(np.sort(pairs), axis=0).T
        self._lengths = self._edge_lengths(shape.nodes)

    @property
    def nodes(self) -> Array:
        nodes = self.shape.nodes.copy()
        nodes[self.free] += self._data.qpos[self._places]
        return nodes

    @property
    def speed(self) -> float:
        """The fastest node's, in m/s."""
        return float(np.sqrt(np.square(self._data.qvel[self._speeds]).sum(axis=1).max(initial=0)))

    @property
    def inverted(self) -> float:
        """The share of the body's volume that is inside out."""
        return float(self._volumes[self.shape.volumes(self.nodes) <= 0].sum() / self._volumes.sum())

    @property
    def strain(self) -> float:
        """How much the most stretched edge has grown: 1 is to twice its length."""
        return float((self._edge_lengths(self.nodes) / self._lengths).max() - 1)

    def fault(self) -> str | None:
        """Why the body's state cannot be believed, if it cannot.

        Elements that are tied to a pinch or a clamp fold over where real material would be
        squashed flat. The rest of the body is none the worse for that.
        """
        if not self.speed < FASTEST:
            return f"{self.name} moved impossibly fast"
        tied = ~self.free | (self._data.eq_active[self._ties] != 0)
        folded = (self.shape.volumes(self.nodes) <= 0) & ~tied[self.shape.tetrahedra].any(axis=1)
        if (share := self._volumes[folded].sum() / self._volumes.sum()) > MOST_INVERTED:
            return f"{share:.0%} of {self.name} turned inside out"
        if (share := self.inverted) > MOST_FOLDED:
            return f"{share:.0%} of {self.name} was crushed"
        return None

    def grip(self, holder: int, point: Array) -> NDArray[np.intp]:
        """Tie the material round a point to a body, and return the nodes, if any are in reach.

        They include a whole tetrahedron, so that the grip can twist however coarse the mesh is.
        """
        nodes = self.nodes
        gaps = np.linalg.norm(nodes - point, axis=1)
        nearest = self.shape.tetrahedra[np.square(gaps)[self.shape.tetrahedra].sum(axis=1).argmin()]
        corners = nodes[nearest]
        shares = np.linalg.lstsq(np.vstack([corners.T, np.ones(4)]), np.append(point, 1))[0].clip(0)
        if min(gaps.min(), np.linalg.norm(shares @ corners / shares.sum() - point)) > GRIP_RADIUS:
            return np.zeros(0, np.intp)
        held = np.union1d(np.flatnonzero(gaps < GRIP_RADIUS), nearest)
        held = held[self.free[held]]
        held = held[self._data.eq_active[self._ties[held]] == 0]
        ties, rotation = self._ties[held], self._data.xmat[holder].reshape(3, 3)
        self._model.eq_obj2id[ties] = holder
        self._model.eq_data[ties, 3:6] = (nodes[held] - self._data.xpos[holder]) @ rotation
        self._data.eq_active[ties] = True
        return np.asarray(held, np.intp)

    def held_by(self, holder: int) -> NDArray[np.intp]:
        ties = self._ties[self.free]
        holding: NDArray[np.bool_] = (self._data.eq_active[ties] != 0) & (
            self._model.eq_obj2id[ties] == holder
        )
        return np.flatnonzero(self.free)[holding]

    def release(self, holder: int) -> None:
        self._data.eq_active[self._ties[self.held_by(holder)]] = False

    def _edge_lengths(self, nodes: Array) -> Array:
        lengths: Array = np.linalg.norm(nodes[self._edges[0]] - nodes[self._edges[1]], axis=1)
        return lengths
