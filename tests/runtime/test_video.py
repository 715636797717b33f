import pytest

from support.runs import simulate


@pytest.mark.parametrize(("name", "target"), [("a.mp4", "gone/a.mp4"), ("a.png", "/dev/full")])
def test_a_video_that_cannot_be_written_is_a_warning_and_the_run_goes_on(tmp_path, name, target):
    video = tmp_path / name
    video.symlink_to(target)
    options = {"video": video, "cell": "ur5e_table"}
    trial = simulate(tmp_path, "tree: {wait: 0.3 s}", options=options)
    assert (trial.outcome, trial.video) == ("success", None)
    assert trial.warnings == [f"ffmpeg could not write {video}"]
