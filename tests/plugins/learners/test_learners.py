import numpy as np
import pytest
from scipy.linalg import eigh
from scipy.spatial.distance import cdist
from sklearn.datasets import make_s_curve
from sklearn.decomposition import PCA
from sklearn.manifold import Isomap, LocallyLinearEmbedding, spectral_embedding
from sklearn.neighbors import kneighbors_graph

from evm_platform.registry.plugin import create
from evm_platform.sdk import Kernel, Learner, Space
from evm_platform.stages.space import EmbeddedSpace

NAMES = ["image-space", "pca", "laplacian-eigenmaps", "lpp", "isomap", "lle"]
CURVE, NEW = np.split(make_s_curve(330, random_state=0)[0], [300])


@pytest.fixture
def fit(host):
    def fitted(name, points, frames=None, **parameters):
        space = Space(create(host, Kernel, "euclidean"), points)
        frames = np.arange(1, len(points) + 1) if frames is None else frames
        return EmbeddedSpace.fit(space, create(host, Learner, {"name": name} | parameters), frames)

    return fitted


def assert_same_axes(found, expected):
    """Equal but for the sign of each."""
    assert found * np.sign((found * expected).sum(axis=0)) == pytest.approx(expected, abs=2e-3 * np.abs(expected).max())


def union_graph(points, count):
    graph = kneighbors_graph(points, count).toarray()
    return np.maximum(graph, graph.T)


@pytest.mark.parametrize(
    ("name", "parameters", "peer"),
    [
        ("pca", {}, PCA(2)),
        ("isomap", {"neighbours": 10}, Isomap(n_neighbors=10, n_components=2)),
        ("lle", {"neighbours": 10}, LocallyLinearEmbedding(n_neighbors=10, n_components=2, eigen_solver="dense")),
    ],
)
def test_fitting_and_placing_agree_with_scikit_learn(fit, name, parameters, peer):
    space = fit(name, CURVE, dimensions=2, **parameters)
    assert_same_axes(
        np.vstack([space.points, space.place(NEW)]), np.vstack([peer.fit_transform(CURVE), peer.transform(NEW)])
    )


@pytest.mark.parametrize("weights", ["binary", "heat"])
@pytest.mark.parametrize("temporal", [False, True])
def test_eigenmaps_agree_with_scikit_learn(fit, weights, temporal):
    graph, frames = union_graph(CURVE, 10), np.arange(len(CURVE))
    if temporal:
        graph[np.isin(np.abs(frames[:, None] - frames), [1, 2, 3, 4, 5])] = 1
    if weights == "heat":
        squares = cdist(CURVE, CURVE, "sqeuclidean")
        graph *= np.maximum(np.exp(-squares / squares[graph > 0].mean()), 1e-3)
    space = fit("laplacian-eigenmaps", CURVE, dimensions=2, neighbours=10, weights=weights, temporal=temporal)
    assert_same_axes(space.points, spectral_embedding(graph, n_components=2, random_state=0))


def test_lpp_solves_the_generalised_eigenproblem(fit):
    graph = union_graph(CURVE, 10)
    degrees = np.diag(graph.sum(axis=1))
    mean = np.average(CURVE, axis=0, weights=degrees.diagonal())
    centred = CURVE - mean
    directions = eigh(centred.T @ (degrees - graph) @ centred, centred.T @ degrees @ centred)[1][:, :2]
    assert_same_axes(fit("lpp", CURVE, dimensions=2, neighbours=10, ridge=0).place(NEW), (NEW - mean) @ directions)


def test_pca_keeps_the_components_with_a_twentieth_of_the_first_ones_variance(fit):
    points = np.random.default_rng(0).normal(size=(500, 100)) * [10, 6, 3, 1.5, *[0.1] * 96]
    assert fit("pca", points).points.shape == (500, 3)


def test_image_space_keeps_every_distance(fit):
    assert fit("image-space", CURVE).distances(NEW) == pytest.approx(cdist(NEW, CURVE), abs=1e-3)


@pytest.mark.parametrize("name", NAMES)
def test_parts_that_no_neighbour_joins_stay_apart_and_new_points_land_in_their_own(fit, name):
    random = np.random.default_rng(0)
    centres, part = 10 * random.normal(size=(4, 200)), np.repeat(np.arange(4), 30)
    space = fit(name, centres[part] + random.normal(size=(120, 200)))
    queries = centres + random.normal(size=centres.shape)
    assert part[space.distances(queries).argmin(axis=1)].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("count", "distinct"), [(4, 4), (4, 1), (5, 2), (13, 13), (60, 1), (60, 3)])
def test_few_or_repeated_frames_give_the_same_finite_answer_twice(fit, name, count, distinct):
    copy_of = np.arange(count) % distinct
    points = np.random.default_rng(count).normal(size=(distinct, 50)).astype(np.float32)[copy_of]
    space = fit(name, points)
    assert np.array_equal(space.points, space.points[copy_of])
    assert np.array_equal(space.points, fit(name, points).points)
    assert space.place(points + 1).shape == space.points.shape
