import pickle
import subprocess
import sys

import pytest

from sapwood.core import extras
from sapwood.trees.checker import check_library
from sapwood.trees.loader import read_mission
from support.language import SKILLS, Checker

COUNTER = """
from sapwood.trees.signature import skill
import tally

@skill
def count() -> int:
    tally.calls.append(1)
    return len(tally.calls)

def double(x):
    return 2 * x
"""


@pytest.fixture
def check(tmp_path):
    return Checker(tmp_path)


def test_paths_start_from_the_file_that_names_them(check):
    mine, theirs = check.write("data.txt", ""), check.write("lib/data.txt", "")
    library = "trees:\n  t:\n    params: {f: data.txt}\n    tree: {load: {file: =f}}"
    check_library(read_mission(check.write("lib/a.yaml", library)), SKILLS)
    check.write("lib/a.yaml", f"include: [../m.yaml]\n{library}")
    calls = check.plan("include: [lib/a.yaml]\ntree: [t, t: {f: data.txt}]").root.kind.children
    assert [call.kind.body.kind.inputs["file"].value.value for call in calls] == [theirs, mine]


def test_shipped_files_are_the_fallback(check):
    shipped = check.write("shipped/cell.yaml", "")
    path = check.write("m.yaml", "cell: cell.yaml\ntree: succeed")
    assert read_mission(path, shipped.parent).cell == shipped
    own = check.write("cell.yaml", "")
    assert read_mission(path, shipped.parent).cell == own


def test_a_subtree_that_is_never_called_is_still_checked(check):
    check.write("a.yaml", "trees: {t: {tree: {wait: 1 cm}}}")
    assert check.problem("include: a.yaml\ntree: succeed").position.file.endswith("a.yaml")


def test_two_missions_do_not_share_a_plugin(check):
    check.write("p.py", COUNTER), check.write("tally.py", "calls = []")
    first, second = (check.plan("plugins: [p.py]\ntree: count").skills[0] for _ in range(2))
    assert (first(), first(), second()) == (1, 2, 1)
    assert "unknown node" in check.problem("tree: count").cause


def test_a_plugins_function_reaches_a_worker_process(check):
    check.write("p.py", COUNTER), check.write("tally.py", "calls = []")
    double = check.plan("plugins: [p.py]\ntree: count").skills[0].function.__globals__["double"]
    worker = [sys.executable, "-c", "import pickle, sys; print(pickle.load(sys.stdin.buffer)(21))"]
    done = subprocess.run(worker, input=pickle.dumps(double), capture_output=True, check=True)
    assert done.stdout.strip() == b"42"


@pytest.mark.parametrize("line", ["import no_such_module", "def f(:", "raise SystemExit", "1 / 0"])
def test_a_broken_plugin_is_reported_at_its_own_line(check, line):
    path = check.write("p.py", f"x = 1\n{line}\n")
    position = check.problem("plugins: [p.py]\ntree: its_skill").position
    assert (position.file, position.line, position.source_line) == (str(path), 2, line)


def test_a_missing_extra_comes_with_its_install_line(check, monkeypatch):
    monkeypatch.setattr(extras.metadata, "requires", lambda _: ['absent>=1; extra == "big"'])
    plugin = "from sapwood.trees.signature import skill\n@skill(extra='big')\ndef heavy(): ..."
    check.write("p.py", plugin)
    check.plan("plugins: [p.py]\ntree: succeed")
    assert 'pip install "absent>=1"' in check.problem("plugins: [p.py]\ntree: heavy").suggestion


@pytest.mark.parametrize(
    "text",
    [
        "params: {a: {default: 1, description: Where to look, if not ahead}}\ntree: succeed",
        "trees: {rest: {tree: succeed}}\ntree: {log: done, and going home}",
        "trees: {say: {params: {words: a}, tree: succeed}}\ntree: {say: {words: a, and so on}}",
    ],
)
def test_a_comma_in_unquoted_text_is_named_as_the_cause(check, text):
    assert check.problem(text).suggestion.startswith("A comma ends a value")
