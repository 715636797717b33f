import numpy as np
import pytest
import trimesh

from sapwood.core.errors import Failure
from sapwood.perception.mesh import Mesh
from sapwood.perception.warp.category import load_model
from sapwood.perception.warp.fitting import fit_shape
from sapwood.training.warp.cameras import capture
from support.warping import seen, worst_gap


def refusal(category, points, viewpoints=None, **options):
    with pytest.raises(Failure) as caught:
        fit_shape(load_model(category), points, viewpoints, **options)
    return caught.value


@pytest.mark.parametrize("category", ["mug", "rack", "bowl", "bottle", "box"])
@pytest.mark.parametrize("views", [1, 4])
def test_an_unseen_upright_object_is_completed(category, views):
    mesh, _, cloud = seen(category, 11, (0, 0, 2.4), views)
    fit = fit_shape(load_model(category), cloud.points, cloud.viewpoints, support=0)
    assert worst_gap(fit.mesh, mesh) < 0.006
    assert fit.score > 0.9


@pytest.mark.parametrize("rpy", [(np.pi, 0, 1), (1.5, 0.2, 4), (-0.7, 2.2, 0)])
def test_a_mug_is_found_any_way_up(rpy):
    _, pose, cloud = seen("mug", 12, rpy)
    fit = fit_shape(load_model("mug"), cloud.points, cloud.viewpoints, upright=False)
    distance, angle = fit.pose.distance_to(pose)
    assert distance < 0.006
    assert angle < np.radians(8)


@pytest.mark.parametrize("with_viewpoints", [True, False])
def test_nans_outliers_and_a_missing_base_do_not_move_the_fit(with_viewpoints):
    mesh, _, cloud = seen("mug", 13)
    cloud, rng = cloud[cloud.points[:, 2] > 0.012], np.random.default_rng(0)
    points = cloud.points.copy()
    points[::10] = rng.uniform(-0.15, 0.15, points[::10].shape)
    points[1::50], points[2::99], points[3::200] = np.nan, np.inf, 1e30
    viewpoints = cloud.viewpoints if with_viewpoints else None
    assert worst_gap(fit_shape(load_model("mug"), points, viewpoints, support=0).mesh, mesh) < 0.007


def test_a_hidden_handle_leaves_the_yaw_unknown():
    _, _, cloud = seen("mug", 1, (0, 0, np.pi / 4), 1)
    assert refusal("mug", cloud.points, cloud.viewpoints).code == "unknown_yaw"
    fit = fit_shape(load_model("mug"), cloud.points, cloud.viewpoints, need_yaw=False)
    assert not fit.yaw_known
    assert np.linalg.norm(fit.pose.position[:2]) < 0.003


@pytest.mark.parametrize("actual", ["mug", "rack", "bowl", "bottle", "box"])
def test_another_category_is_refused(actual):
    _, _, cloud = seen(actual, 11, (0, 0, 2.4), 4)
    for sought in {"mug", "rack", "bowl", "bottle", "box"} - {actual}:
        failure = refusal(sought, cloud.points, cloud.viewpoints, support=0)
        assert failure.code == "poor_fit"
        assert sought in failure.reason


def test_an_upside_down_mug_is_not_passed_off_as_upright():
    _, _, cloud = seen("mug", 12, (np.pi, 0, 1))
    assert refusal("mug", cloud.points, cloud.viewpoints, support=0).code == "poor_fit"


@pytest.mark.parametrize(
    "points", [np.zeros((0, 3)), np.full((500, 3), np.nan), np.ones((500, 3)), np.eye(3)]
)
def test_too_few_points_are_refused(points):
    assert refusal("mug", points).code == "too_few_points"


@pytest.mark.parametrize("category", ["mug", "bowl", "bottle", "box", "rack"])
@pytest.mark.parametrize("sides", [(1, 1, 1), (1, 1, 0), (0, 0, 3), (1000, 1000, 1000)])
def test_a_fog_a_plane_or_a_line_is_refused(category, sides):
    points = np.random.default_rng(0).uniform(0, 0.1, (2000, 3)) * sides
    assert refusal(category, points, np.array([0.4, 0.3, 0.5])).reason


def on_table(cloud):
    table = np.random.default_rng(0).uniform(-1, 1, (8000, 3)) * (0.08, 0.08, 0.002)
    return np.vstack([cloud.points, table[np.hypot(*table.T[:2]) > 0.04]])


@pytest.mark.parametrize("support", [None, 0])
def test_scraps_of_table_are_passed_over(support):
    mesh, _, cloud = seen("mug", 13, (0, 0, 2.4), 1)
    fit = fit_shape(load_model("mug"), on_table(cloud), support=support)
    assert worst_gap(fit.mesh, mesh) < 0.008


def test_a_handle_flattened_against_the_far_wall_gives_no_yaw():
    _, _, cloud = seen("mug", 13, views=1)
    assert refusal("mug", on_table(cloud)).code == "unknown_yaw"


def test_an_image_whose_empty_pixels_are_all_one_point_fits_as_the_rest_do():
    _, _, cloud = seen("mug", 13, (0, 0, 2.4), 1)
    model, eye = load_model("mug"), cloud.viewpoints[0]
    image = np.tile(eye, (240, 320, 1))
    image.reshape(-1, 3)[: len(cloud)] = cloud.points
    padded, plain = (fit_shape(model, points, eye) for points in (image, cloud.points))
    assert padded.pose.distance_to(plain.pose)[0] < 0.001


@pytest.mark.parametrize("seed", [11, 12, 13])
def test_a_bottle_does_not_run_on_past_a_bare_cloud(seed):
    mesh, _, cloud = seen("bottle", seed, views=1)
    fit = fit_shape(load_model("bottle"), cloud.points)
    assert fit.height == pytest.approx(np.ptp(mesh.vertices[:, 2]), abs=0.012)


def test_a_square_bottle_is_a_bottle_and_a_can_is_not():
    outline = np.array([(0, 0), (30, 0), (30, 150), (14, 172), (14, 205), (0, 205)]) / 1000
    turned = trimesh.creation.revolve(outline, sections=48)
    bearings, vertices = np.arctan2(*turned.vertices.T[:2]), np.array(turned.vertices)
    squared = np.linalg.norm([np.cos(bearings), np.sin(bearings)], ord=8, axis=0)
    vertices[:, :2] /= np.where(vertices[:, 2] < 0.16, squared, 1)[:, None]
    tin = trimesh.creation.revolve([(0, 0), (0.033, 0), (0.033, 0.115), (0, 0.115)])
    bottle, can = Mesh(vertices, turned.faces), Mesh(tin.vertices, tin.faces)
    cloud = capture([bottle], np.random.default_rng(0))[0]
    fit = fit_shape(load_model("bottle"), cloud.points, cloud.viewpoints, support=0)
    assert worst_gap(fit.mesh, bottle) < 0.006
    cloud = capture([can], np.random.default_rng(0))[0]
    assert refusal("bottle", cloud.points, cloud.viewpoints, support=0).code == "poor_fit"


def test_millimetres_and_other_columns_are_named():
    _, _, cloud = seen("mug", 13, views=1)
    assert "in metres?" in refusal("mug", 1000 * cloud.points).reason
    with pytest.raises(ValueError, match=r"not \(\d+, 6\)"):
        fit_shape(load_model("mug"), np.hstack([cloud.points, cloud.colours]))
