"""`make bench` and `make eval` run what docs/figures.md says."""

import re
import runpy
import shlex
from pathlib import Path

import pytest

from sapwood.cli.main import execute

ROOT = Path(__file__).parent.parent
FIGURES = (ROOT / "docs/figures.md").read_text("utf-8")
RUNNER = runpy.run_path(str(ROOT / "scripts/figures.py"))
PAGE = """
## First things
```sh
# make eval
echo ran >> $OUT/runs; SIZE=9 printenv SIZE  # quick: SIZE=1
test -e $OUT/mended
cat $SAPWOOD_ASSETS/scan
```
```sh
# make bench
echo benchmark
```
## Second
```sh
# make eval
echo whole \\
    line  # quick: and more
```
"""


@pytest.fixture
def remake(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("SAPWOOD_ASSETS", "")
    (tmp_path / "page.md").write_text(PAGE)

    def remake(*words):
        files = ["--page", str(tmp_path / "page.md"), "--out", str(tmp_path / "my runs")]
        return RUNNER["main"](["eval", *words, *files]), capsys.readouterr().out

    return remake


def test_it_goes_on_after_a_failure_and_resumes(remake, tmp_path, monkeypatch):
    status, said = remake()
    assert status == 1
    assert re.findall("^(9|whole line|benchmark)$", said, re.M) == ["9", "whole line"]
    assert "Failed: test -e" in said
    assert re.search(r"Skipped.*\n  cat \$SAPWOOD_ASSETS/scan", said)

    (tmp_path / "my runs/first-things/mended").touch()
    (tmp_path / "scan").write_text("a scan\n")
    monkeypatch.setenv("SAPWOOD_ASSETS", str(tmp_path))
    status, said = remake()
    assert (status, "a scan\n" in said, "4 of 4 commands are done" in said) == (0, True, True)
    assert (tmp_path / "my runs/first-things/runs").read_text() == "ran\n"


def test_a_quick_run_of_chosen_sections(remake):
    assert "\n1\n" in remake("First things", "--quick")[1]
    status, said = remake("second", "--quick")
    assert (status, "\nwhole line and more\n" in said, "1 of 1" in said) == (0, True, True)
    with pytest.raises(SystemExit, match="2"):
        remake("third")


def test_every_section_has_commands_and_every_benchmark_is_run():
    commands = RUNNER["commands_in"](FIGURES)
    headings = {RUNNER["slug"](title) for title in re.findall(r"^## (.*)", FIGURES, re.M)}
    assert headings - {command.section for command in commands} == {"outside-files"}
    run = set(re.findall(r"benchmarks/(\w+\.py)", " ".join(c.line for c in commands)))
    assert run == {p.name for p in ROOT.glob("benchmarks/*.py") if "__main__" in p.read_text()}


def test_the_pages_sapwood_commands_have_only_real_options():
    lines = [command.made_quick().line for command in RUNNER["commands_in"](FIGURES)]
    typed = [shlex.split(line)[1:] for line in lines if line.startswith("sapwood ")]
    assert typed
    assert [words for words in typed if execute([*words, "--help"])] == []
    assert execute([*typed[0], "--no-such-option", "--help"]) == 2
