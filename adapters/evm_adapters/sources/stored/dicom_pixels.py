"""Turns one stored frame of a DICOM object into RGB or grey. Where they differ, the codestream outranks the header."""

import io
import re
import warnings
from functools import partial
from typing import Any

import numpy as np
from PIL import Image, JpegImagePlugin
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate
from pydicom.pixels import apply_color_lut, as_pixel_options, get_decoder

from evm_adapters.dicom.fragments import DamagedDicomError
from evm_adapters.sources.stored.depth import eight_bit

FRAME_SYNTAXES = {
    uid.ImplicitVRLittleEndian: "",
    uid.ExplicitVRLittleEndian: "",
    uid.ExplicitVRBigEndian: "",
    uid.RLELossless: "pydicom",
    uid.JPEGBaseline8Bit: "pillow",
    uid.JPEGExtended12Bit: "pillow",
    uid.JPEG2000Lossless: "gdcm",
    uid.JPEG2000: "gdcm",
    uid.JPEGLossless: "gdcm",
    uid.JPEGLosslessSV1: "gdcm",
    uid.JPEGLSLossless: "gdcm",
    uid.JPEGLSNearLossless: "gdcm",
}
"""Each with the library that decodes it, as pydicom names its plugins."""
LOSSY_JPEG = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit)
COLOUR_SPACES = {
    1: ("MONOCHROME1", "MONOCHROME2", "PALETTE COLOR"),
    3: ("RGB", "YBR_FULL", "YBR_FULL_422", "YBR_ICT", "YBR_RCT"),
}
"""Those that pydicom gives as grey or RGB, by samples a pixel. It passes any other on unconverted."""
J2K_START = b"\xff\x4f\xff\x51"
J2K_CODING_STYLE = re.compile(rb"\xff\x52\0.{5}([\0\x01])", re.DOTALL)
"""The marker whose last byte here says whether the components were transformed (T.800, A.6.1)."""
RGB_COMPONENTS = (b"RGB", b"rgb")


def decode_frame(stored: bytes, header: Dataset, syntax: uid.UID) -> np.ndarray:
    samples = _lossy_jpeg(stored, header) if syntax in LOSSY_JPEG else _through_pydicom(stored, header, syntax)
    if samples.ndim == 3:
        return eight_bit(samples, header.BitsStored)
    if header.PhotometricInterpretation == "PALETTE COLOR":
        return _palette(header)[samples]
    levels = eight_bit(samples, header.BitsStored if header.BitsStored < header.BitsAllocated else None)
    return 255 - levels if header.PhotometricInterpretation == "MONOCHROME1" else levels


def _lossy_jpeg(stored: bytes, header: Dataset) -> np.ndarray:
    """libjpeg finds the colour space from the stream's markers. The header decides only where there are none."""
    with _opened(stored, header) as image:
        if isinstance(image, JpegImagePlugin.JpegImageFile) and image.mode == "RGB" and "adobe" not in image.info:
            named_rgb = bytes(layer[0] for layer in image.layer) in RGB_COMPONENTS
            subsampled = len({layer[1:3] for layer in image.layer}) > 1
            stated_rgb = header.PhotometricInterpretation == "RGB" and not subsampled
            if named_rgb if "jfif" in image.info else stated_rgb and not named_rgb:
                image.draft("YCbCr", image.size)  # libjpeg takes these for YCbCr, so this leaves them as they are.
        return np.asarray(image)


def _through_pydicom(stored: bytes, header: Dataset, syntax: uid.UID) -> np.ndarray:
    options = _options(header, syntax)
    if syntax in uid.JPEG2000TransferSyntaxes:
        stored = stored[max(0, stored.find(J2K_START)) :]  # Some writers wrap it in a JP2 file, against the standard.
        _opened(stored, header).close()
        if (style := J2K_CODING_STYLE.search(stored)) and style[1] == b"\x01":
            options["photometric_interpretation"] = "RGB"
    colours, samples = options["photometric_interpretation"], options["samples_per_pixel"]
    if colours not in COLOUR_SPACES.get(samples, ()):
        raise DamagedDicomError(
            f"states the colour space {str(colours)[:16]!r} with {samples} samples, which is not read"
        )
    plugin = FRAME_SYNTAXES[syntax]
    source = encapsulate([stored]) if syntax.is_encapsulated else stored
    decode = partial(get_decoder(syntax).as_array, source, decoding_plugin=plugin, **options)
    if plugin == "gdcm":
        from evm_adapters.sources.stored.isolation import isolated

        decode = partial(isolated, decode)
    return decode()[0]


def _options(header: Dataset, syntax: uid.UID) -> dict[str, Any]:
    options = as_pixel_options(header, number_of_frames=1, extended_offsets=None, pixel_keyword="PixelData")
    options["pixel_vr"] = "OB" if header.BitsAllocated <= 8 else "OW"
    # A compressed frame has its own layout, whatever the header says of it.
    if syntax.is_encapsulated or options.get("planar_configuration") is None:
        options["planar_configuration"] = 0
    return options


def _opened(stored: bytes, header: Dataset) -> Image.Image:
    """A few damaged bytes can claim a picture that would take gigabytes to decode."""
    with warnings.catch_warnings(action="ignore"):
        image = Image.open(io.BytesIO(stored), formats=("JPEG", "JPEG2000"))
    if image.size != (header.Columns, header.Rows):
        raise DamagedDicomError("has a frame of another size than it states")
    return image


def _palette(header: Dataset) -> np.ndarray:
    """Each stored value's colour. The depth is the whole table's, since some hold 8 bits in entries of 16."""
    values = np.arange(2**header.BitsAllocated if header.BitsAllocated <= 16 else 0)
    table = apply_color_lut(values.astype(np.uint8 if header.BitsAllocated <= 8 else np.uint16), header)[..., :3]
    if header.original_encoding == (False, False) and "RedPaletteColorLookupTableData" in header:
        table = table.byteswap()  # pydicom reads the table as little endian.
    return eight_bit(table, 16 if table.max() > 255 else 8)
