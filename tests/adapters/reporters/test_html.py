import re
from dataclasses import replace

import cv2
import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import evm_platform
from evm_adapters.reporters.common.wording import clock, percent, person
from evm_adapters.reporters.run.timeline import Timeline
from evm_platform.baseline.route import ROUTE, route_as_state
from evm_platform.details.model import DatedDetails
from evm_platform.examination.frames import Moment
from evm_platform.examination.identity import Identity, Patient
from evm_platform.stages.guidance import Guidance, Route
from tests.adapters.reporters.conftest import with_first_site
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


@pytest.mark.parametrize("close_up", [False, True])
def test_markers_lie_on_the_tissue_that_was_marked_and_found(visited, baseline, phantom, opened, close_up):
    """The page's picture round each marker must be the source's picture round that point."""
    mark = baseline.sites[0].found[0] if close_up else baseline.sites[0].marks[0]
    run = visited({"view_frame": mark.frame, "radius": 20})
    page, (visit,) = opened(run), run.result.sites[0].visits
    page.locator("#site-1").get_by_label("Close-up").set_checked(close_up)
    expected = [(phantom.diagnostic[mark.frame - 1], mark), (phantom.surveillance[visit.best_frame - 1], visit)]
    for picture, (frame, point) in zip(page.locator("#site-1 .pair svg").all(), expected, strict=True):
        box, marker = picture.bounding_box(), picture.locator(".marker").bounding_box()
        page.locator("#site-1").get_by_label("Hide the rings").check()
        shown = cv2.imdecode(np.frombuffer(picture.screenshot(), np.uint8), cv2.IMREAD_COLOR_RGB)
        page.locator("#site-1").get_by_label("Hide the rings").uncheck()
        scale = run.best_frames[visit.best_frame].placement.scale_x * 448 / box["width"] / (2.5 if close_up else 1)
        shown = cv2.resize(shown, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        patch = cv2.getRectSubPix(frame, (41, 41), (point.x, point.y))
        found = np.add(cv2.minMaxLoc(cv2.matchTemplate(shown, patch, cv2.TM_CCOEFF_NORMED))[3], 20.5)
        centre = [marker[axis] + marker[side] / 2 - box[axis] for axis, side in (("x", "width"), ("y", "height"))]
        assert found == pytest.approx(np.multiply(centre, scale), abs=2)


@pytest.mark.parametrize(("radius", "drawn"), [(40, 40), (0.5, 4.8), (None, 13.5)])
def test_the_ring_has_the_stated_radius_but_can_always_be_seen(visited, phantom, opened, radius, drawn):
    picture = opened(visited({"radius": radius})).locator("#site-1 .pair svg").last
    width = picture.locator("circle").last.evaluate("ring => ring.getBoundingClientRect().width")
    field = phantom.surveillance.screen.field_size[0]
    assert width / 2 / picture.bounding_box()["width"] * field == pytest.approx(drawn, rel=0.04)


@pytest.mark.parametrize(("basis", "title"), [("look", "By look only"), ("surroundings", "By surroundings only")])
def test_a_site_that_was_not_confirmed_is_not_called_seen(visited, opened, basis, title):
    page = opened(visited({"basis": basis}))
    assert page.locator("tbody .badge").all_inner_texts() == [title, "Seen"]
    assert page.locator("tbody .good").count() == 1
    assert page.locator("h2").first.inner_text() == f"1 of 2 sites seen again, 1 {title.lower()}"
    then, now = (each.locator("circle").last for each in page.locator("#site-1 .pair svg").all())
    dashes = "ring => getComputedStyle(ring).strokeDasharray"
    assert then.evaluate(dashes) == "none" != now.evaluate(dashes)


def test_a_confirmed_visit_is_shown_before_a_surer_one_by_look(visited, opened):
    page = opened(visited({"basis": "look", "confidence": 0.9}, {"confidence": 0.6}))
    assert page.locator("#site-1 .badge").inner_text() == "Seen"
    assert "confidence 60" in page.locator("#site-1 .pair figcaption").last.inner_text()
    assert "by look only" in page.locator("#site-1 .others").inner_text()


def test_then_is_the_view_that_matched_with_the_mark_below_it(visited, baseline, opened):
    (mark,), found = baseline.sites[0].marks, baseline.sites[0].found[0]
    card = opened(visited({"view_frame": found.frame})).locator("#site-1")
    assert card.locator("figcaption").first.inner_text().startswith(f"Then: frame {found.frame},")
    assert card.locator(".mark").inner_text().startswith(f"As marked: frame {mark.frame},")

    without_the_site = min(baseline.key_frames.keys() - {spot.frame for spot in baseline.sites[0].views})
    card = opened(visited({"view_frame": without_the_site})).locator("#site-1")
    assert card.locator("figcaption").first.inner_text().startswith(f"Then: frame {mark.frame},")
    assert "matched" not in card.inner_text()


def test_the_switches_hide_the_rings_and_widen_the_pictures_of_one_site(run, opened):
    page = opened(run)
    picture = page.locator("#site-1 .pair svg").first
    before = picture.bounding_box()["width"]
    for label in ("Hide the rings", "Full width"):
        page.locator("#site-1").get_by_label(label).check()
    assert picture.bounding_box()["width"] > 1.9 * before
    assert [page.locator(f"#site-{number} .pair .marker:visible").count() for number in (1, 2)] == [0, 2]


def test_not_seen_gives_its_reason_and_the_likeliest_frames_without_a_ring(missed, opened):
    card = opened(missed).locator("#site-1")
    assert "Too faint a likeness." in card.inner_text() and "does not mean that a lesion has gone" in card.inner_text()
    captions = card.locator(".likeliest figcaption").all_inner_texts()
    frames = [each.frame for each in missed.result.sites[0].not_seen.likeliest]
    assert [caption.split(",")[0] for caption in captions] == [f"frame {frame}" for frame in frames]
    assert card.locator(".likeliest .marker").count() == 0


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
    assert page.locator("#site-1 h3 bdi").inner_text() == name
    assert page.locator("bdi b").count() == 0


def test_a_linked_report_shows_the_original_and_says_what_was_not_looked_for(baseline, phantom, opened):
    mark = phantom.first_run.marks[0]
    first_run = phantom.first_run[mark.frame - 5 : mark.frame + 5]
    linked = evm_platform.link(baseline, first_run, [mark.model_copy(update={"frame": 5})])
    run = evm_platform.retarget(linked, first_run[4:5])
    view = linked.sites[0].found[0]
    visit = run.result.sites[0].visits[0].model_copy(update={"view_frame": view.frame})
    site = run.result.sites[0].model_copy(update={"visits": [visit]})
    page = opened(replace(run, result=run.result.model_copy(update={"sites": [site, *run.result.sites[1:]]})))
    then, first = page.locator("#site-1 .pair figcaption").all_inner_texts()[:2]
    assert then.startswith(f"Then: frame {phantom.diagnostic.marks[0].frame},")
    assert first.startswith(f"First run: frame {view.frame},")
    assert page.locator("#site-1 .mark").inner_text().startswith("As marked: frame 5,")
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


def test_the_route_shows_the_sites_and_how_far_the_scope_went(missed, opened):
    """The scope went from the start to the middle, and was lost for the last fifth of the time."""
    route = route_as_state(Route({}, {"site-1": 0.75, "site-2": 0.25}), missed.baseline.sites)
    way = [Guidance("on route", position) for position in np.linspace(0, 0.5, 80)] + [Guidance("lost")] * 20
    frames = [replace(frame, informative=True, guidance=each) for frame, each in zip(missed.frames, way, strict=True)]
    baseline = replace(missed.baseline, states={ROUTE: route})
    figure = opened(replace(missed, frames=frames, baseline=baseline)).locator("#route")
    rail, covered = (each.evaluate("e => [e.getBBox().x, e.getBBox().width]") for each in figure.locator(".rail").all())
    assert covered == pytest.approx([rail[0], rail[1] / 2], abs=1)
    unseen, seen = figure.locator(".pin").all()
    assert unseen.bounding_box()["x"] > seen.bounding_box()["x"]
    assert figure.locator(".pin.unseen").text_content().strip() == "1"
    assert "known in 80\N{NO-BREAK SPACE}%" in figure.inner_text()


def test_the_page_says_when_there_was_no_order_to_follow(run, opened):
    assert "no order" not in opened(run).inner_text("body")
    frames = [replace(frame, guidance=Guidance("no order")) for frame in run.frames]
    assert "no order to follow" in opened(replace(run, frames=frames)).inner_text("body")


def test_details_stand_on_the_chart_the_rail_and_the_card_and_stay_text(run, opened):
    then = DatedDetails(date="20250301", organ="GOJ", distance_cm=37, clock=4, histology="LGD", note="<b>flat")
    run = with_first_site(run, details=[then, DatedDetails(date="20260301", current=True, histology="<i>odd")])
    route = route_as_state(Route({}, {"site-1": 0.75, "site-2": 0.25}), run.baseline.sites)
    frames = [replace(frame, guidance=Guidance("on route", 0.5)) for frame in run.frames]
    page = opened(replace(run, frames=frames, baseline=replace(run.baseline, states={ROUTE: route})))

    assert "37 cm, 4 o'clock, <i>odd in March 2026" in page.locator(".chart-key li").first.inner_text()
    assert page.locator("#site-1 .details tr").last.inner_text().split() == ["Note", "<b>flat"]
    label, pin = (page.locator(f"#route .{name}").first for name in ("distance", "pin"))
    middles = [box["x"] + box["width"] / 2 for box in (label.bounding_box(), pin.bounding_box())]
    assert label.text_content() == "37 cm" and middles[0] == pytest.approx(middles[1], abs=2)
