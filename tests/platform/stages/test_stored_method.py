"""A stored baseline or atlas follows its built-in method from one release to the next, and keeps what its user set."""

import json
from importlib.resources import files
from types import SimpleNamespace

import numpy as np
import pytest

import evm_platform
from evm_adapters.phantom import crypts
from evm_platform import Baseline, Component, Host, hookimpl
from evm_platform.atlas import api as atlas_api
from evm_platform.checks import samples
from evm_platform.registry.host import OWN_PACKAGE
from evm_platform.sdk import Field, Kernel, Locator, named
from evm_platform.stages.method import Method, from_origin, load_method
from evm_platform.stages.released import inferred_origin

FRAMES = [samples.frame(0, step) for step in range(8)]
MARKS = [{"site": "a", "frame": 1, "x": 200, "y": 200}]
RECIPE = """extends = "image-space"
locator = "pointer"
views.tries = 0
quality.decide = "frame"
"""


class Thumbnail(Kernel):
    larger_is_closer = False
    side: int = 4

    def describe(self, picture):
        return picture.thumbnail(self.side).ravel()

    def compare(self, first, second):
        return np.linalg.norm(first[:, None] - second, axis=2)


class Pointer(Locator):
    def fit(self, views, places):
        return {"reach": np.array(self.reach)}

    def locate(self, picture, views):
        return []


class OldPointer(Pointer):
    scene: Kernel = named("old", "")
    reach: int = 1
    slack: int = 1
    tries: int = 1


class NewPointer(Pointer):
    reach: int = 2
    tries: int = Field(default=2, le=5)


@pytest.fixture
def release(tmp_path_factory):
    """Gives a host whose built-ins include the method `trial`, the locator `pointer` and one more kernel."""

    def host_with(locator, kernel, recipe, method="trial"):
        (path := tmp_path_factory.mktemp("release") / "trial.toml").write_text(recipe)
        plugin = SimpleNamespace(
            EVM_API=1,
            evm_kernels=hookimpl(lambda: [Component(kernel, Thumbnail, "")]),
            evm_locators=hookimpl(lambda: [Component("pointer", locator, "")]),
            evm_methods=hookimpl(lambda: [Component(method, path, "")]),
        )
        host = Host.installed(allowed=[])
        host.add(plugin, OWN_PACKAGE)
        return host

    return host_with


@pytest.fixture
def old(release):
    return release(OldPointer, "old", RECIPE + 'recognition.kernel = "old"\nquality.clusterer.clusters = 2')


@pytest.fixture
def new(release):
    changes = 'recognition.kernel = { name = "new", side = 6 }\nquality.clusterer.clusters = 3\nviews.confidence = 0.5'
    return release(NewPointer, "new", RECIPE + changes)


@pytest.fixture
def index(old, tmp_path):
    def indexed(settings, method="trial"):
        evm_platform.index(FRAMES, MARKS, tmp_path / "b.evm", method=method, settings=settings, host=old)
        return tmp_path / "b.evm"

    return indexed


def test_what_nobody_set_follows_the_method_without_a_word(index, old, new, caplog):
    path = index({})
    before, after = Baseline.load(path, old), Baseline.load(path, new)
    assert (after.method.locator.reach, after.method.views.confidence) == (2, 0.5)
    assert after.states["locator"]["reach"] == 2
    assert after.key_frames[1].descriptions[0][after.method.recognition_kernel.key].shape == (36,)
    assert after.sites == before.sites
    assert caplog.messages == []


def test_settings_are_kept_and_those_that_are_gone_are_named_once(index, new, tmp_path, caplog):
    gone = {"locator.scene.side": 5, "locator.slack": 3, "locator.tries": 9, "recognition.kernel.side": 5}
    path = index(gone | {"locator.reach": 1, "key_frames.spacing": 0})
    Baseline.load(path, new).save(tmp_path / "again.evm")
    for each in path, tmp_path / "again.evm":
        method = Baseline.load(each, new).method
        assert method.origin.settings == {"locator": {"reach": 1}, "key_frames": {"spacing": 0}}
        assert (method.locator.tries, method.recognition_kernel.side) == (2, 6)
    (message,) = caplog.messages
    assert message.endswith(f": {', '.join(gone)}.")


def test_a_chosen_plugin_that_is_gone_gives_way_to_the_methods(index, new, caplog):
    assert Baseline.load(index({"segments.kernel": "old"}), new).method.segments.kernel.recipe()["name"] == "euclidean"
    assert "segments.kernel.name" in caplog.text


