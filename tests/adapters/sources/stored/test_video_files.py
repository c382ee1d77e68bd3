import random
import re
import shutil
from fractions import Fraction

import av
import numpy as np
import pytest

from evm_adapters.sources.stored import timeline
from evm_adapters.sources.stored.pixels import VideoPixels
from evm_adapters.video.encoding import write_video
from evm_platform import EvmError
from evm_platform.examination import open_examination
from tests.films import number_in, numbered, numbers_in, spoil_frame, write_film

ALL = list(range(1, 41))
QUIET_HEVC = {"x265-params": "log-level=none:keyint=12:pools=none"}
FILMS = {
    "a.mp4": {},
    "open-gop.mp4": {"options": {"x264-params": "open-gop=1:b-adapt=0"}},
    "fragmented.mp4": {"muxer": {"movflags": "frag_keyframe+empty_moov"}},
    "ten-bits.mkv": {"pix_fmt": "yuv420p10le"},
    "hevc.mov": {"codec": "libx265", "options": QUIET_HEVC},
    "sound-first.ts": {"sound": True, "stamps": range(9000, 9040)},
    "wrapping-clock.ts": {"stamps": range(2386070, 2386110)},
    "a.m2ts": {},
    "interlaced.ts": {"codec": "mpeg2video", "options": {"flags": "+ildct+ilme"}},
    "a.mpg": {"codec": "mpeg2video", "sound": True},
    "h264.mpg": {"format": "vob"},
    "h264.avi": {},
    "mpeg4.avi": {"codec": "mpeg4"},
    "mjpeg.avi": {"codec": "mjpeg", "pix_fmt": "yuvj422p"},
    "a.wmv": {"codec": "wmv2", "options": {"bf": "0"}},
    "a.mxf": {"codec": "mpeg2video"},
    "a.h264": {},
    "a.m2v": {"codec": "mpeg2video"},
    "a.flv": {"codec": "flv", "options": {"bf": "0"}},
    "h264.flv": {},
    "a.3gp": {"codec": "mpeg4"},
    "a.mjpeg": {"codec": "mjpeg", "pix_fmt": "yuvj422p"},
    "motion.jpg": {"codec": "mjpeg", "pix_fmt": "yuvj422p", "format": "mjpeg"},
    "no suffix é": {"format": "mpegts"},
}


def clip_at(path, host):
    (clip,) = open_examination(path, host).clips
    return clip


def assert_same_however_reached(clip):
    whole = [(time, pixels.rgb()) for time, pixels in clip.read()]
    assert clip.count() == len(whole)
    for start in range(2, len(whole) + 1):
        time, pixels = next(clip.read(start))
        assert time == whole[start - 1][0]
        assert np.array_equal(pixels.rgb(), whole[start - 1][1]), start
    assert not list(clip.read(len(whole) + 1))


@pytest.mark.parametrize("name", FILMS)
def test_each_frame_is_the_same_however_it_is_reached(name, tmp_path, host):
    clip = clip_at(write_film(tmp_path / name, **FILMS[name]), host)
    assert (numbers_in(clip), clip.losses()) == (ALL, [])
    assert numbers_in(clip_at(shutil.copy(tmp_path / name, tmp_path / "unnamed.png"), host)) == ALL
    assert numbers_in(clip, 17) == ALL[16:]
    assert [time for time, _ in clip.read()] == pytest.approx(np.arange(40) / 25, abs=0.13)
    assert_same_however_reached(clip)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_metadata_that_is_not_utf_8_is_no_obstacle(name, tmp_path, host):
    path = write_film(tmp_path / name, metadata={"title": "Sp__serohre"})
    film = (tmp_path / name).read_bytes()
    assert b"Sp__serohre" in film
    (tmp_path / name).write_bytes(film.replace(b"Sp__serohre", b"Sp\xff\xfeser\xf6hre"))
    assert numbers_in(clip_at(path, host)) == ALL


@pytest.mark.parametrize("name", ["a.mp4", "ten-bits.mkv", "sound-first.ts", "a.mpg", "mpeg4.avi", "hevc.mov"])
def test_a_late_frame_is_reached_without_decoding_the_rest(name, tmp_path, host, monkeypatch):
    clip = clip_at(write_film(tmp_path / name, range(1, 201), **FILMS[name] | {"stamps": None}), host)
    decoded, decode = [], timeline.decode
    monkeypatch.setattr(
        timeline, "decode", lambda *given, **named: (decoded.append(1) or each for each in decode(*given, **named))
    )
    assert [number_in(next(clip.read(start))[1]) for start in (190, 101)] == [190, 101]
    assert len(decoded) <= timeline.FRAMES_CHECKED + 2 * 13


@pytest.mark.parametrize("codec", ["libx264", "mpeg2video"])
def test_a_cut_in_mid_gop_counts_what_decodes(codec, tmp_path, host):
    path = tmp_path / "cut.ts"
    write_film(path, codec=codec)
    with av.open(path) as container:
        position = [packet.pos for packet in container.demux()][5]
    path.write_bytes(path.read_bytes()[:564] + path.read_bytes()[position:])
    clip = clip_at(path, host)
    assert numbers_in(clip)[-28:] == ALL[12:]
    assert_same_however_reached(clip)


