from types import SimpleNamespace

import numpy as np

from sapwood.drivers.devices.world import World
from sapwood.perception.cloud import SEEN_AT
from sapwood.perception.warp.demonstration import load_demonstration
from sapwood.runtime.checked import SHIPPED
from sapwood.skills.shapes import put_in_world


def test_what_was_sensed_above_a_fitted_shape_stays_an_obstacle():
    fit = load_demonstration(SHIPPED / "demos/box_bottle.safetensors").parent.fit
    walls = fit.pose.apply(fit.points)
    upper = walls[walls[:, 2] > walls[:, 2].max() - 0.005] + (0, 0, 0.03)
    world = World(SimpleNamespace(obstacles={}, regions={}, devices={}), None)
    world.put(name := f"a box{SEEN_AT}1 s", np.vstack([walls, upper]))
    put_in_world(world, SimpleNamespace(name="the box", fit=fit))
    assert np.array_equal(world.sensed[name], upper)
