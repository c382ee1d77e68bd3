"""Whether the patches round a site each have their like in a picture."""

from collections.abc import Iterator, Sequence

import numpy as np

from evm_platform.sdk import Kernel, Picture, resize
from evm_plugins._alignment.detail import grid, lighting
from evm_plugins._alignment.patches import mutually_best, patches_of
from evm_plugins._look.appearance import Example
from evm_plugins._look.spots import bump


class Samples:
    """Pictures that show a site."""

    def __init__(self, examples: Sequence[Example], kernel: Kernel, width: float) -> None:
        self.kernel, self.width = kernel, width
        self.points = [each.point for each in examples]
        self.patches = [patches_of(each.picture, kernel) for each in examples]
        self.shares = [_shares(each, kernel, width) for each in examples]


class Resemblance:
    """The mean cosine of each patch with its best match, between one picture and the likest of a site's samples."""

    def __init__(self, samples: Samples, picture: Picture) -> None:
        self._picture, self._samples = picture, samples
        cosines = np.stack([each.rows @ patches_of(picture, samples.kernel).rows.T for each in samples.patches])
        self._cosines = cosines
        self._of_picture = cosines.max(axis=1)
        self._of_samples = (cosines.max(axis=2) * samples.shares).sum(axis=1)

    def anywhere(self) -> float:
        """One way only, which needs no point."""
        return float(self._of_samples.max())

    def around(self, point: np.ndarray) -> float:
        """Both ways, if the site lies at this point of the picture."""
        shares = _shares(Example(self._picture, point), self._samples.kernel, self._samples.width)
        return float((self._of_samples + self._of_picture @ shares).max() / 2)

    def offsets(self, point: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each sample: where its mutually best patches lie from the site, and their partners from this point."""
        patches = patches_of(self._picture, self._samples.kernel)
        centres = grid(patches.cells)
        for cosines, sample, site in zip(self._cosines, self._samples.patches, self._samples.points, strict=True):
            own, partners = mutually_best(cosines, sample, patches)
            yield centres[own] - site, centres[partners] - point


def _shares(example: Example, kernel: Kernel, width: float) -> np.ndarray:
    """A patch counts by how near the site it lies, and how well it is lit: the dark lumen is the same everywhere."""
    patches = patches_of(example.picture, kernel)
    light = resize(lighting(example.picture), (patches.cells,) * 2).ravel()
    weights = patches.inside * bump(example.point, width, patches.cells) * np.minimum(light, 1) ** 2
    return weights / (weights.sum() + np.float32(1e-9))
