"""Key frames as a page shows them: the field only, perhaps with a site's point."""

from dataclasses import dataclass

from evm_adapters.reporters.common.pages import image_uri, jpeg_uri
from evm_platform.baseline.key_frames import KeyFrame
from evm_platform.examination.picture import SIDE, Point

THUMBNAIL_SIDE = SIDE // 2


@dataclass(frozen=True)
class Shot:
    frame: KeyFrame
    point: Point | None = None
    """In pixels of the full frame."""

    @property
    def uri(self) -> str:
        return jpeg_uri(self.frame.jpeg)

    @property
    def thumbnail_uri(self) -> str:
        return image_uri(self.frame.picture().rgb, THUMBNAIL_SIDE)

    @property
    def marker(self) -> Point | None:
        """The point, in hundredths of the picture's side from its top left corner."""
        if self.point is None:
            return None
        x, y = (round(100 * (value + 0.5) / SIDE, 2) for value in self.frame.from_frame(self.point))
        return x, y
