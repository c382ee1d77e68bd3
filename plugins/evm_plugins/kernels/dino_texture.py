"""The mean and the spread of DINOv2-small's patch tokens at four depths: what a tissue is made of, for the atlas."""

import numpy as np

from evm_platform.sdk import FeatureKernel, Field, Picture
from evm_plugins._vectors import unit_rows
from evm_plugins.kernels._dino import WEIGHTS, Layers, in_field


class DinoTexture(FeatureKernel):
    """Early layers tell tissues apart best. Late ones tell tissue from whatever else has its colour and grain."""

    models = (WEIGHTS,)
    usual_at_most = 0.2

    turned: bool = Field(
        default=True, description="Whether the early layers also see the picture on its side: tissue has no upright."
    )

    def describe(self, picture: Picture) -> np.ndarray:
        views = [picture, _on_its_side(picture)] if self.turned else [picture]
        seen = [(view, Layers(view.rgb)) for view in views]
        early = np.mean([_statistics(view, np.hsplit(layers.early, 2)) for view, layers in seen], axis=0)
        late = _statistics(picture, seen[0][1].late)
        parts = unit_rows(np.concatenate([early, late]))
        return parts.ravel() / np.float32(np.sqrt(len(parts)))


def _on_its_side(picture: Picture) -> Picture:
    return Picture.from_array(np.rot90(picture.rgb).copy(), np.rot90(picture.mask).copy())


def _statistics(picture: Picture, layers: list[np.ndarray]) -> np.ndarray:
    """A row for each layer's mean, and one for its deviation."""
    inside = in_field(picture)
    patches = [tokens[inside] if inside.any() else tokens for tokens in layers]
    return np.array([statistic(tokens, axis=0) for tokens in patches for statistic in (np.mean, np.std)])
