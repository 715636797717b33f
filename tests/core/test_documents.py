import pytest

from sapwood.core.documents import MAX_BYTES, load_document
from sapwood.core.problems import InvalidInput


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "a.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_document(path)

    return load


def test_scalars_are_yaml_1_2(load):
    data = load("a: [on, no, 1e-3, 010, 0x10, 1:30, 2024-01-01, ~, true, '3', .5]").data
    assert data == {"a": ["on", "no", 0.001, 10, 16, "1:30", "2024-01-01", None, True, "3", 0.5]}


def test_a_windows_file_reads_as_a_clean_one(load):
    text = "pièce:\n  - {é: 1, b: 2}\ntext: |\n  one\n  two\n"
    clean, windows = load(text), load(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert windows.data == clean.data
    assert windows.position(("pièce", 0, "b")) == clean.position(("pièce", 0, "b"))
    assert clean.position(("pièce", 0, "b")).column == 15


def test_tabs_between_words_aliases_and_merges_are_read(load):
    data = load("---\na:\t&x {p: 1, q: 2}\t# note\nb: {<<: *x, q: 3}\n---\n").data
    assert data == {"a": {"p": 1, "q": 2}, "b": {"p": 1, "q": 3}}


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        ("", 1, "empty"),
        ("# nothing\n", 1, "empty"),
        ("a: 1\nb: é".encode("latin-1"), 2, "UTF-8"),
        ("a: 1".encode("utf-16"), 1, "UTF-8"),
        ("a:\n\tb: 1", 2, "tab"),
        ("a: 1\nb: 2\na: 3", 3, "already on line 1"),
        ("a: 1\n---\nb: 2", 3, "second document"),
        ("a: {object: =seen.objects[0]}", 1, '"=seen.objects[0]"'),
        ("a: [=max(a, b), 0]", 1, '"=max(a, b)"'),
        ("log: result: good", 1, 'log: "result: good"'),
        ("log: {n} parts", 1, 'log: "{n} parts"'),
        ("a: {b: 1\nc: 2", 1, "not closed"),
        ("a: {b: 1}}", 1, "closes nothing"),
        ('a: "open\nb: 2', 1, "never closed"),
        ('a: "C:\\models"', 1, "backslash"),
        ("a:\n  - b: 1\n   c: 2", 3, "Line it up"),
        ("a: !!python/object:os.system x", 1, "tag"),
        ("a: &a [*a]", 1, "anchor"),
        ("a: \x00", 1, "control character"),
        pytest.param("a: " + "[" * 5000, 1, "deeper than the limit", id="deep"),
        pytest.param(BOMB, 17, "more than the limit", id="aliases"),
        pytest.param("#" * (MAX_BYTES + 1), 1, "over the limit", id="large"),
    ],
)
def test_bad_files_are_explained(load, content, line, words):
    with pytest.raises(InvalidInput) as raised:
        load(content)
    (problem,) = raised.value.problems
    assert words in f"{problem.cause} {problem.suggestion}"
    assert problem.position.line == line


@pytest.mark.parametrize(
    ("text", "data"),
    [
        ("a: [:b, c?]", {"a": [":b", "c?"]}),
        ("a: {b: , c: d:e}", {"a": {"b": None, "c": "d:e"}}),
        ("é: [😀, 'on', on, 1e-3, '1']", {"é": ["😀", "on", "on", 0.001, "1"]}),
    ],
)
def test_the_quick_parser_never_changes_what_yaml_1_2_means(load, text, data):
    assert load(text).data == data


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a:\xa01\nb: 2", "1:3: this is a no-break space"),
        ("a: 1\nb:\xa02\nc: 3", "2:3: this is a no-break space"),
        ("```yaml\na: 1\n```", "1:1: this is Markdown's fence"),
    ],
)
def test_what_comes_with_text_pasted_from_a_page_is_named(load, text, words):
    with pytest.raises(InvalidInput, match=words):
        load(text)
