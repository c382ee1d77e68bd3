"""Mark, Review, Finish and Live in a browser: nothing that a person does is lost, doubled or misread."""

import re
from dataclasses import replace

import cv2
import pytest
from playwright.sync_api import expect

from evm_adapters.hospital.workspace.adding import add_examination
from evm_adapters.reporters.common import rings, verdicts
from evm_adapters.video.encoding import write_video
from evm_platform.baseline.sites import Findability
from evm_platform.examination.identity import Identity
from evm_platform.pipeline.mark.marks import Mark
from evm_platform.pipeline.recognition import Recogniser
from evm_platform.pipeline.retarget.results import stored_values
from tests.adapters.hospital.studies import PATIENT, decide_all, report_of, settle, verdicts_in
from tests.adapters.hospital.workstation.rig import browsing, button, go_to, idle, on_screen, served
from tests.orthanc import wait_for

pytestmark = pytest.mark.slow

RADIUS = 40
"""In pixels of the picture."""


@pytest.fixture
def alter_sightings(monkeypatch):
    """Has each site's sightings come with other values, since these tests are about how they are shown."""

    def alter(**by_site):
        found = Recogniser.sightings

        def altered(*arguments, **keywords):
            return [replace(each, **by_site[each.site.replace("-", "_")]) for each in found(*arguments, **keywords)]

        monkeypatch.setattr(Recogniser, "sightings", altered)

    return alter


def names(workspace, number):
    return [mark.site for mark in workspace.marks.get(number)]


def choose_with_a_point(page, choose):
    choose.click()
    page.locator(".pointing .editable").click(position={"x": 200, "y": 300})
    button(page, "Save the point").click()
    expect(page.locator(".pointing")).to_have_count(0)


def ring_style(marker):
    return marker.evaluate("each => getComputedStyle(each, '::before').borderTopStyle")


def test_mark_says_why_a_change_is_refused_and_catches_up(workspace, earlier):
    with served(workspace) as address, browsing(address) as page:
        go_to(page, f"mark/{earlier}")
        expect(page.locator(".viewer .marker")).to_have_count(1)
        page.mouse.click(*on_screen(page, 3, 3))
        expect(page.locator("#problem")).to_contain_text("not on the tissue")
        expect(page.get_by_text("The last change was not saved")).to_be_visible()

        workspace.marks.set(earlier, [*workspace.marks.get(earlier), Mark(site="other tab", frame=2)], "test")
        expect(page.get_by_label("Name of other tab")).to_be_visible()
        page.route("**/marks", lambda route: route.abort() if route.request.method == "PUT" else route.continue_())
        page.get_by_label("Name of site-1").fill("lost")
        page.keyboard.press("Enter")
        expect(page.locator("#problem")).to_contain_text("does not answer")
        expect(page.get_by_label("Name of site-1")).to_have_value("site-1")


def test_double_clicks_count_once_typing_is_left_alone_and_undo_lasts(workspace, earlier):
    with served(workspace) as address, browsing(address) as page:
        go_to(page, f"mark/{earlier}")
        expect(page.locator(".viewer .marker")).to_have_count(1)
        page.mouse.dblclick(*on_screen(page, 200, 180))
        expect(page.locator(".site")).to_have_count(3)
        button(page, "Delete site-1").dblclick(delay=150)
        expect(page.get_by_label("Name of site-1")).to_have_count(0)

        typed = page.get_by_label("Name of site-2")
        page.get_by_label("Name of Site 3").fill("renamed")
        typed.click()
        page.keyboard.type(" half")
        expect(page.get_by_label("Name of renamed")).to_be_visible()
        expect(typed).to_be_focused()
        expect(typed).to_have_value("site-2 half")
        page.keyboard.press("Escape")
        expect(typed).to_have_value("site-2")

        page.keyboard.press("1")
        page.get_by_role("link", name="Mark").click()
        expect(page.locator(".site")).to_have_count(2)
        assert names(workspace, earlier) == ["site-2", "renamed"]
        button(page, "Undo").dblclick()
        expect(page.locator(".site")).to_have_count(3)
        assert names(workspace, earlier) == ["site-1", "site-2", "Site 3"]


def test_mark_shows_how_findable_a_site_is(workspace, earlier):
    baseline = workspace.baselines.load(earlier)
    trial = Findability(grade="poor", found=1, tried=9, advice="seen only from far away: mark a closer frame")
    sites = [site.model_copy(update={"findability": trial}) for site in baseline.sites]
    workspace.baselines.save(workspace.examinations.get(earlier), replace(baseline, sites=sites))
    with served(workspace) as address, browsing(address) as page:
        go_to(page, f"mark/{earlier}")
        expect(page.locator(".site").first).to_contain_text(re.compile("Hard to find.*1 of 9.*mark a closer frame"))


