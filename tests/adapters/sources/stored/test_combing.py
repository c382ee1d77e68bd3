import av
import numpy as np
import pytest

from evm_adapters.sources.stored.combing import is_combed
from evm_adapters.sources.stored.pixels import VideoPixels
from evm_adapters.video.encoding import write_video
from evm_platform.examination import open_examination


def woven(first, shift):
    """The odd lines are taken after the scope has moved."""
    frame = first.copy()
    frame[1::2] = np.roll(first, shift, axis=1)[1::2]
    return frame


@pytest.fixture(scope="module")
def tissue(phantom):
    return [phantom.diagnostic[mark.frame - 1] for mark in phantom.diagnostic.marks]


def test_unflagged_combing_is_read_as_one_field_however_the_frame_is_reached(tissue, tmp_path, host):
    pictures = [woven(tissue[0], 9), tissue[1], woven(tissue[1], 5), tissue[0]]
    write_video(tmp_path / "a.mp4", enumerate(pictures), 1)
    (clip,) = open_examination(tmp_path / "a.mp4", host).clips
    frames = [pixels for _, pixels in clip.read()]
    assert [pixels.interlaced for pixels in frames] == [True, False, True, False]
    for number, pixels in enumerate(frames, 1):
        assert np.array_equal(next(clip.read(number))[1].rgb(), pixels.rgb())
    flagged_by_hand = pictures[0][::2].repeat(2, axis=0).astype(int)
    assert np.abs(frames[0].rgb() - flagged_by_hand).mean() < np.abs(pictures[0] - flagged_by_hand).mean() / 2
    assert np.array_equal(frames[1].rgb(), frames[1].frame.to_ndarray(format="rgb24"))


@pytest.mark.parametrize("pix_fmt", ["yuyv422", "uyvy422", "nv12", "bgr24", "yuv422p10le"])
def test_a_capture_cards_formats(tissue, pix_fmt):
    frames = [av.VideoFrame.from_ndarray(each).reformat(format=pix_fmt) for each in (woven(tissue[0], 9), tissue[0])]
    assert [VideoPixels(frame).interlaced for frame in frames] == [True, False]


@pytest.mark.parametrize("size", [(1, 1), (7, 300), (48, 64), (480, 640)])
@pytest.mark.parametrize("noise", [1, 3, 10, 80])
def test_noise_is_no_combing(size, noise):
    chance = np.random.default_rng(0)
    assert not any(is_combed(chance.normal(128, noise, size).clip(0, 255).astype(np.uint8)) for _ in range(20))


def test_a_progressive_test_card_is_no_combing():
    with av.open("testsrc2=size=720x576:duration=2", format="lavfi") as card:
        assert not any(VideoPixels(frame).interlaced for frame in card.decode(video=0))
