"""How an arm gives way: to a person's hand, and as a Cartesian spring."""

import mujoco
import numpy as np

from sapwood.core.geometry import Array, Pose, rotvec_from_rotation
from sapwood.drivers.sim.physics import Physics

HAND_GAIN = 6.0
"""How fast a hand closes the distance that is left, in 1/s."""
HAND_SPEED = (0.2, 1.0)
"""In m/s and rad/s."""
HAND_RAMP = 0.15
"""Seconds in which it reaches that speed."""
HAND_FORCE = 15.0
"""Newtons. A hand that feels this much pushes no further."""
HAND_LOAD = 40.0
"""Newtons of weight that it carries without minding."""
HAND_YIELD = 3e-4
"""In m/s for each newton more."""
JOINT_DAMPING = 2.0
"""Of a joint under torque control, for each unit of its inertia, in 1/s."""


class Tool:
    def __init__(self, physics: Physics, arm: str, dofs: slice) -> None:
        self._physics, self._site, self._dofs = physics, f"{arm}/tool", dofs

    def pose(self) -> Pose:
        return self._physics.site_pose(self._site)

    def pulled_velocity(self, target: Pose, felt: Array, before: Array, seconds: float) -> Array:
        """Joint velocities as a hand takes the tool to `target`, feeling a force on it."""
        twist = HAND_GAIN * self._error(target).reshape(2, 3)
        jacobian = self._jacobian()
        speeds = np.linalg.norm((jacobian @ before).reshape(2, 3), axis=1)
        most = np.minimum(speeds + np.multiply(HAND_SPEED, seconds / HAND_RAMP), HAND_SPEED)
        twist /= np.maximum(np.linalg.norm(twist, axis=1) / most, 1)[:, None]
        felt = np.add(felt, (0, 0, np.clip(-felt[2], 0, HAND_LOAD)))
        if (force := float(np.linalg.norm(felt))) > 1:
            away = felt / force
            least = HAND_YIELD * (force - HAND_FORCE)
            twist[0] += away * max(least - twist[0] @ away, 0) * (force > HAND_FORCE / 2)
        damped = jacobian @ jacobian.T + 1e-4 * np.eye(6)
        velocity: Array = jacobian.T @ np.linalg.solve(damped, twist.ravel())
        return velocity

    def spring_torques(self, target: Pose, stiffness: tuple[float, float]) -> tuple[Array, Array]:
        """Torques J^T (K e - D v), with D near critical, and a damping for each joint."""
        model, data = self._physics.model, self._physics.data
        inertia = np.zeros((model.nv, model.nv))
        mujoco.mj_fullM(model, data, inertia)
        inertia, jacobian = inertia[self._dofs, self._dofs], self._jacobian()
        mobility = jacobian @ np.linalg.solve(inertia, jacobian.T) + 1e-3 * np.eye(6)
        roots = np.sqrt(np.repeat(stiffness, 3))
        # With S = sqrt(K) A sqrt(K), D = 2 sqrt(K) S^(-1/2) sqrt(K) damps every mode critically.
        squares, modes = np.linalg.eigh(mobility * np.outer(roots, roots))
        damping = (modes / np.sqrt(squares + 1e-9)) @ modes.T * np.outer(roots, roots)
        velocity = jacobian @ data.qvel[self._dofs]
        wrench = roots**2 * self._error(target) - 1.8 * damping @ velocity
        return jacobian.T @ wrench, JOINT_DAMPING * np.diag(inertia)

    def _error(self, target: Pose) -> Array:
        here = self.pose()
        turn = rotvec_from_rotation(target.rotation @ here.rotation.T)
        return np.concatenate([target.position - here.position, turn])

    def _jacobian(self) -> Array:
        model = self._physics.model
        rows = np.zeros((6, model.nv))
        mujoco.mj_jacSite(model, self._physics.data, rows[:3], rows[3:], model.site(self._site).id)
        return rows[:, self._dofs]
