import math
import re
from datetime import date

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from evm_adapters.dicom.objects import dataset
from evm_adapters.phantom.crypts import write_example
from evm_platform.atlas.api import build
from tests.adapters.hospital.studies import CLIP_FRAMES, NAME, PATIENT, loaded
from tests.adapters.hospital.workstation.rig import browsing, button, go_to, idle, on_screen, press_until, served
from tests.dicom_checks import items
from tests.orthanc import wait_for

pytestmark = pytest.mark.slow

ODD_NAME = "<b>=1+1 ../x"
STUDY = "1.2.3.4"
NOTE_MARKERS = """() => {
    const stage = document.querySelector(".viewer .stage");
    const at = ({ dataset, style }) => [dataset.site, +style.getPropertyValue("--x"), +style.getPropertyValue("--y")];
    window.drawn = [];
    const note = () => drawn.push([+stage.dataset.frame, [...stage.querySelectorAll(".marker:not(.new)")].map(at)]);
    new MutationObserver(note).observe(stage, { attributes: true, childList: true, subtree: true });
}"""


def add_from_pacs(page):
    expect(page.get_by_text("No examinations yet")).to_be_visible()
    page.keyboard.press("p")
    page.get_by_label("Patient ID").fill(PATIENT.id)
    page.keyboard.press("Enter")
    button(page, "Add").click()
    expect(page.locator(".patient")).to_contain_text("8 frames")


def review(page, workspace):
    page.get_by_role("link", name="Review").click()
    page.locator(".cluster").first.get_by_role("button", name="Reject").click()
    expect(page.get_by_text("Saved, not yet applied")).to_be_visible()
    page.reload()
    button(page, "Apply and index again").click()
    wait_for(lambda: not workspace.baselines.load(1).quality_clusters[0].informative)
    idle(workspace)
    page.reload()
    page.locator(".cluster.rejected").first.get_by_role("button", name="Accept").click()
    button(page, "Apply and index again").click()
    wait_for(lambda: workspace.baselines.load(1).quality_clusters[0].informative)
    idle(workspace)
    page.reload()
    button(page, "Manifold").click()
    expect(page.locator(".manifold h2")).to_contain_text("Frame 1")
    page.locator(".plot").press("ArrowRight")
    expect(page.locator(".manifold .stage")).to_have_attribute("data-frame", "2")


def mark(page, workspace, truth):
    first, second = truth
    stage, markers = page.locator(".viewer .stage"), page.locator(".viewer .marker")
    page.keyboard.press("5")
    expect(page.get_by_text("✓Saved")).to_be_visible()
    page.mouse.click(*on_screen(page, first.x - 20, first.y))
    markers.hover()
    page.mouse.down()
    page.mouse.move(*on_screen(page, first.x, first.y), steps=3)
    page.mouse.up()
    page.get_by_label("Name of Site 1").fill(ODD_NAME)
    page.keyboard.press("Enter")
    expect(markers).to_have_text(ODD_NAME)

    for _ in range(CLIP_FRAMES):
        page.keyboard.press("ArrowRight")
    expect(stage).to_have_attribute("data-frame", f"{1 + CLIP_FRAMES}")
    expect(markers).to_have_count(0)
    page.mouse.move(*on_screen(page, second.x, second.y))
    for key, count in (("m", 1), ("Delete", 0), ("Control+z", 1)):
        page.keyboard.press(key)
        expect(markers).to_have_count(count)
    saved = workspace.marks.get(1)
    assert [(each.site, each.frame) for each in saved] == [(ODD_NAME, 1), ("Site 2", 1 + CLIP_FRAMES)]
    assert all(math.dist((a.x, a.y), (b.x, b.y)) < 1 for a, b in zip(saved, truth, strict=True))
    idle(workspace)


