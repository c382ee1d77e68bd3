"""A finding belongs to its examination, and what was entered is superseded and never overwritten."""

import pytest

from evm_adapters.dicom.marks import write_marks_report
from evm_adapters.hospital.workspace.corrections.filing import plan_filing, typed_patient
from evm_adapters.hospital.workspace.record.errors import ConflictError
from evm_adapters.hospital.workspace.record.surveillance import outstanding
from evm_platform import EvmError, index
from evm_platform.details.model import latest
from evm_platform.details.wording import caption
from evm_platform.pipeline.mark.marks import Mark
from tests.adapters.hospital.studies import changed, copy_of_video, decide_all, report_of, settle, sign_report
from tests.dicom_checks import assert_valid, items
from tests.pdfs import text_of

FIRST, SECOND = 1, 2
RECORD = 1
BY = "tester"
HGD, LGD, IM = "high-grade dysplasia", "low-grade dysplasia", "intestinal metaplasia"


@pytest.fixture
def reviewed(marked, studies):
    settle(marked, *studies.later)
    decide_all(marked, SECOND)
    return marked


def shown(workspace, patient):
    """The histology of each site on the patient's screen, by the site's number."""
    record = workspace.records.get(patient)
    return {site.number: [each.histology for each in record.histories()[site.uid]] for site in record.sites}


def due(workspace, patient):
    return [str(each.due) for each in outstanding(workspace.records.get(patient))]


def move(workspace, examination, to):
    workspace.corrections.refile(plan_filing(workspace, examination, to), BY)
    return workspace.examinations.get(examination).patient


def restore(workspace, words):
    (version,) = (each for each in workspace.superseded.of_patient(RECORD) if words in each.words)
    workspace.superseded.restore(RECORD, version.kind, version.id, BY)


def test_findings_and_dates_go_with_their_examination_and_outlast_the_old_patient(reviewed, studies):
    reviewed.findings.change(SECOND, studies.sites["site-2"], {"histology": "HGD", "next_surveillance": "3 months"}, BY)
    other = move(reviewed, SECOND, typed_patient("OTHER"))
    assert (shown(reviewed, RECORD), due(reviewed, RECORD)) == ({1: [], 2: []}, [])
    reviewed.corrections.erase(RECORD, BY)
    settle(reviewed)
    assert shown(reviewed, other) == {1: [], 2: [HGD]}
    assert reviewed.patients.due() == {other: "2026-04-01"}
    assert [each.ConceptCodeSequence[0].CodeValue for each in items(report_of(reviewed, SECOND), "Pathology")] == [
        "HGD"
    ]


@pytest.mark.parametrize("how", ["move", "remove"])
def test_a_finding_stays_when_the_first_examination_goes(marked, studies, how):
    settle(marked, *studies.later)
    found = {"histology": "adenocarcinoma", "next_surveillance": "2026-02-01"}
    marked.findings.change(SECOND, studies.sites["site-2"], found, BY)
    move(marked, FIRST, typed_patient("OTHER")) if how == "move" else marked.corrections.remove(FIRST, BY)
    settle(marked)
    assert (shown(marked, RECORD), marked.patients.due()) == ({2: ["adenocarcinoma"]}, {RECORD: "2026-02-01"})
    assert_valid(marked.reports.current(SECOND).folder / "report.dcm")


@pytest.mark.parametrize("examination", [FIRST, SECOND])
def test_a_move_that_is_undone_leaves_the_sites_as_they_were(reviewed, studies, examination):
    reviewed.findings.change(examination, studies.sites["site-1"], {"histology": "LGD"}, BY)
    before = reviewed.sites.of_patient(RECORD)
    move(reviewed, examination, typed_patient("OTHER"))
    move(reviewed, examination, RECORD)
    settle(reviewed)
    assert (reviewed.sites.of_patient(RECORD), shown(reviewed, RECORD)) == (before, {1: [LGD], 2: []})
    assert [visit.accepted for site in reviewed.runs.get(SECOND).result.sites for visit in site.visits] == [True, True]


