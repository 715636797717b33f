import pytest
import trimesh

from sapwood.runtime import api
from support.runs import simulate, write

CELL = """
devices: {arm: {model: ur5e}}
obstacles:
  wall: {mesh: wall.stl, pose: {xyz: [2, 0, 1]}}
"""


def test_check_reports_every_mesh_in_millimetres(tmp_path):
    trimesh.creation.box((100, 500, 200)).export(tmp_path / "wall.stl")
    scene = "objects:\n  part: {mesh: wall.stl, pose: {xyz: [0.5, 0, 0]}}"
    mission = write(tmp_path, mission="tree: succeed", cell=CELL, scene=scene)
    with pytest.raises(api.InvalidInput) as raised:
        api.check(mission, cell=tmp_path / "cell.yaml", scene=tmp_path / "scene.yaml")
    problems = raised.value.problems
    assert [(p.position.line, p.position.column) for p in problems] == [(4, 16), (2, 16)]
    assert all("scale: 0.001" in problem.suggestion for problem in problems)


def test_an_obstacle_may_be_as_long_as_a_room(tmp_path):
    trimesh.creation.box((0.02, 5, 0.02)).export(tmp_path / "wall.stl")
    assert simulate(
        tmp_path, "tree: {move_to: {target: {joints: [0, -1, 1, 0, 0, 0]}}}", cell=CELL
    ).passed
