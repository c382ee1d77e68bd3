"""`evm atlas` and `evm mosaic` as functions; `evaluate` is in `evaluation`.

A source is a path, an open examination, or NumPy frames.
"""

from collections.abc import Callable, Collection, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import islice
from pathlib import Path

from evm_platform.atlas.atlas import Atlas
from evm_platform.atlas.atlas_file import KIND, read_atlas, save_atlas
from evm_platform.atlas.listing import checked_label, root_of
from evm_platform.atlas.manifest import NOTHING_TO_TAKE, read_manifest
from evm_platform.atlas.method import DEFAULT_ATLAS_METHOD, AtlasMethod, load_atlas_method
from evm_platform.atlas.mosaic_file import write_mosaics
from evm_platform.atlas.protocols import Mosaic, Mosaicker, QueryReporter
from evm_platform.atlas.reading import read_images, read_mosaics
from evm_platform.atlas.results import Query, QueryResult
from evm_platform.atlas.selection import select
from evm_platform.atlas.voting import tally
from evm_platform.base.archive import check_replaceable
from evm_platform.base.errors import EvmError
from evm_platform.base.files import PathLike, check_writable
from evm_platform.base.locks import locked
from evm_platform.base.progress import Progress, silent
from evm_platform.examination import SourceLike, open_examination
from evm_platform.examination.clips import DEFAULT_FPS
from evm_platform.pipeline.ledger import Owner, check_results_folder
from evm_platform.pipeline.reporting import write_reports
from evm_platform.registry.host import OWN_PACKAGE, Host
from evm_platform.registry.plugin import Spec, blaming_plugins, create
from evm_platform.stages.method import Settings, plugins_of

STANDARD_REPORTERS = ("atlas-json", "atlas-html", "atlas-dicom")
MAX_QUERY_IMAGES = 100
EVM_VERSION = version(OWN_PACKAGE)


@blaming_plugins()
def build(
    manifest: PathLike,
    output: PathLike | None = None,
    *,
    method: str | Path | AtlasMethod = DEFAULT_ATLAS_METHOD,
    settings: Settings = (),
    skip_unusable: bool = False,
    host: Host | None = None,
    progress: Progress = silent,
) -> Atlas:
    """Make an atlas of the diagnosed stills and clips in a manifest, or in a folder for each label."""
    host = host or Host.installed()
    recipe = load_atlas_method(host, method, settings)
    _check_output(output, manifest)
    if output:
        check_replaceable(Path(output), KIND)
    examples = read_manifest(Path(manifest), recipe.images, host, progress, skip_unusable=skip_unusable).examples
    _check_output(output, *(root_of(Path(manifest)) / example.entry.path for example in examples))
    atlas = Atlas.build(recipe, examples, progress)
    if output:
        with locked(Path(output)):
            save_atlas(atlas, Path(output))
    return atlas


@blaming_plugins()
def add(
    atlas: PathLike,
    manifest: PathLike,
    *,
    skip_unusable: bool = False,
    host: Host | None = None,
    progress: Progress = silent,
) -> Atlas:
    """Rewrite an atlas file with a manifest's images added. Those that it already holds are passed over."""
    host = host or Host.installed()

    def extended(old: Atlas) -> Atlas:
        reading = read_manifest(
            Path(manifest),
            old.method.images,
            host,
            progress,
            skip_unusable=skip_unusable,
            known=old.examples,
            last_number=old.last_number,
        )
        return old.extended(reading.examples, progress)

    return _rewrite(atlas, extended, host, progress)


@blaming_plugins()
def remove(
    atlas: PathLike,
    numbers: Collection[int] = (),
    *,
    patient: str | None = None,
    labelled: str | None = None,
    host: Host | None = None,
    progress: Progress = silent,
) -> Atlas:
    """Rewrite an atlas file without the images that fit all of `numbers`, `patient` and `labelled` that are given."""
    return _rewrite(atlas, lambda old: old.without(select(old.entries, numbers, patient, labelled)), host, progress)


@blaming_plugins()
def relabel(
    atlas: PathLike,
    label: str,
    numbers: Collection[int] = (),
    *,
    patient: str | None = None,
    labelled: str | None = None,
    host: Host | None = None,
    progress: Progress = silent,
) -> Atlas:
    """Rewrite an atlas file with another label on some images, which are chosen as for `remove`."""
    new = checked_label(label)
    return _rewrite(
        atlas, lambda old: old.relabelled(select(old.entries, numbers, patient, labelled), new), host, progress
    )


@blaming_plugins()
def upgrade(atlas: PathLike, *, host: Host | None = None, progress: Progress = silent) -> Atlas:
    """Rewrite an atlas file in today's format and by today's method, so that it opens quickly."""
    return _rewrite(atlas, lambda old: old, host, progress)


