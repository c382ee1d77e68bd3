"""Signing in, the lock and the audit record in a browser, against a real provider."""

import re
from contextlib import contextmanager

import pydicom
import pytest
from playwright.sync_api import expect
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from evm_adapters.hospital.workspace.adding import add_examination
from evm_adapters.hospital.workspace.jobs.worker import Worker
from tests.adapters.hospital.studies import PATIENT
from tests.adapters.hospital.workstation.providers import running_provider
from tests.adapters.hospital.workstation.rig import browsing, button, go_to, idle, served
from tests.orthanc import wait_for
from tests.pdfs import text_of

pytestmark = pytest.mark.slow

SECONDS_LEFT = "import('./api.js').then(({ post }) => post('../sign-in/state')).then((state) => state.seconds_left)"


@pytest.fixture
def workspace(open_workspace, sign_in):
    return open_workspace(sign_in=sign_in)


@pytest.fixture
def at_the_door(workspace, provider):
    @contextmanager
    def opened():
        with served(workspace) as address, browsing(address, provider.issuer) as page:
            yield page

    return opened


def answer_as(page, account):
    page.get_by_label("Account").fill(account)
    page.keyboard.press("Enter")


def enter(page, account):
    button(page, "Sign in").click()
    answer_as(page, account)
    expect(page.locator("#person button")).to_be_visible()


def unlock(page, account):
    with page.expect_popup() as opened:
        page.get_by_role("button", name="Unlock").click()
    with opened.value.expect_event("close"):
        opened.value.get_by_label("Account").fill(account)
        opened.value.evaluate("() => { setTimeout(() => document.forms[0].submit()); }")
    expect(page.locator("#person button:not(.locked)")).to_be_visible()


def wait_until_locked(page, clock):
    clock.advance(minutes=11)
    expect(page.get_by_role("heading", name="This screen is locked")).to_be_visible()


def sign_out(page):
    page.locator("#person button").click()
    button(page, "Sign out").click()
    button(page, "Leave").click()
    expect(button(page, "Sign in")).to_be_visible()


def test_a_locked_screen_shows_nothing_and_returns_only_its_own_person_to_the_patient(earlier, at_the_door, clock):
    with at_the_door() as page:
        enter(page, "endoscopist")
        go_to(page, "patient/1")
        other_tab = page.context.new_page()
        other_tab.goto(page.url)
        for tab in (page, other_tab):
            expect(tab.locator("#patient")).to_contain_text(PATIENT.id)
        page.get_by_role("button", name=re.compile("^Rename")).first.click()

        clock.advance(minutes=11)
        for tab in (page, other_tab):
            expect(tab.get_by_role("heading", name="This screen is locked")).to_be_visible()
            expect(tab.locator("dialog, canvas")).to_have_count(0)
            assert PATIENT.id not in tab.content()
        unlock(page, "endoscopist")
        expect(page.locator("#patient")).to_contain_text(PATIENT.id)
        page.keyboard.press("Escape")

        page.locator("#person button").click()
        button(page, "Lock the screen").click()
        unlock(page, "colleague")
        for tab in (page, other_tab):
            expect(tab.locator("#person")).to_contain_text("Test <b>Colleague</b>")
            expect(tab.get_by_role("heading", name="Examinations")).to_be_visible()
            assert tab.url.endswith("/#/examinations")
        go_to(other_tab, "patient/1")
        sign_out(page)
        expect(button(other_tab, "Sign in")).to_be_visible()
        assert other_tab.url.endswith("/#/examinations")