def test_any_segment_is_linked_and_the_link_can_be_removed(workspace, earlier, easy_phantom, tmp_path):
    frames = ((at / 5, easy_phantom.surveillance[4 * at]) for at in range(24))
    write_video(tmp_path / "first-run.mp4", frames, 5)
    first_run = add_examination(workspace, tmp_path / "first-run.mp4", "test", Identity(patient=PATIENT))
    settle(workspace)
    baseline = workspace.baselines.load(first_run)
    with served(workspace) as address, browsing(address) as page:
        go_to(page, f"review/{first_run}")
        button(page, "Two-run pairs").click()
        card = page.get_by_role("region", name="site-2")
        (unlikely,) = card.get_by_role("combobox").select_option(index=1)
        expect(card).to_contain_text("Linked")
        expect(card.get_by_role("radio", name=f"Segment {unlikely}")).to_be_checked()
        assert list(workspace.links.segments(first_run, baseline).values()) == [int(unlikely)]
        card.get_by_role("radio", name="None").click()
        wait_for(lambda: not workspace.links.segments(first_run, baseline))


def test_finish_keeps_verdicts_follows_another_browser_and_says_what_the_pacs_holds(orthanc, open_workspace, later):
    workspace = open_workspace({"main": {"url": orthanc.url}})
    with served(workspace) as address, browsing(address) as page:
        go_to(page, f"finish/{later}")
        visits = page.locator(".visit")
        visits.first.get_by_role("button", name="Accept").dblclick(delay=150)
        decide_all(workspace, later, site="site-2")
        expect(page.locator(".visit .accept[aria-pressed=true]")).to_have_count(2)
        workspace.outbox.send(later, "main", "test")
        expect(page.get_by_text("Sent to main")).to_be_visible()

        first, second = workspace.marks.get(1)
        workspace.marks.set(1, [first.model_copy(update={"x": first.x + 2}), second], "test")
        expect(page.locator(".scroll .notice")).to_contain_text("Out of date")
        expect(page.get_by_text("Sent to main")).to_be_visible()
        orthanc.stop()
        button(page, "Look again").click()
        expect(page.get_by_label("Version").locator("option")).to_have_count(2)
        expect(page.get_by_text("main holds an earlier report")).to_be_visible()
        expect(page.locator(".visit .accept[aria-pressed=true]")).to_have_count(2)
        visits.last.get_by_role("button", name="Take back").click()
        wait_for(lambda: verdicts_in(workspace, later) == {"site-1": [True], "site-2": [None]})
        expect(page.get_by_text("Signing needs a verdict on 1 more visit")).to_be_visible()

        button(page, "Send to the PACS").click()
        button(page, "Send").click()
        expect(page.locator(".standing")).to_contain_text("cannot be reached")
        button(page, "Cancel main").click()
        idle(workspace)
        page.get_by_label("Version").select_option(index=0)
        expect(visits.first.get_by_role("button", name="Reject")).to_be_disabled()


