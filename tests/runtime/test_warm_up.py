import subprocess
import sys

SCRIPT = """
import sys
from numba.core.dispatcher import Dispatcher
from sapwood.runtime import api
from sapwood.runtime.checked import check_mission

check_mission("hang_mug", None, None, {}, simulated=True).warm_up()
compile_for = Dispatcher._compile_for_args

def noted(function, *arguments):
    print(function.py_func.__module__)
    return compile_for(function, *arguments)

Dispatcher._compile_for_args = noted
api.sim("hang_mug", seed=1003, out=sys.argv[1])
assert not {"open3d", "trimesh", "torch"} & set(sys.modules), "these are slow to import"
"""
SIMULATED_CAMERA = {f"sapwood.perception.{x}" for x in ("rasteriser", "shading", "camera_noise")}


def test_nothing_that_runs_on_hardware_is_compiled_after_the_warm_up(tmp_path):
    compiled = subprocess.check_output([sys.executable, "-c", SCRIPT, tmp_path], text=True)
    assert set(compiled.split()) == SIMULATED_CAMERA