def go_live(page, workspace, endoscope, film):
    page.keyboard.press("2")
    button(page, "Worklist").click()
    button(page, "Choose").click()
    expect(page.locator(".person:has(:checked)")).to_contain_text("2 open sites")
    button(page, "Start and record").click()
    expect(page.locator("#patient")).to_contain_text("Prüfling, Tëst")
    page.evaluate(NOTE_MARKERS)
    first, second = (film[each.frame - 1] for each in film.marks)
    endoscope.plug_in(first)
    markers, alarm = page.locator(".viewer .marker"), page.locator(".alarm")
    expect(markers.filter(has_text=ODD_NAME)).to_be_visible()

    endoscope.picture = None
    expect(alarm).to_contain_text("No picture from")
    expect(alarm).to_be_visible()
    expect(markers).to_have_count(0)
    endoscope.picture = second
    expect(markers.filter(has_text="Site 2")).to_be_visible()
    expect(page.locator("figure.earlier")).to_contain_text("Site 2")
    expect(page.get_by_text("2 of 2 seen")).to_be_visible()
    page.mouse.move(*on_screen(page, film.marks[1].x, film.marks[1].y + 40))
    press_until(page, "m", "is marked")
    expect(page.locator(".checklist .new")).to_have_count(1)
    drawn = page.evaluate("drawn")
    page.keyboard.press("e")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("#/finish/2"))

    computed = {frame.moment.number: frame.sightings for frame in loaded(workspace, 2).frames}
    assert any(markers for _, markers in drawn)
    for number, markers in drawn:
        for site, x, y in markers:
            point = next(each.point for each in computed[number] if each.site == site)
            assert (400 * x - 0.5, 300 * y - 0.5) == pytest.approx(point, abs=0.06)


def finish(page, workspace):
    visits = page.locator(".visit")
    expect(visits.first).to_be_focused()
    for site in workspace.runs.get(2).result.sites:
        for _ in site.visits:
            page.keyboard.press("a" if site.name == ODD_NAME else "r")
    expect(page.locator(".visit [aria-pressed=true]")).to_have_count(visits.count())
    idle(workspace)
    page.reload()
    expect(page.frame_locator(".report").locator("body")).to_contain_text(ODD_NAME)
    page.keyboard.press("s")
    expect(page.get_by_role("dialog")).to_contain_text("accession TODAY-1")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Sent to main")).to_be_visible()
    report = page.frame_locator(".report")
    report.get_by_role("link", name=ODD_NAME).first.click()
    expect(report.locator(":target")).to_contain_text(ODD_NAME)
    page.keyboard.press("s")
    expect(page.get_by_role("dialog")).to_contain_text("Send the report")


def test_the_whole_way(orthanc, open_workspace, easy_studies, easy_phantom, endoscope):
    orthanc.store(*easy_studies.earlier)
    step = dataset(Modality="ES", ScheduledProcedureStepStartDate=f"{date.today():%Y%m%d}")
    patient = {"PatientID": PATIENT.id, "IssuerOfPatientID": PATIENT.issuer, "PatientName": NAME}
    order = {"AccessionNumber": "TODAY-1", "StudyInstanceUID": STUDY, "ScheduledProcedureStepSequence": [step]}
    entry = dataset(SpecificCharacterSet="ISO_IR 192", **patient, **order)
    entry.save_as(orthanc.worklists / "today.wl", implicit_vr=False, little_endian=True)
    workspace = open_workspace({"main": {"url": orthanc.url}}, method="default")

    with served(workspace) as address, browsing(address) as page:
        add_from_pacs(page)
        assert "token" not in page.url
        review(page, workspace)
        mark(page, workspace, easy_phantom.diagnostic.marks)
        # The marked frames themselves are shown again, so that the test does not depend on how good a method is.
        go_live(page, workspace, endoscope, easy_phantom.diagnostic)
        finish(page, workspace)
        idle(workspace)

    (report,) = orthanc.instances(Modality="SR")
    (video,) = orthanc.instances(Modality="ES", StudyInstanceUID=STUDY)
    assert (report.PatientID, report.PatientName, report.StudyInstanceUID) == (PATIENT.id, NAME, STUDY)
    assert video.NumberOfFrames == workspace.runs.get(2).result.examination.frames
    found = {
        items(group, "Tracking Identifier")[0].TextValue
        for group in items(report, "Measurement Group")
        for item in group.ContentSequence
        if item.ValueType == "SCOORD"
        and item.ContentSequence[0].ReferencedSOPSequence[0].ReferencedSOPInstanceUID == video.SOPInstanceUID
    }
    assert found == {ODD_NAME, "Site 3"}
    assert {site.name for site in workspace.baselines.load(2).sites} == {ODD_NAME, "Site 3"}
    actions = {each.action for each in workspace.audit.entries() if each.actor == "workstation 127.0.0.1"}
    assert actions >= {"fetched", "read", "overruled", "marked", "retargeted", "reviewed", "asked to send"}


