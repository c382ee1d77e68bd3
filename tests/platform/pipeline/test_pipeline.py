import math
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import evm_platform
from evm_adapters.phantom import Phantom
from evm_platform import Baseline, EvmError
from evm_platform.baseline.key_frames import KeyFramePicker
from evm_platform.examination import open_examination
from evm_platform.examination.frames import Moment
from evm_platform.examination.identity import Identity, Patient
from evm_platform.examination.picture import Picture
from evm_platform.pipeline.mark.linking import propose
from evm_platform.pipeline.mark.marks import Mark
from evm_platform.pipeline.retarget.results import FrameResult
from evm_platform.pipeline.retarget.visits import VisitGatherer
from evm_platform.stages.method import KeyFrames
from evm_platform.stages.sightings import Sighting

pytestmark = pytest.mark.slow

QUICK = {"views.tries": 0, "recognition.turns": 1, "key_frames.spacing": 0.5}


def uids(baseline):
    return {site.name: site.tracking_uid for site in baseline.sites}


@pytest.fixture(scope="module")
def unmarked(case):
    return evm_platform.index(case / "diagnostic.mp4", settings=QUICK)


def test_a_site_keeps_its_uid_when_moved_renamed_removed_or_indexed_again(unmarked, baseline, phantom):
    first, second = phantom.diagnostic.marks
    both = evm_platform.mark(unmarked, [first, second])
    assert uids(both) == uids(baseline)
    moved = evm_platform.mark(both, [first.model_copy(update={"x": first.x + 5})])
    assert uids(moved) == {first.site: uids(both)[first.site]}
    renamed = first.model_copy(update={"site": "new name", "tracking_uid": uids(both)[first.site]})
    reused = evm_platform.mark(moved, [renamed, first, second])
    assert uids(reused)["new name"] == uids(both)[first.site] != uids(reused)[first.site]
    assert uids(reused)[second.site] == uids(both)[second.site]


def test_a_time_stands_for_its_frame(unmarked):
    assert evm_platform.mark(unmarked, [Mark(site="scene", time=2.0)]).sites[0].marks[0].frame == 51


@pytest.mark.parametrize(
    ("marks", "cause"),
    [
        ([{"frame": 101}], "past the last"),
        ([{"time": 60}], "past the end"),
        ([{"frame": 1, "x": 5000, "y": 100}], "outside"),
        ([{"frame": 1, "x": 3, "y": 3}], "outside"),
        ([{"frame": 1, "x": 200, "y": 100}, {"frame": 1, "x": 250, "y": 100}], "two points"),
    ],
)
def test_a_wrong_mark_leaves_the_baseline_as_it_was(unmarked, tmp_path, marks, cause):
    unmarked.save(path := tmp_path / "baseline.evm")
    before = path.read_bytes()
    with pytest.raises(EvmError, match=cause):
        evm_platform.mark(path, [{"site": "a", **mark} for mark in marks])
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


def test_marking_refuses_a_source_that_is_not_the_baselines(unmarked, case):
    frame = next(number for number in range(1, 100) if number not in unmarked.key_frames)
    with pytest.raises(EvmError, match="not what this baseline was made from"):
        evm_platform.mark(unmarked, [Mark(site="a", frame=frame)], source=case / "surveillance.mp4")


def test_the_output_never_replaces_the_examination(case, tmp_path):
    video = shutil.copy(case / "diagnostic.mp4", tmp_path)
    with pytest.raises(EvmError, match="Name another file"):
        evm_platform.index(video, output=video)


@pytest.mark.parametrize("method", ["default", "evm"])
@pytest.mark.parametrize("count", [1, 5])
def test_a_few_stills_make_a_baseline(phantom, tmp_path, method, count):
    mark = phantom.diagnostic.marks[0]
    for position in range(count):
        Image.fromarray(phantom.diagnostic[(mark.frame - 1 + 17 * position) % 100]).save(tmp_path / f"{position}.png")
    baseline = evm_platform.index(tmp_path, [mark.model_copy(update={"frame": 1})], method=method)
    (visit,) = evm_platform.retarget(baseline, tmp_path / "0.png").result.sites[0].visits
    assert math.dist((visit.x, visit.y), (mark.x, mark.y)) < 2


def test_a_black_examination_finds_nothing(baseline):
    black = np.zeros((8, 120, 160, 3), np.uint8)
    assert not evm_platform.index(black).frames.informative.any()
    assert not any(frame.informative or frame.sightings for frame in evm_platform.retarget(baseline, black).frames)


@pytest.mark.parametrize("method", ["default", "evm"])
def test_a_rejected_quality_cluster_is_uninformative_then_and_later(phantom, method):
    frames, marks = phantom.diagnostic[:60], [Mark(site="a", frame=1)]
    before = evm_platform.index(frames, method=method, settings=QUICK)
    cluster = next(each for each in before.quality_clusters if each.informative and each.examples)
    after = evm_platform.index(frames, marks, method=method, settings=QUICK | {"quality.reject": [cluster.number]})
    members = before.frames.quality_cluster == cluster.number
    assert (after.frames.informative == before.frames.informative & ~members).all()
    assert not evm_platform.retarget(after, frames).frames[cluster.examples[0] - 1].informative


