import pytest

from evm_platform import EvmError
from evm_platform.stages.method import load_method


@pytest.mark.parametrize(
    ("method", "setting", "remedy"),
    [
        ("evm", "segments.learner.heat=2", "segments.learner.weights=heat"),
        ("evm", "recognition.classifier.candidates=9", "recognition.by=view"),
        ("evm", "recognition.classifier={candidates=9}", "recognition.by=view"),
    ],
)
def test_a_setting_is_refused_until_another_gives_it_an_effect(host, method, setting, remedy):
    with pytest.raises(EvmError, match="would have no effect"):
        load_method(host, method, [setting])
    assert load_method(host, method, [setting, remedy]).recipe() != load_method(host, method, [remedy]).recipe()


def test_views_are_neither_tried_nor_kept_if_either_number_is_zero(host):
    for settings in ["views.tries=0", "views.most=3"], ["views.tries=3", "views.most=0"]:
        with pytest.raises(EvmError, match="would have no effect"):
            load_method(host, "default", settings)
    assert load_method(host, "default", ["views.tries=0", "views.most=0"]).views.most == 0


def test_significance_is_idle_beside_given_dimensions(host):
    with pytest.raises(EvmError, match="the dimensions are given"):
        load_method(host, "pca", ["segments.learner.dimensions=3", "segments.learner.significance=0.1"])


def test_what_a_setting_leaves_idle_in_the_recipe_is_no_mistake(host):
    assert load_method(host, "default", ["views.tries=0"]).views.most == 11


def test_a_misspelt_removal_is_refused(host):
    with pytest.raises(EvmError, match="Did you mean 'learner'"):
        load_method(host, "evm", ["recognition.lerner="])
    assert load_method(host, "evm", ["recognition.learner="]).recognition.learner is None
