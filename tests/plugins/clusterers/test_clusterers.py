import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from evm_platform.registry.plugin import create
from evm_platform.sdk import Clusterer


def label(host, name, points, **parameters):
    return create(host, Clusterer, {"name": name} | parameters).label(points)


@pytest.mark.parametrize("dimensions", [1, 3, 200])
def test_kmeans_is_as_tight_as_scikit_learns(host, dimensions):
    points, _ = make_blobs(900, dimensions, centers=12, cluster_std=3, random_state=0)
    labels = label(host, "kmeans", points, clusters=8)
    spread = sum(((points[labels == each] - points[labels == each].mean(axis=0)) ** 2).sum() for each in range(8))
    assert spread < 1.03 * KMeans(8, n_init=10, random_state=0).fit(points).inertia_


def test_kmeans_makes_twice_as_many_clusters_as_dimensions_whatever_the_scale(host):
    points = np.random.default_rng(0).normal(size=(200, 3))
    assert len(set(label(host, "kmeans", points))) == 6
    assert np.array_equal(label(host, "kmeans", points), label(host, "kmeans", points / 2**30))


@pytest.mark.parametrize("count", [1, 3, 5])
def test_the_mixture_finds_how_many_long_clusters_there_are(host, count):
    truth = np.arange(900) % count
    points = np.random.default_rng(count).normal(size=(900, 2)) * [4, 0.45] + truth[:, None] * [0, 3]
    labels = label(host, "finite-mixture", points)
    assert len(set(labels)) == count
    assert adjusted_rand_score(truth, labels) > 0.97


@pytest.mark.parametrize("name", ["kmeans", "finite-mixture"])
@pytest.mark.parametrize(
    ("count", "distinct", "dimensions"), [(1, 1, 1), (4, 4, 2), (50, 1, 3), (90, 3, 500), (900, 7, 3)]
)
def test_equal_points_share_a_cluster_and_a_second_run_agrees(host, name, count, distinct, dimensions):
    copy_of = np.arange(count) % distinct
    points = np.random.default_rng(0).normal(size=(distinct, dimensions))[copy_of]
    labels = label(host, name, points)
    assert np.array_equal(labels, labels[copy_of])
    assert np.array_equal(labels, label(host, name, points))
