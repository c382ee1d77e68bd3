"""A reviewer who chooses one of the likeliest frames also gives the point."""

import re
from dataclasses import replace

import cv2
import pytest
from playwright.sync_api import expect

from evm_adapters.hospital.workspace.adding import add_examination
from evm_adapters.reporters.common import verdicts
from evm_platform.examination.identity import Identity
from evm_platform.examination.picture import SIDE
from evm_platform.pipeline.recognition import Recogniser
from evm_platform.pipeline.retarget.results import Visit
from tests.adapters.hospital.studies import PATIENT, report_of, settle
from tests.adapters.hospital.workstation.rig import browsing, button, go_to, served

pytestmark = pytest.mark.slow

FRAME = 2
"""The still that shows site-2."""


@pytest.fixture
def later(workspace, earlier, easy_phantom, monkeypatch, tmp_path):
    """An examination in which site-1 is seen, and site-2 is too weak to show."""
    found = Recogniser.sightings

    def weakened(*arguments, **keywords):
        sightings = found(*arguments, **keywords)
        return [replace(each, hunch=True, confidence=0.3) if each.site == "site-2" else each for each in sightings]

    (folder := tmp_path / "stills").mkdir()
    film = easy_phantom.diagnostic
    for name, mark in zip("ab", film.marks, strict=True):
        cv2.imwrite(folder / f"{name}.png", film[mark.frame - 1][..., ::-1])
    with monkeypatch.context() as patch:
        patch.setattr(Recogniser, "sightings", weakened)
        number = add_examination(workspace, folder, "test", Identity(patient=PATIENT))
        settle(workspace)
    return number


def site(workspace, number, index=1):
    return workspace.runs.get(number).result.sites[index]


def decide(client, workspace, number, index=1, frame=FRAME, **body):
    uid = site(workspace, number, index).tracking_uid
    return client.put(f"/examinations/{number}/sites/{uid}/visits/{frame}", json={"accepted": True} | body)


def picture(workspace, number):
    return workspace.runs.best_frames(workspace.runs.get(number))[FRAME]


def chosen_point(workspace, number):
    """In the picture."""
    (visit,) = site(workspace, number).visits
    return picture(workspace, number).from_frame((visit.x, visit.y))


def test_the_visit_the_report_and_later_examinations_have_the_reviewers_point(workspace, later, client):
    for point in (150, 260), (280, 170):
        decide(client, workspace, later, point=point).raise_for_status()
        settle(workspace)
        expected = pytest.approx(picture(workspace, later).placement.to_frame(point), abs=0.06)
        (visit,) = site(workspace, later).visits
        assert (visit.x, visit.y) == expected
        (learnt,) = [each for each in workspace.baselines.load(later).sites if each.name == "site-2"]
        assert [mark.point for mark in learnt.marks] == [expected]
        drawn = [tuple(each.value) for each in report_of(workspace, later).iterall() if each.keyword == "GraphicData"]
        assert pytest.approx((visit.x + 0.5, visit.y + 0.5), abs=0.01) in drawn


def test_a_missing_or_misplaced_point_is_refused_and_changes_nothing(workspace, later, client):
    seen = site(workspace, later, 0).visits[0].best_frame
    for body, words in [
        ({}, "Click the site"),
        ({"point": (0, 0)}, "outside the field"),
        ({"point": (SIDE + 50, 200)}, "outside the field"),
        ({"point": (200, 200), "accepted": False}, "only with a frame that is accepted"),
        ({"point": (200, 200), "index": 0, "frame": seen}, "The software placed this visit"),
        ({"point": ("NaN", 200)}, "finite"),
    ]:
        answer = decide(client, workspace, later, **body)
        assert answer.is_client_error and words in answer.text, body
    assert not workspace.verdicts.get(later)
    decide(client, workspace, later, point=(200, 200)).raise_for_status()
    assert "outside the field" in decide(client, workspace, later, point=(0, 0)).text
    assert chosen_point(workspace, later) == pytest.approx((200, 200), abs=0.1)


def test_a_site_that_is_a_scene_needs_no_point_and_gets_none(workspace, earlier, later, client):
    assert site(workspace, later).likeliest[0].x is not None
    workspace.database.rows("UPDATE marks SET x = NULL, y = NULL")
    decide(client, workspace, later).raise_for_status()
    assert [(visit.x, visit.y) for visit in site(workspace, later).visits] == [(None, None)]


def test_a_choice_stored_with_the_softwares_point_stands_and_can_be_moved(workspace, later, client):
    """As 0.2.0 stored one."""
    run, unseen = workspace.runs.get(later), site(workspace, later)
    guess = next(each for each in unseen.likeliest if each.frame == FRAME)
    frames = dict.fromkeys(("first_frame", "last_frame", "best_frame"), FRAME)
    chosen = {"sightings": 0, "basis": "look", "radius": None, "accepted": True, "start_time": 0, "end_time": 0}
    visit = Visit.model_validate(guess.model_dump(exclude={"frame", "time"}) | frames | chosen)
    number = workspace.sites.get(workspace.examinations.get(later).patient, unseen.tracking_uid).id
    workspace.verdicts.store(later, number, run.id, visit, picture(workspace, later))
    decide(client, workspace, later).raise_for_status()
    assert site(workspace, later).visits == [visit]
    decide(client, workspace, later, point=(150, 260)).raise_for_status()
    assert chosen_point(workspace, later) == pytest.approx((150, 260), abs=0.1)


def test_the_point_is_given_by_pointer_or_keys_and_can_be_cancelled_and_changed(workspace, later):
    with served(workspace) as address, browsing(address) as page:
        go_to(page, f"finish/{later}")
        unseen, now = page.locator(".visits section").last, page.locator(".pointing .editable")
        choose = unseen.locator(".glimpse", has_text="b.png").get_by_role("button", name="This is the site")
        save = button(page, "Save the point")
        choose.click()
        expect(save).to_be_disabled()
        expect(now.locator(".marker")).to_have_count(0)
        now.click()
        button(page, "Cancel").click()
        expect(now).to_have_count(0)
        assert not workspace.verdicts.get(later)

        choose.click()
        now.click(position={"x": 8, "y": 8})
        save.click()
        expect(page.locator(".pointing .refusal")).to_contain_text("outside the field")
        side = now.bounding_box()["width"]
        now.click(position={"x": 0.3 * side, "y": 0.6 * side})
        save.click()
        expect(unseen.locator(".badge")).to_contain_text(verdicts.CHOSEN.title)
        assert chosen_point(workspace, later) == pytest.approx((0.3 * SIDE, 0.6 * SIDE), abs=2.5)

        expect(unseen.locator(".visit")).to_be_focused()
        page.mouse.move(0, 0)
        button(page, "Move the point").press("Enter")
        expect(now).to_be_focused()
        expect(now.locator(".marker")).to_have_count(1)
        for key in [*"dddddwwwwwm", "Tab", "Enter"]:
            page.keyboard.press(key)
        expect(now).to_have_count(0)
        assert chosen_point(workspace, later) == pytest.approx((0.6 * SIDE, 0.4 * SIDE), abs=1)
        expect(unseen.locator(".visit .marker").last).to_have_attribute("style", re.compile(r"--x: 0\.(59|60|6;)"))
