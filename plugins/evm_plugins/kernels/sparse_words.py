"""Visual words of salient regions, for the atlas: the standard bag of words."""

from evm_platform.sdk import Detector, Features, Picture, named
from evm_plugins.kernels._words import BagOfWords


class SparseWords(BagOfWords):
    detector: Detector = named("harris-hessian", "Finds and describes the regions.")

    def extract(self, picture: Picture) -> Features:
        return {"regions": picture.detect(self.detector).descriptors}