def test_an_edit_list_hides_its_frames(tmp_path, host):
    clip = clip_at(write_film(tmp_path / "a.mp4", stamps=range(-5, 35)), host)
    assert numbers_in(clip) == ALL[5:]
    assert_same_however_reached(clip)


def test_a_varying_rate_keeps_its_times(tmp_path, host):
    stamps = [0, 1, 2, 10, 11, 50, 51]
    clip = clip_at(write_film(tmp_path / "a.mkv", range(7), stamps=stamps), host)
    assert [time for time, _ in clip.read()] == pytest.approx(np.array(stamps) / 25)


def test_joined_streams_keep_the_first_size_and_a_rising_clock(tmp_path, host):
    write_film(tmp_path / "1.ts", ALL[:20]), write_film(tmp_path / "2.ts", ALL[20:], size=(320, 96))
    (tmp_path / "a.ts").write_bytes((tmp_path / "1.ts").read_bytes() + (tmp_path / "2.ts").read_bytes())
    clip = clip_at(tmp_path / "a.ts", host)
    assert numbers_in(clip) == ALL
    assert [(pixels.rgb().shape, pixels.aspect) for _, pixels in clip.read(20)][:2] == [
        ((96, 160, 3), a) for a in (1, 2)
    ]
    assert (np.diff([time for time, _ in clip.read()]) > 0).all()
    assert_same_however_reached(clip)


def test_oblong_pixels_are_declared(tmp_path, host):
    clip = clip_at(write_film(tmp_path / "a.mp4", aspect=Fraction(4, 3)), host)
    assert next(clip.read())[1].aspect == pytest.approx(4 / 3)


@pytest.mark.parametrize("matrix", ["ITU601", "ITU709", "BT2020", "SMPTE240M"])
@pytest.mark.parametrize(("pix_fmt", "levels"), [("yuv420p", "MPEG"), ("yuv422p", "JPEG"), ("yuv420p10le", "MPEG")])
def test_scaling_the_planes_gives_the_true_colours(matrix, pix_fmt, levels):
    image = numbered(5)
    frame = av.VideoFrame.from_ndarray(image).reformat(format=pix_fmt, dst_colorspace=matrix, dst_color_range=levels)
    scaled = VideoPixels(frame).scaled((40, 56, 80, 32), (40, 16))
    assert np.abs(scaled - image[56:88:2, 40:120:2].astype(int)).max() <= 4


def test_an_interlaced_frame_shows_one_field(tmp_path, host):
    combed = np.zeros((96, 160, 3), np.uint8)
    combed[::2] = 200
    with av.open(tmp_path / "a.mkv", "w") as container:
        stream = container.add_stream("libx264", 25, {"flags": "+ildct"}, width=160, height=96)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(combed)) + stream.encode(None))
    ((_, pixels),) = clip_at(tmp_path / "a.mkv", host).read()
    assert np.abs(pixels.rgb().astype(int) - 200).max() < 6


TORN = {"fast.mp4": {"muxer": {"movflags": "faststart"}}, "live.mkv": {"muxer": {"live": "1"}}}


@pytest.mark.parametrize(
    "name", [*TORN, "fragmented.mp4", "a.mkv", "a.ts", "h264.avi", "a.mpg", "a.wmv", "a.mxf", "a.flv", "a.mjpeg"]
)
def test_a_torn_video_is_read_as_far_as_it_goes_and_says_so(name, tmp_path, host, caplog):
    path = tmp_path / name
    write_film(path, range(1, 101), **(FILMS | TORN).get(name, {}))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 4 // 5 | 1])
    examination = open_examination(path, host)
    numbers = [number_in(frame.pixels) for frame in examination.frames()]
    assert numbers[:48] == list(range(1, 49))
    assert "The recording is cut short, and was read as far as it goes." in examination.info.losses
    assert f"{name} is cut short" in caplog.text
    assert_same_however_reached(examination.clips[0])


def test_an_mp4_without_its_index_is_refused_with_that_cause(tmp_path, host):
    write_film(path := tmp_path / "a.mp4")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(EvmError, match="cut short before its index"):
        open_examination(path, host)


def test_dv_that_ends_within_a_frame_says_so(tmp_path, host):
    path = tmp_path / "a.dv"
    write_film(path, [1, 2, 3], "dvvideo", (720, 576), options={"bf": "0"})
    assert numbers_in(clip_at(path, host)) == [1, 2, 3]
    path.write_bytes(path.read_bytes()[:-5000])
    clip = clip_at(path, host)
    assert (numbers_in(clip)[:2], "cut short" in clip.losses()[0]) == ([1, 2], True)


