"""The live screen in a browser: it never passes off an old picture as live, and it leads to the sites."""

import errno
import itertools
import re
import socket
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from functools import partial
from types import SimpleNamespace
from urllib.parse import urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect

from evm_adapters.dicom.objects import dataset
from evm_adapters.hospital.workspace.adding import add_examination
from evm_adapters.hospital.workspace.jobs import orders, reporting
from evm_adapters.hospital.workspace.record.gap_log import logged_gaps
from evm_adapters.hospital.workstation.live_sites import site_facts
from evm_adapters.hospital.workstation.routes import live as live_routes
from evm_adapters.hospital.workstation.session import LiveSession
from evm_adapters.pacs.client import UnavailableError
from evm_adapters.sources.live import feed, recorder, signals
from evm_platform.baseline.model import Baseline
from evm_platform.examination.identity import Identity, Patient
from evm_platform.pipeline.mark.marks import Mark
from evm_platform.pipeline.retarget.results import FrameResult
from evm_platform.pipeline.retarget.retargeter import Retargeter
from evm_platform.stages.guidance import LOST, NO_ORDER, Cue, Guidance, Route
from evm_platform.stages.sightings import Sighting
from tests.adapters.hospital.studies import NAME, PATIENT, settle
from tests.adapters.hospital.workstation.rig import (
    browsing,
    button,
    go_to,
    idle,
    on_screen,
    press_until,
    served,
    served_apart,
)
from tests.adapters.sources.live.senders import free_port, sending
from tests.orthanc import wait_for

pytestmark = pytest.mark.slow

NAMES = [f"Barrett {30 + at} cm, {1 + at} o'clock" for at in range(12)]
BOXES = "all => all.map((each) => each.getBoundingClientRect().toJSON())"
DOWN = "all => all.map((each) => each.style.getPropertyValue('--y'))"
SMALLEST_TYPE = 20
"""Pixels at 1280 x 720. On a 24-inch screen, capitals are then 10 minutes of arc high from two metres."""


@pytest.fixture
def found(monkeypatch):
    """What analysis finds in every frame from now on, since these tests are about how it is shown."""
    script = SimpleNamespace(sightings=(Sighting("site-1", (250, 100), 0.9, basis="pattern"),), guidance=None, steps=0)

    def step(_, picture):
        script.steps += 1
        return FrameResult(picture.moment, True, None, script.sightings, guidance=script.guidance)

    monkeypatch.setattr(Retargeter, "step", step)
    return script


@pytest.fixture
def tissue(easy_phantom):
    return easy_phantom.diagnostic[easy_phantom.diagnostic.marks[0].frame - 1]


def start(page, accession=""):
    page.get_by_role("link", name="New live examination").click()
    expect(page.get_by_role("radio", name="Prüfling")).to_be_checked()
    page.get_by_label("Accession number").fill(accession)
    button(page, "Start and record").click()
    page.wait_for_selector(".live")


@contextmanager
def live(workspace, accession=""):
    with served(workspace) as address, browsing(address) as page:
        start(page, accession)
        yield page


def end(page):
    page.keyboard.press("e")
    page.get_by_role("dialog").get_by_role("button", name="End").click()
    expect(page).not_to_have_url(re.compile("#/live"))


def type_size(locator):
    return locator.evaluate("each => parseFloat(getComputedStyle(each).fontSize)")


def inside(box, outer):
    across = outer["left"] - 1 <= box["left"] and box["right"] <= outer["right"] + 1
    return across and outer["top"] - 1 <= box["top"] and box["bottom"] <= outer["bottom"] + 1


def overlap(one, other):
    across = min(one["right"], other["right"]) - max(one["left"], other["left"])
    return min(across, min(one["bottom"], other["bottom"]) - max(one["top"], other["top"])) > 1


def are_legible(count, stage, *labels):
    apart = not any(overlap(*pair) for pair in itertools.combinations(labels, 2))
    return len(labels) == count and apart and all(inside(label, stage) for label in labels)


