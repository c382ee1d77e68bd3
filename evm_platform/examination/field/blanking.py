"""Takes text out of a stored picture. Its JPEG then says so, which spares it another search wherever it goes."""

from collections.abc import Callable

import cv2
import numpy as np

from evm_platform.examination.field.text import find_text
from evm_platform.examination.picture import Picture

JPEG_QUALITY = 92
NOTE = b"evm: searched for text"
COMMENT = b"\xff\xfe" + (len(NOTE) + 2).to_bytes(2) + NOTE
END_OF_JFIF = 20
"""A comment may follow the JFIF segment, with which OpenCV begins every JPEG."""


def was_searched(jpeg: bytes) -> bool:
    return jpeg.startswith(COMMENT, END_OF_JFIF)


def as_before_search(jpeg: bytes) -> bytes:
    return jpeg.replace(COMMENT, b"", 1) if was_searched(jpeg) else jpeg


def blank_stored(jpeg: bytes, mask_png: bytes, decode: Callable[[], Picture]) -> tuple[bytes, bytes]:
    """The JPEG and its field's mask, with text black and outside the field. Without text, no pixel changes."""
    if was_searched(jpeg):
        return jpeg, mask_png
    picture = decode()
    text = find_text(picture.rgb) & picture.mask
    field = picture.mask & ~text
    if text.any():
        bgr = cv2.cvtColor(picture.rgb * field[..., None], cv2.COLOR_RGB2BGR)
        jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
        mask_png = cv2.imencode(".png", field * np.uint8(255), [cv2.IMWRITE_PNG_BILEVEL, 1])[1].tobytes()
    return jpeg[:END_OF_JFIF] + COMMENT + jpeg[END_OF_JFIF:], mask_png