@blaming_plugins()
def load_atlas(path: PathLike, host: Host | None = None) -> Atlas:
    return read_atlas(Path(path), host or Host.installed())


@blaming_plugins()
def query(
    atlas: Atlas | PathLike,
    source: SourceLike,
    output: PathLike | None = None,
    *,
    field_of_view: float | None = None,
    settings: Settings = (),
    reporters: Sequence[Spec] = STANDARD_REPORTERS,
    fps: float | None = None,
    patient_id: str | None = None,
    accession: str | None = None,
    host: Host | None = None,
    progress: Progress = silent,
) -> Query:
    """Find the diagnosed images like each still or mosaic of a source; with an `output`, write the reports."""
    host = host or Host.installed()
    atlas = atlas if isinstance(atlas, Atlas) else read_atlas(Path(atlas), host, progress)
    if settings:
        atlas = atlas.adjusted(load_atlas_method(host, atlas.method, settings))
    examination = open_examination(source, host, fps)
    identity = examination.identity.with_patient_id(patient_id).with_accession(accession)
    writers = [create(host, QueryReporter, spec) for spec in reporters] if output else []
    owner = Owner.of("atlas query", identity.patient, examination.hashes)
    if output:
        check_results_folder(Path(output), owner)
    images = list(islice(read_images(examination, atlas.method.images, field_of_view, progress), MAX_QUERY_IMAGES + 1))
    if not images:
        raise EvmError(f"{examination.location or 'The source'} {NOTHING_TO_TAKE}")
    if len(images) > MAX_QUERY_IMAGES:
        raise EvmError(
            f"A query takes {MAX_QUERY_IMAGES} stills or mosaics. Split it, or give --fps for a clip's stills."
        )
    answers = [atlas.answer(image) for image in images]
    result = QueryResult(
        evm_version=EVM_VERSION,
        created=datetime.now(UTC),
        patient_id=identity.patient.id if identity.patient else None,
        method=atlas.method.name,
        parameters=atlas.method.recipe(),
        plugins=plugins_of(atlas.method),
        atlas_images=len(atlas.examples),
        field_of_view=answers[0].field_of_view or atlas.method.images.field_of_view,
        field_of_view_assumed=any(answer.field_of_view is None for answer in answers),
        examination=examination.info,
        vote=tally((label, share * len(each.frames)) for each in answers for label, share in each.vote.shares.items()),
        answers=answers,
    )
    numbers = {neighbour.image for answer in answers for neighbour in answer.neighbours}
    retrieved = {number: atlas.illustration(atlas.by_number[number].image) for number in numbers}
    found = Query(result, identity, examination, [atlas.illustration(image) for image in images], retrieved)
    if output:
        inputs = [clip.name for clip in examination.info.clips]
        write_reports(found, Path(output), writers, progress, owner=owner, inputs=inputs)
    return found


@blaming_plugins()
def mosaic(
    source: SourceLike,
    output: PathLike | None = None,
    *,
    mosaicker: Spec = "non-rigid",
    field_of_view: float | None = None,
    host: Host | None = None,
    progress: Progress = silent,
) -> list[Mosaic]:
    """A clip's mosaics, largest first. A folder's stills count as consecutive.

    With a `field_of_view`, in micrometres, the files carry their scale.
    """
    host = host or Host.installed()
    plugin = create(host, Mosaicker, mosaicker)
    examination = open_examination(source, host, DEFAULT_FPS)
    if output and Path(output).suffix.lower() != ".png":
        raise EvmError(f"A mosaic is written as PNG, so end the name {output} with .png.")
    _check_output(output, *(clip.path for clip in examination.clips if clip.path))
    found = sorted(read_mosaics(examination, plugin, field_of_view, progress), key=lambda pair: -pair[0].mask.sum())
    if not found:
        raise EvmError("No mosaic can be made: the source has no run of frames that overlap. Give it a probe's clip.")
    if output:
        write_mosaics(found, Path(output), field_of_view)
    return [each for each, _ in found]


def _rewrite(path: PathLike, change: Callable[[Atlas], Atlas], host: Host | None, progress: Progress) -> Atlas:
    _check_output(path)
    with locked(Path(path)):
        changed = change(read_atlas(Path(path), host or Host.installed(), progress))
        save_atlas(changed, Path(path))
    return changed


def _check_output(output: PathLike | None, *inputs: PathLike) -> None:
    if output:
        check_writable(Path(output), folder=False)
        if Path(output).resolve() in {Path(each).resolve() for each in inputs}:
            raise EvmError(f"{output} is one of the inputs. Name another file to write.")
