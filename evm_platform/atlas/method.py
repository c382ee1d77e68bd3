"""An atlas's recipe: which plugin, with which parameters, fills each stage."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from evm_platform.atlas.protocols import FIELD_OF_VIEW, FeatureKernel, Mosaicker, WordKernel
from evm_platform.base.errors import EvmError
from evm_platform.examination.picture import SIDE
from evm_platform.registry.host import Host
from evm_platform.registry.plugin import Configurable
from evm_platform.stages.method import Settings, read_draft
from evm_platform.stages.origin import Recipe
from evm_platform.stages.protocols import Classifier, FittedKernel, Kernel

DEFAULT_ATLAS_METHOD = "atlas"


class Images(Configurable):
    field_of_view: float = Field(
        default=FIELD_OF_VIEW, ge=20, le=5000, description="Micrometres across the field, where a source states none."
    )
    clips: Literal["mosaics", "stills"] = Field(default="mosaics", description="What is taken from a clip.")
    spacing: float = Field(default=1, ge=0, le=600, description="Seconds between the stills taken from a clip.")
    colour: bool = Field(default=True, description="Whether colour is kept, where a source has it.")
    mosaicker: Mosaicker = Field(description="Makes the mosaics.")

    @property
    def microns(self) -> float:
        """Every image is resampled to this many micrometres a pixel."""
        return self.field_of_view / SIDE


class Retrieval(Configurable):
    kernel: Kernel = Field(description="Compares images.")
    classifier: Classifier = Field(description="Names the candidates, and the weights of their votes.")
    neighbours: int = Field(default=5, ge=1, le=50, description="How many patients vote, each with one image.")
    among: Literal["either", "stills", "mosaics"] = Field(default="either", description="Which images are searched.")
    similarity: FeatureKernel | None = Field(
        default=None, description="Says whether anything in the atlas is similar; the kernel itself if left out."
    )
    reach: float = Field(
        default=1.25,
        gt=0,
        le=1000,
        description="Images are similar up to this multiple of the distance within which 95 % of the atlas's own "
        "images find another patient's. The kernel may cap that distance.",
    )

    @property
    def second_kernel(self) -> FeatureKernel | None:
        """That of `similarity`, unless it is the one that retrieves."""
        return self.similarity if self.similarity and self.similarity.key != self.kernel.key else None


class Verification(Configurable):
    words: WordKernel = Field(description="Gives the word maps, whose co-occurrence is verified.")
    reject: bool = Field(default=True, description="Whether outliers are rejected.")
    still_threshold: float = Field(default=2, gt=0, le=100, description="On the criterion, for a queried still.")
    mosaic_threshold: float = Field(default=0.5, gt=0, le=100, description="For a queried mosaic against stills.")


class AtlasMethod(Recipe):
    images: Images
    retrieval: Retrieval
    verification: Verification

    @property
    def fitted_kernels(self) -> dict[str, FittedKernel]:
        """By their place in the recipe."""
        kernels = {"retrieval": self.retrieval.kernel, "verification": self.verification.words}
        return {role: kernel for role, kernel in kernels.items() if isinstance(kernel, FittedKernel)}

    @property
    def revisions(self) -> dict[str, int]:
        """Of each kernel, by its place in the recipe."""
        return {path: part.revision for path, part in self.parts() if isinstance(part, Kernel)}


def load_atlas_method(
    host: Host, method: str | Path | AtlasMethod = DEFAULT_ATLAS_METHOD, settings: Settings = ()
) -> AtlasMethod:
    draft = read_draft(host, method, settings)
    if "recognition" in draft.tables and "images" not in draft.tables:
        raise EvmError(
            f"'{draft.tables['name']}' is no method for an atlas. In `evm plugins list`, those begin with 'atlas'."
        )
    return draft.build(host, AtlasMethod)
