import pytest

from evm_platform.stages.method import load_method


@pytest.mark.parametrize(
    ("name", "kernel", "learner", "temporal", "clusterer", "classified_in"),
    [
        ("image-space", "euclidean", "image-space", None, "kmeans", "image-space"),
        ("pca", "euclidean", "pca", None, "kmeans", "pca"),
        ("evm-ed", "euclidean", "laplacian-eigenmaps", False, "kmeans", "lpp"),
        ("evm", "ncc", "laplacian-eigenmaps", False, "kmeans", "lpp"),
        ("vtevm-ed", "euclidean", "laplacian-eigenmaps", True, "kmeans", "lpp"),
        ("vtevm", "ncc", "laplacian-eigenmaps", True, "kmeans", "lpp"),
        ("two-run", "euclidean", "laplacian-eigenmaps", True, "finite-mixture", "image-space"),
    ],
)
def test_a_recipe_resolves_to_what_the_thesis_describes(
    host, name, kernel, learner, temporal, clusterer, classified_in
):
    recipe = load_method(host, name).recipe()
    segments = recipe["segments"]
    assert [segments[part]["name"] for part in ("kernel", "learner", "clusterer")] == [kernel, learner, clusterer]
    assert segments["learner"].get("temporal") is temporal
    assert recipe["recognition"]["learner"]["name"] == classified_in
    assert (recipe["locator"]["matcher"]["name"], recipe["tracker"]["name"]) == ("mrf", "none")
