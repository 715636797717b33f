import numpy as np
import pytest

from sapwood.core.errors import Failure
from sapwood.perception.cloud_files import read_cloud, write_cloud
from sapwood.perception.servoing.goal_checks import cloud_goal
from support.soft import slab, slab_cloud

CLOUD = slab_cloud()


@pytest.mark.parametrize(
    ("points", "code", "words"),
    [
        (CLOUD[:20], "empty_goal", "20 of 100"),
        (CLOUD * 1000, "goal_units", "millimetres"),
        (CLOUD * 100, "goal_units", "centimetres"),
        (CLOUD / 0.0254, "goal_units", "inches"),
        (CLOUD + np.array([0, 0.6, 0]), "goal_far", "cm away"),
        (slab_cloud(length=0.08, width=0.05), "goal_mismatch", "another object"),
        (slab_cloud(width=0.025, height=0.01), "goal_mismatch", "times the area"),
    ],
)
def test_a_bad_goal_is_named(points, code, words):
    with pytest.raises(Failure, match=words) as failure:
        cloud_goal(points, slab(), "goal.ply")
    assert failure.value.code == code


def test_a_few_stray_points_change_nothing():
    body, strays = slab(), np.random.default_rng(0).uniform(-2, 2, (10, 3))
    assert cloud_goal(np.vstack([CLOUD, strays]), body, "goal.ply").error(body.skin) < 0.0005


def test_ply_and_pcd_files_give_their_finite_points(tmp_path):
    write_cloud(tmp_path / "a.ply", CLOUD)
    assert np.allclose(read_cloud(tmp_path / "a.ply"), CLOUD, atol=1e-7)
    (tmp_path / "b.PCD").write_text(
        "VERSION 0.7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH 3\nHEIGHT 1\n"
        "POINTS 3\nDATA ascii\n1 2 3\nnan nan nan\n4 5 6\n"
    )
    assert read_cloud(tmp_path / "b.PCD").tolist() == [[1, 2, 3], [4, 5, 6]]


def test_text_files_may_have_other_columns_and_elements(tmp_path):
    ply = (
        "ply\nformat ascii 1.0\nelement camera 1\nproperty float x\nelement vertex 2\n"
        "property uchar red\nproperty float z\nproperty float y\nproperty float x\n"
        "element face 1\nproperty list uchar int vertex_indices\nend_header\n"
        "7\n9 3 2 1\n\n9 6 5 4\n3 0 1 1\n"
    )
    (tmp_path / "a.ply").write_bytes(ply.replace("\n", "\r\n").encode())
    (tmp_path / "a.pcd").write_text(
        "FIELDS normal x y z\nCOUNT 2 1 1 1\nPOINTS 2\nDATA ascii\n0 0 1 2 3\n0 0 4 5 6"
    )
    for name in ("a.ply", "a.pcd"):
        assert read_cloud(tmp_path / name).tolist() == [[1, 2, 3], [4, 5, 6]]


def test_empty_and_damaged_files_are_named(tmp_path):
    write_cloud(tmp_path / "none.ply", np.zeros((0, 3)))
    (tmp_path / "blank.ply").touch()
    (tmp_path / "text.ply").write_text("not a cloud")
    for name, words in (("none", "is empty"), ("blank", "is empty"), ("text", "cannot be read")):
        with pytest.raises(ValueError, match=words):
            read_cloud(tmp_path / f"{name}.ply")


def cloud_file(folder, suffix, encoding, size, points):
    """With the headers that PCL writes."""
    count, kind = len(points), {4: "float", 8: "double"}[size]
    if suffix == "ply":
        header = (
            f"ply\nformat {encoding.replace('binary', 'binary_little_endian')} 1.0\n"
            f"element vertex {count}\nproperty {kind} x\nproperty {kind} y\nproperty {kind} z\n"
            "element face 0\nend_header\n"
        )
    else:
        header = (
            f"VERSION 0.7\nFIELDS x y z\nSIZE {size} {size} {size}\nTYPE F F F\nCOUNT 1 1 1\n"
            f"WIDTH {count}\nHEIGHT 1\nPOINTS {count}\nDATA {encoding}\n"
        )
    text = "".join(f"{x} {y} {z}\n" for x, y, z in points).encode()
    body = text if encoding == "ascii" else points.astype(f"<f{size}").tobytes()
    (path := folder / f"goal.{suffix}").write_bytes(header.encode() + body)
    return path


@pytest.mark.parametrize("size", [4, 8])
@pytest.mark.parametrize("encoding", ["ascii", "binary"])
@pytest.mark.parametrize("suffix", ["ply", "pcd"])
def test_a_file_is_read_whole_or_not_at_all(tmp_path, suffix, encoding, size):
    path = cloud_file(tmp_path, suffix, encoding, size, CLOUD[:200])
    assert np.allclose(read_cloud(path), CLOUD[:200], atol=1e-7)
    path.write_bytes(path.read_bytes()[:1500])
    with pytest.raises(ValueError, match="cannot be read"):
        read_cloud(path)
