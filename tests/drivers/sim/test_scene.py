import subprocess
import sys

import pytest
import trimesh

from sapwood.core.problems import InvalidInput
from sapwood.drivers.sim.object_specs import Sizes
from sapwood.perception.shapes.catalogue import SHAPES
from support.sim import simulate

PART = "objects:\n  part: {shape: box, pose: {xyz: [0.5, 0, 0]}}\n"


def part(keys, xyz="0.5, 0, 0"):
    return f"objects:\n  part: {{{keys}, pose: {{xyz: [{xyz}]}}}}"


@pytest.mark.parametrize(
    ("scene", "at", "words"),
    [
        (PART + "goal: [inside: [prat, table]]", "prat", "Did you mean 'part'"),
        (PART + "goal: [near: [part, tabel]]", "tabel", "Did you mean 'table'"),
        (PART + "goal: [insde: [part, table]]", "insde", "Did you mean 'inside'"),
        (
            part("shape: box, fixed: true")
            + "\nevents: [{at: 0, carry: {object: part, speed: 1, through: [[0, 1e308, 0]]}}]",
            "1e308",
            "at most 100",
        ),
        (PART + "goal: [{upright: part, within: 3 cm}]", "{upright", "expected an angle"),
        ("events: [{at: 1, set_input: {dne: true}}]", "dne", "Did you mean 'done'"),
        ("events: [{when: {strt: true}, operator: stop}]", "strt", "Did you mean 'start'"),
        ("events: [{operator: stop}]", "{operator", "at: 5 s"),
        ("events: [{at: 1, fault: frozen, device: arm}]", "arm", "wrist"),
        ("cameras: {wirst: {noise: 2}}", "wirst", "Did you mean 'wrist'"),
        ("version: 2", "2", "expected 1"),
        (part("shape: bx"), "bx", "Did you mean 'box'"),
        (part("shape: box, radius: 1 cm"), "radius", "length, width, height"),
        (part("shape: sphere, radius: 40"), "40", "write a unit"),
        (part("shape: bin, wall: 0.5"), "bin", "no room"),
        (part("shape: box, colour: gren"), "gren", "Did you mean 'green'"),
        (part("shape: box", "{between: [0.4]}, 0, 0"), "{between", "two numbers"),
        (part("shape: box", "{between: [0.4, 2 kg]}, 0, 0"), "2 kg", "expected a length"),
        (part("shape: box", "0, 0, 0"), "{xyz", "inside a robot"),
        (part("shape: box, fixed: true", "0, 0, 0.15"), "{xyz", "inside a robot"),
        (part("mesh: big.stl"), "big.stl", "scale: 0.001"),
        (part("mesh: {one_of: [empty.obj]}"), "empty.obj", "is empty"),
        (part("mesh: gone.obj"), "gone.obj", "no file"),
        (part("model: bad.xml"), "bad.xml", "cannot load"),
    ],
)
def test_a_mistake_has_its_place_and_a_suggestion(tmp_path, scene, at, words):
    trimesh.creation.box((40, 90, 30)).export(tmp_path / "big.stl")
    (tmp_path / "empty.obj").touch()
    (tmp_path / "bad.xml").write_text("<mujoco><oops/></mujoco>")
    with pytest.raises(InvalidInput) as raised:
        simulate(tmp_path, scene)
    (problem,) = raised.value.problems
    assert words in f"{problem.cause} {problem.suggestion}"
    assert problem.suggestion
    assert scene.splitlines()[problem.position.line - 1][problem.position.column - 1 :].startswith(
        at
    )


def test_a_scene_can_give_every_size_of_every_shape():
    assert {size for kind in SHAPES.values() for size in kind.sizes} == set(Sizes.model_fields)


def test_checking_a_scene_imports_nothing_heavy():
    heavy = "{'mujoco', 'numba', 'scipy', 'trimesh'}"
    code = f"import sys, sapwood.drivers.sim.scene; sys.exit(bool({heavy} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.filterwarnings("error")
def test_a_model_s_own_settings_are_dropped_without_a_warning(tmp_path):
    (tmp_path / "ball.xml").write_text(
        '<mujoco><option timestep="0.001" integrator="RK4"><flag warmstart="disable"/></option>'
        '<size memory="1M" nuser_geom="1" nkey="2"/><visual><map znear="0.2" zfar="9"/></visual>'
        '<worldbody><body><geom size="0.02" user="3"/></body></worldbody></mujoco>'
    )
    assert simulate(tmp_path, part("model: ball.xml")).truth("part").x == pytest.approx(0.5)
