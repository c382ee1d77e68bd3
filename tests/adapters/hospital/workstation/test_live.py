import random
import shutil
import sqlite3
from contextlib import suppress
from dataclasses import replace

import cv2
import numpy as np
import pytest

from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.adding import add_examination
from evm_adapters.hospital.workstation.departures import Departures
from evm_adapters.hospital.workstation.display import PATIENCE, Display
from evm_adapters.hospital.workstation.live_marks import LiveMarks
from evm_adapters.hospital.workstation.station import Station
from evm_adapters.sources.live.feed import Arrival
from evm_platform.base.errors import EvmError
from evm_platform.examination.frames import Moment
from evm_platform.examination.picture import SIDE, Picture
from evm_platform.pipeline.mark.marks import Mark
from evm_platform.pipeline.retarget.results import FrameResult
from evm_platform.pipeline.retarget.retargeter import Retargeter
from evm_platform.stages.sightings import Sighting
from tests.adapters.hospital.studies import looked_for, settle
from tests.orthanc import wait_for

PICTURE = Picture.from_array(np.zeros((SIDE, SIDE, 3), np.uint8))
NOW = 100.0


class StoppedDisplay(Display):
    """Its clock stands still, so a frame is late only if a test says so."""

    def __init__(self):
        super().__init__(clock=lambda: NOW)


class PunctualDisplay(StoppedDisplay):
    def arrived(self, arrival):
        super().arrived(replace(arrival, arrived=NOW, delay=0))


@pytest.fixture(autouse=True)
def punctual_feed(monkeypatch):
    """However slow the machine is, a session's markers come in time."""
    monkeypatch.setattr("evm_adapters.hospital.workstation.session.Display", PunctualDisplay)


def result(number, point=None, follows=True):
    sightings = (Sighting("site", point, 0.9, basis="pattern"),) if point else ()
    return FrameResult(Moment(number, number / 25, follows=follows), True, None, sightings)


def arrive(display, number, at=NOW):
    """The frame's number stands for its pixels."""
    display.arrived(Arrival(number, number / 25, at, number, 0))


@pytest.mark.parametrize("seed", range(5))
def test_a_marker_is_only_on_its_own_frame_however_late_analysis_is(seed):
    chance, display, shown = random.Random(seed), StoppedDisplay(), []
    display.listeners.add(lambda: shown.append(display.shown))
    analysing = 1
    for number in range(1, 300):
        arrive(display, number, NOW + chance.choice([0, 0, 0, PATIENCE]))
        if chance.random() < 0.6:
            display.analysed(analysing, result(analysing, chance.choice([None, (analysing, 1)])), PICTURE)
            analysing = number + 1
    assert any(each.sightings for each in shown)
    assert all(each.pixels == each.number and all(s.point[0] == each.number for s in each.sightings) for each in shown)
    assert [each.number for each in shown] == sorted(each.number for each in shown)


def test_the_picture_waits_for_its_markers_but_not_for_long():
    display = StoppedDisplay()
    arrive(display, 1)
    assert display.shown.number == 1
    display.analysed(1, result(1, (5, 5)), PICTURE)
    arrive(display, 2)
    assert display.shown.number == 1 and display.shown.sightings
    arrive(display, 3, NOW + PATIENCE)
    assert display.shown.number == 3 and not display.shown.sightings


def test_a_frame_that_is_analysed_after_the_alarm_is_not_shown():
    display = StoppedDisplay()
    arrive(display, 1)
    display.analysed(1, result(1, (5, 5)), PICTURE)
    arrive(display, 2, NOW - 1)
    display.analysed(2, result(2, (5, 5)), PICTURE)
    assert display.shown.number == 1


def test_only_a_marker_that_was_drawn_counts_as_seen():
    display = StoppedDisplay()
    assert display.figures()["latency_ms"] is None
    arrive(display, 1)
    display.analysed(1, result(1, (5, 5)), PICTURE)
    assert "site" not in display.sites
    display.drawn(display.shown)
    assert display.sites.confirmed == ["site"]


def test_markers_that_keep_coming_too_late_are_owned_up_to():
    display = StoppedDisplay()
    for number, too_slow in ((1, False), (20, True)):
        arrive(display, number)
        arrive(display, number + 15, NOW + PATIENCE)
        display.analysed(number, result(number, (5, 5)), PICTURE)
        assert display.too_slow == too_slow and not display.shown.sightings
    arrive(display, 36)
    display.analysed(36, result(36, (5, 5)), PICTURE)
    assert display.shown.sightings and not display.too_slow


@pytest.mark.parametrize(
    ("path", "angles"),
    [
        ([(420, 224), (435, 224), None], [0]),
        ([(224, 30), (224, 15), None], [-90]),
        ([(420, 224), (435, 224), (435, 224), None], [0]),
        ([(240, 224), (260, 224), None], []),
        ([(435, 224), (420, 224), None], []),
        ([(420, 224), (435, 224), None, (430, 224)], []),
        ([(420, 224), (435, 224), *[None] * 60], []),
    ],
    ids=["right", "top", "each picture twice", "lost in the middle", "lost on its way in", "back again", "long ago"],
)
def test_an_arrow_points_after_a_site_that_has_just_left(path, angles):
    departures = Departures()
    for number, point in enumerate(path, 1):
        departures.update(result(number, point), PICTURE)
    assert [round(each.angle) for each in departures.at(len(path) / 25)] == angles


def start(client, earlier):
    request = {"feed": "Test scope", "patient": client.get(f"/examinations/{earlier}").json()["record"]}
    client.post("/live", json=request).raise_for_status()
    return client.app.state.station.live


def has_ring(session):
    shown = session.display.shown
    return shown and any(each.site == "site-1" for each in shown.sightings)


