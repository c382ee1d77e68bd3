import os
import tracemalloc
from datetime import UTC, datetime
from fractions import Fraction

import av
import numpy as np
import pydicom
import pytest
from PIL import ExifTags, Image
from pydicom import uid

from evm_adapters.dicom import images
from evm_adapters.dicom.evidence import gather_evidence
from evm_platform import EvmError
from evm_platform.examination import open_examination
from tests.adapters.dicom.support import decoded, frames, stream_of, write_video
from tests.dicom_checks import assert_valid
from tests.films import numbered, write_film


def wrap(source, folder, host):
    """The object, its header, and the largest mean difference between one of its frames and the source's."""
    examination = open_examination(source, host)
    gather_evidence(examination, examination.identity, folder)
    path = folder / "evidence-000001.dcm"
    header, held = pydicom.dcmread(path), decoded(path, folder)
    pairs = zip(held, (frame.pixels.rgb() for frame in examination.frames()), strict=True)
    assert (header.get("NumberOfFrames", 1), header.Rows, header.Columns) == (len(held), *held[0].shape[:2])
    return path, header, max(np.abs(one.astype(int) - other).mean() for one, other in pairs)


@pytest.mark.parametrize(
    ("name", "options", "syntax"),
    [
        ("a.mp4", {"sound": True}, uid.MPEG4HP41),
        ("a.mkv", {}, uid.MPEG4HP41),
        ("a.ts", {"g": "8"}, uid.MPEG4HP41),
        ("a.mov", {"level": "4.2"}, uid.MPEG4HP422D),
        ("a.mpg", {"codec": "mpeg2video", "bf": "2"}, uid.MPEG2MPML),
        ("a.mp4", {"codec": "libx265", "preset": "ultrafast", "x265-params": "log-level=none"}, uid.HEVCMP51),
    ],
)
def test_a_stream_that_fits_is_copied_without_sound_or_metadata(tmp_path, host, name, options, syntax):
    path, header, difference = wrap(write_video(tmp_path / name, frames(), **options), tmp_path, host)
    assert (header.file_meta.TransferSyntaxUID, difference) == (syntax, 0)
    with av.open(str(stream_of(path, tmp_path))) as container:
        assert len(container.streams) == 1
        times = [frame.time for frame in container.decode(video=0)]
    assert times == pytest.approx(np.arange(24) / 25, abs=1e-3)
    assert b"Test^Title" not in path.read_bytes()
    if syntax != uid.HEVCMP51:  # dciodvfy cannot read it.
        assert_valid(path)


@pytest.mark.parametrize(
    ("name", "size", "options", "syntax"),
    [
        ("edit-list.mp4", (160, 120), {"first_tick": -5}, uid.MPEG4HP41),
        ("other-codec.avi", (160, 120), {"codec": "mpeg4"}, uid.MPEG4HP41),
        ("no-times.avi", (160, 120), {}, uid.MPEG4HP41),
        ("high-level.mp4", (160, 120), {"level": "5.1"}, uid.MPEG4HP41),
        ("odd.mp4", (161, 121), {"pixels": "yuv444p"}, uid.JPEGBaseline8Bit),
        ("oblong.mp4", (160, 120), {"aspect": Fraction(16, 15)}, uid.JPEGBaseline8Bit),
    ],
)
def test_any_other_video_is_encoded_frame_for_frame(tmp_path, host, name, size, options, syntax):
    source = write_video(tmp_path / name, frames(size=size), **options)
    path, header, difference = wrap(source, tmp_path, host)
    assert header.file_meta.TransferSyntaxUID == syntax
    assert 0 < difference < 5  # Two different frames are about 40 apart.
    assert header.get("PixelAspectRatio") == ([1000, 1067] if "aspect" in options else None)
    assert_valid(path)
    if syntax == uid.MPEG4HP41:
        with av.open(str(stream_of(path, tmp_path))) as container:
            assert container.streams.video[0].profile == "High"


@pytest.mark.parametrize(("name", "codec"), [("copied.mkv", "libx264"), ("encoded.mkv", "mpeg4")])
def test_after_a_stall_each_frame_still_comes_when_the_header_says(tmp_path, host, name, codec):
    write_film(tmp_path / name, codec=codec, stamps=[*range(20), *range(95, 115)])
    path, header, difference = wrap(tmp_path / name, tmp_path, host)
    with av.open(str(stream_of(path, tmp_path))) as container:
        times = [frame.time for frame in container.decode(video=0)]
    assert times == pytest.approx(np.arange(40) * header.FrameTime / 1000, abs=1e-3)
    assert (difference == 0) == (codec == "libx264")


