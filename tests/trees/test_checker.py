import copy
import json
import random

import pytest
from jsonschema import Draft7Validator

from sapwood.core.documents import load_document
from sapwood.core.problems import InvalidInput, Position
from sapwood.trees.checker import compile_condition
from sapwood.trees.expressions.terms import ExpressionError
from sapwood.trees.outline import outline
from sapwood.trees.schema import mission_schema
from support.language import CELL, SKILLS, Checker, pointed_at, scope

EVERYTHING = """
description: Uses most of the language.
params:
  lift: {type: length, default: 10 cm, min: 1 cm, max: 30 cm}
  mode: {choices: [fast, slow], default: slow}
  rest: home
trees:
  inspect:
    params:
      point: {type: point}
      camera: {type: camera}
    tree:
      look: {point: =point}
      as: scan
    result: =scan
  follow:
    params: {target: {type: part, live: true}}
    tree: {approach: {target: =target, standoff: 30 cm}, while: age(target) < 800 ms}
tree:
  sequence:
    - move_to: {target: look}
    - sense: {camera: wrist}
      as: seen
      retry: 2
      recover: {log: "attempt {attempt}: {failure.code}"}
    - check: len(seen.objects) > 0
    - set: {n: 0}
    - for_each: {item: part, in: =seen.objects}
      do:
        - inspect: {point: =part.centre, camera: wrist}
          as: closer
        - follow: {target: "=closer.objects[0]"}
        - move_to: {target: {xyz: [=part.pose.x, 0, 10 cm]}}
        - pick: {object: =part, lift: =lift}
          timeout: 20 s
          while: arm.force < 40 N
        - open_gripper
        - set: {n: =n + 1}
    - switch: =mode
      cases: {fast: succeed}
      default: {wait: =iteration * 1 s, repeat: 2}
    - parallel: [{wait_until: arm.force < 1}, {fail: "none of {n}", code: empty}]
      need: 1
    - metric: {parts: =n}
  finally:
    move_to: {target: =rest}
"""


@pytest.fixture
def check(tmp_path):
    return Checker(tmp_path)


def test_a_whole_mission_compiles_and_is_outlined(check):
    plan = check.plan(EVERYTHING, lift="5cm")
    assert plan.params == {"lift": 0.05, "mode": "slow", "rest": "home"}
    top = outline(plan)
    sensing = top.children[1]
    assert (sensing.detail, sensing.modifiers) == ("camera: wrist", ("retry: 2", "as: seen"))
    assert (top.children[-1].role, sensing.position.line) == ("finally", 21)


@pytest.mark.parametrize(
    ("old", "new", "at", "words"),
    [
        ("- open_gripper", "- open_griper", "open_griper", "Did you mean 'open_gripper'"),
        ("{target: look}", "{traget: look}", "traget", "Did you mean 'target'"),
        ("{target: look}", "{target: lok}", "lok", "unknown pose"),
        ("{target: look}", "{target:look}", "target:look", "needs a space"),
        ("{target: look}", "look", "look", "move_to: {target: look}"),
        ("{target: look}", "{}", "move_to", "needs the input 'target'"),
        ("rest: home", "rest: hoem", "hoem", "Did you mean 'home'"),
        ("retry: 2", "retry: -1", "-1", "at least 0"),
        ("retry: 2", "retry: true", "true", "whole number"),
        ("timeout: 20 s", "timeout: 20 cm", "20 cm", "a duration"),
        ("timeout: 20 s", "timout: 20 s", "timout", "Did you mean 'timeout'"),
        ("timeout: 20 s", "log: hi", "log", "cannot be both"),
        ("timeout: 20 s", "else: fail", "else", "needs 'if'"),
        ("timeout: 20 s", "as: got", "as", "no result"),
        ("timeout: 20 s", "lift: 2 cm", "lift", "indent it"),
        ("lift: =lift", "lift: =arm.force", "=arm", "this is a force"),
        ("lift: =lift", "lift: 0", "0", "more than 0"),
        ("lift: =lift", "lift: lift", "lift}", "Write =lift"),
        ("object: =part", "object: part", "part", "Write =part"),
        ("object: =part", "object: =seen.objects", "=seen", "for_each"),
        ("n: =n + 1", "n: n + 1", "n + 1", "Write =n + 1"),
        ("in: =seen.objects", "in: seen.objects", "seen", "Write =seen.objects"),
        ("in: =seen.objects", "in: =seen", "=seen", "expected a list"),
        ("=part.pose.x, 0", "=part.pose.x, 5 N", "5 N", "a force"),
        ("=part.pose.x", "=arm.force", "=arm", "expected a length"),
        ("{xyz: [", "{xzy: [", "xzy", "Did you mean 'xyz'"),
        ("=part.centre", "=part", "=part", "its field 'centre'"),
        ('"=closer.objects[0]"', "=closer.objects[0]", "=closer", '"=closer.objects[0]"'),
        ("set: {n: =n + 1}", "set: {part: 1}", "part", "read-only"),
        ("metric: {parts: =n}", "log: part #{n}", "part", '"part #{n}"'),
        ("metric: {parts: =n}", "log: {n}", "{n}", '"{n}"'),
        ("{parts: =n}", "{parts: =iteration}", "iteration", "only inside"),
        ("len(seen.objects) > 0", "arm.force", "arm", "true or false"),
        ("{fast: succeed}", "{fsat: succeed}", "fsat", "Did you mean 'fast'"),
        ("switch: =mode", "switch: mode", "mode", "Write =mode"),
        ("need: 1", "need: 3", "3", "from 1 to 2"),
        ("type: point", "type: piont", "piont", "Did you mean 'point'"),
        ("default: 10 cm", "default: 50 cm", "50 cm", "at most 30 cm"),
        ("description:", "descripton:", "descripton", "Did you mean"),
        ("description: Uses", "include: Uses", "Uses", "no file"),
        ("approach: {target: =target, standoff: 30 cm}", "follow: ", "follow", "calls itself"),
    ],
)
def test_one_mistake_is_one_problem(check, old, new, at, words):
    assert old in EVERYTHING
    problem = check.problem(EVERYTHING.replace(old, new, 1))
    assert words in f"{problem.cause} {problem.suggestion}"
    assert pointed_at(problem).startswith(at)


