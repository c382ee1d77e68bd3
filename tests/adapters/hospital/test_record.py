"""Sites for life, and decisions that last."""

import pytest

from evm_adapters.hospital.workspace.adding import add_examination
from evm_adapters.hospital.workspace.computed.runs import MORE_SITES, OTHER_VIEWS
from evm_adapters.hospital.workspace.corrections.filing import plan_filing, typed_date
from evm_adapters.hospital.workspace.listing import find_patients, needing_attention
from evm_adapters.sources.stored.clip import VideoClip
from evm_platform import EvmError
from evm_platform.examination.identity import Identity, Patient
from evm_platform.pipeline.mark.marks import Mark
from tests.adapters.hospital.studies import (
    CLIP_FRAMES,
    PATIENT,
    changed,
    copy_of_video,
    decide_all,
    deliver,
    loaded,
    looked_for,
    report_of,
    settle,
    verdicts_in,
)
from tests.dicom_checks import items

FIRST, SECOND, THIRD, FOURTH = 1, 2, 3, 4
RECORD = 1
BOTH = {"site-1", "site-2"}


@pytest.fixture
def follow_up(studies, tmp_path):
    """The later study's objects again, as a study of another year."""
    return lambda year: [changed(path, tmp_path, year, StudyDate=f"{year}0101") for path in studies.later]


@pytest.fixture
def add_video(marked, studies, tmp_path):
    def add(date):
        video = copy_of_video(studies.later_video, tmp_path)
        return add_examination(marked, video, "tester", Identity(patient=PATIENT), when=date and typed_date(date))

    return add


def nudge(workspace, number):
    first, *others = workspace.marks.get(number)
    workspace.marks.set(number, [first.model_copy(update={"x": first.x + 2}), *others], "tester")


def test_a_verdict_in_the_second_leaves_the_reviewed_third_standing(marked, studies, follow_up):
    settle(marked, *follow_up(2026), *follow_up(2027))
    decide_all(marked, THIRD)
    clip = copy_of_video(studies.later_video, marked.files.incoming)
    kept = marked.clips.keep(THIRD, studies.sites["site-1"], clip, "tester")
    settle(marked)
    before = marked.runs.get(THIRD)
    decide_all(marked, SECOND, site="site-2")
    settle(marked)

    after = marked.runs.get(THIRD)
    assert (after.id, after.result, after.outdated) == (before.id, before.result, OTHER_VIEWS)
    marked.runs.request(THIRD, "tester")
    settle(marked)
    assert [run.outdated for run in marked.runs.all(THIRD)] == ["", ""]
    assert marked.runs.get(THIRD).inputs.numberings.keys() == {FIRST, SECOND, THIRD}
    assert verdicts_in(marked, THIRD) == {"site-1": [True], "site-2": [True]}
    assert str(report_of(marked, THIRD)).count("'ACCEPTED'") == 2
    assert marked.clips.get(THIRD, studies.sites["site-1"]).path == kept and kept.exists()


def test_every_open_site_is_looked_for_wherever_and_whenever_it_was_marked(marked, follow_up):
    settle(marked, *follow_up(2026))
    decide_all(marked, SECOND, False, "site-2")
    marked.marks.set(SECOND, [Mark(site="new", frame=6, x=250, y=150)], "tester")
    marked.marks.set(FIRST, [*marked.marks.get(FIRST), Mark(site="further", frame=3, x=200, y=150)], "tester")
    settle(marked, *follow_up(2027))
    assert looked_for(marked, THIRD) == BOTH | {"new", "further"}
    assert "NOT-SOUGHT" not in str(report_of(marked, THIRD))
    assert (looked_for(marked, SECOND), marked.runs.get(SECOND).outdated) == (BOTH, MORE_SITES)
    assert needing_attention(marked) == {RECORD}


def test_a_run_that_nobody_has_touched_follows_the_marks(marked, studies):
    settle(marked, *studies.later)
    marked.marks.set(FIRST, marked.marks.get(FIRST)[:1], "tester")
    settle(marked)
    assert (looked_for(marked, SECOND), len(marked.runs.all(SECOND))) == ({"site-1"}, 1)
    marked.marks.set(FIRST, [], "tester")
    settle(marked)
    assert marked.runs.get(SECOND) is None
    assert not list(marked.files.of(SECOND).glob("runs/*"))


def test_a_sent_run_stands_and_the_pacs_gets_nothing_unasked(orthanc, main_pacs, open_workspace, studies):
    workspace = open_workspace(main_pacs)
    settle(workspace, *studies.earlier, studies.marks, *studies.later)
    decide_all(workspace, SECOND)
    workspace.outbox.send(SECOND, "main", "tester")
    settle(workspace)
    nudge(workspace, FIRST)
    settle(workspace)
    assert verdicts_in(workspace, SECOND) == {"site-1": [True], "site-2": [True]}
    assert workspace.runs.get(SECOND).outdated == OTHER_VIEWS
    (held,) = orthanc.instances(Modality="SR")
    assert workspace.reports.current(SECOND).uid == held.SOPInstanceUID