@pytest.mark.parametrize("worse_is_kept", [True, False])
def test_joined_sites_show_both_specimens_the_worse_grade_and_the_earlier_date(reviewed, studies, worse_is_kept):
    mild, severe = studies.sites.values()
    reviewed.findings.change(SECOND, mild, {"specimen": "B1", "histology": "IM", "next_surveillance": "3 years"}, BY)
    reviewed.findings.change(
        SECOND, severe, {"specimen": "B2", "histology": "HGD", "next_surveillance": "3 months"}, BY
    )
    joined, kept = (mild, severe) if worse_is_kept else (severe, mild)
    reviewed.sites.join(RECORD, joined, kept, BY)
    history = reviewed.records.get(RECORD).histories()[kept]
    assert (latest(history).histology, due(reviewed, RECORD)) == (HGD, ["2026-04-01"])
    assert caption(history).startswith(f"{HGD} and {IM}")
    settle(reviewed)
    report = report_of(reviewed, SECOND)
    assert {item.UID for item in items(report, "Tracking Unique Identifier")} == {kept}
    assert [each.ConceptCodeSequence[0].CodeValue for each in items(report, "Pathology")] == ["HGD", "IM"]
    assert_valid(reviewed.reports.current(SECOND).folder / "report.dcm")

    reviewed.findings.change(SECOND, kept, {"note": "flat"}, BY)
    reviewed.sites.separate(RECORD, joined, BY)
    assert shown(reviewed, RECORD) == {1: [IM], 2: [HGD]}


def test_a_site_may_have_several_specimens(marked, studies):
    uid = studies.sites["site-1"]
    marked.findings.change(FIRST, uid, {"specimen": "B1", "histology": "HGD"}, BY)
    for _ in range(2):
        marked.findings.add(FIRST, uid, {"specimen": "B2"}, BY)
    second = marked.findings.of_examination(FIRST)[-1]
    marked.findings.change(FIRST, uid, {"histology": "IM"}, BY, number=second.number)
    assert shown(marked, RECORD)[1] == [HGD, IM]


def test_whatever_is_deleted_or_changed_can_be_restored(reviewed, studies):
    one, two = studies.sites.values()
    marks, verdicts = reviewed.marks.get(FIRST), reviewed.runs.get(SECOND).result.sites[0].visits
    reviewed.findings.change(FIRST, two, {"histology": "HGD"}, BY)
    reviewed.extents.change(FIRST, {"prague": "C1M2"}, BY)
    clip = reviewed.clips.keep(FIRST, one, copy_of_video(studies.later_video, reviewed.files.incoming), BY)

    reviewed.marks.set(FIRST, marks[:1], BY)
    assert shown(reviewed, RECORD)[2] == [HGD]
    reviewed.findings.change(FIRST, two, {"histology": ""}, BY)
    reviewed.extents.change(FIRST, {"prague": "C3M4"}, BY)
    reviewed.clips.remove(FIRST, one, BY)
    decide_all(reviewed, SECOND, False, "site-1")
    reviewed.sites.rename(RECORD, one, "slip", BY)
    settle(reviewed)

    for words in ("Marked in frame 5", HGD, "C1M2", "Endomicroscopy", "Accepted in frame", "Named 'site-1'"):
        restore(reviewed, words)
    assert (reviewed.marks.get(FIRST), shown(reviewed, RECORD)[2]) == (marks, [HGD])
    assert (reviewed.extents.get(FIRST).prague, reviewed.clips.get(FIRST, one).path.exists()) == ("C1M2", True)
    assert (reviewed.clips.get(FIRST, one).path, reviewed.runs.get(SECOND).result.sites[0].visits) == (clip, verdicts)
    displaced = {each.words for each in reviewed.superseded.of_patient(RECORD)}
    assert displaced == {"Prague C3M4", f"Rejected in frame {verdicts[0].best_frame}", "Named 'slip'"}


