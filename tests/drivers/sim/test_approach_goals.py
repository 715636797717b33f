import math

import numpy as np
import pytest

from sapwood.core.problems import InvalidInput
from sapwood.drivers.cell import load_cell
from sapwood.drivers.sim.scene import load_scene
from sapwood.drivers.sim.simulator import Simulator
from sapwood.runtime.checked import locate

CELL = load_cell(locate("husky_ur5", "cell"))


def simulator(folder, text, seed=0):
    (folder / "scene.yaml").write_text(text)
    return Simulator(CELL, load_scene(folder / "scene.yaml", CELL), seed)


def box(xyz):
    part = f"shape: box, size: [.1, .1, .1], fixed: true, pose: {{xyz: {xyz}}}"
    return f"objects: {{part: {{{part}}}}}\n"


def test_a_base_starts_where_it_is_told_with_its_odometry_off(tmp_path):
    start = "{around: part, distance: 2, bearing: 90 deg, heading: 180 deg}"
    bases = f"bases: {{base: {{start: {start}, start_error: {{xyz: [0.1, 0, 0]}}}}}}"
    sim = simulator(tmp_path, box([3, 0, 0]) + bases)
    state = sim.drivers["base"].read()
    assert sim.truth("base").position == pytest.approx([3, 2, 0], abs=1e-4)
    assert (state.x, state.y, abs(state.yaw)) == pytest.approx((2.9, 2, math.pi), abs=1e-4)


def test_a_start_inside_an_object_is_refused(tmp_path):
    with pytest.raises(InvalidInput, match="would start inside"):
        simulator(
            tmp_path, box([3, 0, 0.2]) + "bases: {base: {start: {around: part, distance: 0}}}"
        )


def test_a_carried_object_keeps_its_speed_and_goes_on_while_hidden(tmp_path):
    events = """events:
    - {at: 0 s, carry: {object: part, through: [[0, 1, 0]], speed: 10 cm/s}}
    - {at: 1 s, hide: part}
    - {at: 2 s, show: part}"""
    sim = simulator(tmp_path, box([3, 0, 0]) + events)
    sim.step(3.0)
    assert sim.truth("part").position == pytest.approx([3, 0.3, 0], abs=0.002)


@pytest.mark.parametrize(("aside", "met"), [(0.004, True), (0.02, False)])
def test_facing_is_measured_from_the_nearest_side(tmp_path, aside, met):
    tool = simulator(tmp_path, "{}").truth("arm").position
    place = np.round(tool + np.array([aside, 0, -0.25]), 5).tolist()
    sim = simulator(tmp_path, box(place) + "goal: [facing: {object: part}]")
    sim.brief({"standoff": 0.2}, tmp_path)
    verdict = sim.judge()
    assert (verdict.met, verdict.measures["position_error"]) == (
        met,
        pytest.approx(aside, abs=2e-4),
    )


@pytest.mark.parametrize(("seconds", "hits"), [(0.2, 0), (1.0, 1)])
def test_a_collision_is_remembered(tmp_path, seconds, hits):
    sim = simulator(tmp_path, box([0.7, 0, 0.15]) + "goal: [touches_only: [part]]")
    for speed in (0.3, -0.3):
        sim.drivers["base"].reset()
        sim.drivers["base"].command_velocity((speed, 0.0), seconds)
        sim.step(1.0)
    assert [reason[:13] for reason in sim.judge().reasons] == ["base hit part"] * hits
