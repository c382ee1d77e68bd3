import struct

import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image

from evm_adapters.sources.stored import itk
from evm_platform import EvmError
from evm_platform.examination import open_examination
from tests.films import number_in, numbered, numbers_in, write_film


def only_picture(path, host):
    (frame,) = open_examination(path, host).frames()
    return frame.pixels.rgb()


def test_a_folder_is_read_in_natural_order_without_its_strays(tmp_path, host):
    for name, number in {"img10.PNG": 5, "IMG2.jpg": 2, "img.bmp": 1}.items():
        Image.fromarray(numbered(number)).save(tmp_path / name)
    write_film(tmp_path / "img3 é.mp4", [3, 4])
    for stray in ("Thumbs.db", "._img2.jpg", "notes.txt"):
        (tmp_path / stray).write_text("stray")
    (tmp_path / "thumbnails").mkdir()
    Image.fromarray(numbered(9)).save(tmp_path / "thumbnails/img1.png")
    frames = list(open_examination(tmp_path, host).frames())
    assert [number_in(frame.pixels) for frame in frames] == [frame.moment.number for frame in frames] == [1, 2, 3, 4, 5]
    assert [frame.moment.follows for frame in frames] == [False, False, False, True, False]


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "bmp"])
def test_a_truncated_still_is_refused_rather_than_passed_over(suffix, tmp_path, host):
    for name in ("1", "2"):
        Image.fromarray(numbered(1)).save(path := tmp_path / f"{name}.{suffix}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(EvmError, match=f"2.{suffix} is damaged"):
        list(open_examination(tmp_path, host).frames())


def test_a_still_is_turned_as_its_exif_says(tmp_path, host):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(numbered(7))).save(tmp_path / "a.png", exif=exif)
    assert np.array_equal(only_picture(tmp_path / "a.png", host), numbered(7))


@pytest.mark.parametrize("white", [255, 4095, 65535])
def test_a_deep_still_matches_its_eight_bit_twin(white, tmp_path, host):
    grey = numbered(7)[..., 0]
    Image.fromarray(np.rint(grey * (white / 255)).astype(np.uint16)).save(tmp_path / "a.png")
    assert np.array_equal(only_picture(tmp_path / "a.png", host)[..., 1], grey)


def test_a_palette_is_applied(tmp_path, host):
    colours, indices = np.unique(numbered(7).reshape(-1, 3), axis=0, return_inverse=True)
    image = Image.fromarray(indices.reshape(numbered(7).shape[:2]).astype(np.uint8))
    image.putpalette(colours.tobytes())
    image.save(tmp_path / "a.png")
    assert np.array_equal(only_picture(tmp_path / "a.png", host), numbered(7))


@pytest.mark.parametrize("compression", [None, "packbits", "tiff_lzw"])
def test_a_colour_tiff_that_is_tagged_as_grey_keeps_its_colour(tmp_path, host, compression):
    pixels = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
    Image.fromarray(pixels).save(path := tmp_path / "a.tif", compression=compression)
    rgb, grey = (struct.pack("<HHIH", 262, 3, 1, photometric) for photometric in (2, 1))
    assert rgb in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(rgb, grey))
    assert np.array_equal(only_picture(path, host), pixels)


def test_a_tiff_stack_is_a_clip(tmp_path, host):
    first, *others = (Image.fromarray(numbered(number)) for number in (1, 2, 3))
    first.save(tmp_path / "a.tif", save_all=True, append_images=[*others, first.resize((16, 9))])
    assert numbers_in(open_examination(tmp_path / "a.tif", host).clips[0], 2) == [2, 3]


def test_an_oversized_still_is_refused_before_it_is_decoded(tmp_path, host):
    Image.new("1", (9000, 10)).save(tmp_path / "a.png")
    with pytest.raises(EvmError, match="limit is 8192"):
        open_examination(tmp_path / "a.png", host)


def write_sequence(path, grey=False, compressed=False):
    frames = np.array([numbered(number) for number in range(1, 8)])
    image = sitk.GetImageFromArray(frames[..., 1] if grey else frames, isVector=not grey)
    image.SetSpacing((2, 1, 1))
    sitk.WriteImage(image, path, compressed)
    return path


@pytest.mark.parametrize("name", ["a.mha", "a.mhd", "a.nrrd", "a.nhdr"])
@pytest.mark.parametrize(("grey", "compressed"), [(True, False), (False, False), (False, True)])
def test_itk_sequences(name, grey, compressed, tmp_path, host, monkeypatch):
    monkeypatch.setattr(itk, "PART_BYTES", 100_000)
    write_sequence(tmp_path / name, grey, compressed)
    (clip,) = open_examination(tmp_path, host).clips
    assert (numbers_in(clip), numbers_in(clip, 6), clip.count()) == ([1, 2, 3, 4, 5, 6, 7], [6, 7], 7)
    assert next(clip.read())[1].aspect == 2


@pytest.mark.parametrize("name", ["a.mha", "a.nrrd"])
@pytest.mark.parametrize("compressed", [False, True])
def test_a_truncated_sequence_is_refused(name, compressed, tmp_path, host):
    path = write_sequence(tmp_path / name, compressed=compressed)
    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises(EvmError, match="cut short"):
        list(open_examination(path, host).frames())


def test_a_sequence_cannot_name_a_file_elsewhere(tmp_path, host):
    header = write_sequence(tmp_path / "a.mhd").read_text().replace("a.raw", "../a.raw")
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner/b.mhd").write_text(header)
    with pytest.raises(EvmError, match="beside it"):
        open_examination(tmp_path / "inner/b.mhd", host)