def test_what_is_typed_outlasts_the_lock_and_an_outage_for_its_own_person_only(
    workspace, earlier, at_the_door, clock, provider
):
    with at_the_door() as page:
        enter(page, "endoscopist")
        go_to(page, "mark/1")
        button(page, "Details of site-1").click()
        page.get_by_label("Note").fill("Half a")
        wait_until_locked(page, clock)
        page.keyboard.press("1")
        provider.behave(down=True)
        with page.expect_popup() as opened:
            button(page, "Unlock").click()
        expect(opened.value.locator("#problem")).to_contain_text("does not answer")
        provider.behave()
        unlock(page, "endoscopist")
        page.keyboard.type(" thought\n")
        expect(page.locator(".card.site").first).to_contain_text("Half a thought")

        for name, account in (("Mine", "endoscopist"), ("Not theirs", "colleague")):
            page.locator(".card.site input").first.fill(name)
            wait_until_locked(page, clock)
            unlock(page, account)
            page.keyboard.press("Enter")
            wait_for(lambda: "Mine" in {mark.site for mark in workspace.marks.get(1)})
        expect(page.get_by_role("heading", name="Examinations")).to_be_visible()
    assert {mark.site for mark in workspace.marks.get(1)} == {"Mine", "site-2"}


def test_a_person_reads_the_pdf_for_long_and_signs_under_the_providers_name(
    workspace, earlier, easy_studies, at_the_door, clock
):
    add_examination(workspace, easy_studies.later[0].parent, "test")
    Worker(workspace).drain()
    with at_the_door() as page:
        enter(page, "endoscopist")
        go_to(page, "finish/2")
        page.wait_for_selector(".visit")
        for accept in button(page, "Accept").all():
            accept.click()
            expect(accept).to_have_attribute("aria-pressed", "true")
        idle(workspace)
        button(page, "Sign…").click()
        page.locator("dialog iframe").hover()

        def warned():
            clock.advance(minutes=page.evaluate(SECONDS_LEFT) / 60 - 0.5)
            return page.get_by_role("timer").is_visible()

        wait_for(warned)
        page.mouse.wheel(0, 200)
        expect(page.get_by_role("timer")).to_be_hidden()
        wait_until_locked(page, clock)
        unlock(page, "endoscopist")
        button(page, "Sign").click()
        expect(page.locator(".standing")).to_contain_text("Signed by Tëst Endoscopist")
    folder = workspace.reports.current(2).folder
    (observer,) = pydicom.dcmread(folder / "report.dcm").VerifyingObserverSequence
    assert observer.VerifyingObserverName == "Endoscopist^Tëst"
    assert "accepted by Tëst Endoscopist" in text_of((folder / "report.pdf").read_bytes())


def test_the_lock_and_a_change_of_person_leave_the_live_picture(workspace, at_the_door, clock, endoscope, easy_phantom):
    def moves_on():
        expect(stage).not_to_have_attribute("data-frame", stage.get_attribute("data-frame") or "")
        assert first_stage.evaluate("stage => stage.isConnected")

    with at_the_door() as page:
        enter(page, "endoscopist")
        go_to(page, "live")
        button(page, "Start and record").click()
        endoscope.plug_in(easy_phantom.diagnostic[0])
        stage = page.locator(".viewer .stage[data-frame]")
        first_stage = stage.element_handle()

        clock.advance(minutes=11)
        expect(page.locator("#person")).to_contain_text("Locked")
        moves_on()
        unlock(page, "colleague")
        expect(page.locator("#person")).to_contain_text("Colleague")
        clock.advance(minutes=13 * 60)
        expect(page.locator("#person")).to_contain_text("Locked")
        moves_on()

        page.keyboard.press("1")
        page.get_by_role("link", name="Back to the live examination").click()
        expect(stage).to_be_visible()
        page.keyboard.press("e")
        page.get_by_role("dialog").get_by_role("button", name="End").click()
        expect(page.get_by_role("heading", name="This screen is locked")).to_be_visible()
    actors = {entry.action: entry.actor for entry in workspace.audit.entries()}
    assert actors["ended the live examination"] == "Test <b>Colleague</b> (colleague)"