def test_anamorphic_mpeg_2_states_its_pixels_shape(tmp_path, host):
    write_film(tmp_path / "a.mpg", [1, 2, 3], "mpeg2video", (720, 576), aspect=Fraction(64, 45))
    path, header, _ = wrap(tmp_path / "a.mpg", tmp_path, host)
    height, width = header.PixelAspectRatio
    assert (header.file_meta.TransferSyntaxUID, width / height) == (uid.MPEG2MPML, pytest.approx(64 / 45, abs=1e-3))
    assert_valid(path)


@pytest.mark.parametrize("degrees", [90, 180])
def test_a_rotated_video_is_wrapped_as_it_is_shown(tmp_path, host, degrees):
    write_film(tmp_path / "a.mov", [1, 2, 3], rotation=(degrees, False))
    path, _, _ = wrap(tmp_path / "a.mov", tmp_path, host)
    assert np.abs(decoded(path, tmp_path)[0] - np.rot90(numbered(1), degrees // 90).astype(int)).mean() < 5


def test_a_study_of_a_plain_file_dates_from_its_recording(tmp_path, host):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2024:05:06 07:08:09"
    Image.fromarray(numbered(1)).save(tmp_path / "a.jpg", exif=exif)
    recorded = datetime(2023, 2, 3, 4, 5, 6)
    write_film(tmp_path / "stated.mp4", [1, 2], metadata={"creation_time": recorded.astimezone(UTC).isoformat()})
    os.utime(write_film(tmp_path / "plain.mp4", [1, 2]), (0, datetime(2022, 1, 2, 3, 4, 5).timestamp()))
    headers = [wrap(tmp_path / name, tmp_path, host)[1] for name in ("a.jpg", "stated.mp4", "plain.mp4")]
    assert [each.StudyDate + each.StudyTime for each in headers] == [
        "20240506070809",
        "20230203040506",
        "20220102030405",
    ]


@pytest.mark.parametrize("count", [1, 6])
def test_numpy_frames(tmp_path, host, count):
    path, _, difference = wrap(frames(count), tmp_path, host)
    assert difference < 5
    assert_valid(path)


def test_frames_of_two_sizes_are_refused(tmp_path, host):
    with pytest.raises(EvmError, match="changes size at its frame 3"):
        wrap([*frames(2), *frames(2, (80, 60))], tmp_path, host)


def turned():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    return exif


@pytest.mark.parametrize(
    ("name", "options", "syntax"),
    [
        ("a.jpg", {}, uid.JPEGBaseline8Bit),
        ("a.jpg", {"progressive": True}, uid.ExplicitVRLittleEndian),
        ("a.jpg", {"subsampling": "4:4:4"}, uid.ExplicitVRLittleEndian),
        ("a.jpg", {"exif": turned()}, uid.ExplicitVRLittleEndian),
        ("a.png", {}, uid.ExplicitVRLittleEndian),
    ],
)
def test_stills_lose_nothing(tmp_path, host, name, options, syntax):
    Image.fromarray(frames(1, (161, 121))[0]).save(tmp_path / name, **options)
    path, header, difference = wrap(tmp_path / name, tmp_path, host)
    assert (header.SOPClassUID, header.file_meta.TransferSyntaxUID) == (uid.VLEndoscopicImageStorage, syntax)
    if syntax == uid.JPEGBaseline8Bit:
        assert (tmp_path / name).read_bytes() in path.read_bytes()
    else:
        assert difference == 0
    assert_valid(path)


def test_a_stream_too_long_for_one_fragment_takes_the_fragmentable_syntax(tmp_path, host, monkeypatch):
    monkeypatch.setattr(images, "MAX_FRAGMENT", 4096)
    _, header, difference = wrap(write_video(tmp_path / "a.mp4", frames()), tmp_path, host)
    assert (header.file_meta.TransferSyntaxUID, difference) == (uid.MPEG4HP41F, 0)


def test_a_video_is_never_held_in_memory(tmp_path, host):
    noise = list(np.random.default_rng(0).integers(0, 256, (60, 480, 640, 3), np.uint8))
    source = write_video(tmp_path / "a.mp4", noise, preset="ultrafast", qp="20", level="4.1")
    examination = open_examination(source, host)
    assert examination.info.frames == 60
    tracemalloc.start()
    gather_evidence(examination, examination.identity, tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (tmp_path / "evidence-000001.dcm").stat().st_size / 3
