import re
from dataclasses import replace

import cv2
import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import evm_platform
from evm_adapters.reporters.common.wording import clock, percent, person
from evm_adapters.reporters.run.timeline import Timeline
from evm_platform.examination.frames import Moment
from evm_platform.examination.identity import Identity, Patient
from tests.support import need

QUICK = {"method": "evm", "settings": {"views.tries": 0}}


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=need("chromium", package="chromium"))


@pytest.fixture
def opened(browser, written):
    def open_report(run):
        page = browser.new_page()
        page.goto((written("html", run) / "report.html").as_uri())
        return page

    return open_report


def test_markers_lie_on_the_tissue_that_was_marked_and_found(run, phantom, opened):
    """The page's picture round each marker must be the source's picture round that point."""
    page = opened(run)
    mark, visit = phantom.diagnostic.marks[0], max(run.result.sites[0].visits, key=lambda visit: visit.confidence)
    expected = [(phantom.diagnostic[mark.frame - 1], mark), (phantom.surveillance[visit.best_frame - 1], visit)]
    for picture, (frame, point) in zip(page.locator("#site-1 .pair svg").all(), expected, strict=True):
        box, marker = picture.bounding_box(), picture.locator(".marker").bounding_box()
        shown = cv2.imdecode(np.frombuffer(picture.screenshot(), np.uint8), cv2.IMREAD_COLOR_RGB)
        scale = run.best_frames[visit.best_frame].placement.scale_x * 448 / box["width"]
        shown = cv2.resize(shown, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        patch = cv2.getRectSubPix(frame, (101, 101), (point.x, point.y))
        found = np.add(cv2.minMaxLoc(cv2.matchTemplate(shown, patch, cv2.TM_CCOEFF_NORMED))[3], 50.5)
        centre = [marker[axis] + marker[side] / 2 - box[axis] for axis, side in (("x", "width"), ("y", "height"))]
        assert found == pytest.approx(np.multiply(centre, scale), abs=2)


def test_the_page_needs_no_other_file_and_names_the_patient(run, written):
    named = replace(run, identity=Identity(patient=Patient(id="TEST-1", name="Test^Patient", birth_date="19700102")))
    text = (written("html", named) / "report.html").read_text(encoding="utf-8")
    assert "Test, Patient" in text and "1970-01-02" in text
    assert {link[:5] for link in re.findall(r'(?:href|src)="([^"]*)"', text)} == {"#site", "data:"}


def test_a_rejected_visit_is_no_finding(rejected, opened):
    page = opened(rejected)
    assert page.locator("tbody .badge").all_inner_texts() == ["Not seen", "Seen"]
    assert page.locator("#site-1 .marker").count() == 1
    assert page.locator(".timeline > svg").first.locator("rect").count() == 0
    assert "1 of 2 sites seen again" in page.locator("h2").first.inner_text()


def test_names_stay_text_and_one_still_is_enough(phantom, opened):
    mark = phantom.diagnostic.marks[0]
    name, still = '<b>"../x"</b> 食道 {{ 1 }}', [phantom.diagnostic[mark.frame - 1]]
    baseline = evm_platform.index(still, [mark.model_copy(update={"site": name, "frame": 1})], **QUICK)
    page = opened(evm_platform.retarget(baseline, still))
    assert page.locator("#site-1 bdi").inner_text() == name
    assert page.locator("bdi b").count() == 0


def test_a_linked_report_shows_the_original_and_says_what_was_not_looked_for(baseline, phantom, opened):
    mark = phantom.first_run.marks[0]
    first_run = phantom.first_run[mark.frame - 5 : mark.frame + 5]
    linked = evm_platform.link(baseline, first_run, [mark.model_copy(update={"frame": 5})])
    page = opened(evm_platform.retarget(linked, first_run[4:5]))
    then, first = page.locator("#site-1 .pair figcaption").all_inner_texts()[:2]
    assert then.startswith(f"Then: frame {phantom.diagnostic.marks[0].frame},")
    assert first.startswith("First run: frame 5,")
    assert page.locator("#site-1 .sheet image").count() > 0
    assert page.locator("#site-2 .badge").inner_text() == "Not looked for"


def test_the_timeline_of_a_long_examination_is_exact_and_bounded():
    timeline = Timeline([Moment(number, (number - 1) / 25) for number in range(1, 45001)])
    assert np.ravel(timeline.spanning([(11251, 22500)])) == pytest.approx([25, 25], abs=0.3)
    assert len(timeline.bars(np.arange(45000) % 200 == 0)) == 225
    assert timeline.bars(np.arange(45000) % 2 == 0) == [(0, 100)]
    assert [label for _, label in timeline.ticks][:2] == ["0:00", "5:00"]


def test_stills_lie_on_an_axis_of_frame_numbers():
    timeline = Timeline([Moment(number, 0, still=True) for number in range(1, 5)])
    assert timeline.spanning([(2, 2)]) == [(25, 25)]
    assert timeline.ticks[1] == (37.5, "2")


def test_wording():
    assert person("Yamada^Tarou=山田^太郎=") == "Yamada, Tarou / 山田, 太郎"
    assert clock(59.97) == "1:00.0"
    assert [percent(share).split()[0] for share in (0.999, 0.29)] == ["99", "29"]
