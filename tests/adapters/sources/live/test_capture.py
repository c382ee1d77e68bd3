import io
import os
import resource
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from fractions import Fraction
from itertools import count

import av
import cv2
import numpy as np
import pytest

from evm_adapters.sources.live import backlog, feed, recorder
from evm_adapters.sources.live.feed import LiveClip
from evm_adapters.sources.live.locations import NON_BLOCKING, signal_at
from evm_adapters.sources.live.signals import Input
from evm_adapters.sources.live.stillness import Stillness
from evm_adapters.sources.stored.clip import VideoClip
from evm_platform import EvmError
from evm_platform.examination import open_examination
from evm_platform.examination.frames import ArrayPixels
from tests.adapters.sources.live.senders import free_port, sending
from tests.films import SIZE, number_in, numbers_in, write_film


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@contextmanager
def reading(examination, folder):
    """Records and reads on another thread. Gives the clip, and a growing list of moments and what each showed."""
    (clip,), seen = examination.clips, []
    examination.record_into(folder)
    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(
            lambda: [seen.append((each.moment, number_in(each.pixels))) for each in examination.frames()]
        )
        try:
            yield clip, seen
        finally:
            clip.stop()
            done.result()
    recorded = numbers_in(VideoClip(clip.path))
    assert len(recorded) == examination.info.frames == len(seen) + clip.status().dropped
    assert [recorded[moment.number - 1] for moment, _ in seen] == [shown for _, shown in seen]


def test_a_late_reader_gets_the_newest_frame_while_all_are_shown_and_recorded(tmp_path, host):
    examination = open_examination(f"replay:{write_film(tmp_path / 'a.mp4')}", host)
    (clip,), shown, analysed = examination.clips, [], []
    examination.record_into(tmp_path / "out")
    clip.watch(lambda arrival: shown.append((arrival.number, number_in(arrival.pixels))))
    for frame in examination.frames():
        assert number_in(frame.pixels) == frame.moment.number
        analysed.append(frame.moment.number)
        wait_until(lambda: clip.count() >= min(40, analysed[-1] + 10))
    assert len(analysed) <= 5
    assert shown == [(number, number) for number in range(1, 41)]
    assert (clip.status().state, clip.status().dropped) == ("ended", 40 - len(analysed))
    assert numbers_in(clip) == list(range(1, 41))
    assert (examination.info.frames, examination.info.location) == (40, str(clip.path))
    assert clip.path.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("scheme", "format_name", "settings"),
    [("udp", "mpegts", ""), ("rtp", "rtp_mpegts", ""), ("rtp", "rtp", "?codec=h264")],
)
@pytest.mark.slow
def test_a_network_feed_survives_a_stall_and_a_change_of_size(scheme, format_name, settings, tmp_path, host):
    port = free_port()
    url = f"{scheme}://127.0.0.1:{port}"
    with reading(open_examination(url + settings, host), tmp_path) as (clip, seen):
        assert clip.status().state == "connecting"
        with sending(url, format_name):
            wait_until(lambda: len(seen) >= 5)
            with socket.socket(type=socket.SOCK_DGRAM) as other_interface:
                other_interface.bind(("127.0.0.2", port))
        wait_until(lambda: clip.status().state == "stalled")
        with sending(url, format_name, (320, 240), first=501):
            wait_until(lambda: sum(shown > 500 for _, shown in seen) >= 5)
    assert not next(moment for moment, shown in seen if shown > 500).follows
    assert (clip.status().width, clip.status().height) == SIZE


