"""Sweeps, the report, the command that reproduces a trial, and resuming."""

import json
import shlex
import signal
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest
from scipy.stats import binomtest

from sapwood.cli.main import execute
from sapwood.cli.options import sweeps
from sapwood.cli.running import print_report
from sapwood.runtime import api
from sapwood.runtime.report import Trial
from sapwood.runtime.reporting.findings import Rate, misses, spreads, why
from support.runs import write

PLUGIN = """
import os, signal
from sapwood.skills.api import Duration, rng, skill, sleep

@skill
async def roll(slowly: Duration) -> float:
    await sleep(slowly)
    with open("rolls", "a") as rolls:
        rolls.write("x")
    if os.path.getsize("rolls") == int(os.environ.get("LAST_ROLL", 0)):
        os.kill(os.getpid(), signal.SIGKILL)
    return rng().random()
"""
MISSION = """
plugins: [plugin.py]
params: {odds: 0.5, word: {type: text, default: plain}, slowly: 1 s}
tree:
  - {roll: {slowly: =slowly}, as: n}
  - {roll: {slowly: 500 ms}, finally: succeed}
  - metric: {n: =n}
  - {fail: "rolled {n:.3f}, {word}", if: n > odds, name: "<img src=x>"}
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write(tmp_path, mission=MISSION, plugin=PLUGIN)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attrs}

    def handle_data(self, data):
        self.text += data


def test_a_sweep_runs_the_same_seeds_for_every_combination():
    sweep = {"odds": [0, 1], "slowly": ["1 s", "2 s"]}
    trials = api.sim("mission", trials=2, seed=5, sweep=sweep, jobs=1).trials
    assert [(t.swept["odds"], t.swept["slowly"], t.seed) for t in trials] == [
        (odds, slowly, seed) for odds in "01" for slowly in ("1 s", "2 s") for seed in (5, 6)
    ]
    assert [t.passed for t in trials] == [False] * 4 + [True] * 4
    assert [t.mission_time for t in trials] == pytest.approx([1.5, 1.5, 2.5, 2.5] * 2, abs=0.03)
    assert [t.skill_times for t in trials] == [
        {"roll": pytest.approx(t.mission_time)} for t in trials
    ]
    assert len({t.metrics["n"] for t in trials}) == 2
    assert len({t.record for t in trials}) == 8


@pytest.mark.parametrize(
    ("typed", "values"),
    [
        ("5cm,8 cm", ["5cm", "8 cm"]),
        ("[5cm, 8cm]", ["5cm", "8cm"]),
        ("[0, 0, 1], [0, 0, 2]", ["[0, 0, 1]", "[0, 0, 2]"]),
        ("'a, b',é", ["'a, b'", "é"]),
    ],
)
def test_a_sweep_is_typed_as_a_list(typed, values):
    assert sweeps([f"x={typed}"]) == {"x": values}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--sweep odds=0.1,2cm", "2cm"),
        ("--sweep odds=", "needs a list of different values"),
        ("--sweep odds=1,1", "needs a list of different values"),
        ("--sweep odds=[1", "not a list"),
        ("--sweep odds=1]:[2", "not a list"),
        ("--view --seed -1", "out of range"),
        ("--sweep ods=1,2", "odds"),
        ("--sweep odds=1,2 --set odds=3", "both set and swept"),
        ("--sweep odds=1,2 --trials 60000", "120,000 trials"),
        ("--report mission.yaml", "ends in .html"),
        ("--resume mission.yaml", "not a list of trials"),
    ],
)
def test_a_bad_batch_is_refused_before_any_trial(words, cause, capsys):
    assert execute(["sim", "mission", *words.split()]) == 2
    said = capsys.readouterr().err
    assert (cause in said, "Monitor:" in said) == (True, False)
    assert not Path("rolls").exists()


def test_the_printed_command_reproduces_a_failed_trial(capsys):
    word = "it's $(a) <b>"
    words = ["--set", f"word={word}", "--sweep", "odds=0.3,1", "--trials", "4", "--jobs", "1"]
    assert execute(["sim", "mission", *words]) == 1
    failed, again = capsys.readouterr().out.splitlines()[:2]
    assert execute([*shlex.split(again.removeprefix("  again: sapwood")), "--json"]) == 1
    (trial,) = json.loads(capsys.readouterr().out)["trials"]
    assert failed == f"seed {trial['seed']} odds=0.3: failure: {trial['reason']}"
    assert trial["reason"].endswith(word)


def test_the_page_has_the_figures_and_keeps_text_as_text():
    word = "</p><script>alert(1)</script>"
    report = api.sim("mission", trials=8, params={"word": word, "odds": 0.8}, jobs=1)
    failed = [trial.seed for trial in report.trials if not trial.passed]
    assert 1 < len(failed) < 8
    page = Page(report.page)
    assert f"{8 - len(failed)} of 8; 95% interval" in page.text
    assert f"{len(failed)} \N{MULTIPLICATION SIGN} failure at <img src=x>" in page.text
    assert ", ".join(map(str, failed)) in page.text
    assert word in page.text
    assert "roll1.5" in page.text
    assert not page.tags & {"script", "img", "link", "a"}
    assert not page.attributes & {"src", "href"}


@pytest.mark.parametrize(("count", "of"), [(0, 5), (5, 5), (47, 50), (1, 1000)])
def test_the_interval_is_wilsons(count, of):
    expected = binomtest(count, of).proportion_ci(method="wilson")
    assert Rate(count, of).interval == pytest.approx(tuple(expected), abs=1e-12)


def trial(seed, cause, node="pick", **further):
    fields = {"outcome": "failure", "reason": f"m:1:1: {node}: {cause}", "goal_met": False}
    fields |= {"mission_time": seed, "wall_time": 0, "metrics": {}, "log": [], "record": None}
    return Trial(seed, **fields | {"node": node, "position": "m:1:1"} | further)


def test_failures_are_grouped_by_node_and_reason_whatever_the_numbers():
    found = misses(
        [
            trial(0, "part2 is 3 mm off"),
            trial(1, "part1 is 3.5 mm off"),
            trial(2, "part1 is -12 mm off"),
            trial(3, "part1 is 4 mm off", node="place"),
            trial(4, "", outcome="success", reason=None, unmet=["it fell"]),
            trial(5, "", outcome="success", reason=None, goal_met=True),
        ]
    )
    assert [group.seeds[""] for group in found] == [[4], [0, 1, 2], [3]]
    assert (found[0].kind, why(found[0].first)) == ("false success", "it fell")
    assert [(why(alike[0]), len(alike)) for alike in found[1].reasons] == [
        ("part1 is 3.5 mm off", 2),
        ("part2 is 3 mm off", 1),
    ]


def test_spreads_count_every_finite_number():
    values = [1.0, 3.0, float("nan"), "text", 3.0]
    _, spread = spreads([trial(i, "", metrics={"gap": v}) for i, v in enumerate(values)])
    assert (spread.name, spread.least, spread.median, spread.most) == ("gap", 1, 3, 3)
    assert (spread.missed[0], spread.missed[-1], sum(spread.missed + spread.passed)) == (1, 2, 3)


def test_a_killed_batch_resumes_with_its_finished_trials(monkeypatch):
    monkeypatch.setenv("LAST_ROLL", "7")
    words = [sys.executable, "-m", "sapwood.cli", "sim", "mission", "--trials", "5", "--jobs", "1"]
    assert subprocess.run(words, check=False).returncode == -9
    monkeypatch.delenv("LAST_ROLL")
    (journal,) = Path("runs").glob("*.jsonl")
    with journal.open("a") as file:
        file.write('\n{"seed": 3, "outco')
    resumed = api.sim("mission", trials=5, jobs=1, resume=journal)
    assert Path("rolls").stat().st_size == 7 + 4
    whole = api.sim("mission", trials=5, jobs=1)
    assert [(t.reason, t.metrics) for t in resumed.trials] == [
        (t.reason, t.metrics) for t in whole.trials
    ]
    Path("plugin.py").write_text(PLUGIN.replace("rng().random()", "0.0"))
    with pytest.raises(api.InvalidInput, match="has changed since"):
        api.sim("mission", trials=5, resume=journal)


def test_an_interrupted_batch_reports_its_finished_trials():
    def interrupt(trial):
        if trial.seed == 2:
            raise KeyboardInterrupt

    report = api.sim("mission", trials=9, jobs=1, on_trial=interrupt)
    assert ([t.seed for t in report.trials], report.exit_status) == ([0, 1, 2], 130)
    assert "interrupted after 3 of 9 trials" in Page(report.page).text


def test_a_trial_that_ctrl_c_cuts_short_is_not_counted():
    def interrupt(session):
        if session.context.seed == 2 and session.clock.now > 0.5:
            signal.raise_signal(signal.SIGINT)

    report = api.sim("mission", trials=3, params={"odds": 1}, watchers=[interrupt])
    assert ([t.outcome for t in report.trials], report.exit_status) == (["success"] * 2, 130)


def test_damaged_lines_of_a_journal_are_run_again():
    whole = api.sim("mission", trials=7, jobs=1)
    header, *lines = whole.journal.read_text().split("\n")
    damage = [{"outcome": "sucess"}, {"mission_time": None}, {"swept": {"x": "1"}}, {"metrics": 3}]
    spoiled = [json.dumps(json.loads(a) | b) for a, b in zip(lines, damage, strict=False)]
    spoiled += ['{"seed": 4}', "[]", "7", "[" * 100_000, "\0" * 9, "", *lines[5:]]
    whole.journal.write_bytes("\r\n".join([header, *spoiled]).encode("utf-8-sig") + b"\n\xff")
    resumed = api.sim("mission", trials=7, jobs=1, resume=whole.journal)
    assert Path("rolls").stat().st_size == 2 * (7 + 5)
    assert [t.metrics for t in resumed.trials] == [t.metrics for t in whole.trials]
    assert resumed.trials[5:] == whole.trials[5:]


def test_a_batch_whose_files_cannot_be_written_keeps_its_trials(capsys):
    def spoil(trial):
        if trial.seed == 0:
            (journal,) = Path("runs").glob("*.jsonl")
            journal.unlink()
            journal.mkdir()
            Path("page.html").mkdir()

    report = api.sim("mission", trials=3, jobs=1, report="page.html", on_trial=spoil)
    assert (len(report.trials), report.page, print_report(report, True)) == (3, None, 3)
    printed = capsys.readouterr()
    assert json.loads(printed.out)["summary"]["trials"] == 3
    assert "trials are missing from" in printed.err
    assert "cannot write the report page.html" in printed.err


@pytest.mark.parametrize(
    ("edited", "finished"), [("plugin.py", ["0"]), ("mission.yaml", ["0", "0"])]
)
def test_a_file_that_is_edited_meanwhile_is_not_mixed_into_the_results(edited, finished):
    def edit(_):
        Path(edited).write_text(Path(edited).read_text() + "\n# edited")

    report = api.sim("mission", trials=2, sweep={"odds": [0, 1]}, jobs=1, on_trial=edit)
    assert ([t.swept["odds"] for t in report.trials], report.exit_status) == (finished, 3)
    assert f"'{edited}' has changed since the batch began" in Page(report.page).text
