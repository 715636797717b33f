import mmap
import os
import time

import pytest

from sapwood.core.errors import DeviceFault
from sapwood.drivers.sidecar import MAILBOX_BYTES, Sidecar, _Mailbox

WORKER = """
import os, time
from sapwood.drivers.sidecar import serve

def work(host):
    print("noise", flush=True)
    while (wanted := host.wanted()) is not None:
        host.report(pid=os.getpid(), **wanted)
        exec(wanted.get("do", ""))
        time.sleep(0.005)

serve(work)
"""


@pytest.fixture
def sidecar(tmp_path, monkeypatch):
    (tmp_path / "echo_worker.py").write_text(WORKER)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    sidecar = Sidecar("device", "echo_worker", {})
    yield sidecar
    sidecar.close(timeout=0)


def test_a_half_written_message_is_not_read():
    memory = mmap.mmap(-1, MAILBOX_BYTES)
    writer, reader = _Mailbox(memory, 0), _Mailbox(memory, 0)
    writer.put({"speed": 1})
    assert reader.get() == {"speed": 1}
    memory[memory.find(b": 1", 0) + 2] = ord("9")
    assert reader.get() == {"speed": 1}


@pytest.mark.parametrize(("do", "cause"), [("1 / 0", "ZeroDivision"), ("os._exit(3)", "status 3")])
def test_a_worker_that_fails_is_a_latched_fault(sidecar, do, cause):
    sidecar.want(do=do)
    with pytest.raises(DeviceFault, match=cause):
        sidecar.wait_for(lambda report: False, 10)
    with pytest.raises(DeviceFault, match=cause):
        sidecar.report()


def test_a_worker_that_hangs_is_killed_on_close(sidecar):
    sidecar.want(do="time.sleep(100)")
    assert sidecar.wait_for(lambda report: "do" in report, 10)
    pid, began = sidecar.report()["pid"], time.monotonic()
    sidecar.close(timeout=0.1)
    assert time.monotonic() - began < 3
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)
