import json
import random

import pytest

from sapwood.core.problems import InvalidInput
from support.language import Checker
from support.missions import Missions

GET = "search: {object: a}, as: x"
USE = "log: '{x.name}'"
ARM = "arm.force < 5"
TRACK = "{approach: {target: =x}, while: age(x) < 1 s}"


@pytest.mark.parametrize(
    "tree",
    [
        f"[{{{GET}, retry: 2, timeout: 1 s}}, {USE}]",
        f"[fallback: [{{{GET}}}, {{{GET}}}], {USE}]",
        f"[fallback: [{{{GET}}}, fail], {USE}]",
        f"[{{{GET}, if: {ARM}, else: {{{GET}}}}}, {USE}]",
        f"[parallel: [{{{GET}}}, wait: 1], {USE}]",
        f"[race: [{{{GET}}}, [wait: 1, fail]], {USE}]",
        f"[race: [{{{GET}}}, {{log: hi, every: 1}}], {USE}]",
        f"[{{{GET}, repeat: 2}}, {USE}]",
        f"[{{{GET}, until: x.name == 'a'}}, {USE}]",
        f"[{{for_each: {{item: i, in: [1]}}, do: {{{GET}}}}}, {USE}]",
        f"[{{{GET}}}, {{wait: 1, finally: {{{USE}}}}}]",
        f"[{{wait: 1, finally: {{{GET}}}}}, {USE}]",
        f"[{{{GET}}}, race: [{{{GET}, every: 0.1}}, {TRACK}]]",
        f"[{{{GET}}}, race: [{{sequence: [{{{GET}}}], every: 0.1}}, {TRACK}]]",
        f"[{{{GET}, optional: true}}, {{{USE}, if: defined(x)}}]",
        f"[{{{GET}, optional: true}}, check: defined(x) and x.name == 'a', {USE}]",
        f"race: [{{{GET}, every: 1}}, [wait_until: defined(x), {TRACK}]]",
        f"parallel: [[{{{GET}}}, {USE}], [{{{GET}, retry: 1}}, {USE}]]",
        f"[{{{GET}}}, {{sequence: [{USE}, {{{GET}}}], repeat: 3}}]",
    ],
)
def test_no_false_alarm(tmp_path, tree):
    Checker(tmp_path).plan(f"tree:\n  {tree}")


@pytest.mark.parametrize(
    "tree",
    [
        f"[{USE}, {{{GET}}}]",
        f"[{{{GET}, optional: true}}, {USE}]",
        f"[{{{GET}}}, {{{GET}, optional: true}}, {USE}]",
        f"[{{{GET}, invert: true}}, {USE}]",
        f"[{{{GET}, if: {ARM}}}, {USE}]",
        f"fallback: [{{{GET}}}, {USE}]",
        f"{{{GET}, finally: {{{USE}}}}}",
        f"{{{GET}, retry: 1, recover: {{{USE}}}}}",
        f"{{{GET}, while: x.name == 'a'}}",
        f"parallel: [{{{GET}}}, {USE}]",
        f"[{{parallel: [{{{GET}}}, wait: 1], need: 1}}, {USE}]",
        f"[race: [{{{GET}}}, wait: 1], {USE}]",
        f"[{{{GET}, repeat: 0}}, {USE}]",
        f"[{{for_each: {{item: i, in: []}}, do: {{{GET}}}}}, {USE}]",
        f"[{{{GET}}}, {{sequence: [{USE}, {{{GET}}}], retry: 1}}]",
        f"[{{{GET}}}, {{sequence: [{USE}, {{{GET}, optional: true}}], repeat: 2}}]",
        f"[{{{GET}}}, race: [{{{GET}}}, {{wait: 1, finally: {{{USE}}}}}]]",
        f"[{{{GET}}}, race: [{{log: a, finally: {{{GET}}}, invert: true}}, wait: 1], {USE}]",
        f"[{{{GET}}}, race: [{{{GET}, retry: 9}}, approach: {{target: =x}}]]",
    ],
)
def test_a_read_that_can_find_nothing(tmp_path, tree):
    assert Checker(tmp_path).problem(f"tree:\n  {tree}").cause == "'x' may be unset here"


def random_node(rng, depth):
    name = rng.choice("ab")
    if depth == 0 or rng.random() < 0.3:
        outcome = f"=floor(now() / 10 ms) % {rng.randint(2, 3)} > 0"
        node = rng.choice(
            [
                {"work": {"ticks": rng.randint(0, 3), "ok": outcome}, "as": name},
                {"work": {"ticks": rng.randint(0, 3), "ok": outcome}, "as": name},
                {"set": {name: 1}},
                {"log": f"{{{name}}}"},
                {"watch": {"value": f"={name}"}},
                {"check": f"defined({name})"},
            ]
        )
    else:
        kinds = [
            "sequence",
            "fallback",
            "parallel",
            "race",
            "reactive_sequence",
            "reactive_fallback",
        ]
        kind = rng.choice(kinds)
        node = {kind: [random_node(rng, depth - 1) for _ in range(rng.randint(2, 3))]}
        if kind == "parallel" and rng.random() < 0.4:
            node["need"] = 1
    extras = {"optional": True, "invert": True, "retry": 1, "timeout": 0.02, "repeat": 2}
    extras |= {"while": rng.choice([f"{name} > -1", f"defined({name})"]), "every": 0.02}
    node |= {key: value for key, value in extras.items() if rng.random() < 0.09}
    for key in ["finally"] + ["recover"] * ("retry" in node):
        if depth and rng.random() < 0.2:
            node[key] = random_node(rng, depth - 1)
    return node


def test_an_accepted_tree_never_reads_an_unset_variable(tmp_path):
    missions, accepted = Missions(tmp_path), 0
    for seed in range(200):
        rng = random.Random(seed)
        tree = {"sequence": [{"set": {"a": 0, "b": 0}}, random_node(rng, 2)], "timeout": 0.3}
        try:
            result = missions.run(json.dumps({"tree": tree})).engine.result
        except InvalidInput:
            continue
        accepted += 1
        assert "is not set" not in str(result.reason), tree
    assert accepted > 100
