import json
import math

import pytest

from sapwood.trees.expressions.terms import ExpressionError
from support.language import Checker, pointed_at, scope

PARAMS = "params: {n: 3, gap: 5 cm, word: hi, xs: {type: list, of: integer, default: [1, 2]}, x: {default: null}}"  # noqa: E501
VALUES = {"n": 3, "gap": 0.05, "word": "hi", "xs": [1, 2], "x": 1}


def mission(text):
    return f"{PARAMS}\ntree:\n  set: {{v: {json.dumps('=' + text, ensure_ascii=False)}}}"


def evaluate(folder, text, **changed):
    return Checker(folder).plan(mission(text)).root.kind.values["v"](scope(**VALUES | changed))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("gap + 30cm", 0.35),
        ("gap / 1 mm", 50),
        ("25 cm/s * 2 s + gap", 0.55),
        ("10 cm*n", 0.3),
        ("2 in + 1 inch", 0.0762),
        ("90° - 45 deg", math.pi / 4),
        ("arm.force * gap < 2 N*m", True),
        ("arm.force < 40", True),
        ("1 < n <= 3 and not 2 in [1, 3]", True),
        ("1 if n > 5 else 2", 2),
        ("xs[-1] + len(xs[:1]) + n % 2 + 2**3", 12),
        ("xs + [n]", [1, 2, 3]),
        ("'30 cm é' + word if 'é' != word else str(1 cm)", "30 cm éhi"),
        ("sqrt(gap * gap) + max(gap, 1 cm, 0)", 0.1),
        ("(arm.pose.position + [0, 0, 10 cm]).z", 0.4),
        ("distance(shifted(arm.pose, [3 cm, 4 cm, 0]), arm.pose)", 0.05),
        ("(arm.pose @ pose([0, 0, 1])).z", 1.3),
        ("cos(0 deg) * gap + now() * 1 m/s", 2.05),
        ("arm.pose.position == [0.1, 0.2, 0.3]", True),
        ("x == null or x > 0", True),
    ],
)
def test_values(tmp_path, text, value):
    assert evaluate(tmp_path, text) == pytest.approx(value)


@pytest.mark.parametrize(
    ("text", "at", "words"),
    [
        ("arm.force < 40 cm", "arm", "a force with a length"),
        ("1 + (gap + 1 s)", "gap", "a length and a duration"),
        ("sin(gap)", "sin", "cannot take a length"),
        ("90 deg + gap / gap", "90", "an angle and a number"),
        ("'é' + wrod", "wrod", "Did you mean 'word'"),
        ("arm.froce", "froce", "Did you mean 'force'"),
        ("arm", "arm", "arm.force"),
        ("word == 3", "word", "cannot compare"),
        ("lenn(xs)", "lenn", "Did you mean 'len'"),
        ("n > 1 && n < 5", "& n", "`and`"),
        ("age(gap)", "age", "cannot take"),
        ("1 + 9**9**9", "9**9**9", "too large"),
        ("x.__class__", "__class__", "private"),
        ("arm.pose.inverse()", "inverse", "no field"),
        ("__import__('os')", "__import__", "unknown function"),
        ("'a'*10**9", "'a'", "cannot use '*'"),
        ("[0]*n", "[0]", "cannot use '*'"),
        ("'%999999999d' % n", "'%", "cannot use '%'"),
        ("1 << 99999999999", "1 <<", "bitwise"),
        ("range(10**9)", "range", "limit"),
        ("[i for i in xs]", "[i", "cannot loop"),
        ("lambda: 0", "lambda", "cannot define"),
        ("f'{n:999999999}'", "f'", "f-string"),
        pytest.param("-" * 200 + "1", "-", "nested deeper", id="deep"),
        pytest.param("1+" * 600 + "1", "1+", "longer than", id="long"),
    ],
)
def test_refused_at_load(tmp_path, text, at, words):
    problem = Checker(tmp_path).problem(mission(text))
    assert words in f"{problem.cause} {problem.suggestion}"
    assert pointed_at(problem).startswith(at)


@pytest.mark.parametrize(
    ("text", "changed", "words"),
    [
        ("xs[n]", {}, "no item 3 in a list of 2"),
        ("gap / (n - 3)", {}, "division by zero"),
        ("n * n", {"n": 2**40}, "too large"),
        ("n ** n ** n", {"n": 9}, "too large"),
        ("x * 10**9", {"x": "a"}, "not on text"),
        ("word + word", {"word": "a" * 60_000}, "limit"),
        ("[xs, xs]", {"xs": [[0] * 60_000]}, "limit"),
        ("x.gi_frame", {"x": (n for n in ())}, "no field"),
    ],
)
def test_a_fault_at_run_time_names_its_place(tmp_path, text, changed, words):
    with pytest.raises(ExpressionError, match=rf"m\.yaml:3:12: .*{words}"):
        evaluate(tmp_path, text, **changed)


def test_templates(tmp_path):
    check = Checker(tmp_path)
    text = '"{n:03d} {{a}} {gap / 1 mm:.1f} {xs[0:1]} {n > 1} {gap * 3}"'
    log = check.plan(f"{PARAMS}\ntree: {{log: {text}}}").root.kind.text
    assert log(scope(**VALUES)) == "003 {a} 50.0 [1] true 0.15"
    for bad, words in [("{n:999999999}", "format"), ("{word:.2f}", "number"), ("a {n", "partner")]:
        assert words in check.problem(f'{PARAMS}\ntree: {{log: "{bad}"}}').cause
