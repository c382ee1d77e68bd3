"""The patient's record in a browser: sites through time, corrections, and who an examination is of."""

import re

import pytest
from playwright.sync_api import expect

from evm_adapters.hospital.workspace.adding import add_examination
from evm_platform.examination.identity import Identity
from evm_platform.pipeline.mark.marks import Mark
from tests.adapters.hospital.studies import (
    NAME,
    PATIENT,
    changed,
    copy_of_video,
    decide_all,
    deliver,
    looked_for,
    rejected_uids,
    settle,
)
from tests.adapters.hospital.workstation.rig import browsing, button, go_to, idle, served

pytestmark = pytest.mark.slow


def test_sites_are_shown_through_time_and_are_closed_reopened_and_joined(workspace, earlier, easy_studies, tmp_path):
    settle(workspace)
    add_examination(workspace, easy_studies.later[0].parent, "test")
    settle(workspace)
    decide_all(workspace, 2, site="site-1")
    workspace.marks.set(2, [Mark(site="<i>again", frame=6, x=250, y=150)], "test")
    add_examination(workspace, changed(easy_studies.later[0], tmp_path, "third", StudyDate="20261201"), "test")
    settle(workspace)
    with served(workspace) as address, browsing(address) as page:
        expect(page.locator(".examination")).to_have_count(3)
        page.get_by_role("link", name="Sites and history").click()
        rows = page.locator(".history tbody tr")
        expect(page.locator(".history thead th")).to_contain_text(["1 Jan 2025", "1 Jan 2026", "1 Dec 2026"])
        expect(rows.nth(0).locator(".badge")).to_contain_text(["Marked", "Seen, accepted", "Seen, to decide"])
        expect(rows.nth(1).locator(".badge")).to_contain_text(["Marked", "Seen, to decide", "Not seen"])
        expect(rows.nth(0).locator(".marker")).to_have_count(3)

        button(page, "Close site-1").click()
        page.get_by_label("Reason").fill("resected")
        page.keyboard.press("Enter")
        expect(rows.last).to_contain_text("Closed: resected")
        button(page, "Join <i>again").click()
        page.get_by_label("It is the same spot as").select_option(label="site-2")
        button(page, "Join the two").click()
        expect(rows).to_have_count(2)
        expect(rows.first.locator(".badge").nth(1)).to_contain_text("Marked")
        idle(workspace)
        assert looked_for(workspace, 3) == {"site-1", "site-2"}
        button(page, "Reopen site-1").click()
        button(page, "Separate <i>again").click()
        expect(rows).to_have_count(3)
        expect(page.get_by_text("Closed: resected")).to_have_count(0)

        page.set_viewport_size({"width": 800, "height": 600})
        go_to(page, "finish/3")
        expect(page.locator(".visit").first).to_be_visible()
        assert page.locator("header").bounding_box()["height"] < 600 / 4


def test_a_typed_id_shows_the_name_first_and_a_misfiled_video_is_moved(
    orthanc, open_workspace, earlier, easy_studies, tmp_path
):
    workspace = open_workspace({"main": {"url": orthanc.web_url}})
    with served(workspace) as address, browsing(address) as page:
        button(page, "Add a file").click()
        page.get_by_label("Video, still or DICOM file").set_input_files(easy_studies.later_video)
        page.get_by_label("Patient ID").fill(PATIENT.id)
        page.get_by_label("Accession number").fill("A9")
        known = page.get_by_role("radio", name="Prüfling, Tëst")
        for missing in (lambda: page.get_by_label("Date of the examination").fill("2026-01-01"), known.check):
            button(page, "Add").click()
            assert len(workspace.examinations.all()) == 1
            missing()
        button(page, "Add").click()
        expect(page.locator("#problem")).to_contain_text("0.mp4 is added, as examination 2")
        idle(workspace)
        workspace.outbox.send(2, "main", "test")
        idle(workspace)
        sent = orthanc.instances(AccessionNumber="A9")
        assert {(str(each.PatientName), each.StudyDate) for each in sent} == {(NAME, "20260101")}

        go_to(page, "patient/1")
        page.locator("[data-examination='2']").get_by_role("button", name="Move to another patient").click()
        page.get_by_label("Patient ID").fill("TEST-2")
        page.get_by_label("Name", exact=True).fill("Müller, Jörg")
        button(page, "Next").click()
        expect(page.locator(".consequences")).to_contain_text("withdrawn from main with a rejection note")
        assert workspace.examinations.get(2).identity.patient.id == PATIENT.id
        button(page, "Move").click()
        expect(page.locator("#patient")).to_contain_text("Müller, Jörg")
        expect(page.get_by_text("was withdrawn with a rejection note")).to_be_visible()
        assert rejected_uids(orthanc.instances(Modality="KO")) == {each.SOPInstanceUID for each in sent}

        page.get_by_role("button", name="Date or accession number").click()
        page.get_by_label("Date of the examination").fill("2024-02-03")
        button(page, "Next").click()
        button(page, "Save").click()
        expect(page.locator(".examination strong")).to_have_text("3 Feb 2024")
        page.get_by_role("button", name="Erase this patient").click()
        button(page, "Erase for good").click()
        expect(page.locator(".patient h2")).to_have_text(["Prüfling, Tëst"])


