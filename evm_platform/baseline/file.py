"""The *.evm file."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Generic

import numpy as np
from pydantic import Field

from evm_platform.base.archive import Archive, read_archive, write_archive
from evm_platform.base.arrays import stack
from evm_platform.base.files import sha256_of
from evm_platform.base.records import Record
from evm_platform.baseline.contents import B, Contents, FrameTable, QualityCluster
from evm_platform.baseline.fitting import KERNEL, fit_references
from evm_platform.baseline.key_frames import KeyFrame
from evm_platform.baseline.past import PastExamination
from evm_platform.baseline.sites import Site
from evm_platform.details.model import DatedExtent
from evm_platform.examination.clips import ExaminationInfo
from evm_platform.examination.frames import Moment
from evm_platform.examination.identity import Identity
from evm_platform.examination.picture import Placement
from evm_platform.registry.host import Host
from evm_platform.registry.plugin import Plugin, blaming_plugins
from evm_platform.stages.method import Clustering, Method, plugins_of
from evm_platform.stages.protocols import FittedKernel, Kernel
from evm_platform.stages.space import State
from evm_platform.stages.stored_method import StoredMethod, report_gone

KIND = "baseline"
FORMAT = 3
ORIGINAL = "original/"
QUALITY_CLUSTERING = [("quality", setting) for setting in Clustering.model_fields]
"""Overrulings name clusters by number, so indexing the examination again must give the clusters that are stored."""


class KeyFrameEntry(Record):
    moment: Moment
    placement: Placement
    mask: int = Field(description="Which of the masks is its field.")


class BaselineManifest(StoredMethod):
    """The content of a baseline's manifest.json."""

    examination: ExaminationInfo
    identity: Identity
    quality_clusters: list[QualityCluster]
    key_frames: list[KeyFrameEntry]
    sites: list[Site]
    original: "BaselineManifest | None" = Field(description="For a linked first run, the earlier examination.")
    history: list[PastExamination] = Field(default=[], description="If it holds several examinations, each of them.")
    extents: list[DatedExtent] = Field(default=[], description="The Barrett's segment, by examination.")

    def fits(self, method: Method) -> bool:
        return self.still_fits(method, method.revisions, run_only=["tracker"])

    def describes_alike(self, role: str, kernel: Kernel, method: Method) -> bool:
        """Whether a kernel would give the descriptions that the file holds, whatever else of the method has changed."""
        parts = {path: part for path, part in kernel.parts(role) if isinstance(part, Plugin)}
        with_other_models = {(use.kind, use.name) for use in self.replaced_models(method).values()}
        return (
            self._kernel_recipe(role) == kernel.recipe()
            and all(self.revisions.get(path, 1) == now for path, now in method.revisions.items() if path in parts)
            and not any((part.kind, part.recipe()["name"]) in with_other_models for part in parts.values())
            # Its descriptions depend on what it has learnt, which is about to be learnt again.
            and not any(isinstance(part, FittedKernel) for part in parts.values())
        )

    def _kernel_recipe(self, role: str) -> Any:
        recipe: Any = self.method
        for name in role.split("."):
            recipe = recipe.get(name) if isinstance(recipe, dict) else None
        return self._kernel_recipe("segments.kernel") if role == "recognition.kernel" and not recipe else recipe


@dataclass(frozen=True)
class StoredBaseline(Generic[B]):
    """A file that has been read, before anything is fitted again."""

    contents: B
    """Its pictures, sites and route can be shown. Only what `fitted` gives may be searched with, or saved."""
    manifest: BaselineManifest

    @property
    def fits(self) -> bool:
        """Whether it needs no fitting."""
        original = self._original
        return self.manifest.fits(self.contents.method) and (original is None or original.fits)

    @blaming_plugins()
    def fitted(self) -> B:
        """Described and fitted again from its key frames, if need be. Its sites, their views and their UIDs stay."""
        original = self._original
        baseline = replace(self.contents, original=original.fitted() if original else None)
        return baseline if self.manifest.fits(baseline.method) else fit_references(baseline)

    @property
    def _original(self) -> "StoredBaseline[Contents] | None":
        contents, manifest = self.contents.original, self.manifest.original
        return StoredBaseline(contents, manifest) if contents and manifest else None


def save_baseline(baseline: Contents, path: Path) -> None:
    arrays: dict[str, np.ndarray] = {}
    blobs: dict[str, bytes] = {}
    write_archive(path, KIND, FORMAT, _pack(baseline, "", arrays, blobs), arrays, blobs)


def load_baseline(cls: type[B], path: Path, host: Host) -> B:
    return read_baseline(cls, path, host).fitted()


def read_baseline(cls: type[B], path: Path, host: Host) -> StoredBaseline[B]:
    with read_archive(path, KIND, FORMAT) as archive:
        manifest = BaselineManifest.model_validate(archive.manifest)
        baseline, gone = _unpack(cls, manifest, "", archive, host)
    report_gone(path, frozenset(gone))
    return StoredBaseline(replace(baseline, sha256=sha256_of(path)), manifest)


