"""When examinations took place, and when the next is due."""

import time
from datetime import date, timedelta

import pytest

from evm_adapters.hospital.workspace.adding import add_examination, live_examination
from evm_adapters.hospital.workspace.corrections.filing import plan_filing, typed_date
from evm_adapters.hospital.workspace.listing import needing_attention
from evm_adapters.hospital.workspace.record.surveillance import lapsed
from evm_platform.examination.identity import Identity, Study
from tests.adapters.hospital.studies import PATIENT, changed, copy_of_video, settle

FIRST, SECOND = 1, 2
RECORD = 1
BY = "tester"


@pytest.fixture
def examine(marked, studies, tmp_path):
    def added(when, **study):
        video, identity = copy_of_video(studies.later_video, tmp_path), Identity(patient=PATIENT, study=Study(**study))
        return add_examination(marked, video, BY, identity, when=typed_date(when))

    return added


def redate(workspace, examination, when):
    workspace.corrections.refile(plan_filing(workspace, examination, when=typed_date(when)), BY)


def looked_for_live(workspace):
    """The names, and each examination's doubt about its date."""
    with live_examination(workspace, Identity(patient=PATIENT), BY) as (number, _):
        sought = workspace.history.before(number)
        names = {sought.names[uid] for uid in sought.inputs.looked_for}
        return names, [each.doubt for each in sought.record.examinations]


def test_an_interval_follows_the_examinations_date(marked, studies):
    marked.findings.change(FIRST, studies.sites["site-1"], {"next_surveillance": "in 6 mo"}, BY)
    assert marked.patients.due() == {RECORD: "2025-07-01"}
    redate(marked, FIRST, "2026-08-31")
    assert marked.patients.due() == {RECORD: "2027-02-28"}
    assert marked.findings.of_examination(FIRST)[0].typed == {"next_surveillance": "6 months"}


@pytest.mark.parametrize("site", ["site-1", None], ids=["a site's", "the patient's"])
def test_an_examination_near_the_date_settles_it_and_an_early_one_does_not(marked, studies, examine, site):
    marked.findings.change(FIRST, studies.sites.get(site), {"next_surveillance": "1 year"}, BY)
    examine("2025-02-01")
    assert marked.patients.due() == {RECORD: "2026-01-01"}
    on_time = examine("2025-12-25")
    assert marked.patients.due() == {RECORD: ""}
    assert [each.settled_by.id for each in lapsed(marked.records.get(RECORD))] == [on_time]
    marked.findings.change(on_time, None, {"next_surveillance": "3 years"}, BY)
    assert marked.patients.due() == {RECORD: "2028-12-25"}


def test_an_examination_of_another_region_settles_nothing(marked, examine):
    gastroscopy = examine("2025-03-01", body_part="ESOPHAGUS")
    marked.findings.change(gastroscopy, None, {"next_surveillance": "6 months"}, BY)
    examine("2025-09-01", body_part="COLON")
    assert marked.patients.due() == {RECORD: "2025-09-01"}


def test_closing_the_only_dated_site_keeps_the_patient_due(marked, studies, examine):
    marked.findings.change(FIRST, studies.sites["site-1"], {"next_surveillance": "1 year"}, BY)
    marked.sites.close(RECORD, studies.sites["site-1"], "resected", BY)
    assert marked.patients.due() == {RECORD: "2026-01-01"}
    marked.findings.change(examine("2025-02-01"), None, {"next_surveillance": "2 years"}, BY)
    assert marked.patients.due() == {RECORD: "2027-02-01"}


def test_a_study_of_next_year_is_looked_for_live_and_its_date_is_questioned(workspace, studies, tmp_path):
    day = f"{date.today() + timedelta(400):%Y%m%d}"
    settle(workspace, *(changed(each, tmp_path, StudyDate=day) for each in (*studies.earlier, studies.marks)))
    assert looked_for_live(workspace) == (set(studies.sites), ["future", ""])
    assert "lies in the future" in workspace.examinations.get(FIRST).problems[0]
    assert needing_attention(workspace) == {RECORD}
    redate(workspace, FIRST, "2025-01-01")
    assert needing_attention(workspace) == set()


def test_with_a_wrong_clock_live_looks_for_all_and_the_date_is_questioned(marked, studies, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 10**9)
    assert looked_for_live(marked) == (set(studies.sites), ["future", "past"])


def test_jobs_run_after_the_clock_is_set_back(workspace, studies, monkeypatch):
    add_examination(workspace, studies.later_video, BY)
    an_hour_ago = time.time() - 3600
    monkeypatch.setattr(time, "time", lambda: an_hour_ago)
    settle(workspace)
    assert workspace.examinations.get(FIRST).state == "ready"


def test_two_runs_under_one_accession_number_keep_their_typed_times(marked, examine):
    order = {"uid": "1.2.3", "accession": "A7", "date": "20260301", "time": "0800"}
    second_run, first_run = examine("2026-03-01T11:00", **order), examine("2026-03-01T09:30", **order)
    times = [(each.id, each.took_place) for each in marked.examinations.of_patient(RECORD)[1:]]
    assert times == [(first_run, "20260301093000"), (second_run, "20260301110000")]


def test_each_open_site_whose_date_was_settled_needs_another(marked, studies, examine):
    for uid, interval in zip(studies.sites.values(), ("3 months", "3 years"), strict=True):
        marked.findings.change(FIRST, uid, {"next_surveillance": interval}, BY)
    examine("2025-04-01")
    assert [each.site.name for each in lapsed(marked.records.get(RECORD))] == ["site-1"]
    examine("2026-01-01")
    marked.findings.change(FIRST, studies.sites["site-2"], {"next_surveillance": "1 year"}, BY)
    assert [each.site.name for each in lapsed(marked.records.get(RECORD))] == ["site-1", "site-2"]


def test_a_new_date_after_the_next_surveillance_is_questioned(marked):
    marked.findings.change(FIRST, None, {"next_surveillance": "2025-06-01"}, BY)
    said = marked.corrections.refile(plan_filing(marked, FIRST, when=typed_date("2025-08-01")), BY)
    assert any("2025-06-01, then lies before it" in each for each in said)