def test_a_persons_mark_stands_over_any_report_of_marks(marked, studies, tmp_path):
    first, second = marked.marks.get(FIRST)
    moved = first.model_copy(update={"x": first.x + 9})
    marked.marks.set(FIRST, [moved], BY)
    for day in ("20000101", "20990101"):
        settle(marked, changed(studies.marks, tmp_path, SOPInstanceUID=f"1.2.{day}", ContentDate=day))
        assert marked.marks.get(FIRST) == [moved]
    assert not marked.examinations.get(FIRST).problems
    version = next(each for each in marked.superseded.of_patient(RECORD) if each.site == second.site)
    marked.superseded.restore(RECORD, version.kind, version.id, BY)
    assert marked.marks.get(FIRST) == [moved, second]


def test_another_histology_in_a_report_is_shown_beside_a_persons(marked, studies, tmp_path, host):
    marked.findings.change(FIRST, studies.sites["site-1"], {"histology": "IM", "clock": 4}, BY)
    mark = marked.marks.get(FIRST)[0].model_copy(update={"histology": HGD, "clock": 5, "size_mm": 8})
    baseline = index(studies.earlier[0].parent, [mark], method=studies.method, host=host)
    for name in ("once.dcm", "again.dcm"):
        write_marks_report(baseline, tmp_path / name, host)
        settle(marked, tmp_path / name)
        found = [each.details.known for each in marked.findings.of_examination(FIRST)]
        assert found == [{"clock": 4, "size_mm": 8, "histology": IM}, {"histology": HGD}]


def test_the_second_of_two_who_edit_one_field_is_told(marked, studies):
    uid = studies.sites["site-1"]
    marked.findings.change(FIRST, uid, {"histology": "HGD"}, "one", before={"histology": ""})
    marked.findings.change(FIRST, uid, {"clock": "4"}, "other", before={"clock": ""})
    marked.findings.change(FIRST, uid, {"histology": "hgd"}, "other", before={"histology": ""})
    with pytest.raises(ConflictError, match=f"someone has meanwhile entered '{HGD}'") as refused:
        marked.findings.change(FIRST, uid, {"histology": "IM"}, "other", before={"histology": ""})
    assert (refused.value.field, shown(marked, RECORD)[1]) == ("histology", [HGD])
    marked.sites.rename(RECORD, uid, "tongue", "one", before="site-1")
    with pytest.raises(ConflictError, match="named it 'tongue'"):
        marked.sites.rename(RECORD, uid, "island", "other", before="site-1")


def test_a_site_has_one_number_for_life(marked, studies):
    marks = marked.marks.get(FIRST)
    marked.marks.set(FIRST, [*marks, Mark(site="third", frame=2, x=200, y=150)], BY)
    marked.sites.close(RECORD, studies.sites["site-1"], "resected", BY)
    settle(marked, *studies.later)
    text = text_of((marked.reports.current(SECOND).folder / "report.pdf").read_bytes())
    assert "2 site-2" in text and "3 third" in text and "site-1" not in text
    marked.marks.set(FIRST, marks, BY)
    assert marked.sites.next_name(RECORD) == "Site 4"


def test_a_new_report_has_the_names_of_the_record(reviewed, studies):
    one, two = studies.sites.values()
    reviewed.findings.change(SECOND, two, {"histology": "HGD"}, BY)
    for uid, name in ((one, "swap"), (two, "site-1"), (one, "site-2")):
        reviewed.sites.rename(RECORD, uid, name, BY)
    settle(reviewed)
    groups = items(report_of(reviewed, SECOND), "Measurement Group")
    diagnosed = [group for group in groups if items(group, "Pathology")]
    assert [items(group, "Tracking Identifier")[0].TextValue for group in diagnosed] == ["site-1"]
    folder, first = reviewed.reports.current(SECOND).folder, reviewed.runs.get(SECOND).result.sites[0]
    assert (first.name, reviewed.runs.get(SECOND).outdated) == ("site-2", "")
    assert f"{first.visits[0].best_frame},site-2,{first.visits[0].x}" in (folder / "sightings.csv").read_text()