def test_a_site_that_was_not_seen_gives_its_reason_and_a_reviewer_can_find_it(
    workspace, earlier, easy_studies, easy_phantom, alter_sightings, tmp_path
):
    alter_sightings(site_1={"basis": "surroundings", "radius": RADIUS}, site_2={"hunch": True, "confidence": 0.3})
    (folder := tmp_path / "stills").mkdir()
    film = easy_phantom.diagnostic
    for name, frame in zip("abc", (film.marks[0].frame, film.marks[0].frame + 1, film.marks[1].frame), strict=True):
        cv2.imwrite(folder / f"{name}.png", film[frame - 1][..., ::-1])
    number = add_examination(workspace, folder, "test", Identity(patient=PATIENT))
    settle(workspace)
    with served(workspace) as address, browsing(address) as page:
        expect(page.locator(".examination").first).to_contain_text(re.compile("0 of 2 seen.*1 by surroundings only"))
        go_to(page, "patient/1")
        expect(page.locator(".history tbody tr").first).to_contain_text("By surroundings only, to decide")
        go_to(page, f"finish/{number}")
        seen, unseen = page.locator(".visits section").first, page.locator(".visits section").last
        expect(seen).to_contain_text(re.compile(r"In 2 stills.*Then: 1 Jan 2025, frame 1.*Now, a\.png.*surroundings"))
        ring, picture = seen.locator(".marker").nth(1), seen.locator(".stage").nth(1)
        assert ring_style(ring) == "dotted"
        expect(seen.locator(".badge")).to_have_text(verdicts.BY_SURROUNDINGS.title)
        assert ring.bounding_box()["width"] / picture.bounding_box()["width"] == pytest.approx(2 * RADIUS / 448, 0.1)
        picture.click()
        expect(page.locator(".enlarged .marker")).to_have_count(2)
        assert page.locator(".enlarged .stage").first.bounding_box()["width"] > 2 * picture.bounding_box()["width"]
        page.keyboard.press("h")
        expect(page.locator(".enlarged .marker").first).to_be_hidden()
        page.keyboard.press("h")
        page.keyboard.press("Escape")

        expect(unseen).to_contain_text("does not mean that it is gone")
        choose = unseen.locator(".glimpse", has_text="c.png").get_by_role("button", name="This is the site")
        expect(unseen).to_contain_text("If you choose one, you then click the site in it")
        page.set_viewport_size({"width": 1400, "height": 1700})
        assert choose.evaluate("button => button.scrollWidth <= button.clientWidth")
        choose_with_a_point(page, choose)
        unseen.locator(".visit").press("r")
        expect(unseen).to_contain_text("does not mean that it is gone")
        choose_with_a_point(page, choose)
        expect(unseen.locator(".badge")).to_contain_text(verdicts.CHOSEN.title)
        button(page, "Look again").click()
        expect(page.get_by_label("Version").locator("option")).to_have_count(2)
        wait_for(lambda: not workspace.jobs.unfinished())
        go_to(page, "examinations")
        expect(row := page.locator(".examination").first).to_contain_text("1 of 2 seen")
        assert row.locator("div").first.bounding_box()["width"] > 200
    assert verdicts_in(workspace, number)["site-2"] == [True]
    assert [(mark.site, mark.frame) for mark in workspace.marks.in_use(number)] == [("site-2", 3)]
    report = str(report_of(workspace, number))
    assert "'ACCEPTED'" in report and "'REVIEWER'" in report and "'PATTERN'" not in report
    assert report.count("Certainty of Finding") == len(verdicts_in(workspace, number)["site-1"])


def test_live_tells_a_marker_by_look_from_a_confirmed_one(workspace, earlier, endoscope, easy_phantom, alter_sightings):
    alter_sightings(site_1={"basis": "look", "radius": RADIUS}, site_2={"basis": "pattern", "radius": RADIUS / 2})
    first, second = (easy_phantom.diagnostic[each.frame - 1] for each in easy_phantom.diagnostic.marks)
    with served(workspace) as address, browsing(address) as page:
        page.get_by_role("link", name="New live examination").click()
        expect(page.get_by_role("radio", name="Prüfling")).to_be_checked()
        button(page, "Start and record").click()
        endoscope.plug_in(first)
        marker = page.locator(".viewer .marker")
        expect(marker).to_contain_text(re.compile("site-1.*By look only"))
        expect(page.locator(".cue")).to_contain_text(re.compile("By look only.*site-1"))
        wait_for(lambda: ring_style(marker) == "dashed")
        expect(marker.locator("i")).to_have_css("color", f"rgb{rings.UNCONFIRMED}")
        endoscope.picture = second
        expect(page.locator(".viewer .marker.pattern")).to_contain_text("site-2")
        expect(page.locator(".viewer .marker.pattern b")).to_have_css("color", f"rgb{rings.CONFIRMED}")
        expect(page.locator(".checklist .unconfirmed .outcome")).to_have_accessible_name(verdicts.BY_LOOK.title)
        expect(page.get_by_text("1 of 2 seen")).to_be_visible()
        expect(page.locator("figure.earlier")).to_contain_text(re.compile("site-2.*1 Jan 2025, frame 5"))


def test_live_keeps_an_earlier_view_while_the_next_loads(workspace, earlier, endoscope, easy_phantom, monkeypatch):
    # The tests' quick method does not say which view matched.
    marked = {mark.site: mark.frame for mark in workspace.marks.get(earlier)}
    monkeypatch.setattr(
        "evm_adapters.hospital.workstation.display.stored_values",
        lambda sighting: stored_values(sighting) | {"view_frame": marked[sighting.site]},
    )
    held, matched_view = [], re.compile(r"/views/\d\?view=")
    with served(workspace) as address, browsing(address) as page:
        page.route(matched_view, lambda route: held.append(route))
        page.get_by_role("link", name="New live examination").click()
        expect(page.get_by_role("radio", name="Prüfling")).to_be_checked()
        button(page, "Start and record").click()
        view, picture = page.locator("figure.earlier"), page.locator(".then .stage[data-frame]")
        expect(picture).to_be_visible()
        first, second = (easy_phantom.diagnostic[each.frame - 1] for each in easy_phantom.diagnostic.marks)
        with page.expect_request(matched_view):
            endoscope.plug_in(first)
        expect(picture).to_be_visible()
        endoscope.picture = second
        expect(view).to_contain_text("site-2")
        expect(picture).to_have_accessible_name("Earlier view of site-2")
        page.unroute(matched_view)