def test_key_frames_stay_within_their_limit_and_cover_the_whole_examination():
    picker, image = KeyFramePicker(KeyFrames(spacing=0.04, most=20), []), np.zeros((8, 8), np.uint8)
    for number in range(1, 2001):
        picker.add(Picture.from_array(image, moment=Moment(number, number / 25, follows=number > 1)), number == 777)
    kept = list(picker.finish())
    assert 10 <= len(kept) <= 20
    assert 777 in kept
    assert np.diff([0, *kept, 2000]).max() < 400


def test_sightings_less_than_a_second_apart_are_one_visit(baseline, host):
    recorder, site = VisitGatherer(baseline), baseline.sites[0].name
    confidences = {3: 0.6, 4: 0.95, 20: 0.7, 60: 0.8}
    frames = np.zeros((70, 8, 8), np.uint8)
    examination = open_examination(frames, host)
    for frame in examination.frames():
        number = frame.moment.number
        sightings = (Sighting(site, (number, 1.0), confidences[number]),) if number in confidences else ()
        recorder.add(
            FrameResult(frame.moment, True, None, sightings),
            Picture.from_array(np.zeros((448, 448), np.uint8), moment=frame.moment),
        )
    visits = recorder.finish(examination, examination.identity).result.sites[0].visits
    assert [(v.first_frame, v.last_frame, v.best_frame, v.x, v.sightings) for v in visits] == [
        (3, 20, 4, 4, 3),
        (60, 60, 60, 60, 1),
    ]


def test_a_second_run_into_a_folder_leaves_nothing_of_the_first_and_all_of_the_users(baseline, phantom, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    evm_platform.retarget(baseline, phantom.surveillance[:2], tmp_path, reporters=["json", "tables"])
    evm_platform.retarget(baseline, phantom.surveillance[:2], tmp_path, reporters=["json"])
    assert sorted(path.name for path in tmp_path.glob("[!.]*")) == ["notes.txt", "result.json"]


TREATED = Phantom(seed=5, frames=100, sites=2, size=(400, 300), resected=True, change=0.9, spoilt=0)


@pytest.fixture(scope="module", params=["default", "evm"])
def earlier(request):
    settings = {"views.tries": 6, "recognition.turns": 1}
    return evm_platform.index(TREATED.diagnostic, TREATED.diagnostic.marks, method=request.param, settings=settings)


def test_a_linked_baseline_finds_treated_sites_and_reports_the_original(earlier, tmp_path):
    evm_platform.link(earlier, TREATED.first_run, TREATED.first_run.marks, tmp_path / "linked.evm")
    linked = Baseline.load(tmp_path / "linked.evm")
    assert uids(linked) == uids(earlier)
    assert linked.reported.sites == earlier.sites
    truth = {(row.frame, row.site): row for row in TREATED.surveillance.truth}
    sites = evm_platform.retarget(linked, TREATED.surveillance).result.sites
    points = [(truth[v.best_frame, site.name], v) for site in sites for v in site.visits if v.x is not None]
    assert points
    assert all(math.dist((row.x, row.y), (visit.x, visit.y)) <= row.radius for row, visit in points)


def test_proposals_pair_an_examination_with_itself_and_a_pair_ties_its_sites(earlier):
    first = evm_platform.link(earlier, TREATED.diagnostic)
    assert not any(site.marks for site in first.sites)
    best = propose(earlier, first, most=2)
    assert {each.earlier for each in best if each.first_run == each.earlier} == {each.earlier for each in best}
    linked = evm_platform.link(earlier, first, pairs={best[0].earlier: best[0].first_run})
    assert {site.name for site in linked.sites if site.marks} == set(best[0].sites)


def test_link_refuses_a_site_or_a_patient_that_the_earlier_examination_lacks(earlier):
    with pytest.raises(EvmError, match="Did you mean 'site-1'"):
        evm_platform.link(earlier, TREATED.first_run[:5], [Mark(site="site1", frame=1)])
    with pytest.raises(EvmError, match="patient"):
        evm_platform.link(earlier, TREATED.first_run[:5], patient_id="other")


def test_marking_fills_in_sparse_key_frames_once(phantom):
    settings = QUICK | {"key_frames.spacing": 0.1, "key_frames.most": 10}
    sparse = evm_platform.index([*phantom.diagnostic] * 3, settings=settings)
    marked = evm_platform.mark(sparse, [Mark(site="a", frame=150)], source=[*phantom.diagnostic] * 3)
    added = marked.key_frames.keys() - sparse.key_frames.keys()
    assert len(added) > 20
    assert 50 <= min(added) <= max(added) <= 250
    assert evm_platform.mark(marked, [Mark(site="a", frame=150)]).key_frames.keys() == marked.key_frames.keys()


def test_a_linked_baseline_is_held_to_the_original_patient_too(baseline):
    def born(year):
        return Identity(patient=Patient(id="1", birth_date=f"{year}0101"))

    linked = replace(
        baseline, identity=Identity().with_patient_id("1"), original=replace(baseline, identity=born(1950))
    )
    assert linked.admit(born(1950)) == born(1950)
    with pytest.raises(EvmError, match="two birth dates"):
        linked.admit(born(1970))
