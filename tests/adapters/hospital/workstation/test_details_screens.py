"""A site's details in a browser, entered by keyboard alone."""

import pytest
from playwright.sync_api import expect

from tests.adapters.hospital.workstation.rig import browsing, go_to, served

pytestmark = pytest.mark.slow


def test_details_are_typed_while_marking_and_histology_days_later(workspace, earlier):
    def found():
        return [each.details.known for each in workspace.findings.of_examination(earlier)]

    with served(workspace) as address, browsing(address) as page:
        go_to(page, f"mark/{earlier}")
        expect(page.locator("#keys")).to_contain_text("Details")
        page.keyboard.press("i")
        expect(page.get_by_label("Distance")).to_be_focused()
        page.keyboard.type("37,5 cm")
        page.keyboard.press("Tab")
        page.keyboard.type("13\n")
        expect(page.locator(".refusal")).to_contain_text("Clock position: '13' is no clock position")
        expect(page.get_by_label("Clock position", exact=True)).to_be_focused()
        assert found() == []
        page.keyboard.type("4:00")
        page.keyboard.press("Shift+Enter")
        expect(page.get_by_role("dialog", name="site-2")).to_be_visible()
        page.get_by_label("Specimen").fill("<b>B7")
        page.get_by_label("Next surveillance").fill("6 months")
        page.keyboard.press("Enter")
        expect(page.locator(".site .found")).to_contain_text(["37.5 cm, 4 o'clock", "Histology awaited"])

        go_to(page, "patient/1")
        expect(page.locator("#keys")).to_contain_text("last examination")
        page.keyboard.press("i")
        expect(page.get_by_label("Histology")).to_be_focused()
        workspace.findings.change(earlier, workspace.marks.get(earlier)[1].tracking_uid, {"note": "<b>B8"}, "other")
        page.keyboard.type("hgd\n")
        expect(page.locator("[data-site=site-2]")).to_contain_text("high-grade dysplasia")
        expect(page.locator("[data-site=site-2]")).to_contain_text("<b>B8")
        page.keyboard.press("b")
        expect(page.get_by_label("Prague class")).to_be_focused()
        page.keyboard.type("c2 m5\n")
        expect(page.locator(".chart")).to_contain_text("Prague C2M5")
        expect(page.locator(".chart svg")).to_contain_text("37 cm")

        go_to(page, "examinations")
        page.get_by_role("link", name="Who is due").click()
        expect(page.locator(".examination")).to_contain_text(["Overdue since 1 Jul 2025"])
