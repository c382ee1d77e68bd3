"""Sites carried through several examinations. Each examination here is a few frames around one marked site."""

import math
import re
from collections import Counter
from dataclasses import replace

import pydicom
import pytest
from typer.testing import CliRunner

import evm_platform
from evm_adapters.cli.main import build_app
from evm_adapters.dicom.evidence import gather_evidence
from evm_adapters.phantom import Phantom
from evm_adapters.video.encoding import write_video
from evm_platform import Baseline, EvmError
from evm_platform.examination import open_examination
from evm_platform.examination.identity import Identity, Patient, Study
from evm_platform.pipeline.mark.history import VIEWS_A_SITE, join_baselines
from tests.dicom_checks import assert_valid, items

FRAMES = 6


@pytest.fixture(scope="module")
def easy():
    return Phantom(seed=4, frames=100, sites=2, size=(400, 300), spoilt=0, change=0)


def around(film, *sites):
    return [film[film.marks[site].frame - 1 + step] for site in sites for step in range(FRAMES)]


def mark_of(film, site, frame=1):
    return film.marks[site].model_copy(update={"frame": frame})


@pytest.fixture(scope="module")
def first(easy):
    return evm_platform.index(around(easy.diagnostic, 0), [mark_of(easy.diagnostic, 0)], patient_id="A")


def assert_in_place(run, film):
    """Both sites were found in `around(film, 0, 1)`."""
    truth = {(row.frame, row.site): row for row in film.truth}
    assert [site.name for site in run.result.sites if site.visits] == ["site-1", "site-2"]
    for site in run.result.sites:
        for visit in site.visits:
            part, step = divmod(visit.best_frame - 1, FRAMES)
            row = truth[film.marks[part].frame + step, site.name]
            assert math.dist((visit.x, visit.y), (row.x, row.y)) < row.radius


def test_the_third_examination_is_searched_for_the_sites_of_both_and_reports_name_each(easy, tmp_path, host):
    def study(name, frames):
        write_video(tmp_path / f"{name}.mp4", ((at / 25, frame) for at, frame in enumerate(frames)), 25)
        identity = Identity(patient=Patient(id="A"), study=Study(uid=f"1.2.{name}", id="1", date=f"{name}0101"))
        gather_evidence(open_examination(tmp_path / f"{name}.mp4", host), identity, tmp_path, name)
        return tmp_path / f"{name}-000001.dcm"

    def evm(*words):
        return CliRunner().invoke(build_app(), list(map(str, words)), catch_exceptions=False).stdout

    film, later = easy.diagnostic, easy.surveillance
    files = study("2024", around(film, 0)), study("2025", around(film, 0, 1)), study("2026", around(later, 0, 1))
    earlier = evm_platform.index(files[0], [mark_of(film, 0)], tmp_path / "first.evm")
    evm_platform.retarget(earlier, files[1], tmp_path / "second")
    (tmp_path / "new.csv").write_text(f"site,frame,x,y\nsite-2,{FRAMES + 1},{film.marks[1].x},{film.marks[1].y}\n")
    options = "--results", tmp_path / "second", "--accept", "site-1", "--sites", tmp_path / "new.csv"
    printed = evm("carry", tmp_path / "first.evm", files[1], *options, "-o", tmp_path / "both.evm")
    assert re.search(r"from 2 of the examinations\n  Findability: (good|fair|poor|untested).*\nsite-2", printed)

    run = evm_platform.retarget(tmp_path / "both.evm", files[2], tmp_path / "third")
    assert_in_place(run, later)
    assert run.result.sites[0].tracking_uid == earlier.sites[0].tracking_uid
    assert_valid(tmp_path / "third/report.dcm", *files, templates=False)
    uids, priors = [pydicom.dcmread(file).SOPInstanceUID for file in files], []
    for group in items(pydicom.dcmread(tmp_path / "third/report.dcm"), "Measurement Group"):
        if items(group, "Time Point")[0].TextValue == "prior":
            image = items(group, "Source")[0].ReferencedSOPSequence[0]
            name = items(group, "Tracking Identifier")[0].TextValue
            priors.append((name, uids.index(image.ReferencedSOPInstanceUID), image.ReferencedFrameNumber))
    accepted = Baseline.load(tmp_path / "both.evm").sites[0].marks[1].frame - FRAMES
    assert sorted(priors) == [("site-1", 0, 1), ("site-1", 1, accepted), ("site-2", 1, FRAMES + 1)]
    page = (tmp_path / "third/report.html").read_text()
    assert "2024-01-01" in page and "2025-01-01" in page
    assert "(earlier examination 2)" in page.partition('id="site-2"')[2]
    with pytest.raises(EvmError, match="already"):
        evm_platform.carry(tmp_path / "both.evm", files[0])
    with pytest.raises(EvmError, match="another examination"):
        evm_platform.carry(earlier, files[2], result=evm_platform.retarget(earlier, files[1]).result, accept=["site-1"])


