"""Batches of missions that have plugins and no devices."""

import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from sapwood.runtime import api
from support.runs import write

PLUGIN = """
import os, random
from dataclasses import dataclass

import numpy as np
from py_trees import behaviours

from sapwood.skills.api import behaviour_leaf, next_tick, rng, skill

calls = []
note = behaviour_leaf("note", behaviours.SetBlackboardVariable)
noted = behaviour_leaf("noted", behaviours.CheckBlackboardVariableExists)

@dataclass
class Tray:
    parts: list[str]

@skill
def careless() -> list[float]:
    calls.append(1)
    return [len(calls), random.random(), np.random.rand()]

@skill
def fill(tray: Tray) -> int:
    tray.parts.append("bolt")
    return len(tray.parts)

@skill
async def roll() -> float:
    await next_tick()
    return rng().random()

@skill
def maybe_die() -> None:
    if rng().random() < 0.5:
        os._exit(9)
"""


def mission(folder, tree):
    return write(folder, mission=f"plugins: [plugin.py]\ntree: {tree}", plugin=PLUGIN)


def metrics(path, **options):
    report = api.sim(path, out=path.parent / "runs", **options)
    assert report.exit_status == 0
    return [trial.metrics["n"] for trial in report.trials]


def test_no_trial_sees_what_a_plugin_kept_from_another(tmp_path):
    path = mission(
        tmp_path,
        """
        - {noted: {variable_name: left_over}, invert: true}
        - note: {variable_name: left_over, variable_value: 1, overwrite: true}
        - {careless: , as: n}
        - metric: {n: =n}
        """,
    )
    state = random.getstate()
    alone = metrics(path, trials=3, jobs=1)
    assert random.getstate() == state
    assert [calls for calls, _, _ in alone] == [1, 1, 1]
    assert len({n for _, *drawn in alone for n in drawn}) == 6
    assert metrics(path, trials=2, jobs=2, seed=1) == alone[1:]


def test_a_skill_cannot_edit_a_constant_input(tmp_path):
    tree = "[{fill: {tray: {parts: []}}, as: n, repeat: 3}, {metric: {n: =n}}]"
    assert metrics(mission(tmp_path, tree)) == [1]


def test_a_worker_that_dies_costs_only_its_own_trial(tmp_path):
    draws = metrics(mission(tmp_path, "[{roll: , as: n}, {metric: {n: =n}}]"), trials=7, jobs=1)
    expected = ["error" if draw < 0.5 else "success" for draw in draws]
    assert set(expected) == {"error", "success"}
    report = api.sim(mission(tmp_path, "maybe_die"), trials=7, jobs=2, out=tmp_path)
    assert [trial.outcome for trial in report.trials] == expected
    assert "process died" in report.trials[expected.index("error")].reason
    assert report.exit_status == 3


def test_two_threads_get_what_each_would_alone(tmp_path):
    path = mission(tmp_path, "[{roll: , as: n, repeat: 300}, {metric: {n: =n}}]")
    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(lambda seed: metrics(path, seed=seed)[0], (0, 1)))
    assert together == metrics(path, trials=2, jobs=1)


@pytest.mark.parametrize("answer", [1, 2])
def test_a_skill_imports_the_module_beside_its_own_plugin(tmp_path, answer):
    (tmp_path / "beside.py").write_text(f"ANSWER = {answer}")
    plugin = """
    from sapwood.skills.api import skill

    @skill
    def late() -> int:
        import beside
        return beside.ANSWER
    """
    text = "plugins: [plugin.py]\ntree: [{late: , as: n}, {metric: {n: =n}}]"
    assert metrics(write(tmp_path, mission=text, plugin=plugin)) == [answer]


@pytest.mark.real_time
def test_an_unguarded_script_runs_once_and_offloads_a_neighbours_function(tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    (project / "beside.py").write_text("def work(): return 42")
    plugin = """
    import beside
    from sapwood.skills.api import offload, skill

    @skill
    async def heavy() -> int:
        return await offload(beside.work, process=True)
    """
    text = "plugins: [plugin.py]\ntree: [{heavy: , as: n}, {metric: {n: =n}}]"
    write(project, mission=text, plugin=plugin)
    (tmp_path / "script.py").write_text(
        "from sapwood.runtime import api\n"
        "print(api.run('project/mission.yaml', yes=True).trials[0].metrics)\n"
    )
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, input=""
    )
    assert done.stdout == "{'n': 42}\n", done.stderr
