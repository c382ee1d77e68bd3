"""An image file as a clip of one frame."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from evm_platform.errors import EvmError
from evm_platform.examination import Clip
from evm_platform.frames import MAX_SIDE, ArrayPixels, Pixels, check_size

FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP", "PPM", "JPEG2000")
DEEP_MODES = ("I", "F")


class StillClip(Clip):
    still = True
    path: Path

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._image() as image:
            check_size(*image.size, path)

    def read(self, start: int = 1) -> Iterator[tuple[float, Pixels]]:
        if start == 1:
            with self._image() as image:
                pixels = ArrayPixels(_eight_bit(ImageOps.exif_transpose(image)))
            yield 0.0, pixels

    @contextmanager
    def _image(self) -> Iterator[Image.Image]:
        with self.path.open("rb") as file:
            try:
                with Image.open(file, formats=FORMATS) as image:
                    yield image
            except Image.DecompressionBombError as error:
                raise EvmError(f"{self.path} is over the limit of {MAX_SIDE} pixels a side. Scale it down.") from error
            except (OSError, ValueError, SyntaxError) as error:
                raise EvmError(f"{self.path} is damaged or is not an image. Export it again, or remove it.") from error


def _eight_bit(image: Image.Image) -> np.ndarray:
    if not image.mode.startswith(DEEP_MODES):
        return np.asarray(image.convert("RGB"))
    # Deep files seldom use their whole range: 12 bits stored in 16 would look black.
    levels = np.nan_to_num(np.asarray(image, np.float32), posinf=0).clip(0)
    return np.rint(levels * (255 / (levels.max() or 1))).astype(np.uint8)