@pytest.mark.parametrize("bad", [5, 30, 38, 40])
@pytest.mark.parametrize("name", ["mjpeg.avi", "a.mp4", "a.mkv", "hevc.mov"])
def test_a_bad_frame_is_named_and_shifts_no_other(name, bad, tmp_path, host):
    write_film(path := tmp_path / name, **FILMS.get(name, {}))
    spoil_frame(path, bad)
    clip = clip_at(path, host)
    numbers = numbers_in(clip)
    # Frames that refer to the bad one may be wrong, up to the next key frame.
    untouched = [number for number in ALL if not -3 <= number - bad < 12]
    assert len(numbers) == 40
    assert [numbers[number - 1] for number in untouched] == untouched
    named = re.search(r"cannot be decoded \((\d+)", clip.losses()[0])
    assert 0 <= bad - int(named[1]) <= 3
    assert [number_in(next(clip_at(path, host).read(number))[1]) for number in untouched[::3]] == untouched[::3]
    if name == "mjpeg.avi":
        assert (int(named[1]), numbers[bad - 1]) == (bad, bad - 1)
        assert_same_however_reached(clip)


@pytest.mark.parametrize(("name", "codec"), [("a.avi", "mpeg4"), ("a.mkv", "mpeg2video")])
def test_a_bad_frame_whose_place_is_unknown_is_left_out_and_stated(name, codec, tmp_path, host):
    write_film(path := tmp_path / name, codec=codec)
    spoil_frame(path, 5)
    clip = clip_at(path, host)
    assert numbers_in(clip) == ALL[:4] + ALL[5:]
    assert "they are not counted" in clip.losses()[0]
    assert_same_however_reached(clip)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_video_is_turned_as_a_player_shows_it(degrees, mirrored, tmp_path, host):
    path = write_film(tmp_path / "a.mov", [5, 6], rotation=(degrees, mirrored), aspect=Fraction(4, 3))
    shown = np.rot90(numbered(6), degrees // 90)[:, :: -1 if mirrored else 1]
    _, pixels = next(clip_at(path, host).read(2))
    assert np.abs(pixels.rgb() - shown.astype(int)).mean() < 3
    assert np.abs(pixels.scaled((8, 16, 64, 40), (32, 20)) - shown[16:56:2, 8:72:2].astype(int)).mean() < 3
    assert pixels.aspect == pytest.approx(3 / 4 if degrees % 180 else 4 / 3)


@pytest.mark.parametrize(("size", "matrix"), [((1280, 720), "ITU709"), ((720, 576), "ITU601")])
@pytest.mark.parametrize("pix_fmt", ["yuv420p", "yuyv422"])
def test_untagged_video_has_the_colours_of_its_size(size, matrix, pix_fmt):
    red = np.full((size[1], size[0], 3), (200, 60, 50), np.uint8)
    frame = av.VideoFrame.from_ndarray(red).reformat(format=pix_fmt, dst_colorspace=matrix)
    frame.colorspace = 2
    pixels = VideoPixels(frame)
    for image in (pixels.rgb(), pixels.scaled((0, 0, *size), (8, 8))):
        assert np.abs(image[4, 4] - red[0, 0].astype(int)).max() <= 5  # The other matrix is 12 off.


def test_our_own_hd_video_keeps_its_colours(tmp_path, host):
    red = np.full((720, 1280, 3), (200, 60, 50), np.uint8)
    write_video(tmp_path / "a.mp4", [(0, red)], 25)
    ((_, pixels),) = clip_at(tmp_path / "a.mp4", host).read()
    assert np.abs(pixels.rgb() - red.astype(int)).max() <= 3


@pytest.mark.parametrize("suffix", [".mp4", ".ts", ".h264", ".dcm", ".png", ".mha", ".nrrd", ".txt", ""])
@pytest.mark.parametrize("content", [b"", b"site,frame\n" * 500], ids=["empty", "text"])
def test_empty_and_text_files_are_refused_by_name(suffix, content, tmp_path, host):
    (tmp_path / f"mistake{suffix}").write_bytes(content)
    with pytest.raises(EvmError, match="mistake"):
        list(open_examination(tmp_path / f"mistake{suffix}", host).frames())


@pytest.mark.parametrize(
    "playlist", ["ffconcat version 1.0\nfile other.ts\n", "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nother.ts\n"]
)
def test_a_playlist_in_disguise_opens_no_other_file(playlist, tmp_path, host):
    write_film(tmp_path / "other.ts")
    (tmp_path / "a.mp4").write_text(playlist)
    with pytest.raises(EvmError, match="not a video"):
        open_examination(tmp_path / "a.mp4", host)


@pytest.mark.parametrize("name", ["a.mp4", "sound-first.ts", "a.mpg", "mpeg4.avi", "ten-bits.mkv"])
def test_damaged_video_gives_frames_or_a_clear_error(name, tmp_path, host):
    path, chance = tmp_path / name, random.Random(1)
    write_film(path, **FILMS[name])
    whole, outcomes = path.read_bytes(), set()
    for _ in range(30):
        damaged = bytearray(whole)
        for _ in range(chance.choice([1, 10, 300])):
            damaged[chance.randrange(len(damaged))] = chance.randrange(256)
        path.write_bytes(damaged)
        try:
            clip = clip_at(path, host)
            outcomes.add(bool(numbers_in(clip) + numbers_in(clip, 30)))
        except EvmError as error:
            assert name in str(error)
    assert outcomes == {True}
