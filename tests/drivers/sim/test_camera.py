import numpy as np
import pytest

from sapwood.core.errors import DeviceFault
from support.sim import run_arm, simulate


def heights(frame, camera, world_from_camera):
    v, u = np.nonzero(frame.depth)
    rays = np.stack([(u - camera.cx) / camera.fx, (v - camera.cy) / camera.fy, u * 0 + 1], axis=1)
    return world_from_camera.apply(rays * frame.depth[v, u, None])[:, 2]


def test_a_late_frame_shows_the_moment_of_its_stamp(tmp_path):
    flaws = "{noise: 0, latency: 0.1, mounting_error: {xyz: [0, 0, 1 cm], rpy: [2 deg, 0, 0]}}"
    sim = simulate(tmp_path, f"cameras: {{wrist: {flaws}}}")
    camera, poses = sim.drivers["wrist"], {}
    for _ in range(40):
        run_arm(sim, [0, -0.5, 0, 0, 0, 0], 0.01)
        poses[sim.time] = sim.truth("wrist")
    frame = camera.latest()
    assert 0.0999 < sim.time - frame.stamp < 0.14
    assert frame.stamp == camera.latest_stamp()
    assert np.median(np.abs(heights(frame, camera.intrinsics, poses[frame.stamp]))) < 1e-4
    assert np.median(np.abs(heights(frame, camera.intrinsics, poses[sim.time]))) > 5e-3


def test_a_frame_depends_on_the_seed_and_not_on_earlier_captures(tmp_path):
    def depth(seed, peek):
        sim = simulate(tmp_path, seed=seed)
        if peek:
            sim.drivers["wrist"].latest()
        sim.step(0.2)
        return sim.drivers["wrist"].latest().depth

    assert np.array_equal(depth(1, False), depth(1, True))
    assert not np.array_equal(depth(1, False), depth(2, False))


def test_a_camera_can_freeze_and_be_unplugged(tmp_path):
    sim = simulate(tmp_path, "events: [{at: 1, fault: frozen}, {at: 2, fault: unplugged}]")
    sim.step(1.9)
    assert 0.9 < sim.drivers["wrist"].latest_stamp() < 1
    sim.step(0.2)
    with pytest.raises(DeviceFault, match="unplugged"):
        sim.drivers["wrist"].latest()


def test_the_spectator_sees_an_object_until_it_is_hidden(tmp_path):
    part = "{shape: sphere, radius: 5 cm, colour: green, pose: {xyz: [0.5, -0.2, 0]}}"
    sim = simulate(tmp_path, f"objects: {{part: {part}}}\nevents: [{{at: 1, hide: part}}]")

    def green():
        image = sim.render(160, 120).astype(int)
        assert image.shape == (120, 160, 3)
        return (image[..., 1] > image[..., [0, 2]].max(axis=2) + 30).sum()

    assert green() > 30
    sim.step(1.1)
    assert green() == 0
