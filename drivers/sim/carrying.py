"""Moves a fixed object round a circuit, as a conveyor or a person would."""

import numpy as np

from sapwood.core.geometry import Array
from sapwood.drivers.sim.physics import Physics

SAMPLES = 2000


class Carrier:
    """The object keeps its orientation, and travels on while it is hidden."""

    def __init__(self, physics: Physics, name: str, offsets: Array, speed: float) -> None:
        from scipy.interpolate import CubicSpline  # Slow to import, and few scenes need it.

        self._physics, self._body = physics, physics.bodies[name].start
        self._mocap = physics.model.body_mocapid[self._body]
        self._quaternion = physics.data.mocap_quat[self._mocap].copy()
        stops = physics.data.mocap_pos[self._mocap] + np.vstack([[0, 0, 0], offsets, [0, 0, 0]])
        spline = CubicSpline(_lengths(stops), stops, bc_type="periodic")
        self._points = spline(np.linspace(0, spline.x[-1], SAMPLES))
        self._times, self._began = _lengths(self._points) / speed, physics.time

    def advance(self) -> None:
        physics = self._physics
        if self._body not in physics.hidden:
            time = (physics.time - self._began) % self._times[-1]
            position = [np.interp(time, self._times, axis) for axis in self._points.T]
            physics.data.mocap_pos[self._mocap] = position
            physics.data.mocap_quat[self._mocap] = self._quaternion


def _lengths(points: Array) -> Array:
    """Along the lines between points, up to each. It always grows."""
    steps = np.linalg.norm(np.diff(points, axis=0), axis=1) + 1e-9
    return np.concatenate([[0.0], np.cumsum(steps)])
