"""Writes small missions and runs them as a user would."""

import subprocess
import sys
import textwrap

from mcap.reader import make_reader

from sapwood.runtime import api

COMMAND = [sys.executable, "-m", "sapwood.cli"]


def write(folder, **files):
    """Each keyword is a file: `plugin` is Python, and the rest are YAML. Returns the mission."""
    for name, text in files.items():
        suffix = ".py" if name == "plugin" else ".yaml"
        (folder / f"{name}{suffix}").write_text(textwrap.dedent(text), "utf-8")
    return folder / "mission.yaml"


def simulate(folder, mission, *, options=None, **files):
    """One trial of a mission, in the shipped cell if it has a scene."""
    path = write(folder, mission=mission, **files)
    where = {name: folder / f"{name}.yaml" for name in ("cell", "scene") if name in files}
    if "scene" in where:
        where.setdefault("cell", "ur5e_table")
    return api.sim(path, out=folder / "runs", **where, **(options or {})).trials[0]


def sapwood(*arguments, **options):
    """The command, in a process of its own."""
    options.setdefault("input", "")
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def recorded(path, topic):
    """The (time, data) of each message on a topic."""
    with path.open("rb") as file:
        found = make_reader(file).iter_messages(topics=[topic])
        return [(message.log_time / 1e9, message.data) for _, _, message in found]


def assert_replays(record, **options):
    replayed = api.replay(record, **options)
    assert (replayed.identical, replayed.ended) == (True, True), f"{record}: {replayed}"
