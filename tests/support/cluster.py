"""A Ray cluster of two cores that listens on loopback and contacts nothing."""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
"""For the cluster and for whatever joins it. Despite its name, the first holds on Linux too."""

HEAD = """
import os, ray, sys
cluster = ray.init("local", num_cpus=2, include_dashboard=False, object_store_memory=100 * 2**20,
                   _temp_dir=os.environ["HOME"], logging_level="ERROR", log_to_driver=False)
print(cluster.address_info["gcs_address"], flush=True)
sys.stdin.read()
"""


@contextmanager
def local_cluster():
    """Gives its address and a client's environment. It ends when our pipe to it closes."""
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as home:
        # Without this file Ray asks the clouds' metadata services where it is, reporting or not.
        (Path(home) / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        with subprocess.Popen(
            [sys.executable, "-c", HEAD],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            cwd=home,
            env=os.environ | LOOPBACK | {"HOME": home},
        ) as head:
            address = head.stdout.readline().strip()
            assert address.startswith("127.0.0.1:")
            yield (
                address,
                os.environ | LOOPBACK | {"RAY_AUTH_TOKEN_PATH": f"{home}/.ray/auth_token"},
            )