def test_signing_out_closes_the_live_socket(at_the_door):
    with at_the_door() as page:
        enter(page, "endoscopist")
        go_to(page, "live")
        button(page, "Start and record").click()
        page.wait_for_selector(".viewer")
        address = page.url.replace("http", "ws").replace("#/live", "api/live/1/frames")
        with connect(address, subprotocols=["bearer", page.evaluate("localStorage.token")], proxy=None) as socket:
            assert socket.recv(120)
            sign_out(page)
            with pytest.raises(ConnectionClosed):
                for _ in range(2000):
                    socket.recv(120)


def test_expired_replayed_and_foreign_tokens_let_nobody_in(workspace, at_the_door, provider):
    def refused(why, account="administrator"):
        if account:
            button(page, "Sign in").click()
            answer_as(page, account)
        expect(page.locator("#problem")).to_contain_text(why)
        expect(button(page, "Sign in")).to_be_visible()

    with at_the_door() as page, running_provider() as foreign:
        with page.expect_request(re.compile(r"\?code=")) as returning:
            enter(page, "administrator")
        sign_out(page)
        page.goto(returning.value.url)
        refused("was used already", account=None)

        provider.behave(id_token=provider.behave())
        refused("'nonce'")

        provider.behave(id_token=foreign.id_token("administrator"))
        refused("bad_signature")

        provider.behave(clock_seconds=-2 * 3600)
        refused("expired_token")

        provider.behave()
        refused("Test Visitor has no role", "visitor")
        refused("no account", "nobody")
        provider.behave(down=True)
        button(page, "Sign in").click()
        expect(page.locator(".refusal")).to_contain_text("does not answer")
    assert [entry.action for entry in workspace.audit.entries()].count("signed in") == 1


def test_each_role_is_offered_only_what_it_may_do(workspace, earlier, easy_studies, at_the_door):
    add_examination(workspace, easy_studies.later[0].parent, "test")
    Worker(workspace).drain()
    clinical = {"New live examination", "Rename", "Details", "Undo", "Accept", "Sign…", "Start and record"}
    corrective = {"Erase this patient…", "Same person as…", "Remove…"}
    shared = {"Add a file", "Look again"}
    drawn = {
        "patient/1": ".history td",
        "mark/1": ".card.site",
        "finish/2": ".visit",
        "live": ":text('live examination')",
    }
    offers = {"reader": set(), "endoscopist": clinical | shared, "administrator": corrective | shared}
    with at_the_door() as page:
        for account, expected in offers.items():
            enter(page, account)
            offered = set()
            for screen, last_part in drawn.items():
                go_to(page, screen)
                page.wait_for_selector(last_part)
                offered |= set(page.locator("main :is(button:enabled, [data-key=sign], a):visible").all_text_contents())
            assert offered & (clinical | corrective | shared) == expected
            sign_out(page)


def test_an_administrator_reads_the_audit_record_and_a_reader_does_not(workspace, at_the_door):
    for number in range(120):
        workspace.audit.record("Ünal [a*] <i>", "marked", 7, count=number)
    with at_the_door() as page:
        enter(page, "reader")
        expect(page.get_by_role("link", name="Atlas")).to_be_visible()
        expect(page.get_by_role("link", name="Audit")).to_have_count(0)
        go_to(page, "audit")
        expect(page.get_by_text("Only an administrator may do this.")).to_be_visible()
        sign_out(page)

        enter(page, "administrator")
        page.get_by_role("link", name="Audit").click()
        rows = page.locator("tbody tr")
        expect(rows.first).to_contain_text("Test Administrator (administrator)read the audit record")
        page.get_by_label("Person or action").fill("üNAL [a*] mark")
        button(page, "Find").click()
        expect(rows.first).to_contain_text("Ünal [a*] <i>marked7count: 119")
        button(page, "Older").click()
        expect(rows).to_have_count(20)
        for label, value in (("Examination", "8"), ("Up to the day", "2020-01-01")):
            page.get_by_label(label, exact=True).fill(value)
            button(page, "Find").click()
            expect(page.get_by_text("No entry matches")).to_be_visible()
            page.get_by_label(label, exact=True).clear()
            button(page, "Find").click()
            expect(rows).to_have_count(100)
