import os
import threading

import pytest

from sapwood.core.clock import Clock
from sapwood.core.errors import DeviceFault
from sapwood.drivers.cell import load_cell
from sapwood.drivers.connection import probe, reserved
from sapwood.drivers.interfaces import Driver, IoDriver, IoState
from sapwood.drivers.registry import FoundDriver
from sapwood.drivers.rig import Rig

ADDRESS = f"127.3.{os.getpid() >> 8 & 255}.{os.getpid() & 255}"


@pytest.mark.parametrize("spelling", ["{}", "{}:9090", "ws://{}:9090/"])
def test_a_host_is_reserved_however_it_is_written(spelling):
    other = {"base": FoundDriver(Driver, spelling.format(ADDRESS))}
    with reserved({"base": FoundDriver(Driver, ADDRESS)}) as held:
        with pytest.raises(DeviceFault, match="another run"), reserved(other):
            pass
        with reserved(other, held) as same:
            assert same == held


def test_an_input_that_the_device_lacks_is_refused(tmp_path):
    class Box(IoDriver):
        def __init__(self, setup):
            self.pins = dict.fromkeys(range(4), False)

        def read(self):
            return IoState(0.0, self.pins, self.pins)

        def write(self, pin, value):
            self.pins[pin] = value

    (path := tmp_path / "cell.yaml").write_text("devices: {io: {driver: box, inputs: {door: 4}}}")
    with pytest.raises(DeviceFault, match=r"no input 4 for 'door'.*pins 0 to 3"):
        probe(load_cell(path), {"io": FoundDriver(Box, None)})


def test_an_arm_is_fed_while_a_slow_camera_closes():
    beats, closed = threading.Semaphore(0), []

    class Arm(Driver):
        def heartbeat(self):
            beats.release()

        def close(self):
            closed.append("arm")

    class Camera(Driver):
        def close(self):
            assert all(beats.acquire(timeout=5) for _ in range(5))
            closed.append("camera")

    assert Rig(None, {"arm": Arm(), "camera": Camera()}, Clock()).close() == []
    assert closed == ["camera", "arm"]
