"""Joins a running Ray cluster, and gives a batch its workers there."""

import logging
import os
import socket
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from threadpoolctl import threadpool_limits

from sapwood.core.extras import how_to_install
from sapwood.core.problems import InvalidInput
from sapwood.runtime.checked import bad_option
from sapwood.runtime.cluster.parcels import Mirror, Parcel, Sender

ANSWER_WITHIN = 5.0
"""Seconds for the address to accept a connection. Ray itself would try for minutes."""
_SWEEP = 'exec 3<&0; (read -r _ <&3; rm -rf -- "$0") &'
"""Removes the copies of the user's files once a worker has gone, however it was ended."""


class RayCluster:
    def __init__(self, address: str) -> None:
        self._address = address

    def cores(self) -> int:
        import ray

        if cores := int(ray.cluster_resources().get("CPU", 0)):
            return cores
        advice = "Add a machine to it. If it scales by itself, ask for workers with --jobs."
        raise bad_option(f"--ray {self._address}", "the cluster has no CPUs", advice)

    def workers(self, work: Callable[[Any], Any]) -> Callable[[], "_RayWorker"]:
        return partial(_RayWorker, self._address, Sender(), work)


@contextmanager
def connected(address: str) -> Iterator[RayCluster]:
    """Never starts a cluster. A program that has called `ray.init` itself keeps its connection."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if address != "auto":
        _require_answer(address)
    try:
        import ray
    except ModuleNotFoundError:
        advice = how_to_install("cluster")
        raise bad_option("--ray", "--ray needs the extra 'cluster'", advice) from None
    if ray.is_initialized():
        yield RayCluster(address)
        return
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, RuntimeError, ValueError) as error:
        advice = "Outside the cluster, use ray://HOST:10001. Its token goes in ~/.ray/auth_token."
        raise bad_option(f"--ray {address}", f"cannot join the cluster: {error}", advice) from None
    try:
        yield RayCluster(address)
    finally:
        ray.shutdown()


def _require_answer(address: str) -> None:
    typed = f"--ray {address}"
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if parts.scheme not in ("", "ray") or not parts.hostname or not parts.port:
            raise ValueError
    except ValueError:
        advice = "Write HOST:PORT, ray://HOST:PORT, or auto on a machine of the cluster."
        raise bad_option(typed, f"'{address}' is not a cluster's address", advice) from None
    try:
        socket.create_connection((parts.hostname, parts.port), ANSWER_WITHIN).close()
    except OSError as error:
        cause = f"nothing answers at {address}: {error.strerror or error}"
        raise bad_option(typed, cause, "Start a cluster with `ray start --head`.") from None


class _RayWorker:
    def __init__(self, address: str, sender: Sender, work: Callable[[Any], Any]) -> None:
        import ray

        self._address, self._sender = address, sender
        self._sent: set[Path] = set()
        parcel = sender.pack(work, self._sent)
        remote: Any = ray.remote(num_cpus=1)(_Remote)
        self._actor = remote.remote(version("sapwood"), Path.cwd(), Path.home(), parcel)

    def submit(self, item: object) -> Future[Any]:
        begun = self._actor.do.remote(self._sender.pack(item, self._sent))
        future: Future[Any] = begun.future()
        return future

    def result(self, future: Future[Any]) -> Any:
        from ray import exceptions

        try:
            result = self._sender.unpack(future.result())
        except (exceptions.RayError, ConnectionError) as error:
            if getattr(error, "actor_init_failed", False):
                cause = f"a worker cannot start: {str(error).strip().splitlines()[-1]}"
                advice = "Install the same Sapwood, with its extras, on every machine."
                raise bad_option(f"--ray {self._address}", cause, advice) from None
            if isinstance(error, exceptions.RayTaskError):
                raise
            raise BrokenExecutor(str(error)) from error
        if isinstance(result, InvalidInput):
            raise result
        return result

    def close(self) -> None:
        import ray

        ray.kill(self._actor)


class _Remote:
    """Lives in one process of the cluster for as long as the batch needs it."""

    def __init__(self, wanted: str, folder: Path, home: Path, work: Parcel) -> None:
        import ray

        if (installed := version("sapwood")) != wanted:
            raise RuntimeError(f"it has Sapwood {installed}, and this machine has {wanted}")
        scratch = tempfile.mkdtemp(prefix="sapwood-", dir=ray.get_runtime_context().get_temp_dir())
        self._sweeper = subprocess.Popen(
            ["sh", "-c", _SWEEP, scratch], stdin=subprocess.PIPE, start_new_session=True
        )
        self._mirror = Mirror(Path(scratch), home)
        self._mirror.place(folder).mkdir(parents=True, exist_ok=True)
        os.chdir(self._mirror.place(folder))
        self._work = self._mirror.unpack(work)

    def do(self, item: Parcel) -> Parcel:
        try:
            with threadpool_limits(1):
                result = self._work(self._mirror.unpack(item))
        except InvalidInput as invalid:
            result = invalid
        return self._mirror.pack(result)
