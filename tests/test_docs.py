"""The manual says what the product does."""

import pkgutil
import re
import shlex
from pathlib import Path

import pytest
from PIL import Image

from sapwood.cli.main import COMMANDS, execute
from sapwood.drivers.cell import load_cell
from sapwood.drivers.sim.scene import load_scene
from sapwood.runtime import api
from sapwood.runtime.checked import locate
from sapwood.runtime.skill_reference import manual

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
TUTORIAL = ROOT / "docs/tutorial.md"
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def yaml_blocks():
    for page in PAGES:
        text = page.read_text("utf-8")
        for block in BLOCK.finditer(text):
            if block[1] == "yaml" and page != TUTORIAL:
                line = text.count("\n", 0, block.start()) + 1
                yield pytest.param(page, block[2], id=f"{page.name}:{line}")


@pytest.mark.parametrize(("page", "text"), list(yaml_blocks()))
def test_every_yaml_block_is_valid(page, text, tmp_path):
    """A block may name the page's Python block as a plugin, and any mesh or model file."""
    python = "\n".join(code for kind, code in BLOCK.findall(page.read_text()) if kind == "python")
    for name in re.findall(r"[\w/]+\.(?:py|obj|stl|ply|glb|db3)\b", text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(python)
    path = tmp_path / "block.yaml"
    path.write_text(text, "utf-8")
    if text.startswith("# cell"):
        assert load_cell(path).path == path
    elif text.startswith("# test"):
        assert [t.problems for t in api.test(path, out=tmp_path, jobs=1).tests if t.problems] == []
    elif text.startswith("# scene"):
        assert load_scene(path, load_cell(locate("ur5e_table", "cell"))).document.path == path
    else:
        assert api.check(path).plan.root.label


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_name_headings_that_exist(page):
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings}

    links = re.findall(r"\]\((?!http)([^)#]*)#([^)]+)", page.read_text("utf-8"))
    assert [n for to, n in links if n not in anchors(page.parent / (to or page.name))] == []


def test_the_python_names_on_the_pages_exist():
    text = "\n".join(page.read_text("utf-8") for page in PAGES)
    imports = re.findall(r"^from (sapwood\S+) import (.*)", text, re.MULTILINE)
    names = {f"{module}:{name}" for module, listed in imports for name in listed.split(", ")}
    names |= set(re.findall(r"`(sapwood(?:\.\w+){2,})", text))
    assert len(names) > 30
    for name in names:
        pkgutil.resolve_name(name)


def test_the_table_of_commands_has_every_command_and_option(capsys):
    page = (ROOT / "docs/commands.md").read_text("utf-8")
    explained_once = {"--help", "--ray", "--break", "--port", "--host"}
    for words in COMMANDS.keys() - {"teach", "train", "eval"}:
        execute([*words.split(), "--help"])
        real = set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", capsys.readouterr().out, re.MULTILINE))
        row = re.search(rf"^\| `{words}[ `].*\|(.*)\|$", page, re.MULTILINE)
        assert set(re.findall(r"--[\w-]+", row[1])) - explained_once == real - explained_once, words


def test_the_skill_reference_is_up_to_date():
    assert (ROOT / "docs/skills.md").read_text("utf-8") == manual(api.skills()), "run `make docs`"


def test_the_tutorial_works_word_for_word(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    text = TUTORIAL.read_text("utf-8")
    for block in BLOCK.finditer(text):
        if block[1] != "sh":
            name = re.findall(r"`(\w+\.(?:py|yaml))`:", text[: block.start()])[-1]
            Path(name).write_text(block[2], "utf-8")
            continue
        for line in block[2].splitlines():
            program, *arguments = shlex.split(line.partition(">")[0])
            if program == "cd":
                monkeypatch.chdir(*arguments)
            else:
                assert execute(arguments) == 0, line
    assert re.search(r"touched with the tool at 0\.01\d m", capsys.readouterr().err)
    with Image.open("run.gif") as film:
        assert film.n_frames > 100