def test_during_an_outage_each_pacs_waits_for_the_report_that_was_shown(orthanc, open_workspace, studies):
    pacs = {"dimse": {"url": orthanc.url}, "web": {"url": orthanc.web_url}, "third": {"url": orthanc.url}}
    workspace = open_workspace(pacs, retry_seconds=900)
    settle(workspace, *studies.earlier, studies.marks, *studies.later)
    orthanc.stop()
    decide_all(workspace, SECOND)
    settle(workspace)
    for name in pacs:
        workspace.outbox.send(SECOND, name, "tester")
        settle(workspace)
    assert {job.destination for job in workspace.jobs.unfinished() if job.problem} == set(pacs)
    decide_all(workspace, SECOND, False, "site-1")
    assert workspace.outbox.cancel(SECOND, "tester", "third") == ["third"]
    orthanc.start()
    workspace.jobs.retry()
    settle(workspace)
    (held,) = orthanc.instances(Modality="SR")
    assert studies.sites_found(held) == BOTH and "PredecessorDocumentsSequence" not in held
    sent, draft = workspace.reports.all(SECOND)
    assert (set(sent.deliveries), draft.predecessor_uid, draft.up_to_date) == ({"dimse", "web"}, sent.uid, True)


def test_a_report_whose_sending_was_cut_off_is_no_predecessor(orthanc, open_workspace, studies):
    workspace = open_workspace({"main": {"url": orthanc.url}})
    settle(workspace, *studies.earlier, studies.marks, *studies.later)
    workspace.outbox.offer(workspace.reports.current(SECOND), "main")
    decide_all(workspace, SECOND)
    workspace.outbox.send(SECOND, "main", "tester")
    settle(workspace)
    (held,) = orthanc.instances(Modality="SR")
    assert "ACCEPTED" in str(held) and "PredecessorDocumentsSequence" not in held


def test_a_closed_site_is_not_looked_for_until_it_is_reopened(marked, studies, follow_up):
    settle(marked, *follow_up(2026))
    with pytest.raises(EvmError, match="Say why"):
        marked.sites.close(RECORD, studies.sites["site-1"], " ", "tester")
    marked.sites.close(RECORD, studies.sites["site-1"], "resected", "tester")
    settle(marked, *follow_up(2027))
    assert (looked_for(marked, SECOND), verdicts_in(marked, THIRD).keys()) == (BOTH, {"site-2"})
    marked.sites.reopen(RECORD, studies.sites["site-1"], "tester")
    settle(marked)
    assert looked_for(marked, THIRD) == BOTH


def test_joined_sites_are_one_with_the_views_of_both_and_can_be_separated(marked, studies, follow_up):
    settle(marked, *follow_up(2026))
    (again,) = marked.marks.set(SECOND, [Mark(site="again", frame=2, x=250, y=150)], "tester")
    marked.sites.join(RECORD, again.tracking_uid, studies.sites["site-1"], "tester")
    marked.marks.set(SECOND, marked.marks.get(SECOND), "tester")
    settle(marked, *follow_up(2027))
    sites = loaded(marked, THIRD).baseline.sites
    assert {site.name: len(site.marks) for site in sites} == {"site-1": 2, "site-2": 1}
    marked.sites.separate(RECORD, again.tracking_uid, "tester")
    settle(marked)
    assert (marked.marks.get(SECOND), looked_for(marked, THIRD)) == ([again], BOTH | {"again"})


def test_the_date_orders_examinations_and_can_be_changed(marked, add_video):
    old, undated = add_video("2020-05-01"), add_video(None)
    marked.marks.set(old, [Mark(site="old", frame=1)], "tester")
    settle(marked)
    assert (looked_for(marked, old), looked_for(marked, FIRST)) == (None, {"old"})
    assert not marked.examinations.get(undated).dated and needing_attention(marked) == {RECORD}
    marked.corrections.refile(plan_filing(marked, old, when=typed_date("2025-05-01")), "tester")
    settle(marked)
    assert (looked_for(marked, old), looked_for(marked, FIRST)) == (BOTH, None)
    assert report_of(marked, old).StudyDate == "20250501"


@pytest.mark.parametrize("text", ["03/04/2025", "2025-13-01", "2999-01-01", "0025-01-01"])
def test_a_doubtful_date_is_refused(text):
    with pytest.raises(EvmError, match="The date"):
        typed_date(text)


def test_a_link_is_used_for_a_second_run_of_the_same_day_and_lasts(marked, studies, add_video):
    first_run = add_video("2026-01-01")
    settle(marked)
    uid, baseline = studies.sites["site-2"], marked.baselines.load(first_run)
    segment = baseline.segment_of(next(iter(baseline.key_frames)))
    marked.linking.set(first_run, {uid: segment}, "tester")
    decide_all(marked, first_run, site="site-1")
    marked.sites.rename(RECORD, uid, "renamed", "tester")
    nudge(marked, FIRST)
    second_run = add_video("2026-01-01")
    settle(marked)

    def frames_from_first_run():
        used = loaded(marked, second_run).baseline
        (site,) = (each for each in used.sites if each.name == "renamed")
        return [spot.frame - 2 * CLIP_FRAMES for spot in site.marks if spot.frame > 2 * CLIP_FRAMES]

    assert marked.links.segments(first_run, baseline) == {uid: segment}
    assert {baseline.segment_of(frame) for frame in frames_from_first_run()} == {segment}
    marked.marks.set(first_run, [Mark(site="renamed", frame=3, x=200, y=150)], "tester")
    settle(marked)
    assert frames_from_first_run() == [3]
    marked.marks.set(first_run, [], "tester")
    marked.linking.set(first_run, {uid: None}, "tester")
    settle(marked)
    assert frames_from_first_run() == []