@pytest.mark.slow
@pytest.mark.parametrize("reordering", ["0", "3"])
def test_no_old_picture_comes_back_when_a_silent_sender_times_out(reordering, tmp_path, host, monkeypatch):
    connections, connect, url = [], Input.connect, f"udp://127.0.0.1:{free_port()}"
    monkeypatch.setattr(Input, "connect", lambda *given: connections.append(1) or connect(*given))
    with reading(open_examination(url, host), tmp_path) as (clip, seen):
        arrivals = []
        clip.watch(arrivals.append)
        with sending(url, "mpegts", encoder={"bf": reordering, "g": "12", "rc-lookahead": "0", "threads": "1"}):
            wait_until(lambda: len(seen) >= 20)
            before = len(connections)
        wait_until(lambda: len(connections) > before)
        assert time.monotonic() - arrivals[-1].arrived > 1.5 and clip.status().state == "stalled"


@pytest.mark.slow
def test_a_decoder_that_falls_behind_skips_to_the_newest_frame_and_says_so(tmp_path, host):
    url, arrivals = f"udp://127.0.0.1:{free_port()}", []
    examination = open_examination(url, host)

    def hold_up_once(arrival):
        arrivals.append((number_in(arrival.pixels), arrival.run))
        if arrival.number == 5:
            time.sleep(2 * backlog.LONGEST_BACKLOG)

    examination.clips[0].watch(hold_up_once)
    with sending(url, "mpegts"), reading(examination, tmp_path) as (clip, _):
        wait_until(lambda: clip.count() > 10)
    (before, run), (after, next_run) = arrivals[4:6]
    assert after - before > 10 and next_run > run
    assert clip.status().lost >= after - before - 1
    gap, lost = examination.info.losses
    assert "after frame" in gap and f"lacks {clip.status().lost} of the feed's frames" in lost


