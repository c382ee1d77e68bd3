"""Through the workstation: nothing that was entered is lost, and what fails says why."""

import pytest
from playwright.sync_api import expect

from evm_adapters.hospital.workspace.corrections.filing import plan_filing, typed_patient
from evm_adapters.hospital.workspace.jobs.worker import Worker
from evm_adapters.phantom.crypts import write_example
from evm_platform.atlas import api as atlas
from tests.adapters.hospital.studies import PATIENT, settle, sign_report, verdicts_in
from tests.adapters.hospital.workstation.rig import browsing, button, go_to, served
from tests.orthanc import wait_for
from tests.pdfs import pages_of, text_of

pytestmark = pytest.mark.slow


@pytest.fixture
def uid(workspace, earlier):
    return workspace.marks.get(earlier)[0].tracking_uid


def test_deleting_a_site_with_histology_asks_and_can_be_undone_after_a_reload(workspace, earlier, uid):
    workspace.findings.change(earlier, uid, {"histology": "HGD"}, "test")
    marks = workspace.marks.get(earlier)
    with served(workspace) as address, browsing(address) as page:
        go_to(page, f"mark/{earlier}")
        button(page, "Delete site-1").click()
        expect(page.get_by_role("dialog")).to_contain_text("stay on the patient's screen")
        assert workspace.marks.get(earlier) == marks
        button(page, "Delete").click()
        expect(page.locator(".card.site")).to_have_count(1)
        page.reload()
        go_to(page, "patient/1")
        expect(page.locator("[data-site=site-1]")).to_contain_text("No markhigh-grade dysplasia")
        button(page, "Earlier entries").click()
        button(page, "Restore").dblclick()
        expect(page.locator("[data-site=site-1]")).to_contain_text("Markedhigh-grade dysplasia")
    assert workspace.marks.get(earlier) == marks


def test_the_second_browser_is_told_and_may_then_add_its_own_specimen(workspace, earlier, uid):
    with served(workspace) as address, browsing(address) as page:
        go_to(page, "patient/1")
        button(page, f"Details of site-1 in examination {earlier}").click()
        page.get_by_label("Histology").fill("IM")
        workspace.findings.change(earlier, uid, {"histology": "HGD"}, "other")
        page.keyboard.press("Enter")
        expect(page.locator(".refusal")).to_contain_text("someone has meanwhile entered 'high-grade dysplasia'")
        expect(page.get_by_label("Histology")).to_be_focused()
        with page.expect_response("**/details") as again:
            page.keyboard.press("Enter")
        assert again.value.status == 409
        expect(page.get_by_label("Histology")).to_be_focused()
        page.get_by_label("Histology").fill("LGD")
        button(page, "Save and add a specimen").click()
        expect(page.get_by_role("dialog")).to_contain_text("finding 2")
        page.get_by_label("Histology").fill("IM")
        page.keyboard.press("Enter")
        expect(page.locator("[data-site=site-1] strong")).to_have_text(["low-grade dysplasia", "intestinal metaplasia"])


def test_a_first_report_is_signed_and_can_be_read_after_a_correction(workspace, earlier):
    with served(workspace) as address, browsing(address) as page:
        go_to(page, f"finish/{earlier}")
        button(page, "Sign…").click()
        page.get_by_label("Your name").fill("Dr Probe")
        button(page, "Sign").click()
        expect(page.locator(".standing")).to_contain_text("Signed by Dr Probe")
        workspace.corrections.merge(1, typed_patient(PATIENT.id, "Right, Name"), "test")
        go_to(page, "patient/1")
        expect(page.locator("[data-examination]")).to_contain_text("Withdrawn: Signed by Dr Probe")
        button(page, "Read").click()
        expect(page.get_by_role("dialog")).to_contain_text("It no longer holds.")


def test_each_page_of_a_withdrawn_report_says_so_and_the_signed_file_stays(client, workspace, earlier):
    signed = sign_report(workspace, earlier)
    original = (signed.folder / "report.pdf").read_bytes()
    workspace.corrections.merge(1, typed_patient(PATIENT.id, "Right, Name"), "test")
    copy = client.get(f"/examinations/{earlier}/reports/{signed.id}/report.pdf").content
    assert pages_of(copy) == [f"{page} WITHDRAWN. This report no longer holds." for page in pages_of(original)]
    assert (signed.folder / "report.pdf").read_bytes() == original


def test_an_erasure_is_refused_after_an_entry_but_not_after_a_job(client, workspace, earlier, later, uid):
    def shown():
        return {"shown": client.post("/patients/1/erasure").json()["fingerprint"]}

    workspace.findings.change(later, uid, {"histology": "LGD"}, "test")
    stale = shown()
    workspace.findings.change(later, uid, {"histology": "IMC"}, "other")
    assert client.post("/patients/1/erasure", params=stale).status_code == 409
    assert len(workspace.examinations.all()) == 2
    fresh = shown()
    workspace.runs.request(later, "other")
    settle(workspace)
    client.post("/patients/1/erasure", params=fresh).raise_for_status()
    assert not workspace.examinations.all() and not list(workspace.folder.glob("examinations/*"))


