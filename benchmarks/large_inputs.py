"""The shipped cells and scenes made larger: sharper cameras, 20 objects and dense scans."""

from pathlib import Path

import numpy as np
import trimesh
from ruamel.yaml import YAML

from sapwood.perception.shapes.household import bowl, mug
from sapwood.runtime.checked import locate

TRIANGLES = 500_000
OBJECTS = 20
RESOLUTION = [1280, 720]
ANY_YAW = [0, 0, {"between": [-3.14, 3.14]}]


def scan_of(shape, path: Path) -> str:
    """A generated shape, divided and roughened as a scanner's mesh is."""
    if not path.exists():
        mesh = trimesh.Trimesh(shape.mesh.vertices, shape.mesh.faces, process=False)
        while len(mesh.faces) < TRIANGLES:
            largest = np.argsort(-mesh.area_faces)[: (TRIANGLES - len(mesh.faces) + 2) // 3]
            mesh = mesh.subdivide(largest)
        mesh.vertices += np.random.default_rng(0).normal(0, 2e-5, mesh.vertices.shape)
        mesh.export(path)
    return str(path)


def large_cell(name: str, folder: Path) -> Path:
    """Every camera is sharper, and the table cell has a scanned obstacle too."""
    cell = YAML(typ="safe").load(locate(name, "cell"))
    for device in cell["devices"].values():
        if device.get("model", "").startswith("realsense"):
            device["resolution"] = list(RESOLUTION)
    if name == "ur5e_table":
        scan = scan_of(bowl(np.random.default_rng(1), radius=0.08), folder / "fixture.ply")
        cell["obstacles"]["fixture"] = {"mesh": scan, "pose": {"xyz": [0.15, -0.45, 0]}}
    return _written(cell, folder / f"{name}.yaml")


def large_scene(name: str, folder: Path) -> Path:
    """The table scenes have 20 objects, and the mug is a scan. The others stay as they are."""
    scene = YAML(typ="safe").load(locate(name, "scene"))
    objects = scene["objects"]
    if name == "parts_and_bin":
        objects["part"] |= {"count": OBJECTS, "pose": _anywhere([0.35, 0.7], [-0.4, 0.15])}
        objects["bin"] |= {"size": [0.48, 0.32, 0.12], "pose": {"xyz": [0.42, 0.42, 0]}}
    elif name == "mug_and_rack":
        scan = scan_of(mug(np.random.default_rng(1)), folder / "mug.ply")
        objects["mug"] = {"mesh": scan, "pose": objects["mug"]["pose"]}
        for side, x in (("near", [0.22, 0.3]), ("far", [0.73, 0.85])):
            pose = _anywhere(x, [-0.35, 0.4])
            objects[side] = {"shape": "random", "count": OBJECTS // 2 - 1, "pose": pose}
    return _written(scene, folder / f"{name}.yaml")


def _anywhere(x: list[float], y: list[float]) -> dict:
    return {"xyz": [{"between": x}, {"between": y}, 0], "rpy": ANY_YAW}


def _written(document: dict, path: Path) -> Path:
    writer = YAML(typ="safe")
    writer.sort_base_mapping_type_on_output = False
    writer.dump(document, path)
    return path
