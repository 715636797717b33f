"""The package works away from its checkout."""

import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_a_mission_runs_from_an_installed_copy_of_the_tracked_files(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    names = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True).split("\0")
    for name in (name for name in names if (ROOT / name).is_file()):
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_bytes((ROOT / name).read_bytes())
    install = ["install", "--quiet", "--no-deps", "--no-build-isolation", "--target", site, source]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    shipped = {n for n in names if n.startswith(("missions/", "monitor/", "perception/"))}
    assert {name for name in shipped if not (site / "sapwood" / name).exists()} == set()

    # Without `site`, the editable install is not found, and the copy is all there is.
    path = os.pathsep.join([str(site), sysconfig.get_path("purelib")])
    command = [sys.executable, "-S", "-m", "sapwood.cli", "sim", "pick_and_place", "--json"]
    output = subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": path})
    assert json.loads(output)["summary"]["goal_met"] == 1