def test_quick_changes_of_mind_end_in_the_last_verdict(workspace, later):
    with served(workspace) as address, browsing(address) as page:
        go_to(page, f"finish/{later}")
        expect(page.locator(".visit").first).to_be_focused()
        page.locator(".visit").last.focus()
        keys = "aruaurauru" * 2 + "a"
        answers = []
        page.on("response", lambda each: each.request.method == "PUT" and answers.append(each.status))
        page.keyboard.type(keys, delay=60)
        wait_for(lambda: page.title() and len(answers) == len(keys))
        assert set(answers) == {200}
    assert verdicts_in(workspace, later)["site-2"] == [True]


def test_an_open_dialog_does_not_write_to_the_patient_to_whom_its_examination_has_gone(workspace, earlier, later):
    with served(workspace) as address, browsing(address) as page:
        go_to(page, "patient/1")
        button(page, "Next surveillance…").click()
        page.get_by_role("textbox").fill("5 years")
        workspace.corrections.refile(plan_filing(workspace, later, typed_patient("OTHER")), "other")
        page.keyboard.press("Enter")
        expect(page.get_by_role("dialog")).to_contain_text("has gone to another patient")
    assert not workspace.patients.due()


def test_the_second_of_two_reviewers_is_told(client, workspace, later):
    site = workspace.runs.get(later).result.sites[0]
    path = f"/examinations/{later}/sites/{site.tracking_uid}/visits/{site.visits[0].best_frame}"
    client.put(path, json={"accepted": False, "before": None}).raise_for_status()
    assert "meanwhile rejected it" in client.put(path, json={"accepted": True, "before": None}).text
    client.put(path, json={"accepted": True, "before": False}).raise_for_status()


@pytest.mark.parametrize("screen", ["/examinations", "/patients/1"])
def test_a_screen_is_sent_again_only_after_a_change(client, workspace, earlier, uid, screen):
    known = {"If-None-Match": client.get(screen).headers["ETag"]}
    unchanged = client.get(screen, headers=known)
    assert (unchanged.status_code, unchanged.content) == (304, b"")
    workspace.sites.rename(1, uid, "tongue", "test")
    assert client.get(screen, headers=known).status_code == 200


def test_reading_writes_only_the_audit_record(client, workspace, earlier):
    before, report = workspace.changes.revision(), workspace.reports.current(earlier).id
    own = ["", "/marks", "/details", "/runs", "/clips", "/report.html", "/report.dcm", f"/reports/{report}/report.pdf"]
    for path in [
        "/examinations",
        "/patients/1",
        "/patients/1/superseded",
        "/due",
        *(f"/examinations/1{p}" for p in own),
    ]:
        client.get(path).raise_for_status()
    assert workspace.changes.revision() == before


def test_a_refusal_names_its_field(client, earlier, uid):
    refused = client.put(f"/examinations/{earlier}/sites/{uid}/details", json={"values": {"clock": "13"}})
    assert (refused.status_code, refused.headers["Evm-Field"]) == (400, "clock")


def test_a_full_disk_is_named(client, workspace, earlier, uid, monkeypatch):
    begin = type(workspace.database)._begin_writing

    def without_room(database):
        database.rows("PRAGMA max_page_count = 1")
        begin(database)

    monkeypatch.setattr(type(workspace.database), "_begin_writing", without_room)
    path = f"/examinations/{earlier}/sites/{uid}/details"
    answers = (client.put(path, json={"values": {"note": f"{number:x<2000}"}}) for number in range(200))
    assert "Nothing was saved: database or disk is full" in next(each for each in answers if each.is_error).text


def test_a_missing_pdf_is_named_and_written_again(client, workspace, earlier):
    draft = workspace.reports.current(earlier)
    (draft.folder / "report.pdf").unlink()
    assert "being written again" in client.get(f"/examinations/{earlier}/reports/{draft.id}/report.pdf").text
    Worker(workspace).drain()
    again = client.get(f"/examinations/{earlier}").json()["report"]
    assert client.get(f"/examinations/{earlier}/reports/{again}/report.pdf").content.startswith(b"%PDF")


def test_live_starts_with_a_damaged_baseline_and_says_so(client, workspace, earlier):
    workspace.baselines.path(earlier).write_bytes(b"rubbish")
    live = client.post("/live", json={"feed": "Test scope", "patient": 1}).json()
    assert live["not_looked_for"] == ["site-1", "site-2"]
    assert "damaged on the disk" in client.app.state.station.live.status()["warnings"][0]


def test_the_signed_vote_is_that_of_the_kept_field_of_view_and_the_present_atlas(
    open_workspace, earlier, uid, tmp_path
):
    path = tmp_path / "atlas.evm"
    manifest = write_example(tmp_path / "atlas", patients=2, stills_each=2)
    atlas.build(manifest, path, method="atlas-haralick")
    workspace, still = open_workspace(atlas=path), next((tmp_path / "atlas").rglob("*.png"))
    (upload := workspace.files.incoming / still.name).write_bytes(still.read_bytes())
    workspace.clips.keep(earlier, uid, upload, "test", field_of_view=300)
    settle(workspace)

    manifest.write_text(manifest.read_text().replace("regular", "relabelled"))
    atlas.build(manifest, path, method="atlas-haralick")
    vote = atlas.query(path, still, field_of_view=300).result.in_words
    text = text_of((sign_report(workspace, earlier).folder / "report.pdf").read_bytes())
    assert "relabelled" in vote and vote in text
    assert "Searched on" in text and "field of view of 300" in text
