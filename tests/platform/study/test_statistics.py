import numpy as np
import pytest
from scipy import stats

from evm_platform.study.cluster_curves import compactness_separation, part_out_accuracy
from evm_platform.study.statistics import best_on_the_others, estimate, holm, paired_p_value, too_few_patients


def test_the_interval_of_normal_values_is_close_to_students():
    values = np.random.default_rng(0).normal(size=12)
    assert estimate(values).interval == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval(), abs=0.04)


def test_intervals_of_eight_patients_cover_the_mean_about_as_often_as_they_claim():
    intervals = [estimate(sample).interval for sample in np.random.default_rng(1).normal(size=(300, 8))]
    assert 0.91 < np.mean([low < 0 < high for low, high in intervals]) < 0.98


def test_weights_pool_a_rate():
    assert estimate([1, 0], weights=[9, 1]).mean == 0.9


def test_five_patients_get_a_statement_and_six_a_test():
    assert (estimate([1, 2, 3, 4, 5]).interval, paired_p_value([1, 2, 3, 4, 5])) == (None, None)
    assert "Too few patients: 5" in too_few_patients(5)
    assert too_few_patients(6) is None
    assert paired_p_value([1, 2, 3, 4, 5, 6]) == pytest.approx(2 / 2**6)
    assert paired_p_value([0.0] * 6) == 1


def test_holms_correction_steps_down_and_never_reorders():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.6, None, 0.01]) == [1, None, pytest.approx(0.03)]


def test_a_patients_own_score_never_chooses_for_them():
    assert best_on_the_others([[1.0, 0.1, None], [0.0, 0.3, 0.3]]) == [1, 0, 0]


def test_compactness_separation_of_three_clusters_on_a_line():
    points = np.array([[-1.0], [1], [8], [12], [27], [33]])
    assert compactness_separation(points, np.repeat([0, 1, 2], 2)) == pytest.approx((10 + 20) / 2)


def test_the_guard_hides_twenty_frames_on_either_side():
    distances, labels = np.array([[0, 1, 9], [1, 0, 8], [9, 8, 0]]), np.array([0, 0, 1])
    assert part_out_accuracy(distances, np.array([1, 22, 100]), labels) == 2 / 3
    assert part_out_accuracy(distances, np.array([1, 21, 100]), labels) == 0
    assert part_out_accuracy(distances, np.array([1, 2, 3]), labels) is None