def test_all_problems_come_at_once_and_in_order(check):
    text = "tree:\n- wait: 1 cm\n- set: {a: =b[0]}\n- nope\n- {wait: 1, wait: 2}\n- check: 9**9**9"
    assert [p.position.line for p in check.problems(text)] == [2, 3, 3, 4, 5, 6]


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("lift", "5 N", "a force"),
        ("lift", 0.5, "out of range"),
        ("lift", "[1", "not closed"),
        ("lfit", "5 cm", "Did you mean 'lift'"),
        ("mode", "fats", "Did you mean 'fast'"),
        ("rest", "hoem", "unknown pose"),
    ],
)
def test_a_bad_override_names_its_option(check, name, value, words):
    problem = check.problem(EVERYTHING, **{name: value})
    assert problem.position.file == f"--set {name}"
    assert words in str(problem)


@pytest.mark.parametrize("text", ["007", "a: b #c", "=1", "true", "{x}", "pièce", "5 cm"])
def test_text_from_the_command_line_stays_text(check, text):
    assert check.plan("params: {é: {type: text}}\ntree: succeed", é=text).params == {"é": text}


def test_inputs_are_validated_again_at_run_time(check):
    text = "params: {z: 1 cm}\ntree:\n- move_to: {target: {xyz: [0, 5 cm, =2 * z]}}"
    text += "\n- wait: =-z * 1 s/m"
    move, wait = (child.kind for child in check.plan(text).root.kind.children)
    assert list(move.inputs["target"].value(scope(z=0.01)).position) == [0, 0.05, 0.02]
    with pytest.raises(ExpressionError, match=r"m\.yaml:4:9: .*at least 0"):
        wait.duration(scope(z=0.01))


def test_a_guarded_parameter_is_not_held_against_the_input(check):
    check.plan("params: {t: 0 s}\ntree: {wait: 1, timeout: =t, if: t > 0}")


def test_limits_count_the_expanded_tree(check):
    doubling = "".join(f"  t{n}: {{tree: [t{n + 1}, t{n + 1}]}}\n" for n in range(40))
    assert (
        "50,000 nodes"
        in check.problem(f"trees:\n{doubling}  t40: {{tree: succeed}}\ntree: t0").cause
    )
    assert "deeper" in check.problem("tree: " + "[" * 101 + "succeed" + "]" * 101).cause
    check.plan("tree: " + "{retry: 1, fallback: [" * 95 + "check: 1 < 2" + "]}" * 95)
    hundred = ", ".join(["t"] * 100)
    text = f"trees: {{t: {{tree: [{', '.join(['succeed'] * 100)}]}}}}\ntree: [{hundred}]"
    assert len(list(check.plan(text).root.walk())) > 10_000


def test_a_condition_from_another_file():
    where = Position("cell.yaml", 7, 13, "pause_when: arm.froce > 5")
    assert compile_condition("arm.force > 5 N", where, CELL).holds(scope())
    with pytest.raises(InvalidInput, match=r"cell\.yaml:7:17"):
        compile_condition("arm.froce > 5", where, CELL)


def places(data):
    keys = list(data) if isinstance(data, dict) else range(len(data))
    for key in keys:
        yield data, key
        if isinstance(data[key], dict | list):
            yield from places(data[key])


def test_no_mutation_gives_a_traceback_and_the_schema_accepts_what_passes(check):
    original = load_document(check.write("m.yaml", EVERYTHING)).data
    schema = Draft7Validator(mission_schema(SKILLS))
    junk = [None, True, -1, 2.5, "", "=", "=n", "5 cm", [], {}, [[]], {"a": None}, "sense", "arm"]
    for seed in range(120):
        rng, data = random.Random(seed), copy.deepcopy(original)
        for _ in range(rng.randint(1, 2)):
            spots = list(places(data))
            (owner, key), (other, other_key) = rng.choice(spots), rng.choice(spots)
            if isinstance(owner, dict) and rng.random() < 0.4:
                owner[str(other_key)] = owner.pop(key)
            else:
                owner[key] = copy.deepcopy(rng.choice([*junk, *[other[other_key]] * 5]))
        try:
            check.plan(json.dumps(data))
        except InvalidInput:
            continue
        assert schema.is_valid(data), data


def test_among_hundreds_of_names_a_slip_at_either_end_gets_its_suggestion(check):
    slips = ["idth_1234", "widht_1234", "Width_1234", "width_1234x", "wwidth_1234"]
    lines = [f"  - set: {{width_{n}: 1}}" for n in range(1000, 1500)]
    problems = check.problems("\n".join(["tree:", *lines, *(f"  - check: {s} > 0" for s in slips)]))
    assert [problem.suggestion for problem in problems] == ["Did you mean 'width_1234'?"] * 5