def test_a_file_is_added_and_a_page_without_the_token_is_locked(workspace, easy_studies):
    with served(workspace) as address, browsing(address) as page:
        button(page, "Add a file").click()
        page.get_by_label("Video, still or DICOM file").set_input_files(easy_studies.later_video)
        page.get_by_label("Date of the examination").fill("2026-01-01")
        button(page, "Add").click()
        expect(page.locator(".patient")).to_contain_text("Unidentified patient")
        idle(workspace)
        expect(page.locator(".patient")).to_contain_text("4 frames")
        page.get_by_role("link", name="Finish").click()
        expect(page.get_by_text("Its patient is not known, so no earlier site was looked for")).to_be_visible()
        go_to(page, "examinations")
        button(page, "Identify").click()
        page.get_by_label("Patient ID").fill("<i>7")
        expect(page.get_by_label("Birth date")).to_be_visible()
        button(page, "Next").click()
        page.get_by_role("dialog").get_by_role("button", name="Identify").click()
        expect(page.locator(".patient h2")).to_have_text("Patient <i>7")
        page.evaluate("localStorage.clear()")
        page.reload()
        expect(page.get_by_text("This workstation is locked")).to_be_visible()


def test_a_sites_clip_is_kept_and_searched_in_the_atlas(earlier, open_workspace, tmp_path):
    manifest = write_example(tmp_path / "atlas", patients=2, stills_each=2)
    build(manifest, tmp_path / "atlas.evm", method="atlas-haralick")
    workspace = open_workspace(atlas=tmp_path / "atlas.evm")
    with served(workspace) as address, browsing(address) as page:
        page.get_by_role("link", name="Mark").click()
        page.get_by_role("link", name="Endomicroscopy").last.click()
        expect(page.get_by_text("4 diagnosed images")).to_be_visible()
        page.get_by_label("Endomicroscopy clip").set_input_files(manifest.with_name("query.png"))
        button(page, "Keep it with the site").click()
        expect(page.get_by_text("This site keeps a clip")).to_be_visible()
        kept = workspace.clips.of_examination(earlier)
        (unusable := tmp_path / "unusable.png").write_bytes(cv2.imencode(".png", np.zeros((64, 64), np.uint8))[1])
        page.get_by_label("Endomicroscopy clip").set_input_files(unusable)
        with page.expect_response(re.compile("atlas/upload")):
            button(page, "Search the atlas").click()
        assert workspace.clips.of_examination(earlier) == kept
        page.reload()
        button(page, "Search the atlas").click()
        expect(page.frame_locator(".report").locator("body")).to_contain_text(PATIENT.id)
        page.get_by_label("Endomicroscopy clip").set_input_files(unusable)
        expect(page.locator(".report")).to_have_count(0)
        page.get_by_role("combobox").select_option(label="site-1")
        expect(page.get_by_text("This site keeps a clip")).to_have_count(0)
