import io
import subprocess
from pathlib import Path

import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate

from evm_platform import EvmError
from evm_platform.examination import open_examination
from tests.objects import write_object
from tests.support import need

PICTURE = np.rint(np.linspace((200, 60, 50), (120, 110, 90), 64) + np.zeros((48, 1, 1))).astype(np.uint8)
SHIPPED = Path(pydicom.__file__).parent / "data" / "test_files"


def pictures(path, host):
    return [frame.pixels.rgb().astype(int) for frame in open_examination(path, host).frames()]


def by_dcmtk(path, scratch):
    for program in ("dcmj2pnm", "dcml2pnm"):
        if not subprocess.run([need(program, "dcmtk"), "+op", path, scratch / "a.ppm"], capture_output=True).returncode:
            return np.asarray(Image.open(scratch / "a.ppm"))
    return None


def compressed(kind, **options):
    Image.fromarray(PICTURE).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def without_first_marker(jpeg):
    return jpeg[:2] + jpeg[4 + int.from_bytes(jpeg[4:6]) :]


ADOBE_YCBCR = b"\xff\xd8\xff\xee\0\x0eAdobe\0\x64\0\0\0\0\x01"
JFIF = compressed("JPEG", quality=98, subsampling="4:2:2")
STREAMS = {
    "JFIF": (uid.JPEGBaseline8Bit, JFIF),
    "subsampled, no marker": (uid.JPEGBaseline8Bit, without_first_marker(JFIF)),
    "Adobe YCbCr": (uid.JPEGBaseline8Bit, ADOBE_YCBCR + without_first_marker(JFIF)[2:]),
    "Adobe RGB": (uid.JPEGBaseline8Bit, compressed("JPEG", quality=98, keep_rgb=True)),
    "components named RGB": (uid.JPEGBaseline8Bit, without_first_marker(compressed("JPEG", quality=98, keep_rgb=True))),
    "JPEG 2000": (uid.JPEG2000Lossless, compressed("JPEG2000", mct=1, no_jp2=True)),
    "JP2": (uid.JPEG2000Lossless, compressed("JPEG2000", mct=1)),
}


@pytest.mark.parametrize("planar", [None, 1])
@pytest.mark.parametrize("stated", ["RGB", "YBR_FULL", "YBR_FULL_422", "YBR_PARTIAL_420"])
@pytest.mark.parametrize("stream", STREAMS)
def test_the_codestream_outranks_the_header(stream, stated, planar, tmp_path, host):
    syntax, data = STREAMS[stream]
    header = {"PhotometricInterpretation": stated, "PlanarConfiguration": planar, "PixelData": encapsulate([data])}
    (picture,) = pictures(write_object(tmp_path / "a.dcm", PICTURE, syntax, **header), host)
    assert np.abs(picture - PICTURE).mean() < 1.5


@pytest.mark.parametrize("frames", [1, 2, 3])
@pytest.mark.parametrize(("stated", "bytes_a_pixel"), [("YBR_FULL_422", 3), ("RGB", 2), ("YBR_PARTIAL_422", 3)])
def test_samples_whose_meaning_is_unknown_are_refused_with_the_cause(stated, bytes_a_pixel, frames, tmp_path, host):
    data = bytes(48 * 64 * bytes_a_pixel * frames)
    path = write_object(tmp_path / "a.dcm", PhotometricInterpretation=stated, NumberOfFrames=frames, PixelData=data)
    with pytest.raises(EvmError, match=stated):
        pictures(path, host)


def test_odd_frames_in_big_endian_words(tmp_path, host):
    frames = np.random.default_rng(0).integers(0, 256, (3, 5, 7, 3), np.uint8)
    path = write_object(
        tmp_path / "a.dcm", frames[0], uid.ImplicitVRLittleEndian, NumberOfFrames=3, PixelData=frames.tobytes() + b"\0"
    )
    subprocess.run([need("dcmconv", "dcmtk"), "+tb", path, path], check=True)
    assert pydicom.dcmread(path)["PixelData"].VR == "OW"
    assert np.array_equal(pictures(path, host), frames)


def in_colour(path):
    header = pydicom.dcmread(path, force=True, stop_before_pixels=True)
    return header.get("SamplesPerPixel") == 3 or header.get("PhotometricInterpretation") == "PALETTE COLOR"


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_every_colour_file_of_pydicom_agrees_with_dcmtk_in_both_byte_orders(tmp_path, host):
    files, errors = list(filter(in_colour, sorted(SHIPPED.glob("*.dcm")))), {}
    for path in list(files):
        if pydicom.dcmread(path, force=True).file_meta.TransferSyntaxUID in uid.UncompressedTransferSyntaxes:
            files.append(tmp_path / f"big-{path.name}")
            subprocess.run([need("dcmconv", "dcmtk"), "+tb", path, files[-1]], check=True)
    for path in files:
        ours = next(open_examination(path, host).frames()).pixels.rgb().astype(int)
        if (theirs := by_dcmtk(path, tmp_path)) is not None:  # DCMTK reads no JPEG 2000.
            errors[path.name] = np.abs(ours - theirs).max()
    assert len(errors) > 30
    assert {name: error for name, error in errors.items() if error > 2} == {}