def test_many_examinations_make_a_baseline_no_larger_than_a_few_views(first):
    many = join_baselines([first] * 40)
    (site,) = many.sites
    assert len(site.views) == VIEWS_A_SITE
    assert len(many.key_frames) <= VIEWS_A_SITE + len(first.key_frames)
    views = Counter(many.history.index(many.past_of(spot.frame)) for spot in site.views)
    assert views.keys() >= {0, *range(31, 40)}
    assert views[0] == views[39] == len(first.sites[0].views)
    for number, frame in many.key_frames.items():
        own = many.past_of(number).own(frame.moment)
        assert frame.jpeg == first.key_frames[own.number].jpeg
        assert own.time == pytest.approx(first.key_frames[own.number].moment.time)


def test_an_examination_that_does_not_fit_whole_gives_views_from_its_start_to_its_end(first, monkeypatch):
    (site,), frame = first.sites, first.key_frames[1]
    key_frames = {n: replace(frame, moment=replace(frame.moment, number=n)) for n in range(1, FRAMES + 1)}
    found = [site.marks[0].model_copy(update={"frame": number}) for number in range(2, FRAMES + 1)]
    grown = replace(first, key_frames=key_frames, sites=[site.model_copy(update={"found": found})])
    monkeypatch.setattr("evm_platform.pipeline.mark.history.VIEWS_A_SITE", FRAMES + 4)
    (joined,) = join_baselines([grown] * 2).sites
    assert [spot.frame - FRAMES for spot in joined.found if spot.frame > FRAMES] == [2, 4, 6]


def test_a_closed_site_is_left_out_and_a_site_that_is_not_seen_stays(first, easy):
    film = easy.diagnostic
    both = evm_platform.carry(first, around(film, 1), [mark_of(film, 1)], patient_id="A")
    assert_in_place(evm_platform.retarget(both, around(easy.surveillance, 0, 1), patient_id="A"), easy.surveillance)
    closed = evm_platform.carry(both, around(film, 0), close=["site-1"], patient_id="A")
    assert ([site.name for site in closed.sites], len(closed.history)) == (["site-2"], 3)
    with pytest.raises(EvmError, match="no site 'site-3'"):
        evm_platform.carry(both, around(film, 0), close=["site-3"], patient_id="A")
    with pytest.raises(EvmError, match="evm carry"):
        evm_platform.mark(both, [mark_of(film, 0)])


def test_no_other_patient_joins_or_is_searched(first):
    def of(**patient):
        return replace(first, identity=Identity(patient=Patient(**patient)))

    with pytest.raises(EvmError, match="different patients"):
        join_baselines([first, of(id="B")])
    both = join_baselines([of(id="A", birth_date="19500101"), first])
    with pytest.raises(EvmError, match="two birth dates"):
        both.admit(of(id="A", birth_date="19600101").identity)
