import numpy as np
import pytest
from evm_mutual_information.kernel import BLOCK, MutualInformation
from sklearn.metrics import mutual_info_score

from evm_platform.checks import assert_conforms


def test_it_keeps_the_protocol():
    assert_conforms("mutual-information")


def test_it_agrees_with_scikit_learn():
    levels = np.random.default_rng(0).integers(0, 6, (BLOCK + 2, 64), np.uint8)
    levels[-1] = 5 - levels[0]
    values = MutualInformation().compare(levels, levels)
    assert values[0, -1] == pytest.approx(values[0, 0])
    information = np.array([mutual_info_score(levels[-2], each) for each in levels])
    assert values[-2] == pytest.approx(np.sqrt(1 - np.exp(-2 * information)), abs=1e-4)
