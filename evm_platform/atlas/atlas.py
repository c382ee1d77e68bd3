"""A searchable set of diagnosed endomicroscopy images."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from evm_platform.atlas.images import Image
from evm_platform.atlas.manifest import Case, Entry
from evm_platform.atlas.method import AtlasMethod
from evm_platform.atlas.results import Answer, Illustration
from evm_platform.atlas.search import Search, vote
from evm_platform.atlas.signatures import FIT_IMAGES, Describer, Extract, Signature, spread
from evm_platform.base.errors import EvmError
from evm_platform.base.progress import Progress, silent


@dataclass(frozen=True)
class Atlas:
    cases: list[Case]
    signatures: list[Signature]
    describer: Describer
    search: Search

    @classmethod
    def build(cls, method: AtlasMethod, cases: list[Case], progress: Progress = silent) -> Self:
        sample: dict[int, Extract] = {}
        for index in spread(range(len(cases)), FIT_IMAGES):
            progress("Learning the vocabulary", len(sample), min(len(cases), FIT_IMAGES))
            sample[index] = Extract.of(cases[index].image, method)
        describer = Describer.fit(method, list(sample.values()))
        signatures = _signatures(describer, cases, sample, progress)
        return cls(cases, signatures, describer, Search(method, [case.entry for case in cases], signatures))

    @property
    def method(self) -> AtlasMethod:
        return self.describer.method

    @property
    def entries(self) -> list[Entry]:
        return [case.entry for case in self.cases]

    @property
    def labels(self) -> list[str]:
        return sorted({entry.label for entry in self.entries})

    def extended(self, new: list[Case], progress: Progress = silent) -> Self:
        """A small atlas learns its vocabulary again. A large one keeps it, and describes only the new images."""
        cases = self.cases + new
        if len(self.cases) < FIT_IMAGES:
            return self.build(self.method, cases, progress)
        signatures = self.signatures + _signatures(self.describer, new, {}, progress)
        search = Search(self.method, [case.entry for case in cases], signatures)
        return replace(self, cases=cases, signatures=signatures, search=search)

    def adjusted(self, method: AtlasMethod) -> Self:
        """The same images, searched with other settings."""
        for setting, (old, new) in {
            "images.field_of_view": (self.method.images.field_of_view, method.images.field_of_view),
            "retrieval.kernel": (self.method.retrieval.kernel.key, method.retrieval.kernel.key),
            "verification.words": (self.method.verification.words.key, method.verification.words.key),
        }.items():
            if old != new:
                raise EvmError(f"{setting} is fixed when an atlas is built. Give that --set to `evm atlas build`.")
        search = Search(method, self.entries, self.signatures)
        return replace(self, describer=replace(self.describer, method=method), search=search)

    def answer(self, image: Image) -> Answer:
        count = self.method.retrieval.neighbours
        neighbours = self.search.neighbours(self.describer.sign(Extract.of(image, self.method)), count)
        return Answer(frames=image.frames, mosaic=image.mosaic, vote=vote(neighbours, count), neighbours=neighbours)

    def illustration(self, image: Image) -> Illustration:
        return Illustration(image.jpeg, lambda: self.describer.word_map(image))


def _signatures(
    describer: Describer, cases: Sequence[Case], extracted: dict[int, Extract], progress: Progress
) -> list[Signature]:
    signatures = []
    for index, case in enumerate(cases):
        progress("Describing the images", index, len(cases))
        signatures.append(describer.sign(extracted.get(index) or Extract.of(case.image, describer.method)))
    return signatures
