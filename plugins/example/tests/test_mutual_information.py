import numpy as np
import pytest
from evm_mutual_information.kernel import BLOCK, MutualInformation
from sklearn.metrics import normalized_mutual_info_score

from evm_platform.checks import assert_conforms


def test_it_keeps_the_protocol():
    assert_conforms("mutual-information")


def test_it_agrees_with_scikit_learn():
    levels = np.random.default_rng(0).integers(0, 6, (BLOCK + 2, 64), np.uint8)
    levels[-1] = 5 - levels[0]
    values = MutualInformation().compare(levels, levels)
    assert values[0, -1] == pytest.approx(1, abs=1e-5)
    assert values[-2] == pytest.approx([normalized_mutual_info_score(levels[-2], each) for each in levels], abs=1e-5)
