import json

import pytest
from jsonschema import Draft7Validator

from sapwood.trees.schema import mission_schema
from sapwood.trees.vocabulary import RESERVED
from support.language import SKILLS

SCHEMA = json.loads(json.dumps(mission_schema(SKILLS)))


def test_every_word_and_input_can_be_completed_with_its_description():
    Draft7Validator.check_schema(SCHEMA)
    words = SCHEMA["definitions"]["node"]["anyOf"][0]["properties"]
    assert all(words[word]["description"] for word in RESERVED)
    assert words["move_to"]["description"] == "Move the arm."
    assert words["move_to"]["properties"]["target"]["description"].startswith("Where to go.")


@pytest.mark.parametrize(
    ("node", "valid"),
    [
        ("open_gripper", True),
        ({"open_gripper": None, "timeout": "2 s", "retry": "=n"}, True),
        (["my_subtree", {"my_subtree": {"a": 1}, "as": "x"}], True),
        ({"move_to": {"target": {"xyz": ["=p.x", 0, "10 cm"], "rpy": "=turn"}}}, True),
        ({"pick": {"object": "=part", "lift": "5cm"}}, True),
        ({"pick": {"object": "=part", "lift": -1}}, False),
        ({"pick": {"object": "=part", "lift": "high"}}, False),
        ({"move_to": {"traget": "home"}}, False),
        ({"move_to": {"target": {"xyz": [0, 0]}}}, False),
        ({"search": {"object": "a", "mode": "fats"}}, False),
        ({"wait": 1, "timout": "2 s"}, False),
        ({"sequence": [{"wait": 1, "else": "fail"}]}, False),
    ],
)
def test_nodes(node, valid):
    assert Draft7Validator(SCHEMA).is_valid({"tree": node}) == valid