def test_in_live_the_user_chooses_between_two_with_one_id(workspace, earlier, easy_studies, tmp_path):
    other = {"IssuerOfPatientID": "ELSEWHERE", "PatientName": "Other^Olga", "PatientBirthDate": "19600101"}
    add_examination(workspace, changed(easy_studies.later[0], tmp_path, "other", **other), "test")
    workspace.marks.set(2, [Mark(site="hers", frame=1)], "test")
    settle(workspace)
    with served(workspace) as address, browsing(address) as page:
        go_to(page, "live")
        page.get_by_label("Patient ID").fill(PATIENT.id)
        expect(page.get_by_role("radio")).to_have_count(3)
        button(page, "Start and record").click()
        assert len(workspace.examinations.all()) == 2
        page.get_by_role("radio", name="Other, Olga").check()
        button(page, "Start and record").click()
        expect(page.locator(".checklist bdi")).to_have_text(["hers"])
        expect(page.locator("#patient")).to_contain_text("Other, Olga")
        assert workspace.examinations.get(3).patient == workspace.examinations.get(2).patient


def test_a_long_list_has_pages_a_search_and_what_needs_attention(open_workspace, earlier, easy_studies, tmp_path):
    workspace = open_workspace()

    def receive(salt, **attributes):
        deliver(workspace, changed(easy_studies.later[0], tmp_path, salt, **attributes))

    receive("anonymous", PatientID="")
    receive("no issuer", IssuerOfPatientID="")
    for number in range(20):
        receive(f"p{number}", PatientID=f"P{number}", PatientName=f"Person^{number}")
    receive("old", PatientID="M", PatientName="Müller^Jörg", StudyDate="19990101")
    with served(workspace) as address, browsing(address) as page:
        names = page.locator(".patient h2")
        expect(names.first).to_have_text("Müller, Jörg")
        expect(names).to_have_count(20)
        button(page, "Older").click()
        expect(names).to_have_count(4)
        page.get_by_label("Find a patient").fill("muller")
        expect(names).to_have_text(["Müller, Jörg"])
        page.get_by_label("Find a patient").fill("")
        button(page, "Needs attention: 3").click()
        expect(names).to_have_text(["Prüfling, Tëst", "Unidentified patient", "Prüfling, Tëst"])
        button(page, "One person").first.click()
        button(page, "Merge").click()
        expect(button(page, "Needs attention: 1")).to_be_visible()
        assert workspace.examinations.get(3).patient == workspace.examinations.get(earlier).patient


def test_an_upload_shows_its_progress_and_closing_the_dialog_cancels_it(open_workspace, easy_studies, tmp_path):
    workspace = open_workspace()
    (large := tmp_path / "large.mp4").write_bytes(bytes(20 << 20))
    with served(workspace) as address, browsing(address) as page:

        def add(file):
            button(page, "Add a file").click()
            page.get_by_label("Video, still or DICOM file").set_input_files(file)
            page.get_by_label("Date of the examination").fill("2026-01-01")
            button(page, "Add").click()

        network = page.context.new_cdp_session(page)
        network.send("Network.enable")
        slow = {"offline": False, "latency": 0, "downloadThroughput": -1, "uploadThroughput": 50_000}
        network.send("Network.emulateNetworkConditions", slow)
        add(large)
        expect(page.get_by_role("dialog")).to_contain_text(re.compile(r"Uploading: \d%"))
        button(page, "Close").click()
        expect(page.locator("#problem")).to_contain_text("large.mp4 is cancelled")
        add_examination(workspace, video := copy_of_video(easy_studies.later_video, tmp_path), "test", Identity())
        add(video)
        expect(page.get_by_role("dialog")).to_contain_text("Already added, as examination 1")
    assert len(workspace.examinations.all()) == 1 and not list(workspace.files.incoming.iterdir())
