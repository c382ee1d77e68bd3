"""The atlas file. It holds the images themselves, so neither a query nor `add` needs the sources."""

import logging
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import Field

from evm_platform.atlas.atlas import Atlas
from evm_platform.atlas.images import Image
from evm_platform.atlas.listing import MAX_IMAGES
from evm_platform.atlas.manifest import Entry, Example
from evm_platform.atlas.method import AtlasMethod
from evm_platform.atlas.references import Fields
from evm_platform.atlas.search import FITTED_PARTS, Search
from evm_platform.atlas.signatures import Describer, Signature
from evm_platform.base.archive import Archive, read_archive, write_archive
from evm_platform.base.arrays import stack
from evm_platform.base.errors import EvmError
from evm_platform.base.progress import Progress, silent
from evm_platform.registry.host import OWN_PACKAGE, Host
from evm_platform.stages.method import plugins_of
from evm_platform.stages.space import State
from evm_platform.stages.stored_method import StoredMethod, report_gone

KIND = "atlas"
FORMAT = 3
IMAGE_FORM = [("images", "field_of_view"), ("images", "colour")]
"""The stored images were scaled and coloured by these."""

log = logging.getLogger("evm")


class AtlasManifest(StoredMethod):
    """The content of an atlas's manifest.json."""

    entries: list[Entry] = Field(min_length=2, max_length=MAX_IMAGES)
    colour: bool = Field(default=False, description="Whether the images are compared in colour.")
    last_number: int | None = Field(default=None, description="The highest ever given. Format 1 has none.")


def save_atlas(atlas: Atlas, path: Path) -> None:
    signatures = atlas.signatures
    arrays = {
        "mosaic": np.array([each.mosaic for each in signatures]),
        "cooccurrences": np.array([each.cooccurrence for each in signatures]),
        **_joined("descriptions", [each.descriptions for each in signatures]),
    }
    if atlas.method.retrieval.second_kernel:
        arrays |= _joined("second", [each.second for each in signatures])
    for owner, state in (atlas.describer.states | atlas.search.fitted).items():
        arrays |= {f"states/{owner}/{name}": np.asarray(array) for name, array in state.items()}
    blobs = {f"images/{example.entry.number}.jpg": example.image.jpeg for example in atlas.examples}
    blobs |= {f"masks/{example.entry.number}.png": example.image.mask_png for example in atlas.examples}
    manifest = AtlasManifest(
        method=atlas.method.recipe(),
        origin=atlas.method.origin,
        plugins=plugins_of(atlas.method),
        revisions=atlas.method.revisions,
        entries=atlas.entries,
        colour=atlas.colour,
        last_number=atlas.last_number,
    )
    write_archive(path, KIND, FORMAT, manifest, arrays, blobs)


def read_atlas(path: Path, host: Host, progress: Progress = silent) -> Atlas:
    """It is described again from its images if its method has changed since it was stored."""
    with read_archive(path, KIND, FORMAT) as archive:
        manifest = AtlasManifest.model_validate(archive.manifest)
        manifest.require_plugins(host, KIND)
        examples = _examples(manifest, archive)
        if manifest.last_number is None:
            # Format 1 has no such setting, and kept grey images.
            manifest.method["images"]["colour"] = False
        method, gone = manifest.followed(host, AtlasMethod, IMAGE_FORM, old_format=2 if manifest.last_number else 1)
        report_gone(path, frozenset(gone))
        for model, use in manifest.replaced_models(method).items():
            if use.package != OWN_PACKAGE:
                raise EvmError(f"{path} was built with another {model}. Restore that, or build the atlas again.")
        if manifest.last_number and manifest.still_fits(method, method.revisions):
            return _described(method, manifest, examples, archive.arrays)
    log.warning("The method of %s has changed, so it is described again. `evm atlas upgrade` does that for good.", path)
    atlas = Atlas.build(method, examples, progress)
    return replace(atlas, last_number=max(atlas.last_number, manifest.last_number or 0))


def _examples(manifest: AtlasManifest, archive: Archive) -> list[Example]:
    numbers = [entry.number for entry in manifest.entries]
    if numbers != sorted(set(numbers)):
        raise ValueError("the images are not numbered in order")
    examples = []
    for entry, mosaic in zip(manifest.entries, archive.arrays["mosaic"].tolist(), strict=True):
        jpeg, mask_png = archive.blobs[f"images/{entry.number}.jpg"], archive.blobs[f"masks/{entry.number}.png"]
        examples.append(Example(entry, Image(jpeg, mask_png, mosaic, field_of_view=entry.field_of_view)))
    return examples


def _described(
    method: AtlasMethod, manifest: AtlasManifest, examples: list[Example], arrays: dict[str, np.ndarray]
) -> Atlas:
    states: dict[str, State] = defaultdict(dict)
    for name, array in arrays.items():
        if name.startswith("states/"):
            _, owner, part = name.split("/", 2)
            states[owner][part] = array
    last_number = manifest.last_number or 0
    if last_number < examples[-1].entry.number:
        raise ValueError("an image has a number that was never given")
    second = _split("second", arrays) if method.retrieval.second_kernel else [()] * len(examples)
    mosaic = [example.image.mosaic for example in examples]
    parts = zip(mosaic, _split("descriptions", arrays), arrays["cooccurrences"], second, strict=True)
    signatures = [Signature(*each) for each in parts]
    fitted = {part: states[part] for part in FITTED_PARTS}
    search = Search(method, manifest.entries, signatures, manifest.colour, fitted)
    # A trial search shows here, and not at the first query, whether the fitted parts belong together.
    with np.errstate(all="ignore"):
        if not np.isfinite(search.find(signatures[0], 1).remoteness):
            raise ValueError("a description or the metric is spoilt")
    describer = Describer(method, {role: states[role] for role in method.fitted_kernels})
    return Atlas(examples, signatures, describer, search, manifest.colour, last_number)


def _joined(name: str, images: list[Fields]) -> dict[str, np.ndarray]:
    counts = np.array([len(fields) for fields in images])
    return {name: stack([field for fields in images for field in fields]), f"{name} per image": counts}


def _split(name: str, arrays: dict[str, np.ndarray]) -> list[Fields]:
    counts = arrays[f"{name} per image"]
    if counts.min() < 1 or counts.sum() != len(arrays[name]):
        raise ValueError("the parts of the atlas do not agree")
    return [list(fields) for fields in np.split(arrays[name], np.cumsum(counts)[:-1])]
