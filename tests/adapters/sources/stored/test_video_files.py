import random
from fractions import Fraction

import av
import numpy as np
import pytest

from evm_adapters.sources.stored import timeline
from evm_adapters.sources.stored.pixels import VideoPixels
from evm_platform import EvmError
from evm_platform.examination import open_examination
from tests.films import number_in, numbered, numbers_in, write_film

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
    assert numbers_in(clip) == ALL
    assert numbers_in(clip, 17) == ALL[16:]
    assert [time for time, _ in clip.read()] == pytest.approx(np.arange(40) / 25, abs=0.13)
    assert_same_however_reached(clip)


@pytest.mark.parametrize("name", ["a.mp4", "ten-bits.mkv", "sound-first.ts", "a.mpg", "mpeg4.avi", "hevc.mov"])
def test_a_late_frame_is_reached_without_decoding_the_rest(name, tmp_path, host, monkeypatch):
    clip = clip_at(write_film(tmp_path / name, range(1, 201), **FILMS[name] | {"stamps": None}), host)
    decoded, decode = [], timeline.decode
    monkeypatch.setattr(timeline, "decode", lambda *given: (decoded.append(1) or each for each in decode(*given)))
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


@pytest.mark.parametrize(
    "name", ["a.mp4", "fast.mp4", "fragmented.mp4", "a.mkv", "a.ts", "h264.avi", "a.mpg", "a.wmv", "a.mxf"]
)
def test_a_truncated_video_is_refused(name, tmp_path, host):
    path = tmp_path / name
    write_film(path, **{"muxer": {"movflags": "faststart"}} if name == "fast.mp4" else FILMS.get(name, {}))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 4 // 5 | 1])
    with pytest.raises(EvmError, match="cut short"):
        open_examination(path, host)


def test_dv_is_read_only_in_whole_frames(tmp_path, host):
    path = tmp_path / "a.dv"
    write_film(path, [1, 2, 3], "dvvideo", (720, 576), options={"bf": "0"})
    assert numbers_in(clip_at(path, host)) == [1, 2, 3]
    path.write_bytes(path.read_bytes()[:-5000])
    with pytest.raises(EvmError, match="cut short"):
        open_examination(path, host)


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