def _pack(baseline: Contents, prefix: str, arrays: dict[str, np.ndarray], blobs: dict[str, bytes]) -> BaselineManifest:
    for column in fields(FrameTable):
        arrays[f"{prefix}frames/{column.name}"] = getattr(baseline.frames, column.name)
    for owner, state in baseline.states.items():
        arrays.update({f"{prefix}states/{owner}/{name}": np.asarray(array) for name, array in state.items()})
    # Stored under the kernel's place in the recipe, which outlives any renaming of its class.
    for role, kernel in baseline.method.stored_kernels.items():
        described = {
            (number, turn): descriptions[kernel.key]
            for number, frame in baseline.key_frames.items()
            for turn, descriptions in frame.descriptions.items()
            if kernel.key in descriptions
        }
        if described:
            arrays[f"{prefix}descriptions/{role}/keys"] = np.array(list(described), np.int32)
            arrays[f"{prefix}descriptions/{role}/values"] = stack(list(described.values()))
    masks: dict[bytes, int] = {}
    entries = []
    for number, frame in baseline.key_frames.items():
        mask = masks.setdefault(frame.mask_png, len(masks))
        blobs[f"{prefix}key-frames/{number}.jpg"], blobs[f"{prefix}masks/{mask}.png"] = frame.jpeg, frame.mask_png
        entries.append(KeyFrameEntry(moment=frame.moment, placement=frame.placement, mask=mask))
    return BaselineManifest(
        method=baseline.method.recipe(),
        origin=baseline.method.origin,
        plugins=plugins_of(baseline.method),
        revisions=baseline.method.revisions,
        examination=baseline.examination,
        identity=baseline.identity,
        quality_clusters=baseline.quality_clusters,
        key_frames=entries,
        sites=baseline.sites,
        history=baseline.history,
        extents=baseline.extents,
        original=_pack(baseline.original, prefix + ORIGINAL, arrays, blobs) if baseline.original else None,
    )


def _unpack(cls: type[B], manifest: BaselineManifest, prefix: str, archive: Archive, host: Host) -> tuple[B, list[str]]:
    """With the settings that are gone. It has only those descriptions that its method would give again."""
    manifest.require_plugins(host, KIND)
    method, gone = manifest.followed(host, Method, QUALITY_CLUSTERING, old_format=2 if manifest.revisions else 1)
    arrays, states, fits = archive.arrays, _states(archive.arrays, prefix), manifest.fits(method)
    if fits and isinstance(method.recognition.kernel, FittedKernel):
        method = method.with_kernel_state(states.get(KERNEL, {}))
    key_frames = {
        entry.moment.number: KeyFrame(
            entry.moment,
            entry.placement,
            archive.blobs[f"{prefix}key-frames/{entry.moment.number}.jpg"],
            archive.blobs[f"{prefix}masks/{entry.mask}.png"],
        )
        for entry in manifest.key_frames
    }
    for role, kernel in method.stored_kernels.items():
        keys = arrays.get(f"{prefix}descriptions/{role}/keys")
        if keys is not None and (fits or manifest.describes_alike(role, kernel, method)):
            for (number, turn), values in zip(
                keys.tolist(), arrays[f"{prefix}descriptions/{role}/values"], strict=True
            ):
                key_frames[number].descriptions.setdefault(turn, {})[kernel.key] = values
    original = None
    if manifest.original:
        original, gone_there = _unpack(cls, manifest.original, prefix + ORIGINAL, archive, host)
        gone += gone_there
    baseline = cls(
        method=method,
        examination=manifest.examination,
        identity=manifest.identity,
        frames=FrameTable(**{column.name: arrays[f"{prefix}frames/{column.name}"] for column in fields(FrameTable)}),
        quality_clusters=manifest.quality_clusters,
        key_frames=key_frames,
        sites=manifest.sites,
        history=manifest.history,
        extents=manifest.extents,
        states=states,
        original=original,
    )
    _check_consistent(baseline)
    return baseline, gone


def _states(arrays: dict[str, np.ndarray], prefix: str) -> dict[str, State]:
    states: dict[str, State] = {}
    for name, array in arrays.items():
        if name.startswith(f"{prefix}states/"):
            owner, _, part = name.removeprefix(f"{prefix}states/").partition("/")
            states.setdefault(owner, {})[part] = array
    return states


def _check_consistent(baseline: Contents) -> None:
    count = baseline.examination.frames
    used = {spot.frame for site in baseline.sites for spot in site.views}
    used |= {number for cluster in baseline.quality_clusters for number in cluster.examples}
    used |= {key[0] for name in ("places", "views") if name in baseline.states for key in baseline.states[name]["keys"]}
    if (
        any(len(getattr(baseline.frames, column.name)) != count for column in fields(FrameTable))
        or not all(1 <= number <= count for number in baseline.key_frames)
        or not used <= baseline.key_frames.keys()
        or (any(site.views for site in baseline.sites) and "views" not in baseline.states)
    ):
        raise ValueError("the parts of the baseline do not agree")