def mark_now(session, point):
    """On a busy machine, a frame may not be checked in time."""

    def marked():
        with suppress(EvmError):
            return session.mark(session.clip.count(), point, "test")

    return wait_for(marked)


def test_a_mark_on_a_spoilt_frame_goes_to_the_nearest_clear_one(workspace, earlier, easy_phantom):
    marks, rgb = LiveMarks(workspace, earlier), cv2.resize(easy_phantom.diagnostic[0], (SIDE, SIDE))
    for number in (*range(1, 6), *range(8, 41)):
        moment = Moment(number, number / 25, follows=True)
        ring = (Sighting("site-1", (300, 300), 0.9, basis="pattern"),) if number < 10 else ()
        marks.follow(Picture.from_array(rgb, moment=moment), FrameResult(moment, number <= 20, None, ring))
    assert marks.add(6, (250, 150), "test").frame == 6
    assert marks.add(25, (250, 200), "test").frame == 20
    for frame, point, words in (
        (40, (250, 250), "not clear"),
        (9, (305, 300), "site-1 is at"),
        (9, (255, 150), "Site 3"),
    ):
        with pytest.raises(EvmError, match=words):
            marks.add(frame, point, "test")


def test_a_new_site_keeps_its_ring_and_the_dark_lumen_takes_no_mark(workspace, earlier, easy_phantom):
    marks, rgb = LiveMarks(workspace, earlier), cv2.resize(easy_phantom.diagnostic[0], (SIDE, SIDE))
    cv2.circle(rgb, (300, 300), 40, (10, 5, 5), cv2.FILLED)

    def rings(number):
        moment = Moment(number, number / 5, follows=True)
        return marks.follow(Picture.from_array(rgb, moment=moment), FrameResult(moment, True, None, ()))

    rings(1)
    with pytest.raises(EvmError, match="too dark"):
        marks.add(1, (300, 300), "test")
    marks.add(1, (250, 100), "test")
    assert [len(rings(number)) for number in range(2, 76)] == [1] * 74


def test_stopping_the_server_keeps_the_recording_and_its_run(client, workspace, earlier, endoscope, easy_phantom):
    film, session = easy_phantom.diagnostic, start(client, earlier)
    assert "running already" in client.post("/live", json={"feed": "Test scope"}).text
    endoscope.plug_in(film[film.marks[0].frame - 1])
    wait_for(lambda: has_ring(session))
    client.app.state.station.close()
    kept = workspace.runs.get(session.examination).result
    assert kept.sites[0].visits
    assert kept.examination.frames == workspace.examinations.open(session.examination).clips[0].count()


def test_a_procedure_goes_on_before_its_first_part_is_indexed(client, earlier, endoscope, easy_phantom, monkeypatch):
    monkeypatch.setattr(Station, "resume_jobs", lambda _: None)
    film, first = easy_phantom.diagnostic, start(client, earlier)
    endoscope.plug_in(film[film.marks[0].frame - 1])
    mark = mark_now(first, (250, 190))
    client.post(f"/live/{first.examination}/end").raise_for_status()
    assert start(client, earlier).looked_for == ["site-1", "site-2"]
    assert client.get("/live").json()["not_looked_for"] == [mark.site]


def test_recording_outlives_a_fault_in_analysis(client, earlier, endoscope, easy_phantom, monkeypatch):
    monkeypatch.setattr(Retargeter, "step", lambda *_: 1 / 0)
    session = start(client, earlier)
    endoscope.plug_in(easy_phantom.surveillance[0])
    wait_for(lambda: session.status()["seconds"] > 0.5)
    assert "recording goes on" in session.status()["warnings"][0] and session.status()["feed"] != "ended"


def test_a_feed_without_a_picture_leaves_no_examination(client, workspace, earlier):
    session = start(client, earlier)
    assert client.post(f"/live/{session.examination}/end").json() == {"examination": None}
    assert len(workspace.examinations.all()) == 1


def test_after_a_kill_what_was_seen_is_kept_and_a_mark_past_the_end_holds_nothing_up(
    client, workspace, earlier, endoscope, easy_phantom, easy_studies, tmp_path
):
    film, session = easy_phantom.diagnostic, start(client, earlier)
    number, (recording,) = session.examination, workspace.examinations.paths(session.examination)
    endoscope.plug_in(film[film.marks[0].frame - 1])
    wait_for(lambda: has_ring(session) and session.status()["seconds"] > 1)
    early = mark_now(session, (250, 190))
    wait_for(lambda: session.clip.count() > early.frame + 5)
    written = recording.read_bytes()
    frames = session.clip.count()
    wait_for(lambda: session.clip.count() > frames + 2)
    late = mark_now(session, (300, 190))

    # The disk as a kill leaves it: the last frames have not reached the recording.
    killed = shutil.copytree(workspace.folder, tmp_path / "killed", ignore=shutil.ignore_patterns("workspace.sqlite*"))
    with sqlite3.connect(killed / "workspace.sqlite") as copy:
        workspace.database._connection.backup(copy)
    (killed / recording.relative_to(workspace.folder)).write_bytes(written)
    restarted = Workspace(workspace.configuration.model_copy(update={"workspace": killed}), workspace.host)
    restarted.marks.set(earlier, [Mark(site="afterwards", frame=1)], "test")
    settle(restarted)

    run = restarted.runs.get(number)
    assert run.live and [(site.name, bool(site.visits)) for site in run.found.sites] == [
        ("site-1", True),
        ("site-2", False),
    ]
    (problem,) = restarted.examinations.get(number).problems
    assert late.site in problem and restarted.marks.get(number) == [early, late]
    following = add_examination(restarted, easy_studies.later_video, "test", session.identity)
    settle(restarted)
    assert looked_for(restarted, following) == {"afterwards", early.site}
