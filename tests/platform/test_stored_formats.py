"""A file of every released format keeps opening. Never rewrite these files: add one for each new format."""

import json
import math
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

import evm_platform
from evm_adapters.phantom import crypts
from evm_platform import Baseline
from evm_platform.atlas import api
from evm_platform.atlas.method import load_atlas_method
from evm_platform.stages.method import for_another_examination, load_method
from evm_platform.stages.origin import flat

STORED = Path(__file__).with_name("stored")
ATLASES = sorted(STORED.glob("atlas-*.atlas"))


@pytest.mark.parametrize("path", sorted(STORED.glob("baseline-*.evm")), ids=lambda p: p.stem)
def test_a_released_baseline_still_finds_its_site(path, host):
    baseline = Baseline.load(path, host)
    (site,) = baseline.sites
    frame = baseline.key_frames[site.marks[0].frame]
    (sighting,) = evm_platform.Retargeter(baseline).step(frame.picture(90)).sightings
    expected = frame.placement.to_frame(frame.from_frame(site.marks[0].point, 90))
    assert math.dist(sighting.point, expected) < 2
    assert baseline.identity.patient.id == "PHANTOM"


@pytest.mark.parametrize("path", ATLASES, ids=lambda p: p.stem)
def test_a_released_atlas_still_labels_a_new_still_and_no_foreign_picture(path, host):
    atlas = api.load_atlas(path, host)
    for label in ("regular", "irregular"):
        query = api.query(atlas, STORED / f"atlas-1-{label}.png", host=host)
        assert query.result.vote.label == label
        assert query.retrieved
        assert all(each.jpeg.startswith(b"\xff\xd8") for each in query.retrieved.values())
    stripes = (128 + 60 * np.sin(np.indices((300, 300))[0] / 9)).astype(np.float32)
    endoscopy = next(iter(Baseline.load(STORED / "baseline-1.evm", host).key_frames.values())).picture().rgb
    for foreign in (crypts.frame(stripes, 150, 150), endoscopy):
        assert api.query(atlas, [foreign], host=host).result.answers[0].neighbours == []


def test_a_released_atlas_keeps_its_images_and_takes_another(host, tmp_path):
    path = shutil.copy(STORED / "atlas-1.atlas", tmp_path)
    old = api.upgrade(path, host=host)
    assert old.method.retrieval.recipe() == load_atlas_method(host).retrieval.recipe()
    assert not old.method.verification.reject
    with zipfile.ZipFile(STORED / "atlas-1.atlas") as before, zipfile.ZipFile(path) as after:
        assert all(before.read(name) == after.read(name) for name in before.namelist() if name.endswith(("jpg", "png")))
        assert json.loads(after.read("manifest.json"))["format"] == 3
    assert [entry.label for entry in old.entries] == ["regular", "irregular"] * 6 + ["regular"]
    assert [each.image.mosaic for each in old.examples] == [False] * 12 + [True]
    assert {entry.patient for entry in old.entries} == {f"test patient {number}" for number in range(1, 6)}

    still = shutil.copy(STORED / "atlas-1-irregular.png", tmp_path / "new.png")
    (manifest := tmp_path / "manifest.csv").write_text("path,label,patient\nnew.png,irregular,test patient 6\n")
    api.add(path, manifest, host=host)
    assert api.load_atlas(path, host).entries[:-1] == old.entries
    assert api.query(path, still, host=host).result.answers[0].neighbours[0].image == 14


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("baseline-1.evm", {"recognition": {"turns": 4}, "views": {"most": 0}}),
        (
            "baseline-2.evm",
            {
                "quality": {"accept": [1], "clusterer": {"clusters": 2}},
                "key_frames": {"spacing": 0.12},
                "locator": {"aligning": {"fewest_matches": 14}, "look": {"even": 3.5}},
                "tracker": {"patience": 3},
            },
        ),
    ],
)
def test_a_released_baseline_follows_the_default_method_and_each_setting_is_kept_or_reported(
    name, settings, host, tmp_path, caplog
):
    method = Baseline.load(shutil.copy(STORED / name, tmp_path), host).method
    kept, said = flat(method.origin.settings), " ".join(caplog.messages)
    assert kept == {key: value for key, value in flat(settings).items() if ".".join(key) not in said}
    today = load_method(host, "default", {".".join(key): value for key, value in kept.items()})
    assert for_another_examination(host, method).recipe() == for_another_examination(host, today).recipe()


def test_a_baseline_of_format_2_keeps_its_details_clusters_and_views(host, tmp_path):
    Baseline.load(STORED / "baseline-2.evm", host).save(tmp_path / "again.evm")
    for path in STORED / "baseline-2.evm", tmp_path / "again.evm":
        baseline = Baseline.load(path, host)
        (site,) = baseline.sites
        assert [each.known for each in site.details] == [{"distance_cm": 37, "histology": "low-grade dysplasia"}]
        assert [spot.frame for spot in site.views] == list(baseline.key_frames) == [1, 4, 7]
        assert baseline.frames.quality_cluster.tolist() == [1] * 4 + [2] * 4
        assert baseline.frames.informative.all()
        assert (baseline.method.quality.overruled, baseline.method.key_frames.spacing) == ({1: True}, 0.12)


def test_baselines_of_all_formats_can_be_compared(host):
    methods = [Baseline.load(path, host).method for path in STORED.glob("baseline-*.evm")]
    assert [method.comparable_with(load_method(host)) for method in methods] == [True, True]


def test_an_atlas_of_format_2_keeps_its_images_and_its_setting(host):
    atlas = api.load_atlas(STORED / "atlas-2.atlas", host)
    assert [entry.label for entry in atlas.entries] == ["regular", "irregular"] * 5
    assert atlas.method.recipe() == load_atlas_method(host, settings={"retrieval.neighbours": 3}).recipe()