def test_it_waits_for_the_sender_and_the_alarm_stays_when_that_stops(earlier, open_workspace, found, monkeypatch):
    url, connections, connect = f"udp://127.0.0.1:{free_port()}", [], signals.Input.connect
    monkeypatch.setattr(signals.Input, "connect", lambda *given: connections.append(given[0]) or connect(*given))
    monkeypatch.setattr(feed, "WAIT_FOR_FIRST", 0)
    workspace = open_workspace(feeds={"Room": f"{url}?wait=1"})
    with live(workspace) as page:
        alarm, markers, stage = page.locator(".alarm"), page.locator(".viewer .marker"), page.locator(".viewer .stage")
        wait_for(lambda: len(connections) > 1)
        expect(alarm).to_contain_text("Waiting for the feed")
        connections[0].wait = 600
        with sending(url, "mpegts", (400, 300)):
            expect(markers).to_be_visible()
            before = len(connections)
        expect(alarm).to_contain_text("No picture from")
        last_frame = stage.get_attribute("data-frame")
        wait_for(lambda: len(connections) > before)
        page.keyboard.press("m")
        expect(page.locator(".toast")).to_contain_text("Not marked")
        assert alarm.is_visible() and not markers.count() and stage.get_attribute("data-frame") == last_frame


def test_a_frozen_or_late_picture_has_no_markers_and_the_report_states_the_gap(
    workspace, earlier, endoscope, tissue, found, monkeypatch
):
    def show_only_unseen():
        """Analysis finds the second site, but only while no ring can be drawn."""
        before, found.sightings = found.sightings, (Sighting("site-2", (250, 100), 0.9, basis="pattern"),)
        later = found.steps + 3
        wait_for(lambda: found.steps > later)
        found.sightings = before

    with live(workspace) as page:
        alarm, markers, warnings = page.locator(".alarm"), page.locator(".viewer .marker"), page.locator(".warnings")
        endoscope.plug_in(tissue)
        expect(markers).to_be_visible()
        endoscope.frozen = True
        expect(alarm).to_contain_text("Feed frozen")
        expect(markers).to_have_count(0)
        show_only_unseen()
        endoscope.frozen = False
        expect(markers).to_be_visible()

        with monkeypatch.context() as late:
            take = feed.LiveClip._take
            late.setattr(
                feed.LiveClip,
                "_take",
                lambda clip, sample, anew: take(clip, replace(sample, received=sample.received - 4), anew),
            )
            expect(warnings).to_contain_text(re.compile(r"Pictures come [4-9]\.\d s late"))
            expect(page.locator(".figures")).to_contain_text(re.compile(r"[4-9]\d{3} ms behind"))
            assert not markers.count() and type_size(warnings.locator("p").first) >= SMALLEST_TYPE
            show_only_unseen()
        expect(markers).to_be_visible()

        endoscope.picture = None
        expect(alarm).to_contain_text("No picture from")
        endoscope.picture = tissue
        expect(markers).to_be_visible()
        expect(page.locator(".route h2")).to_have_text("1 of 2 seen")
        end(page)
        expect(page.frame_locator(".report").locator("body")).to_contain_text("s without a picture")


def test_markers_outlive_a_failed_write_and_what_was_written_opens(
    workspace, earlier, endoscope, tissue, found, monkeypatch
):
    disk, write = SimpleNamespace(full=False), recorder.write_frames

    def until_full(container, stream, frames):
        write(container, stream, itertools.takewhile(lambda _: not disk.full, frames))
        with open(container.name.removeprefix("file:"), "ab") as file:
            file.write(b"G" + bytes(100))
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(recorder, "write_frames", until_full)
    with live(workspace) as page:
        endoscope.plug_in(tissue)
        expect(page.locator(".live-bar b")).not_to_have_text("0:00")
        disk.full = True
        expect(page.locator(".warnings")).to_contain_text("NOT RECORDING: No space left on device")
        expect(page.locator(".rec")).to_have_text("Not recording")
        found.sightings = (Sighting("site-2", (250, 100), 0.9, basis="pattern"),)
        expect(page.locator(".viewer .marker")).to_contain_text("site-2")
        press_until(page, "m", "Nothing is being recorded")
        end(page)
        expect(page.frame_locator(".report").locator("body")).to_contain_text("ends before the examination did")
        idle(workspace)
    assert [bool(site.visits) for site in workspace.runs.get(2).result.sites] == [True, False]


