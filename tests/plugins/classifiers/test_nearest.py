import numpy as np
import pytest
from scipy.spatial.distance import cdist

from evm_platform.registry.plugin import create
from evm_platform.sdk import Classifier, Kernel, Learner, Space
from evm_platform.stages.space import EmbeddedSpace

REFERENCES = np.random.default_rng(0).normal(size=(40, 300))
NOISE = np.random.default_rng(1).normal(size=300)


def classify(host, space, query, **parameters):
    classifier = create(host, Classifier, {"name": "nearest"} | parameters)
    return classifier.classify(classifier.fit(space, np.arange(1, len(space) + 1)), space, query)


def test_candidates_are_the_nearest_references_in_order(host):
    found = classify(host, Space(create(host, Kernel, "euclidean"), REFERENCES), NOISE, candidates=7, reach=10)
    assert [each.index for each in found] == cdist([NOISE], REFERENCES)[0].argsort()[:7].tolist()
    assert 1 > found[0].score > found[-1].score > 0


@pytest.mark.parametrize("count", [1, 2, 40])
def test_a_stranger_gets_none_and_a_noisy_copy_its_original(host, count):
    space = Space(create(host, Kernel, "euclidean"), REFERENCES[:count])
    assert classify(host, space, NOISE) == []
    assert [each.index for each in classify(host, space, REFERENCES[count - 1] + NOISE / 3)] == [count - 1]


def test_a_stranger_gets_none_even_where_the_embedding_puts_it_on_a_reference(host):
    learner = create(host, Learner, {"name": "pca", "dimensions": 2})
    space = EmbeddedSpace.fit(Space(create(host, Kernel, "euclidean"), REFERENCES), learner, np.arange(1, 41))
    axes = space.state["projection"]
    stranger = REFERENCES[5] + 2 * (NOISE - axes @ (axes.T @ NOISE))
    assert space.distances(stranger[None])[0, 5] < 0.01
    assert classify(host, space, stranger) == []


class SortedValues(Kernel):
    """The earth mover's distance, to which the order within a description means nothing."""

    larger_is_closer = False

    def describe(self, picture):
        return picture.thumbnail(8).ravel()

    def compare(self, first, second):
        return cdist(np.sort(first), np.sort(second), "cityblock")


def test_a_kernel_that_ignores_order_still_recognises_and_refuses(host):
    space = Space(SortedValues(), REFERENCES + np.arange(40)[:, None])
    assert classify(host, space, NOISE + 7)[0].index == 7
    assert classify(host, space, NOISE + 70) == []
