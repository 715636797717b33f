"""The last check on a command before it leaves for a robot, whose controller may accept a NaN."""

from typing import Any

import numpy as np

from sapwood.core.errors import DeviceFault
from sapwood.drivers.interfaces import ArmDriver


class CheckedArm(ArmDriver):
    """Base of the arm drivers that pass their commands on as plain numbers."""

    _name: str

    def _numbers(self, value: Any, shape: tuple[int, ...], what: str) -> Any:
        """The value as a float or nested lists. If it is unfit, the arm halts and this raises."""
        array = np.asarray(value, float)
        if array.shape != shape or not np.isfinite(array).all():
            self.halt()
            raise DeviceFault(self._name, f"{array.tolist()} is not a valid {what}")
        return array.tolist()
