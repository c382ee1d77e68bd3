from dataclasses import replace

import av
import cv2
import numpy as np
import pytest

from evm_adapters.reporters.common import markers as drawing
from evm_adapters.reporters.common.markers import Marker, draw_label, draw_markers
from evm_platform.examination.clips import ArrayClip, Examination
from evm_platform.pipeline.retarget.results import FrameResult
from evm_platform.stages.sightings import Sighting
from tests.fonts import need_fonts


def decoded(folder):
    with av.open(folder / "markers.mp4") as video:
        return [frame.to_ndarray(format="rgb24").astype(int) for frame in video.decode(video=0)]


def ink(frame):
    return (frame[..., 1] > 140) & (frame[..., 1] - frame[..., 2] > 80)


def test_markers_are_drawn_in_the_frames_of_unrejected_sightings(rejected, written):
    frames = decoded(written("video", rejected))
    assert [bool(ink(frame).sum() > 20) for frame in frames] == [
        any(sighting.site == "site-2" and sighting.point for sighting in result.sightings) for result in rejected.frames
    ]


def test_stills_of_odd_and_unequal_sizes_keep_their_markers_in_place(run, written):
    stills = [np.full(shape, 60, np.uint8) for shape in ((401, 801, 3), (201, 201, 3))]
    examination = Examination([ArrayClip([still], 25) for still in stills])
    results = [
        FrameResult(f.moment, True, 1, (Sighting("site-1", (50, 100), 1, basis="pattern"),))
        for f in examination.frames()
    ]
    result = run.result.model_copy(update={"examination": examination.info})
    frames = decoded(written("video", replace(run, examination=examination, frames=results, result=result)))
    for frame, (x, y) in zip(frames, [(50, 100), (300, 200)], strict=True):
        rows, columns = np.nonzero(ink(frame)[: y + 34])
        assert (columns.mean(), rows.mean()) == pytest.approx((x, y), abs=2)


@pytest.mark.parametrize(("basis", "pieces"), [("pattern", 1), ("look", 31), ("surroundings", 48)])
def test_a_ring_lies_at_its_radius_and_is_solid_dashed_or_dotted(run, written, basis, pieces):
    examination = Examination([ArrayClip([np.zeros((2160, 2160, 3), np.uint8)], 25)])
    sighting = Sighting("site-1", (1000, 900), 1, radius=432, basis=basis)
    results = [FrameResult(frame.moment, True, 1, (sighting,)) for frame in examination.frames()]
    result = run.result.model_copy(update={"examination": examination.info})
    (frame,) = decoded(written("video", replace(run, examination=examination, frames=results, result=result)))
    scale, angles = 1920 / 2160, np.linspace(0, 2 * np.pi, 2000, endpoint=False)
    columns, rows = np.round(scale * (432 * np.array([np.cos(angles), np.sin(angles)]).T + (1000, 900))).astype(int).T
    drawn = frame[rows, columns, 1] > 128
    assert drawn.any() and max(1, np.count_nonzero(drawn & ~np.roll(drawn, 1))) == pieces
    assert ink(frame).any() == (basis == "pattern")


def test_a_ring_keeps_its_colour_in_a_small_picture(run, written):
    examination = Examination([ArrayClip([np.full((288, 384, 3), (200, 120, 90), np.uint8)], 25)])
    sighting = Sighting("site-1", (190, 140), 1, radius=30, basis="look")
    results = [FrameResult(frame.moment, True, 1, (sighting,)) for frame in examination.frames()]
    result = run.result.model_copy(update={"examination": examination.info})
    (frame,) = decoded(written("video", replace(run, examination=examination, frames=results, result=result)))
    ring = frame[108:172, 158:222]
    assert np.count_nonzero(ring[..., 2] - ring[..., 0] > 90) > 100


def test_a_scene_that_nothing_verified_is_not_labelled_as_found(run, written, monkeypatch):
    labels = []
    monkeypatch.setattr(drawing, "_draw_plate", lambda *given: labels.append(given[4]))
    examination = Examination([ArrayClip([np.zeros((480, 720, 3), np.uint8)], 25)])
    scenes = Sighting("site-1", None, 1, basis="look"), Sighting("site-2", None, 1, basis="pattern")
    results = [FrameResult(frame.moment, True, 1, scenes) for frame in examination.frames()]
    result = run.result.model_copy(update={"examination": examination.info})
    written("video", replace(run, examination=examination, frames=results, result=result))
    assert labels[:2] == ["1: site-1 (similar scene, not verified)", "2: site-2 (this scene)"]


def test_the_labels_of_close_sites_hide_no_site_and_no_other_label():
    points = [(200, 150), (240, 190), (160, 190), (200, 230)]
    markers = [Marker(point, f"{number}: a lesion") for number, point in enumerate(points, 1)]

    def drawn(some):
        image = np.full((400, 400, 3), 100, np.uint8)
        draw_markers(image, some)
        return image

    def plates(image):
        return np.count_nonzero(cv2.erode(np.uint8(image[..., 2] < 50), np.ones((15, 15))))

    together = drawn(markers)
    assert all((together[y - 3 : y + 4, x + 3 : x + 8] == 100).all() for x, y in points)
    assert plates(together) >= 0.97 * sum(plates(drawn([marker])) for marker in markers) > 0


@pytest.mark.parametrize(("count", "name"), [(12, "Barrett 38 cm, 3 o'clock"), (2, "W" * 64)])
@pytest.mark.parametrize("corner", [(40, 40), (280, 200), (500, 380)])
def test_every_label_of_many_close_or_long_named_sites_stays_in_the_picture(count, name, corner, monkeypatch):
    plates, draw = [], drawing._draw_plate
    monkeypatch.setattr(drawing, "_draw_plate", lambda *given: plates.append(given[1:5]) or draw(*given))
    points = [(corner[0] + 30 * (at % 4), corner[1] + 30 * (at // 4)) for at in range(count)]
    markers = [Marker(point, f"{number}: {name}", brief=str(number)) for number, point in enumerate(points, 1)]
    draw_markers(np.zeros((480, 640, 3), np.uint8), markers)
    assert sum(":" in text for *_, text in plates) == count
    cover = np.zeros((480, 640), int)
    for columns, top, height, text in plates:
        assert columns.start >= 0 and columns.start + drawing._width(text, height) <= 640 and 0 <= top <= 480 - height
        cover[top : top + height, columns.start : columns.stop] += 1
    assert cover.max() == 1 and not any(cover[y, x] for x, y in points)


@pytest.mark.parametrize("names", [("άλφα", "βήτα"), ("食道", "胃体"), ("مريء", "معدة")])
def test_names_in_other_scripts_are_drawn_with_their_own_letters(names):
    """Missing letters would all be drawn as one placeholder, and two names of one length would look alike."""
    need_fonts("".join(names))
    first, second = (np.zeros((600, 400, 3), np.uint8) for _ in names)
    draw_label(first, (200, 0), names[0])
    draw_label(second, (200, 0), names[1])
    assert (first != second).sum() > 100