def test_a_users_file_follows_the_method_that_it_extends_and_is_not_needed(index, new, tmp_path):
    (file := tmp_path / "mine.toml").write_text('extends = "trial"\nrecognition.learner = ""\nlocator.tries = 4')
    path = index({}, file)
    file.unlink()
    method = Baseline.load(path, new).method
    assert (method.name, method.recognition.learner, method.locator.tries, method.locator.reach) == ("mine", None, 4, 2)


def test_a_method_that_is_no_longer_built_in_stays_as_it_was(index, release):
    method = Baseline.load(index({}), release(NewPointer, "old", RECIPE, method="other")).method
    assert (method.name, method.locator.reach, method.recognition_kernel.side) == ("trial", 1, 4)


def test_indexing_again_gives_the_clusters_that_were_overruled(index, old, new):
    path = index({"quality.reject": [2]})
    before, after = Baseline.load(path, old), Baseline.load(path, new)
    again = evm_platform.index(FRAMES, method=after.method, host=new)
    assert not before.frames.informative.all()
    for baseline in after, again:
        assert baseline.method.quality.overruled == {2: False}
        assert baseline.frames.quality_cluster.tolist() == before.frames.quality_cluster.tolist()
        assert baseline.frames.informative.tolist() == before.frames.informative.tolist()


def test_linked_and_carried_baselines_follow_too(index, old, new, tmp_path, caplog):
    path, later = index({"locator.slack": 3, "quality.reject": [2]}), FRAMES[::-1]
    evm_platform.link(path, later, MARKS, tmp_path / "linked.evm", host=old)
    evm_platform.carry(path, later, MARKS, tmp_path / "carried.evm", host=old)
    linked, carried = (Baseline.load(tmp_path / name, new) for name in ("linked.evm", "carried.evm"))
    assert len(caplog.messages) == 2
    assert carried.method.quality.overruled == {2: False}
    for baseline in linked, linked.original, carried:
        assert baseline.states["locator"]["reach"] == 2
        assert baseline.method.comparable_with(load_method(new, "trial"))
    assert len(evm_platform.link(path, later, MARKS, host=new).quality_clusters) == 3


def test_an_atlas_follows_its_method_and_gives_no_number_twice(release, tmp_path):
    recipe = 'extends = "atlas-haralick"\nretrieval.similarity = ""\n'
    old = release(OldPointer, "old", recipe + 'retrieval.kernel = "old"')
    new = release(NewPointer, "new", recipe + 'retrieval.kernel = "haralick"\nimages.field_of_view = 500')
    manifest, path = crypts.write_example(tmp_path, patients=2, stills_each=2), tmp_path / "a.atlas"
    built = atlas_api.build(manifest, path, method="trial", settings={"retrieval.neighbours": 1}, host=old)
    atlas_api.remove(path, [4], host=old)
    atlas = atlas_api.load_atlas(path, new)
    retrieval = atlas.method.retrieval
    assert (retrieval.kernel.recipe()["name"], retrieval.neighbours, atlas.last_number) == ("haralick", 1, 4)
    assert atlas.method.images == built.method.images
    assert atlas.signatures[0].descriptions[0].shape != built.signatures[0].descriptions[0].shape


@pytest.mark.parametrize(
    "steps",
    [
        [{"recognition.learner": ""}, {"locator.matcher": "nndr"}],
        [{"quality.clusterer": "finite-mixture"}, {"quality.clusterer": "kmeans"}],
        [{"segments.kernel": {"name": "euclidean", "side": 16}}, {"guide": "lumen"}],
    ],
)
def test_a_methods_origin_gives_the_same_method(host, steps):
    method = "evm"
    for settings in steps:
        method = load_method(host, method, settings)
    method = method.model_copy(update={"views": method.views.model_copy(update={"most": 3})})
    assert from_origin(host, Method, method.origin).recipe() == method.recipe()


@pytest.mark.parametrize("summary", ["A variant of vtevm", "My own words"])
def test_the_settings_of_an_old_file_are_its_differences_from_the_method_that_it_extends(summary):
    release = json.loads(files("evm_platform.stages.released").joinpath("format-2.json").read_bytes())
    recipe = release["methods"]["vtevm"]
    recipe |= {"name": "mine", "summary": summary}
    recipe["locator"]["detector"] = {"name": "sift", "most": 50, "root": False, "contrast": 0.01}
    origin = inferred_origin(recipe, 2)
    assert origin.extends == "vtevm"
    assert origin.settings == {
        "name": "mine",
        "summary": summary,
        "locator": {"detector": {"name": "sift", "most": 50}},
    }
