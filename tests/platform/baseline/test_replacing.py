import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from evm_platform import Baseline, EvmError, index, link, mark
from evm_platform.baseline.replacing import save_keeping_marks
from evm_platform.examination.identity import Identity, Patient
from evm_platform.pipeline.mark.marks import read_marks


def unread(*_):
    pytest.fail("The examination was read before the mistake showed.")


@pytest.mark.parametrize("patient_id", ["T2", None])
def test_another_patients_baseline_is_not_replaced(baseline, case, tmp_path, patient_id):
    replace(baseline, identity=Identity(patient=Patient(id="T1"))).save(path := tmp_path / "a.evm")
    with pytest.raises(EvmError, match="'T1'"):
        index(case / "diagnostic.mp4", output=path, method="evm", patient_id=patient_id, progress=unread)


def test_an_atlas_is_not_replaced(case, tmp_path):
    stored = Path(__file__).parents[1] / "stored/atlas-1.atlas"
    with pytest.raises(EvmError, match="is no baseline"):
        index(case / "diagnostic.mp4", output=shutil.copy(stored, tmp_path / "a.evm"), method="evm", progress=unread)


def test_a_removed_site_can_be_had_back(baseline_path, baseline, case, tmp_path):
    path, marks = shutil.copy(baseline_path, tmp_path / "a.evm"), read_marks(case / "sites.csv")
    mark(path, marks)
    assert list(tmp_path.iterdir()) == [path]
    mark(path, [each for each in marks if each.site == "site-1"])
    mark(path, [])
    assert Baseline.load(tmp_path / "a.replaced-1.evm").sites == baseline.sites
    assert [site.name for site in Baseline.load(tmp_path / "a.replaced-2.evm").sites] == ["site-1"]


def test_the_marks_of_another_examination_are_kept(baseline_path, baseline, tmp_path):
    path = shutil.copy(baseline_path, tmp_path / "a.evm")
    clips = [clip.model_copy(update={"sha256": "0" * 64}) for clip in baseline.examination.clips]
    save_keeping_marks(replace(baseline, examination=baseline.examination.model_copy(update={"clips": clips})), path)
    assert (tmp_path / "a.replaced-1.evm").read_bytes() == baseline_path.read_bytes()


@pytest.mark.parametrize(
    ("marks", "cause"),
    [
        ([{"frame": 101}], r"past the last one \(100\)"),
        ([{"time": 4.2}], "past the end"),
        ([{"frame": 90, "x": 3, "y": 3}], "in frame 90, outside"),
        ([{"time": 2, "x": 900, "y": 100}], "400 x 300"),
        ([{"frame": 9, "x": 250, "y": 150}, {"frame": 9, "x": 260, "y": 150}], "two points"),
    ],
)
def test_a_bad_mark_shows_before_indexing(case, marks, cause):
    with pytest.raises(EvmError, match=cause):
        index(case / "diagnostic.mp4", [{"site": "a"} | each for each in marks], method="evm", progress=unread)


def test_an_unknown_site_shows_before_a_first_run_is_indexed(baseline, case):
    with pytest.raises(EvmError, match="no site 'site-9'"):
        link(baseline, case / "surveillance.mp4", [{"site": "site-9", "frame": 1}], progress=unread)