def test_an_accepted_visit_is_to_be_checked_once_its_earlier_point_has_moved(reviewed):
    first, second = marks = reviewed.marks.get(FIRST)
    assert not reviewed.verdicts.to_check(SECOND)
    reviewed.marks.set(FIRST, [first.model_copy(update={"x": first.x + 30}), second], BY)
    assert reviewed.verdicts.to_check(SECOND) == {reviewed.verdicts.get(SECOND)[0].id}
    reviewed.marks.set(FIRST, marks, BY)
    decide_all(reviewed, SECOND, None)
    decide_all(reviewed, SECOND)
    assert not reviewed.verdicts.to_check(SECOND)


def test_a_result_is_not_entered_under_a_specimen_number_that_has_changed(marked, studies):
    uid = studies.sites["site-1"]
    marked.findings.change(FIRST, uid, {"specimen": "B2"}, "other")
    with pytest.raises(EvmError, match="meanwhile entered 'B2'"):
        marked.findings.change(FIRST, uid, {"histology": "IMC"}, BY, {"histology": "", "specimen": "B1"})


def test_an_earlier_finding_says_all_that_restoring_it_would_change(marked, studies):
    for values in {"size_mm": "7", "clock": "3"}, {"size_mm": "70", "histology": "HGD"}:
        marked.findings.change(FIRST, studies.sites["site-1"], values, BY)
    (version,) = marked.superseded.of_patient(RECORD)
    assert version.words == f"Size: 7 mm (now 70 mm); Histology: empty (now {HGD})"


def test_a_name_and_a_closure_from_the_other_patient_can_be_restored_after_a_move_back(reviewed):
    move(reviewed, SECOND, typed_patient("OTHER"))
    there = reviewed.sites.of_patient(2)[0]
    reviewed.sites.rename(2, there.uid, "nodule", BY)
    reviewed.sites.close(2, there.uid, "ablated", BY)
    said = reviewed.corrections.refile(plan_filing(reviewed, SECOND, RECORD), BY)
    assert "That site is open, though 'nodule' was closed: ablated." in said
    assert {"Named 'nodule'", "Closed: ablated"} <= {each.words for each in reviewed.superseded.of_patient(RECORD)}


def test_the_patient_who_is_kept_stays_and_a_corrected_name_reaches_every_report(reviewed):
    move(reviewed, FIRST, typed_patient("B-2", "Other, Bea"))
    said = reviewed.corrections.merge(RECORD, 2, BY)
    assert reviewed.patients.get(2).main.id == reviewed.examinations.get(FIRST).identity.patient.id == "B-2"
    assert any("examination 2 stay under the ID TEST-1" in each for each in said)
    reviewed.corrections.merge(2, typed_patient("B-2", "Other, Beatrice"), BY)
    assert {each.identity.patient.name for each in reviewed.examinations.all()} == {"Other^Beatrice"}


def test_the_report_hides_no_earlier_date_and_no_ungraded_specimen(marked, studies):
    uid = studies.sites["site-2"]
    marked.findings.change(FIRST, None, {"next_surveillance": "3 years"}, BY)
    marked.findings.change(FIRST, uid, {"histology": "HGD", "organ": "oesophagus", "distance_cm": 35}, BY)
    marked.findings.add(FIRST, uid, {"histology": "invasive carcinoma pT1b", "next_surveillance": "2 weeks"}, BY)
    settle(marked)
    text = text_of((marked.reports.current(FIRST).folder / "report.pdf").read_bytes())
    assert "2025-01-15 for site 2; 2028-01-01 for the patient" in text and "2 HGD *" in text


def test_a_site_keeps_the_uid_under_which_it_was_signed_while_its_first_mark_was_away(reviewed):
    move(reviewed, FIRST, typed_patient("OTHER"))
    signed, uids = sign_report(reviewed, SECOND), [site.uid for site in reviewed.sites.of_patient(RECORD)]
    move(reviewed, FIRST, RECORD)
    assert [site.uid for site in reviewed.sites.of_patient(RECORD)] == uids
    assert [each.uid for each in reviewed.reports.all(SECOND)] == [signed.uid]
