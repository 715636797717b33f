"""The three missions, whole, and what they do when things go wrong."""

import pytest

from sapwood.core.problems import InvalidInput
from sapwood.runtime import api
from sapwood.runtime.checked import locate


def variant(folder, kind, name, old, new):
    text = locate(name, kind).read_text()
    assert old in text
    (path := folder / f"{kind}.yaml").write_text(text.replace(old, new))
    return path


@pytest.mark.parametrize(
    ("mission", "cell"),
    [
        ("hang_mug", "ur5e_table"),
        ("stack_bowl", "ur5e_table"),
        ("box_bottle", "ur5e_table"),
        ("box_bottle", "franka_table"),
    ],
)
def test_new_objects_are_placed_and_seen_to_be(tmp_path, mission, cell):
    (trial,) = api.sim(mission, cell=cell, seed=1002, out=tmp_path).trials
    assert (trial.outcome, trial.goal_met) == ("success", True), trial.reason


def test_another_category_is_refused_before_anything_is_gripped(tmp_path):
    scene = variant(tmp_path, "scene", "mug_and_rack", "shape: mug", "shape: bottle")
    (trial,) = api.sim("hang_mug", scene=scene, out=tmp_path).trials
    assert (trial.outcome, trial.code) == ("failure", "poor_fit")
    assert "no mug was found" in trial.reason


def test_a_look_that_ends_in_a_protective_stop_is_not_passed_over(tmp_path):
    events = "events: [{at: 3 s, fault: protective_stop}, {at: 4 s, operator: acknowledge}]\ngoal:"
    scene = variant(tmp_path, "scene", "mug_and_rack", "goal:", events)
    (trial,) = api.sim("hang_mug", scene=scene, out=tmp_path).trials
    assert (trial.code, trial.node) == ("protective_stop", "look_from")


def test_a_bowl_that_is_taken_away_after_its_release_is_no_success(tmp_path):
    look = "  - look_at_result"
    signal = "  - set_output: {output: clamp}\n" + look
    mission = variant(tmp_path, "mission", "stack_bowl", look, signal)
    event = "events: [{when: {clamp: true}, move: {object: bowl, to: {xyz: [0.5, 0, 0]}}}]\ngoal:"
    scene = variant(tmp_path, "scene", "bowl_and_mug", "goal:", event)
    (trial,) = api.sim(mission, scene=scene, seed=1001, out=tmp_path).trials
    assert (trial.outcome, trial.code, trial.goal_met) == ("failure", "not_placed", False)


def test_a_rack_that_is_gone_is_felt_and_the_mug_is_kept(tmp_path):
    event = "events: [{at: 20 s, hide: rack}]\ngoal:\n  - held: mug"
    scene = variant(tmp_path, "scene", "mug_and_rack", "goal:\n  - hanging: [mug, rack]", event)
    (trial,) = api.sim("hang_mug", scene=scene, seed=1002, out=tmp_path).trials
    assert (trial.outcome, trial.code, trial.goal_met) == ("failure", "no_contact", True)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("model: mug", "model: bowl"),
        ("demos/hang_mug", "demos/stack_bowl"),
        ("=demonstration", "[demos/hang_mug.safetensors, demos/stack_bowl.safetensors]"),
    ],
)
def test_check_refuses_a_demonstration_made_with_another_model(tmp_path, old, new):
    with pytest.raises(InvalidInput, match="made with another category model") as refusal:
        api.check(variant(tmp_path, "mission", "hang_mug", old, new))
    assert "transfer_grasp" in str(refusal.value)


def test_the_best_of_several_demonstrations_is_used(tmp_path):
    twice = "[demos/box_bottle.safetensors, demos/box_bottle.safetensors]"
    mission = variant(tmp_path, "mission", "box_bottle", "=demonstration", twice)
    assert api.sim(mission, seed=1001, out=tmp_path).trials[0].passed