def test_a_killed_server_is_blamed_and_every_later_run_states_the_gaps(workspace, earlier, endoscope, tissue):
    with served_apart(workspace) as (server, address), browsing(address) as page:
        alarm, gaps = page.locator(".alarm"), partial(logged_gaps, workspace.files.of(2))
        start(page)
        endoscope.plug_in(tissue)
        expect(page.locator(".checklist li", has_text="site-1")).to_have_class(re.compile("^(in-view|seen)$"))
        endoscope.picture = None
        expect(alarm).to_contain_text("No picture from")
        page.wait_for_timeout(1000 * signals.STALL)
        endoscope.picture = tissue
        wait_for(lambda: len(gaps()) > 1)
        expect(page.locator(".rec")).to_have_text("REC")
        server.kill()
        expect(alarm).to_contain_text("The workstation does not answer; nothing is being recorded")
        expect(page.locator(".rec")).to_have_text("Not recording")
        assert not page.locator(".figures").text_content() and not page.locator(".recording, .viewer .marker").count()
        with served(workspace, port=urlsplit(address).port):
            expect(alarm).to_contain_text(re.compile("nothing is being recorded.*Open the address"))
            idle(workspace)
            workspace.runs.request(2, "test")
            idle(workspace)
    rebuilt, again = workspace.runs.all(2)
    for run in (rebuilt, again):
        assert re.search("without a picture.*ends before the examination did", str(run.result.examination.losses))
    assert rebuilt.live and rebuilt.result.sites[0].visits


def test_all_sites_are_not_called_seen_while_one_is_not_looked_for(
    workspace, earlier, endoscope, tissue, found, monkeypatch
):
    monkeypatch.setattr(LiveSession, "looked_for", ["site-1"])
    monkeypatch.setattr(live_routes, "site_facts", lambda *given: site_facts(*given)[:1])
    with live(workspace) as page:
        endoscope.plug_in(tissue)
        expect(page.locator(".route h2")).to_have_text("1 of 1 seen")
        found.sightings = ()
        expect(page.locator(".cue")).to_have_text("No more to find1 site not looked for.")


def test_a_scene_that_nothing_verified_is_not_shown_as_found(workspace, earlier, endoscope, tissue, found):
    found.sightings = (Sighting("site-1", None, 0.9, basis="look"), Sighting("site-2", None, 0.8, basis="pattern"))
    with live(workspace) as page:
        endoscope.plug_in(tissue)
        expect(page.locator(".viewer .scene")).to_have_text(
            ["1site-1similar scene, not verified", "2site-280%in this scene"]
        )
        expect(page.locator(".cue")).to_have_text("Scene only2site-2")
        found.sightings = ()
        expect(page.locator(".checklist li")).to_have_class(["unseen", "unconfirmed"])


def test_a_mark_needs_a_clear_frame_is_made_once_follows_the_tissue_and_can_be_undone(workspace, endoscope, tissue):
    with served(workspace) as address, browsing(address) as page:
        go_to(page, "live")
        button(page, "Set up a foot pedal").click()
        page.keyboard.press("e")
        expect(button(page, "Foot pedal: KeyE")).to_be_visible()
        button(page, "Start and record").click()
        endoscope.plug_in(tissue)
        crosshair, ring = page.locator(".crosshair"), page.locator(".viewer .marker.new")
        page.wait_for_selector(".viewer .stage[data-frame]")
        page.mouse.move(*on_screen(page, 280, 120))
        press_until(page, "e", "Site 1 is marked")
        expect(ring).to_contain_text("Site 1")
        expect(crosshair).to_be_visible()
        page.keyboard.press("m")
        expect(page.locator(".toast")).to_contain_text("Not marked")
        (mark,) = workspace.marks.get(1)
        assert (mark.x, mark.y) == pytest.approx((280, 120), abs=1)

        moved = tissue.copy()
        moved[60:240, 190:340] = tissue[52:232, 190:340]
        endoscope.picture = moved
        wait_for(lambda: any(abs(300 * float(y) - 128) < 3 for y in ring.evaluate_all(DOWN)))
        page.keyboard.press("u")
        expect(ring).to_have_count(0)
        expect(page.locator(".checklist li")).to_have_count(0)

        page.mouse.move(*on_screen(page, 399, 150))
        page.mouse.move(1270, 300)
        assert 0.4 < float(crosshair.evaluate("each => each.style.getPropertyValue('--x')")) < 0.8
        endoscope.picture = np.where(tissue.any(axis=2, keepdims=True), np.uint8([200, 60, 50]), tissue)
        elapsed = page.locator(".live-bar b")
        for _ in range(2):
            expect(elapsed).not_to_have_text(elapsed.text_content())
        press_until(page, "m", "The picture is not clear")
    assert not workspace.marks.get(1)


