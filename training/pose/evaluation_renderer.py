"""Draws arrangements with MuJoCo's own OpenGL renderer: lights, highlights and shadows."""

import math
import os
import sys
import weakref
from collections.abc import Sequence
from typing import Any

import cv2
import mujoco
import numpy as np
from numpy.random import Generator

from sapwood.core.geometry import Pose, rotation_from_rpy
from sapwood.perception.mesh import Mesh
from sapwood.perception.pose.sources import Image
from sapwood.training.pose.evaluation_scenes import LENS, Arrangement

PATTERNS = 16
"""Random textures, for the floor and for the clutter that has none of its own."""
HIDDEN_GROUP = 3
_GL_FROM_OPTICAL = Pose(rotation=np.diag([1.0, -1, -1]))


class Studio:
    """Raises `ValueError("cause\\nsuggestion")` if there is no OpenGL."""

    def __init__(self, meshes: Sequence[Mesh]) -> None:
        self._gl = _open_gl()
        self._plain = [i for i, m in enumerate(meshes) if m.texture is None and m.colours is None]
        self._model = _build(meshes)
        self._data, self._scene = mujoco.MjData(self._model), mujoco.MjvScene(self._model, 200)
        self._context = mujoco.MjrContext(self._model, mujoco.mjtFontScale.mjFONTSCALE_50)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        weakref.finalize(self, _close, self._gl, self._context)

    def photograph(self, arrangement: Arrangement, rng: Generator) -> Image:
        model, data = self._model, self._data
        lens = arrangement.world_from_camera @ _GL_FROM_OPTICAL
        model.cam_pos[0], model.cam_quat[0] = lens.position, lens.quaternion
        for index, pose in enumerate(arrangement.world_from_meshes):
            model.geom_group[1 + index] = 0 if pose else HIDDEN_GROUP
            if pose:
                data.mocap_pos[index], data.mocap_quat[index] = pose.position, pose.quaternion
        self._dress(rng)
        self._light(arrangement, rng)
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_camlight(model, data)
        camera = mujoco.MjvCamera()
        camera.type, camera.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, 0
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            model, data, mujoco.MjvOption(), None, camera, everything, self._scene
        )
        frame = mujoco.MjrRect(0, 0, LENS.width, LENS.height)
        colour = np.empty((LENS.height, LENS.width, 3), np.uint8)
        self._gl.make_current()
        mujoco.mjr_render(frame, self._scene, self._context)
        mujoco.mjr_readPixels(colour, None, frame, self._context)
        return np.ascontiguousarray(colour[::-1])

    def _dress(self, rng: Generator) -> None:
        model = self._model
        model.geom_matid[0] = model.material(f"floor{rng.integers(PATTERNS)}").id
        for index in self._plain:
            printed = rng.random() < 0.5
            model.geom_matid[1 + index] = (
                model.material(f"print{rng.integers(PATTERNS)}").id if printed else -1
            )
            model.geom_rgba[1 + index, :3] = 1 if printed else rng.uniform(0.05, 0.95, 3)
        model.mat_specular[:] = rng.uniform(0, 0.6, model.nmat)
        model.mat_shininess[:] = rng.uniform(0.1, 0.9, model.nmat)

    def _light(self, arrangement: Arrangement, rng: Generator) -> None:
        """A lamp that casts shadows, and a weaker one of another tint."""
        model = self._model
        for light, strength in enumerate((rng.uniform(0.35, 0.9), rng.uniform(0, 0.3))):
            way = rotation_from_rpy((0, -rng.uniform(0.45, 1.4), rng.uniform(0, 2 * np.pi)))[:, 0]
            model.light_pos[light], model.light_dir[light] = arrangement.focus + 1.5 * way, -way
            tinted = strength * rng.uniform(0.85, 1.15, 3)
            model.light_diffuse[light], model.light_specular[light] = tinted, 0.6 * tinted
        model.vis.headlight.ambient = np.full(3, rng.uniform(0.15, 0.4))
        model.vis.headlight.diffuse = np.full(3, rng.uniform(0.05, 0.3))
        model.vis.headlight.specular = np.zeros(3)


def _open_gl() -> Any:
    """On Linux the software renderer, which needs no display, unless MUJOCO_GL names another."""
    try:
        if sys.platform == "linux" and not os.environ.get("MUJOCO_GL"):
            from mujoco.osmesa import GLContext
        else:
            from mujoco import GLContext
        context = GLContext(LENS.width, LENS.height)
        context.make_current()
    except Exception as error:  # Each binding fails in its own way.
        raise ValueError(
            f"the test images are drawn with OpenGL, which cannot be opened here ({error})\n"
            "On Debian or Ubuntu, run `apt-get install libosmesa6`. "
            "With a graphics card, set MUJOCO_GL=egl."
        ) from error
    return context


