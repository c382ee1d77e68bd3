"""A file of every released format keeps opening. Never rewrite these files: add one for each new format."""

import math
import shutil
from pathlib import Path

import pytest

import evm_platform
from evm_platform import Baseline
from evm_platform.atlas import api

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


@pytest.mark.parametrize("label", ["regular", "irregular"])
@pytest.mark.parametrize("path", ATLASES, ids=lambda p: p.stem)
def test_a_released_atlas_still_labels_a_new_still(path, label, host):
    query = api.query(path, STORED / f"{path.stem}-{label}.png", host=host)
    assert query.result.vote.label == label
    assert query.retrieved
    assert all(each.jpeg.startswith(b"\xff\xd8") for each in query.retrieved.values())


def test_a_released_atlas_keeps_its_images_and_takes_another(host, tmp_path):
    path = shutil.copy(STORED / "atlas-1.atlas", tmp_path)
    old = api.load_atlas(path, host)
    assert [entry.label for entry in old.entries] == ["regular", "irregular"] * 6 + ["regular"]
    assert [each.image.mosaic for each in old.examples] == [False] * 12 + [True]
    assert {entry.patient for entry in old.entries} == {f"test patient {number}" for number in range(1, 6)}

    still = shutil.copy(STORED / "atlas-1-irregular.png", tmp_path / "new.png")
    (manifest := tmp_path / "manifest.csv").write_text("path,label,patient\nnew.png,irregular,test patient 6\n")
    api.add(path, manifest, host=host)
    assert api.load_atlas(path, host).entries[:-1] == old.entries
    assert api.query(path, still, host=host).result.answers[0].neighbours[0].image == 14


def test_a_baseline_of_format_1_with_the_default_method_gains_its_guide(host):
    method = Baseline.load(STORED / "baseline-1.evm", host).method
    assert (method.name, method.guide.recipe()["name"]) == ("default", "lumen")
