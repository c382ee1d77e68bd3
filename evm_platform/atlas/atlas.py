"""A searchable set of diagnosed endomicroscopy images."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from evm_platform.atlas.images import Image
from evm_platform.atlas.manifest import Entry, Example
from evm_platform.atlas.method import AtlasMethod
from evm_platform.atlas.results import Answer, Illustration
from evm_platform.atlas.search import Search, vote
from evm_platform.atlas.signatures import FIT_IMAGES, Describer, Extract, Signature
from evm_platform.base.arrays import spread
from evm_platform.base.errors import EvmError
from evm_platform.base.progress import Progress, silent


@dataclass(frozen=True)
class Atlas:
    examples: list[Example]
    signatures: list[Signature]
    describer: Describer
    search: Search

    @classmethod
    def build(cls, method: AtlasMethod, examples: list[Example], progress: Progress = silent) -> Self:
        sample: dict[int, Extract] = {}
        for index in spread(len(examples), FIT_IMAGES).tolist():
            progress("Learning the vocabulary", len(sample), min(len(examples), FIT_IMAGES))
            sample[index] = Extract.of(examples[index].image, method)
        describer = Describer.fit(method, list(sample.values()))
        signatures = _signatures(describer, examples, sample, progress)
        return cls(examples, signatures, describer, Search(method, [example.entry for example in examples], signatures))

    @property
    def method(self) -> AtlasMethod:
        return self.describer.method

    @property
    def entries(self) -> list[Entry]:
        return [example.entry for example in self.examples]

    @property
    def labels(self) -> list[str]:
        return sorted({entry.label for entry in self.entries})

    def extended(self, new: list[Example], progress: Progress = silent) -> Self:
        """A small atlas learns its vocabulary again. A large one keeps it, and describes only the new images."""
        examples = self.examples + new
        if len(self.examples) < FIT_IMAGES:
            return self.build(self.method, examples, progress)
        signatures = self.signatures + _signatures(self.describer, new, {}, progress)
        search = Search(self.method, [example.entry for example in examples], signatures)
        return replace(self, examples=examples, signatures=signatures, search=search)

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
        return Illustration(lambda: image.blanked().jpeg, lambda: self.describer.word_map(image))


def _signatures(
    describer: Describer, examples: Sequence[Example], extracted: dict[int, Extract], progress: Progress
) -> list[Signature]:
    signatures = []
    for index, example in enumerate(examples):
        progress("Describing the images", index, len(examples))
        signatures.append(describer.sign(extracted.get(index) or Extract.of(example.image, describer.method)))
    return signatures