def _close(gl: Any, context: mujoco.MjrContext) -> None:
    """Left to itself, it would free the textures of whichever studio drew last."""
    gl.make_current()
    context.free()
    gl.free()


def _build(meshes: Sequence[Mesh]) -> mujoco.MjModel:
    spec, rng = mujoco.MjSpec(), np.random.default_rng(0)
    spec.visual.global_.offwidth, spec.visual.global_.offheight = LENS.width, LENS.height
    spec.visual.quality.shadowsize, spec.visual.quality.offsamples = 1024, 4
    spec.visual.quality.numquads = 1
    spec.stat.extent, spec.stat.center = 1.0, (0, 0, 0)
    spec.visual.map.znear, spec.visual.map.zfar, spec.visual.map.shadowclip = 0.02, 30, 0.7
    world = spec.worldbody
    world.add_camera(fovy=math.degrees(2 * math.atan(LENS.height / 2 / LENS.fy)))
    for shadows in (True, False):
        world.add_light(type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, castshadow=shadows)
    for number in range(PATTERNS):
        floor = _add_material(spec, f"floor{number}", _pattern(rng, 256, 0.5))
        floor.texrepeat, floor.texuniform = rng.uniform(2, 6, 2), True
        _add_material(spec, f"print{number}", _pattern(rng, 128, 1.0), cube=True)
    world.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(10, 10, 10))
    for index, mesh in enumerate(meshes):
        _add_mesh(spec, f"mesh{index}", mesh)
    return spec.compile()


def _add_mesh(spec: mujoco.MjSpec, name: str, mesh: Mesh) -> None:
    if mesh.texture is None and mesh.colours is not None:
        mesh = _with_palette(mesh, mesh.colours[mesh.faces].mean(axis=1))
    asset = spec.add_mesh(name=name, uservert=mesh.vertices.ravel(), userface=mesh.faces.ravel())
    asset.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
    geom = spec.worldbody.add_body(mocap=True).add_geom(contype=0, conaffinity=0)
    geom.type, geom.meshname = mujoco.mjtGeom.mjGEOM_MESH, name
    if mesh.texture is not None and mesh.uv is not None:
        asset.usertexcoord = (mesh.uv * (1, -1) + (0, 1)).ravel()
        geom.material = _add_material(spec, name, mesh.texture).name


def _with_palette(mesh: Mesh, face_colours: Any) -> Mesh:
    """MuJoCo has no colours at vertices, so each face gets a texel."""
    side = math.isqrt(len(mesh.faces)) + 1
    texture = np.resize(face_colours.astype(np.uint8), (side, side, 3))
    rows, columns = np.divmod(np.arange(mesh.faces.size) // 3, side)
    uv = np.column_stack([columns + 0.5, side - rows - 0.5]) / side
    faces = np.arange(mesh.faces.size, dtype=np.int32).reshape(-1, 3)
    return Mesh(mesh.vertices[mesh.faces.ravel()], faces, uv=uv, texture=texture)


def _add_material(spec: mujoco.MjSpec, name: str, image: Image, cube: bool = False) -> Any:
    kind = mujoco.mjtTexture.mjTEXTURE_CUBE if cube else mujoco.mjtTexture.mjTEXTURE_2D
    texture = spec.add_texture(name=name, type=kind, height=len(image), width=image.shape[1])
    texture.nchannel, texture.data = 3, np.ascontiguousarray(image).tobytes()
    material = spec.add_material(name=name)
    material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
    return material


def _pattern(rng: Generator, side: int, vividness: float) -> Image:
    """Grain, blotches and some printed figures."""

    def ink() -> Any:
        return rng.uniform(40, 215) + vividness * rng.uniform(-100, 100, 3)

    grain = sum(
        cv2.resize(rng.normal(size=rng.integers(2, cells, 2)), (side, side)) for cells in (8, 96)
    )
    share = 1 / (1 + np.exp(-rng.uniform(0.3, 3) * np.asarray(grain)[..., None]))
    image = np.clip(share * ink() + (1 - share) * ink(), 0, 255).astype(np.uint8)
    for _ in range(rng.integers(0, 12)):
        start, end = rng.integers(0, side, (2, 2)).tolist()
        figure = (cv2.rectangle, cv2.line)[rng.integers(2)]
        figure(image, start, end, ink().tolist(), int(rng.integers(1, 12)))
    return np.asarray(image, np.uint8)
