import numpy as np
import pytest

from support.sim import pick, pointing_down, simulate, take_to

BIN = "bin: {shape: bin, size: [0.3, 0.2, 0.1], fixed: true, pose: {xyz: [0.5, -0.3, 0]}}"
CUBE = "shape: box, size: [4 cm, 4 cm, 4 cm]"
BOTTLE = "shape: cylinder, radius: 3 cm, height: 19 cm"


def reasons(tmp_path, part, xyz, goal, rpy=(0, 0, 0)):
    part = f"part: {{{part}, pose: {{xyz: {list(xyz)}, rpy: {list(rpy)}}}}}"
    return " ".join(
        simulate(tmp_path, f"objects: {{{BIN}, {part}}}\ngoal: [{goal}]").judge().reasons
    )


@pytest.mark.parametrize(
    ("part", "xyz", "rpy", "why"),
    [
        (CUBE, (0.5, -0.3, 0), (0, 0, 0), ""),
        (BOTTLE, (0.5, -0.3, 0), (0, 0, 0), ""),
        (BOTTLE, (0.5, -0.3, 0), (0, 1.57, 0), ""),
        (CUBE, (0.5, -0.175, 0), (0, 0, 0), "2.5 cm outside"),
        ("shape: box, size: [4 cm, 30 cm, 2 cm]", (0.5, -0.3, 0.2), (0, 0, 0), "rim"),
    ],
)
def test_inside(tmp_path, part, xyz, rpy, why):
    found = reasons(tmp_path, part, xyz, "inside: [part, bin]", rpy)
    assert why in found if why else not found


@pytest.mark.parametrize(
    ("goal", "why"),
    [
        ("on: [part, bin]", ""),
        ("on: [part, table]", "rests on bin"),
        ("upright: part", "tilted by 90"),
        ("{upright: part, within: 95 deg}", ""),
        ("near: [part, [0.5, -0.3, 0]]", ""),
        ("{near: [part, [0.5, -0.3, 0]], within: 1 cm}", "more than 1.0 cm"),
        ("tool_near: part", "arm's tool is"),
        ("{tool_near: part, within: 2 m}", ""),
        ("lifted: [part, 1 cm]", "rose by only"),
        ("output: {start: true}", "start is off"),
        ("output: {io.start: false}", ""),
    ],
)
def test_other_goals(tmp_path, goal, why):
    found = reasons(tmp_path, CUBE, (0.5, -0.3, 0), goal, (1.5708, 0, 0))
    assert why in found if why else not found


def test_a_part_is_inside_only_once_it_is_let_go(tmp_path):
    part = f"part: {{{CUBE}, pose: {{xyz: [0.5, 0, 0]}}}}"
    sim = simulate(tmp_path, f"objects: {{{BIN}, {part}}}\ngoal: [inside: [part, bin]]")
    pick(sim, 0.5, 0, 0.025)
    take_to(sim, pointing_down(0.5, -0.3, 0.175))
    take_to(sim, pointing_down(0.5, -0.3, 0.08))
    assert sim.judge().reasons == ("part is not inside bin: it is still touching gripper",)
    sim.drivers["gripper"].move(0.085, 0.15)
    assert sim.judge().met


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("by", ["handle", "mouth"])
def test_a_mug_hangs_by_its_handle_and_not_by_its_mouth(tmp_path, seed, by):
    def scene(mug):
        return f"""
objects:
  peg: {{shape: capsule, radius: 4 mm, length: 0.3, fixed: true, pose: {{xyz: [0.5, -0.4, 0.3]}}}}
  mug: {{shape: mug, pose: {{{mug}}}}}
goal: [hanging: [mug, peg]]
"""

    standing = simulate(tmp_path, scene("xyz: [0.5, 0.3, 0]"), seed=seed)
    assert "touches table" in standing.judge().reasons[0]
    points = standing.shape("mug").mesh.vertices
    if by == "handle":  # Handle up, with the peg just under its top.
        top = points[points[:, 0].argmax()]
        y = -0.4 - (top[2] - points[:, 2].max() / 2)
        z = 0.304 + 0.02 - np.ptp(points[:, 0])
        text = scene(f"xyz: [0.5, {y}, {z}], rpy: [0, -90 deg, -90 deg]")
    else:  # Upside down over a post.
        text = scene("xyz: [0.5, -0.4, 0.35], rpy: [180 deg, 0, 0]").replace(
            "0.3]}", "0], rpy: [0, 90 deg, 0]}"
        )
    sim = simulate(tmp_path, text, seed=seed)
    assert sim.truth("mug").z > 0.1
    unmet = ("mug is not hanging on peg: no peg passes through its handle",)
    assert sim.judge().reasons == (() if by == "handle" else unmet)


def test_no_goal_gives_no_verdict(tmp_path):
    assert simulate(tmp_path).judge() is None


@pytest.mark.parametrize("shape", ["sphere", "capsule", "bottle"])
def test_a_round_part_that_is_dropped_in_the_bin_comes_to_rest(tmp_path, shape):
    part = f"part: {{shape: {shape}, pose: {{xyz: [0.5, -0.3, 0], rpy: [90 deg, 0, 90 deg]}}}}"
    sim = simulate(tmp_path, f"objects: {{{BIN}, {part}}}\ngoal: [inside: [part, bin]]")
    sim._physics.data.qvel[-6:] = (0.2, 0.1, 0.8, 5, 5, 0)
    assert sim.judge().met
    assert sim.time < 4