def test_twelve_sites_can_be_read_and_each_state_of_guidance_is_said(
    workspace, earlier, endoscope, tissue, found, monkeypatch
):
    first = workspace.marks.get(earlier)[0]
    marks = [Mark(site=name, frame=1, x=first.x + at, y=first.y, distance_cm=30 + at) for at, name in enumerate(NAMES)]
    marks[4] = marks[4].model_copy(update={"clock": 5, "histology": "low-grade dysplasia"})
    workspace.marks.set(earlier, marks, "test")  # The two sites that these replace keep the numbers 1 and 2.
    settle(workspace)
    route = Route({1: 0.5}, {name: (at + 1) / 13 for at, name in enumerate(NAMES)}, dict.fromkeys(NAMES, (1, 1, 1)))
    monkeypatch.setattr(Baseline, "route", route)
    found.sightings, found.guidance = (), NO_ORDER
    with live(workspace) as page:
        cue, here, rows = page.locator(".cue"), page.get_by_label("You are here"), page.locator(".checklist li")
        endoscope.plug_in(tissue)
        expect(cue).to_contain_text("No order to follow")
        found.guidance = LOST
        expect(cue).to_contain_text("Position lost")
        expect(here).to_be_hidden()

        found.guidance = Guidance("on route", 4.6 / 13, (Cue(NAMES[0], "withdraw"), Cue(NAMES[4], "advance")))
        expect(cue).to_have_text(f"Advance7{NAMES[4]}")
        expect(page.locator("figure.earlier")).to_contain_text("34 cm, 5 o'clock, low-grade dysplasia in January 2025")
        expect(page.locator(".approach .stage[data-frame]")).to_have_count(3)
        expect(rows.locator(".distance")).to_have_text([f"{30 + at} cm" for at in range(12)])
        row_boxes = rows.evaluate_all(BOXES)
        wait_for(lambda: any(row_boxes[3]["y"] < box["y"] < row_boxes[4]["y"] for box in here.evaluate_all(BOXES)))
        assert all(inside(box, page.locator(".rail").evaluate_all(BOXES)[0]) for box in row_boxes)
        assert type_size(rows.first) >= SMALLEST_TYPE

        found.guidance = Guidance("on route", 5 / 13, (Cue(NAMES[4], "near", arrow=90),))
        arrow = page.locator(".viewer .arrow")
        wait_for(
            lambda: any("--angle: 0deg" in style for style in arrow.evaluate_all("a => a.map(e => e.style.cssText)"))
        )
        found.guidance = Guidance("on route", 6 / 13, (Cue(NAMES[4], "withdraw"),), passed=(NAMES[4],))
        expect(cue).to_have_text(f"Passed unseen7{NAMES[4]}")

        drawn = page.locator(".viewer .label, .viewer .stage")
        for placed in ([(390, 5), (385, 20)], [(200 + 30 * (at % 4), 110 + 30 * (at // 4)) for at in range(11)]):
            found.sightings = tuple(
                Sighting(name, point, 0.9, radius=6, basis="pattern")
                for name, point in zip(NAMES, placed, strict=False)
            )
            wait_for(lambda: are_legible(len(found.sightings), *drawn.evaluate_all(BOXES)))
        expect(page.get_by_text("11 of 12 seen")).to_be_visible()
        assert rows.locator("bdi").evaluate_all("all => all.every((each) => each.scrollWidth <= each.clientWidth)")
        page.keyboard.press("e")
        expect(page.get_by_role("dialog")).to_contain_text(f"End with 1 site not seen?14{NAMES[11]}")


def test_a_scanner_starts_a_typist_sees_the_name_first_and_a_second_patient_is_told(workspace, earlier, easy_studies):
    add_examination(workspace, easy_studies.later_video, "test", Identity(patient=Patient(id="B", name="Other^Olga")))
    with served(workspace) as address, browsing(address) as page:
        go_to(page, "live")
        page.get_by_label("Patient ID").press_sequentially(PATIENT.id, delay=100)
        page.keyboard.press("Enter")
        expect(page.get_by_role("radio", name="Prüfling")).to_be_checked()
        assert len(workspace.examinations.all()) == 2
        page.get_by_label("Patient ID").clear()
        page.keyboard.insert_text(PATIENT.id)
        page.keyboard.press("Enter")
        expect(page.locator("#patient")).to_contain_text("Prüfling")

        go_to(page, "examinations")
        page.locator(".patient", has_text="Other, Olga").get_by_role("link", name="New live examination").click()
        expect(page.get_by_role("main")).to_contain_text("Prüfling, Tëst is still being recorded. End it before")
        assert not page.locator(".viewer").count()
        button(page, "Show Prüfling, Tëst").click()
        expect(page.locator(".viewer")).to_be_visible()


def schedule(orthanc, accession, modality="ES", station="ROOM1", patient_id=PATIENT.id):
    today = f"{date.today():%Y%m%d}"
    step = dataset(Modality=modality, ScheduledStationAETitle=station, ScheduledProcedureStepStartDate=today)
    patient = {"PatientID": patient_id, "IssuerOfPatientID": PATIENT.issuer, "PatientName": NAME}
    order = {"AccessionNumber": accession, "StudyInstanceUID": "1.2.3.4", "ScheduledProcedureStepSequence": [step]}
    entry = dataset(SpecificCharacterSet="ISO_IR 192", **patient, **order)
    entry.save_as(orthanc.worklists / f"{accession}.wl", implicit_vr=False, little_endian=True)


def test_a_pacs_that_hangs_holds_the_report_and_not_the_start(
    orthanc, earlier, open_workspace, endoscope, tissue, found, monkeypatch
):
    for order in (("OURS",), ("SCAN", "CT"), ("NEXT-DOOR", "ES", "ROOM2")):
        schedule(orthanc, *order)
    workspace = open_workspace({"main": {"url": orthanc.url}}, worklist={"stations": ["ROOM1"]})
    with socket.create_server(("127.0.0.1", 0)) as mute, served(workspace) as address, browsing(address) as page:
        go_to(page, "live")
        button(page, "Worklist").click()
        expect(page.locator(".choice")).to_have_text([re.compile("OURS.*Modality ES · station ROOM1")])
        go_to(page, "examinations")

        with monkeypatch.context() as hanging:
            connect, url = orders.connect, f"dicom://MUTE@127.0.0.1:{mute.getsockname()[1]}"
            hanging.setattr(orders, "connect", lambda configuration, _: connect(configuration, url))
            start(page, "OURS")
            endoscope.plug_in(tissue)
            expect(page.locator(".rec")).to_have_text("REC")
            expect(page.locator("#patient")).to_contain_text("accession OURS, not checked yet")
            mute.close()
            expect(page.locator(".warnings")).to_contain_text("The PACS does not answer")
            expect(page.get_by_text("1 of 2 seen")).to_be_visible()
            end(page)
            idle(workspace)
            with pytest.raises(UnavailableError):
                reporting.sign(workspace, 2, workspace.reports.current(2).id, "Dr Probe", "test")
            workspace.outbox.send(2, "main", "test")
            wait_for(lambda: workspace.examinations.get(2).problems)
            assert not orthanc.instances(Modality="SR")
        workspace.jobs.retry(2)
        idle(workspace)
    (report,) = orthanc.instances(Modality="SR")
    assert (report.StudyInstanceUID, report.AccessionNumber) == ("1.2.3.4", "OURS")


def test_a_typed_accession_number_joins_its_study_while_recording_runs(orthanc, earlier, open_workspace):
    schedule(orthanc, "OURS")
    workspace = open_workspace({"main": {"url": orthanc.url}})
    with live(workspace, "OURS") as page:
        wait_for(lambda: workspace.examinations.get(2).study.uid == "1.2.3.4")
        expect(page.locator("#patient")).to_contain_text(re.compile("accession OURS$"))


@pytest.mark.parametrize(
    ("order", "words"), [({"patient_id": "TEST-2"}, "belongs to another patient"), ({"modality": "CT"}, "is for CT")]
)
def test_a_wrong_accession_number_is_said_at_once_and_holds_the_report(
    orthanc, earlier, open_workspace, endoscope, tissue, found, order, words
):
    schedule(orthanc, "THEIRS", **order)
    workspace = open_workspace({"main": {"url": orthanc.url}})
    with live(workspace, "THEIRS") as page:
        endoscope.plug_in(tissue)
        expect(page.locator(".warnings")).to_contain_text(words)
        expect(page.get_by_text("1 of 2 seen")).to_be_visible()
        end(page)
        workspace.outbox.send(2, "main", "test")
        wait_for(lambda: words in str(workspace.examinations.get(2).problems))
    assert not orthanc.instances(Modality="SR")
