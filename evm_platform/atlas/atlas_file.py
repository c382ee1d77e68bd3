"""The atlas file. It holds the images themselves, so neither a query nor `add` needs the sources."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from evm_platform.atlas.atlas import Atlas
from evm_platform.atlas.images import Image
from evm_platform.atlas.manifest import MAX_IMAGES, Entry, Example
from evm_platform.atlas.method import AtlasMethod
from evm_platform.atlas.search import Search
from evm_platform.atlas.signatures import Describer, Signature
from evm_platform.base.archive import read_archive, write_archive
from evm_platform.base.arrays import stack
from evm_platform.base.records import Record
from evm_platform.registry.host import Host
from evm_platform.registry.plugin import configure
from evm_platform.stages.method import PluginUse, plugins_of, require_plugins
from evm_platform.stages.space import State

KIND = "atlas"
FORMAT = 1


class AtlasManifest(Record):
    """The content of an atlas's manifest.json."""

    method: dict[str, Any] = Field(description="The whole recipe, with defaults.")
    plugins: list[PluginUse]
    entries: list[Entry] = Field(min_length=2, max_length=MAX_IMAGES)


def save_atlas(atlas: Atlas, path: Path) -> None:
    signatures = atlas.signatures
    arrays = {
        "mosaic": np.array([each.mosaic for each in signatures]),
        "fields": np.array([len(each.descriptions) for each in signatures]),
        "descriptions": stack([description for each in signatures for description in each.descriptions]),
        "cooccurrences": np.array([each.cooccurrence for each in signatures]),
    }
    for owner, state in (atlas.describer.states | atlas.search.fitted).items():
        arrays |= {f"states/{owner}/{name}": np.asarray(array) for name, array in state.items()}
    blobs = {f"images/{example.entry.number}.jpg": example.image.jpeg for example in atlas.examples}
    blobs |= {f"masks/{example.entry.number}.png": example.image.mask_png for example in atlas.examples}
    manifest = AtlasManifest(method=atlas.method.recipe(), plugins=plugins_of(atlas.method), entries=atlas.entries)
    write_archive(path, KIND, FORMAT, manifest, arrays, blobs)


def read_atlas(path: Path, host: Host) -> Atlas:
    with read_archive(path, KIND, FORMAT) as archive:
        manifest, arrays, blobs = AtlasManifest.model_validate(archive.manifest), archive.arrays, archive.blobs
        require_plugins(host, manifest.plugins, KIND)
        method = configure(host, AtlasMethod, manifest.method)
        states: dict[str, State] = defaultdict(dict)
        for name, array in arrays.items():
            if name.startswith("states/"):
                _, owner, part = name.split("/", 2)
                states[owner][part] = array
        mosaic, fields = arrays["mosaic"].tolist(), arrays["fields"]
        if fields.min() < 1 or fields.sum() != len(arrays["descriptions"]):
            raise ValueError("the parts of the atlas do not agree")
        descriptions = np.split(arrays["descriptions"], np.cumsum(fields)[:-1])
        signatures = [
            Signature(is_mosaic, list(own), cooccurrence)
            for is_mosaic, own, cooccurrence in zip(mosaic, descriptions, arrays["cooccurrences"], strict=True)
        ]
        examples = [
            Example(entry, Image(blobs[f"images/{entry.number}.jpg"], blobs[f"masks/{entry.number}.png"], is_mosaic))
            for entry, is_mosaic in zip(manifest.entries, mosaic, strict=True)
        ]
        if [entry.number for entry in manifest.entries] != list(range(1, len(examples) + 1)):
            raise ValueError("the images are not numbered through")
        search = Search(method, manifest.entries, signatures, {role: states[role] for role in ("classifier", "search")})
        # A trial search shows here, and not at the first query, whether the fitted parts belong together.
        search.neighbours(signatures[0], 1)
        return Atlas(examples, signatures, Describer(method, {r: states[r] for r in method.fitted_kernels}), search)