def test_a_picture_is_frozen_despite_compression_and_a_clock_but_not_while_it_drifts():
    chance, stillness = np.random.default_rng(0), Stillness()
    tissue = cv2.resize(chance.integers(60, 200, (12, 20, 3), np.uint8), (800, 480), interpolation=cv2.INTER_CUBIC)

    def frozen(step, shift):
        image = np.roll(tissue, shift, axis=1)
        image[10:30, 10:110] = chance.integers(255)
        jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 70 + step % 20])[1]
        return stillness.is_frozen(ArrayPixels(cv2.imdecode(jpeg, cv2.IMREAD_COLOR)), step / 10)

    assert [frozen(step, 0) for step in range(20)][14::5] == [False, True]
    assert not any(frozen(step, step // 4) for step in range(20, 60))


@pytest.mark.parametrize(("format_name", "codec"), [("yuv4mpegpipe", "wrapped_avframe"), ("mpegts", "libx264")])
def test_a_feed_keeps_its_pixel_aspect(format_name, codec, tmp_path, host):
    os.mkfifo(tmp_path / "pipe")
    film = write_film(io.BytesIO(), range(12), codec, format=format_name, aspect=Fraction(16, 11)).getvalue()
    with reading(open_examination(f"{tmp_path}/pipe?wait=60", host), tmp_path) as (clip, _):
        (tmp_path / "pipe").write_bytes(film.replace(b" A0:0 ", b" A16:11 ", 1))
        wait_until(clip.count)
    assert next(clip.read())[1].aspect == pytest.approx(16 / 11)


def test_a_feed_whose_metadata_is_not_utf_8_is_read(tmp_path, host):
    os.mkfifo(tmp_path / "pipe")
    film = write_film(io.BytesIO(), range(12), format="matroska", metadata={"title": "Sp__serohre"}).getvalue()
    assert b"Sp__serohre" in film
    with reading(open_examination(f"{tmp_path}/pipe?wait=60", host), tmp_path) as (clip, _):
        (tmp_path / "pipe").write_bytes(film.replace(b"Sp__serohre", b"Sp\xff\xfeser\xf6hre"))
        wait_until(clip.count)
    assert numbers_in(clip)[0] == 0


@pytest.mark.slow
@pytest.mark.parametrize("attended", [False, True])
def test_a_write_that_fails_leaves_a_sound_recording_and_ends_only_an_unattended_feed(attended, tmp_path, host):
    (clip,) = open_examination(f"replay:{write_film(tmp_path / 'a.mp4', range(60))}", host).clips
    clip.attended, limits = attended, resource.getrlimit(resource.RLIMIT_FSIZE)
    clip.record_to(tmp_path / "a.ts")
    resource.setrlimit(resource.RLIMIT_FSIZE, (5000, limits[1]))
    try:
        with pytest.raises(EvmError, match="failed: File too large"):
            list(clip.read())
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    kept = VideoClip(clip.path)
    numbers = numbers_in(kept)
    assert numbers == list(range(len(numbers))) and 0 < len(numbers) < 30 and not kept.losses()
    assert clip.count() == 60 or not attended


def test_a_pipe_outlives_its_writer_and_can_be_stopped_while_stalled(tmp_path, host):
    os.mkfifo(tmp_path / "pipe")
    first, second = (write_film(io.BytesIO(), range(n, n + 40), format="mpegts").getvalue() for n in (1, 101))
    with reading(open_examination(f"{tmp_path}/pipe?wait=60", host), tmp_path) as (clip, _):
        (tmp_path / "pipe").write_bytes(first)
        wait_until(lambda: clip.count() == 40 and clip.status().state == "stalled")
        writer = (tmp_path / "pipe").open("wb", buffering=0)
        writer.write(second)
        wait_until(lambda: clip.count() > 70 and clip.status().state == "stalled")
    writer.close()


def test_a_device_is_read_without_blocking_and_recorded_at_an_even_size(tmp_path):
    source = "testsrc=size=161x97:duration=0.4,format=yuyv422"
    with av.open(source, format="lavfi", container_options=NON_BLOCKING) as container:
        assert container.flags & av.container.Flags.non_block.value
    clip = LiveClip(Input(name="card", wait=60, url=source, format="lavfi", options=NON_BLOCKING))
    clip.record_to(tmp_path / "a.ts")
    for number, *_ in clip.numbered():
        if number > 10:
            clip.stop()
    assert [pixels.rgb().shape for _, pixels in clip.read()] == [(98, 162, 3)] * clip.count()


def test_frames_that_cannot_be_recorded_get_no_number(tmp_path, host, monkeypatch):
    add, offered = recorder.FeedRecorder.add, count()
    monkeypatch.setattr(recorder.FeedRecorder, "add", lambda *given: next(offered) % 2 == 0 and add(*given))
    examination = open_examination(f"replay:{write_film(tmp_path / 'a.mp4', range(10))}", host)
    with reading(examination, tmp_path) as (clip, _):
        wait_until(lambda: clip.status().state == "ended")
    assert (numbers_in(clip), clip.status().lost) == ([0, 2, 4, 6, 8], 5)


def test_an_earlier_recording_is_never_overwritten(tmp_path, host):
    path = write_film(tmp_path / "a.ts")
    (clip,) = open_examination(f"replay:{path}", host).clips
    clip.record_to(tmp_path / "a.ts")
    with pytest.raises(EvmError, match="already holds"):
        list(clip.read())
    assert len(numbers_in(VideoClip(clip.path))) == 40


def test_size_and_rate_reach_the_driver():
    card = signal_at("/dev/video2?size=1280x720&rate=30000/1001&format=mjpeg", None)
    wanted = {"video_size": "1280x720", "framerate": "30000/1001", "input_format": "mjpeg"}
    assert (card.url, card.format, card.options) == ("/dev/video2", "v4l2", NON_BLOCKING | wanted)
    assert signal_at(r"dshow:@device_pnp_\\?\usb#1?rate=25", None).url == r"video=@device_pnp_\\?\usb#1"


def test_directshow_is_not_given_a_codec_as_a_pixel_format_and_what_it_sends_is_checked():
    card = signal_at("dshow:Card?format=mjpeg", None)
    assert (card.codec, card.options) == ("mjpeg", NON_BLOCKING)
    assert signal_at("dshow:Card?format=yuyv422", None).options["pixel_format"] == "yuyv422"
    card.url, card.format = "testsrc=size=160x96", "lavfi"
    with pytest.raises(EvmError, match="Give a size and a rate"):
        list(LiveClip(card).read())


@pytest.mark.parametrize(
    ("location", "message"),
    [
        ("v4l2:{folder}/card", "cannot be opened: No such file"),
        ("v4l2:{folder}/card?size=big", "as in size=1280x720"),
        ("v4l2:{folder}/card?rat=25", "Did you mean 'rate'"),
        ("udp://127.0.0.1", "and a port"),
        ("replay:{folder}/none.mp4", "does not exist"),
        ("{folder}/pipe?wait=1", "No picture came"),
    ],
)
def test_mistakes_are_named(location, message, tmp_path, host, monkeypatch):
    os.mkfifo(tmp_path / "pipe")
    monkeypatch.setattr(feed, "WAIT_FOR_FIRST", 0 if "pipe" in location else 60)
    with pytest.raises(EvmError, match=message):
        list(open_examination(location.format(folder=tmp_path), host).frames())


def test_a_camera_password_is_neither_shown_nor_kept(host):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}/cam"
        examination = open_examination(f"rtsp://user:secret@{address}?token=secret#wait=9", host)
        with pytest.raises(EvmError, match="refused") as error:
            list(examination.frames())
    assert examination.location == f"rtsp://{address}"
    assert "secret" not in str(error.value)


def answer_rtsp(server):
    """Plays a camera up to the PLAY request. Gives the connection, on which RTP is then interleaved."""
    connection, _ = server.accept()
    description = "v=0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\n"
    for sequence in count(1):
        method = connection.recv(4096).split()[0]
        body = description if method == b"DESCRIBE" else ""
        headers = f"CSeq: {sequence}\r\nSession: 1\r\nTransport: RTP/AVP/TCP;interleaved=0-1\r\n"
        connection.sendall(f"RTSP/1.0 200 OK\r\n{headers}Content-Length: {len(body)}\r\n\r\n{body}".encode())
        if method == b"PLAY":
            break
    return connection


def test_an_rtsp_camera_is_called_again_after_it_hangs_up(tmp_path, host):
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket(type=socket.SOCK_DGRAM) as relay:
        server.settimeout(60), relay.settimeout(60), relay.bind(("127.0.0.1", 0))
        camera = open_examination(f"rtsp://127.0.0.1:{server.getsockname()[1]}/cam", host)
        with sending(f"udp://127.0.0.1:{relay.getsockname()[1]}", "rtp"), reading(camera, tmp_path) as (clip, seen):
            for wanted in (20, 60):
                with answer_rtsp(server) as connection:
                    while clip.count() < wanted:
                        packet = relay.recv(2000)
                        connection.sendall(b"$\0" + len(packet).to_bytes(2) + packet)
            server.close()
    assert sum(not moment.follows for moment, _ in seen) >= 2


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_ctrl_c_still_reports_and_a_crash_keeps_the_recording(ending, baseline_path, tmp_path):
    url, out = f"udp://127.0.0.1:{free_port()}", tmp_path / "out"
    command = [sys.executable, "-c", "from evm_adapters.cli.main import main; main()", "retarget", baseline_path]
    with sending(url, "mpegts"), subprocess.Popen([*command, url, "-o", out]) as process:
        try:
            wait_until(lambda: sum(file.stat().st_size for file in out.glob("recording-*.ts")) > 20_000)
        finally:
            process.send_signal(ending)
    (recording,) = out.glob("recording-*.ts")
    kept = numbers_in(VideoClip(recording))
    assert len(kept) >= 10
    if ending == signal.SIGINT:
        assert process.returncode == 0
        assert (out / "report.dcm").exists()
        assert (out / "frames.csv").read_text().splitlines()[-1].startswith(f"{len(kept)},")
