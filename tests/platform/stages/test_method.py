import pytest

from evm_platform import EvmError
from evm_platform.stages.method import load_method


def test_settings_apply_in_any_order_and_a_new_plugin_drops_the_old_ones_parameters(host):
    settings = ["quality.learner.dimensions=2", "quality.learner=isomap", "segments.kernel.side=48"]
    recipe = load_method(host, "evm", settings).recipe()
    assert recipe == load_method(host, "evm", settings[::-1]).recipe()
    assert (recipe["quality"]["learner"]["name"], recipe["quality"]["learner"]["dimensions"]) == ("isomap", 2)
    assert recipe["quality"]["learner"]["neighbours"] != load_method(host, "evm").quality.learner.neighbours
    assert recipe["segments"]["kernel"] == {"name": "ncc", "side": 48}


def test_a_parameter_of_a_plugin_that_the_recipe_does_not_name_can_be_set(host):
    assert load_method(host, "default", ["locator=keypoints", "locator.detector.most=50"]).locator.detector.most == 50


def test_a_file_extends_a_method(host, tmp_path):
    (tmp_path / "mine.toml").write_text('extends = "default"\n[tracker]\npatience = 2\n', encoding="utf-8-sig")
    method = load_method(host, tmp_path / "mine.toml")
    assert (method.name, method.tracker.patience) == ("mine", 2)
    assert method.recognition.recipe() == load_method(host, "default").recognition.recipe()


@pytest.mark.parametrize(
    ("method", "setting", "cause"),
    [
        ("defualt", "views.most=1", "Did you mean 'default'"),
        ("evm", "segment.kernel=ncc", "Did you mean 'segments'"),
        ("evm", "segments.kernel=nc", "Did you mean 'ncc'"),
        ("evm", "segments.kernel.side=0", "segments.kernel.side"),
        ("evm", "segments.kernel=dino-patches", "needs vectors"),
        ("evm", "segments=ncc", "table of settings"),
        ("evm", "tracker", "STAGE.KEY=VALUE"),
        ("evm", "tracker.patience=2", "no setting 'patience'"),
        ("default", "locator.matcher=mrf", "no setting 'matcher'"),
    ],
)
def test_a_mistake_is_named_before_any_frame_is_read(host, method, setting, cause):
    with pytest.raises(EvmError, match=cause):
        load_method(host, method, [setting])


def test_one_number_can_be_set_and_the_others_of_its_table_stay(host):
    before = load_method(host, "default").guide.cues
    after = load_method(host, "default", ["guide.cues.near=3"]).guide.cues
    assert after.recipe() == before.recipe() | {"near": 3}
