import mujoco
import numpy as np
import pytest

from sapwood.core.geometry import Pose
from sapwood.perception.camera_noise import DepthNoise, noisy_depth
from sapwood.perception.mesh import Mesh
from sapwood.perception.rasteriser import looking_at, render
from sapwood.perception.scan import Intrinsics
from sapwood.perception.shapes.surfaces import box_mesh

CAMERA = Intrinsics(80, 60, 70.0, 72.0, 39.5, 28.0)


def test_depth_and_labels_agree_with_ray_casting_even_for_faces_behind_the_camera():
    boxes = [((9, 9, 0.1), (0, 0, -0.05)), ((0.2, 0.1, 0.3), (0.05, 0, 0.15))]
    eye = looking_at((0.6, -0.5, 0.4), (0, 0, 0.1))
    image = render([box_mesh(*box) for box in boxes], CAMERA, eye)
    spec = mujoco.MjSpec()
    for size, centre in boxes:
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=np.divide(size, 2), pos=centre)
    model, hit = spec.compile(), np.zeros(1, np.int32)
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    for v, u in np.ndindex(image.depth.shape):
        ray = eye.rotation @ ((u - CAMERA.cx) / CAMERA.fx, (v - CAMERA.cy) / CAMERA.fy, 1)
        length = np.linalg.norm(ray)
        distance = mujoco.mj_ray(model, data, eye.position, ray / length, None, 1, -1, hit)
        assert image.labels[v, u] == hit[0]
        assert image.depth[v, u] == pytest.approx(max(distance / length, 0), abs=1e-5)
    assert set(np.unique(image.labels)) == {-1, 0, 1}


@pytest.mark.parametrize("shift", np.linspace(0, 0.014, 5))
def test_a_texture_edge_lands_within_a_fraction_of_a_pixel(shift):
    texture = np.zeros((512, 512, 3), np.uint8)
    texture[:256, 256:] = 255  # The top right quarter.
    uv = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], float)
    corners = np.column_stack([2 * uv[:, 0] - 1 + shift, 1 - 2 * uv[:, 1], np.ones(4)])
    board = Mesh(corners, np.array([(0, 1, 2), (0, 2, 3)], np.int32), uv=uv, texture=texture)
    colour = render([board], CAMERA, Pose()).colour[..., 0].astype(float)
    assert not colour[40].any()
    edge = 79.5 - colour[10].sum() / colour[10, -1]
    assert edge == pytest.approx(CAMERA.cx + CAMERA.fx * shift, abs=0.05)


WIDE = Intrinsics(320, 240, 600.0, 600.0, 159.5, 119.5)


def sensed(depth):
    true = np.broadcast_to(np.float32(depth), (240, 320))
    return noisy_depth(true, WIDE, np.random.default_rng(0), DepthNoise())


@pytest.mark.parametrize("z", [0.4, 0.8, 1.6])
def test_noise_grows_with_the_square_of_distance_and_is_shared_by_neighbours(z):
    error = sensed(z) - z
    assert error.std() == pytest.approx(0.08 * z**2 / (600 * 0.05), rel=0.1)
    assert np.corrcoef(error[:, 1:].ravel(), error[:, :-1].ravel())[0, 1] > 0.7


def test_there_is_no_reading_too_near_or_along_most_of_an_outline():
    assert not sensed(0.1).any()
    step = sensed(np.where(np.arange(320) < 160, 0.5, 0.7))
    assert (step[:, 159] == 0).mean() > 0.8
    assert step[:, :159].all()