def test_the_same_file_is_not_added_twice(marked, studies):
    number = add_examination(marked, studies.later_video, "tester", Identity(patient=PATIENT))
    with pytest.raises(EvmError, match=f"Already added, as examination {number}"):
        add_examination(marked, studies.later_video, "tester", Identity(patient=Patient(id="OTHER")))
    with pytest.raises(EvmError, match=f"Already added, as examination {FIRST}"):
        add_examination(marked, studies.earlier[0], "tester")
    assert len(marked.examinations.all()) == 2


@pytest.fixture
def break_clip(monkeypatch):
    """Has files with some content fail after their first frame, as damage in the middle does."""
    read, broken = VideoClip.read, set()

    def failing(clip, start=1):
        for count, frame in enumerate(read(clip, start)):
            if count and clip.path.read_bytes() in broken:
                raise EvmError(f"{clip.path} is damaged.")
            yield frame

    monkeypatch.setattr(VideoClip, "read", failing)
    return lambda path: broken.add(path.read_bytes()) or path


def test_a_damaged_video_is_set_aside_holds_nothing_up_and_can_be_removed(marked, studies, break_clip, follow_up):
    video = break_clip(studies.later_video)
    number = add_examination(marked, video, "tester", Identity(patient=PATIENT), when=typed_date("2025-06-01"))
    marked.marks.set(number, [Mark(site="lost", frame=1)], "tester")
    settle(marked, *follow_up(2026))
    (problem,) = marked.examinations.get(number).problems
    assert problem.endswith("set aside: It is damaged.")
    assert (looked_for(marked, THIRD), "lost" in verdicts_in(marked, THIRD)) == (BOTH, True)
    marked.corrections.remove_object(marked.examinations.get(number).objects[0].id, "tester")
    settle(marked)
    assert not marked.files.of(number).exists()
    assert (verdicts_in(marked, THIRD).keys(), needing_attention(marked)) == (BOTH, set())


def test_a_study_goes_on_without_its_one_bad_clip(marked, studies, break_clip):
    settle(marked, break_clip(studies.later[0]), studies.later[1])
    (bad,) = (each for each in marked.examinations.get(SECOND).objects if each.troubled)
    assert studies.sites_found(report_of(marked, SECOND)) == {"site-2"}
    decide_all(marked, SECOND)
    run = marked.runs.get(SECOND)
    marked.corrections.remove_object(bad.id, "tester")
    settle(marked)
    assert (marked.examinations.get(SECOND).problems, marked.runs.get(SECOND)) == ([], run)


def test_a_mark_that_cannot_be_used_holds_no_other_site_up(marked, studies):
    unusable = [Mark(site="beyond", frame=999), Mark(site="outside", frame=1, x=2, y=2)]
    marked.marks.set(FIRST, marked.marks.get(FIRST) + unusable, "tester")
    settle(marked, *studies.later)
    assert [problem.split()[0] for problem in marked.examinations.get(FIRST).problems] == ["'beyond'", "'outside'"]
    assert studies.sites_found(report_of(marked, SECOND)) == BOTH
    statuses = [item.ConceptCodeSequence[0].CodeValue for item in items(report_of(marked, SECOND), "Site status")]
    assert statuses.count("NOT-SOUGHT") == 2


def test_patients_are_found_as_people_type_their_names(workspace, studies, tmp_path):
    names = ["Müller^Jürgen", "Sørensen^Åse", "Mueller^Anna", ""]
    for at, name in enumerate(names):
        identity = {"PatientID": name and f"P{at}", "PatientName": name, "AccessionNumber": f"ACC{at}"}
        deliver(workspace, changed(studies.later[0], tmp_path, at + 1, **identity))
    found = {words: find_patients(workspace, words) for words in ("muller", "MUELLER", "sorensen, ase", "acc3", "unid")}
    assert list(found.values()) == [[1], [3, 1], [2], [4], [4]]
    assert needing_attention(workspace) == {4}


def test_the_report_follows_when_a_site_with_a_verdict_is_separated(marked, studies):
    settle(marked, *studies.later)
    decide_all(marked, SECOND, False, "site-2")
    marked.sites.join(RECORD, studies.sites["site-2"], studies.sites["site-1"], "tester")
    marked.runs.request(SECOND, "tester")
    settle(marked)
    marked.sites.separate(RECORD, studies.sites["site-2"], "tester")
    settle(marked)
    assert marked.reports.current(SECOND)
