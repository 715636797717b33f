import time

import numpy as np
import pytest

from sapwood.core.errors import DeviceFault
from sapwood.drivers.conformance.suite import check_driver
from sapwood.drivers.realsense.timing import StreamClock, Timing
from sapwood.drivers.standins import realsense as standin
from sapwood.drivers.standins.realsense import FakeCamera, plug_in, record
from support.hardware import eventually, realsense, refusal

PATIENT = {"frame_timeout": 5}


def plugged(*cameras, **fields):
    driver = realsense(**fields)
    plug_in(driver, *cameras)
    return driver


def assert_shows_the_square(camera):
    frame, lens = camera.latest(), camera.intrinsics
    near = (frame.depth > 0) & (frame.depth < 0.75)
    for mask in (frame.colour[..., 0] > 145, near):
        v, u = np.nonzero(mask)
        x = (np.array([u.min() - 0.5, u.max() + 0.5]) - lens.cx) / lens.fx * standin.SQUARE
        y = (np.array([v.min() - 0.5, v.max() + 0.5]) - lens.cy) / lens.fy * standin.SQUARE
        np.testing.assert_allclose([x, y], [standin.SQUARE_X, standin.SQUARE_Y], atol=0.003)
    np.testing.assert_allclose(frame.depth[near], standin.SQUARE, atol=0.0011)
    assert np.median(frame.depth) == pytest.approx(standin.WALL, abs=0.0011)
    assert (frame.depth == 0).mean() < 0.01


def test_a_recording_plays_once_and_its_end_is_an_error(tmp_path):
    path = record(tmp_path / "a recording.db3", 1.5, FakeCamera(depth_scale=0.0001))
    camera = realsense(recording=str(path), options={"frame_timeout": 1})
    camera.open()
    assert_shows_the_square(camera)
    with pytest.raises(DeviceFault, match="recording has ended"):
        eventually(lambda: not camera.latest_stamp())
    camera.close()


def test_a_file_that_is_no_recording_is_refused(tmp_path):
    (path := tmp_path / "notes.db3").write_text("not a recording")
    assert "does not play" in refusal(realsense(recording=str(path))).cause


@pytest.mark.parametrize("domain", ["global_time", "hardware_clock"])
def test_conforms(domain):
    camera = plugged(FakeCamera(domain=domain), options=PATIENT)
    assert "frames_are_new_and_the_callers_to_keep" in check_driver(camera)


def test_a_distorted_d405_is_chosen_by_serial_and_rectified():
    d405 = {"name": "Intel RealSense D405", "depth_scale": 0.0001, "distortion": -0.3}
    fakes = FakeCamera(serial="111", **d405), FakeCamera(serial="0222", **d405)
    camera = plugged(*fakes, model="realsense_d405", serial=222, options=PATIENT)
    camera.open()
    assert camera.about()["serial number"] == "0222"
    assert_shows_the_square(camera)
    camera.close()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("unplugged", "sends no frames"),
        ("repeats", "repeats a frame|sends no frames"),
        ("frozen", "repeats a frame"),
        ("old", "repeats a frame|s old"),
    ],
)
def test_a_camera_that_stops_giving_new_frames_is_an_error(fault, cause):
    camera = plugged(FakeCamera(fault=fault, fault_after=0.3))
    camera.open()
    opened, stamps = time.monotonic(), []
    with pytest.raises(DeviceFault, match=cause):
        eventually(lambda: stamps.append(camera.latest().stamp))
    assert stamps == sorted(stamps)
    assert stamps[-1] < opened + 0.3
    with pytest.raises(DeviceFault):
        camera.latest()
    camera.close()


@pytest.mark.parametrize(
    ("cameras", "fields", "cause", "fix"),
    [
        ([], {"serial": "1"}, "no RealSense|no D435", "USB 3|one of"),
        ([FakeCamera()], {"serial": "1"}, "no D435 cameras with serial 1", "012345678901"),
        ([FakeCamera(), FakeCamera(serial="2")], {}, "2 D435 cameras", "serial"),
        ([FakeCamera()], {"fps": 60}, "cannot stream 320x240 at 60", "fps"),
    ],
)
def test_a_missing_or_unfit_camera_is_refused(cameras, fields, cause, fix):
    with pytest.raises(DeviceFault, match=f"({cause}).*({fix})"):
        plugged(*cameras, **fields).open()


@pytest.mark.parametrize(
    ("domain", "readout", "before"),
    [
        ("global_time", 0.008, 0.03 + 0.008),
        ("global_time", None, 0.03 + 0.1),
        ("system_time", None, 0.03 + 0.2),
        ("hardware_clock", 0.008, 0.1 + 0.008),
    ],
)
def test_a_stamp_is_the_exposure_or_earlier(monkeypatch, domain, readout, before):
    monkeypatch.setattr(time, "time", lambda: 1.8e9)
    monkeypatch.setattr(time, "monotonic", lambda: 50.0)
    clock, timing = StreamClock(fps=10), Timing(7, 1.8e9 - 0.03, domain, readout)
    assert clock.exposure(timing, 50.0) == pytest.approx(50 - before, abs=1e-5)
    assert clock.exposure(timing, 50.1) is None
