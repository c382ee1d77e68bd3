"""The commands as functions. A source is a path, a URL, an open examination, or NumPy RGB frames."""

import os
from collections import deque
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from evm_platform.base.errors import EvmError, suggest
from evm_platform.base.files import PathLike
from evm_platform.base.memory import release_freed_memory
from evm_platform.base.progress import Progress, silent
from evm_platform.baseline.model import Baseline
from evm_platform.baseline.replacing import check_baseline_path, save_keeping_marks
from evm_platform.examination import SourceLike, open_examination
from evm_platform.examination.clips import Examination
from evm_platform.examination.identity import Identity
from evm_platform.pipeline.index.indexer import Indexer
from evm_platform.pipeline.ledger import Owner, check_results_folder
from evm_platform.pipeline.mark.carrying import check_new, marks_of, with_known_uids, without_sites
from evm_platform.pipeline.mark.history import join_baselines
from evm_platform.pipeline.mark.linking import marks_from_pairs
from evm_platform.pipeline.mark.marking import apply_marks
from evm_platform.pipeline.mark.marks import Mark, Marks, mark_reader
from evm_platform.pipeline.mark.preview import preview_marks
from evm_platform.pipeline.reporting import STANDARD_REPORTERS, write_reports
from evm_platform.pipeline.retarget.reporter import Reporter
from evm_platform.pipeline.retarget.results import Result, Run
from evm_platform.pipeline.retarget.retargeter import Retargeter
from evm_platform.pipeline.retarget.visits import VisitGatherer
from evm_platform.reading import read_pictures
from evm_platform.registry.host import Host
from evm_platform.registry.plugin import Spec, blaming_plugins, create
from evm_platform.stages.method import DEFAULT_METHOD, Method, Settings, for_another_examination, load_method


@blaming_plugins()
def info(source: SourceLike, *, host: Host | None = None, progress: Progress = silent) -> dict[str, Any]:
    """The frames as decoded, the picture's size, and whose examination it is."""
    examination = open_examination(source, host or Host.installed())
    if examination.live:
        raise EvmError("A live feed has no last frame to count. Record it first.")
    for frame in examination.frames():
        progress("Counting frames", frame.moment.number, examination.expected_frames)
    clips, patient = examination.info.clips, examination.identity.patient
    return {
        "frames": examination.info.frames,
        "width": clips[0].width,
        "height": clips[0].height,
        "fps": None if clips[0].still else clips[0].fps,
        "patient_id": patient.id if patient else None,
        "clips": [clip.model_dump() for clip in clips],
    }


@blaming_plugins()
def index(
    source: SourceLike,
    sites: Marks | None = None,
    output: PathLike | None = None,
    *,
    method: str | Path | Method = DEFAULT_METHOD,
    settings: Settings = (),
    fps: float | None = None,
    patient_id: str | None = None,
    accession: str | None = None,
    host: Host | None = None,
    progress: Progress = silent,
) -> Baseline:
    """Learn an examination, and mark its sites if any are given."""
    host = host or Host.installed()
    recipe, marks = load_method(host, method, settings), None if sites is None else mark_reader(sites)
    examination = open_examination(source, host, fps)
    identity = examination.identity.with_patient_id(patient_id).with_accession(accession)
    prepare_output(output, examination, identity)
    if marks is not None:
        preview_marks(marks, examination, identity)
    baseline = _index(examination, identity, recipe, progress)
    if marks is not None:
        baseline = apply_marks(baseline, marks(baseline.examination, identity), lambda: examination, progress)
    return _saved(baseline, output)


@blaming_plugins()
def mark(
    baseline: Baseline | PathLike,
    sites: Marks | None,
    output: PathLike | None = None,
    *,
    source: SourceLike | None = None,
    host: Host | None = None,
    progress: Progress = silent,
) -> Baseline:
    """Give a baseline exactly these sites. A baseline given by its path is rewritten, unless there is an `output`.

    With None it keeps its own, and is stored as this release fits it.
    A file that loses a site is first copied to `NAME.replaced-N.evm`.
    `source` says where the examination is now, if it has moved or was never a file.
    """
    host = host or Host.installed()
    output = output or (None if isinstance(baseline, Baseline) else baseline)
    if sites is None:
        return _saved(_loaded(baseline, host), output)
    marks, old = mark_reader(sites), _loaded(baseline, host)
    if old.history:
        raise EvmError("This baseline holds several examinations. Run its `evm carry` again, with the right marks.")
    marked = apply_marks(old, marks(old.examination, old.identity), lambda: _reopen(old, source, host), progress)
    return _saved(marked, output)


@blaming_plugins()
def link(
    baseline: Baseline | PathLike,
    first_run: SourceLike | Baseline,
    sites: Marks | None = None,
    output: PathLike | None = None,
    *,
    pairs: Mapping[int, int] | None = None,
    fps: float | None = None,
    patient_id: str | None = None,
    host: Host | None = None,
    progress: Progress = silent,
) -> Baseline:
    """Tie a first pass to the earlier examination, by marks in it or by pairs of earlier and first-run segments.

    With neither, no site is tied yet: pass the result to `linking.propose`, and then here again with `pairs`.
    """
    host = host or Host.installed()
    earlier, read_marks = _loaded(baseline, host).reported, mark_reader([] if sites is None else sites)
    if not earlier.sites:
        raise EvmError("The baseline has no sites to link. Add some with `evm mark`.")
    source: SourceLike | None = None
    if isinstance(first_run, Baseline):
        first = replace(first_run, identity=earlier.admit(first_run.identity, patient_id))
        if not first.method.comparable_with(earlier.method):
            raise EvmError(f"The first run was indexed with another method. Use '{earlier.method.name}' for both.")
    else:
        source = open_examination(first_run, host, fps)
        identity = earlier.admit(source.identity, patient_id)
        prepare_output(output, source, identity)
        if sites is not None:
            preview_marks(read_marks, source, identity, [site.name for site in earlier.sites])
        method = for_another_examination(host, earlier.method)
        first = _index(source, identity, method, progress)
    marks = read_marks(first.examination, first.identity)
    if pairs:
        by_hand = {each.site for each in marks}
        marks = marks + [each for each in marks_from_pairs(earlier, first, pairs) if each.site not in by_hand]
    linked = apply_marks(replace(first, original=earlier), marks, lambda: _reopen(first, source, host), progress)
    return _saved(linked, output)


@blaming_plugins()
def carry(
    baseline: Baseline | PathLike,
    later: SourceLike | Baseline,
    sites: Marks | None = None,
    output: PathLike | None = None,
    *,
    result: Result | None = None,
    accept: Collection[str] = (),
    close: Collection[str] = (),
    fps: float | None = None,
    patient_id: str | None = None,
    host: Host | None = None,
    progress: Progress = silent,
) -> Baseline:
    """Add a later examination to a baseline, which then looks for every site of both, with views from both.

    In `sites`, a name that the baseline knows is that site, and any other is a new one. `accept` names the sites
    whose best visit in `result`, the later examination's run, is right. Those in `close` are looked for no more.
    """
    host = host or Host.installed()
    earlier = without_sites(_loaded(baseline, host), close)
    read_marks, accepted = mark_reader([] if sites is None else sites), _accepted_marks(result, accept)
    source: SourceLike | None = None
    if isinstance(later, Baseline):
        if later.history or later.original:
            raise EvmError("The later baseline holds several examinations. Add them one by one.")
        latest = replace(later, identity=earlier.admit(later.identity, patient_id))
    else:
        source = open_examination(later, host, fps)
        identity = earlier.admit(source.identity, patient_id)
        prepare_output(output, source, identity)
        if sites is not None:
            preview_marks(read_marks, source, identity)
        method = for_another_examination(host, earlier.method)
        latest = _index(source, identity, method, progress)
    check_new(latest, earlier, result.examination if result else None)
    marks = with_known_uids(marks_of(latest) + read_marks(latest.examination, latest.identity), earlier, close)
    by_hand = {(each.site, each.frame) for each in marks}
    marks += with_known_uids([each for each in accepted if (each.site, each.frame) not in by_hand], earlier, close)
    marked = apply_marks(latest, marks, lambda: _reopen(latest, source, host), progress)
    return _saved(join_baselines([earlier, marked], progress, patient_id), output)


@blaming_plugins()
def retarget(
    baseline: Baseline | PathLike,
    source: SourceLike,
    output: PathLike | None = None,
    *,
    reporters: Sequence[Spec] = STANDARD_REPORTERS,
    fps: float | None = None,
    patient_id: str | None = None,
    accession: str | None = None,
    host: Host | None = None,
    progress: Progress = silent,
) -> Run:
    """Look for a baseline's sites in a later examination, and write the reports into `output` if it is given."""
    host = host or Host.installed()
    earlier = _loaded(baseline, host)
    examination = open_examination(source, host, fps)
    identity = earlier.admit(examination.identity, patient_id).with_accession(accession)
    writers = [create(host, Reporter, spec) for spec in reporters] if output else []
    retargeter, visits = Retargeter(earlier), VisitGatherer(earlier)
    earlier_clips = earlier.reported.examination.clips
    owner = Owner.of("retarget", identity.patient, [clip.sha256 for clip in earlier_clips])
    if output:
        check_results_folder(Path(output), owner)
        examination.record_into(Path(output))
    for picture in read_pictures(examination, "Looking for the sites", progress, retargeter.prepare):
        visits.add(retargeter.step(picture), picture)
    run = visits.finish(examination, identity)
    del retargeter  # It holds every view that was aligned.
    release_freed_memory()
    if output:
        inputs = [clip.name for clip in (*earlier_clips, *examination.info.clips)]
        write_reports(run, Path(output), writers, progress, owner=owner, inputs=inputs)
    return run


def _accepted_marks(result: Result | None, names: Collection[str]) -> list[Mark]:
    """The best visit of each site that is named."""
    if bool(names) != bool(result):
        raise EvmError("Accepting visits takes both the run's results and the sites' names: --results and --accept.")
    seen = {site.name: site for site in result.sites if site.findings} if result else {}
    marks = []
    for name in names:
        if name not in seen:
            raise EvmError(f"The results have no visit to a site '{name}'. {suggest(name, seen)}")
        best = max(seen[name].findings, key=lambda visit: visit.merit)
        marks.append(Mark(site=name, tracking_uid=seen[name].tracking_uid, frame=best.best_frame, x=best.x, y=best.y))
    return marks


def _index(examination: Examination, identity: Identity, method: Method, progress: Progress) -> Baseline:
    if examination.live:
        deque(examination.frames(), 0)  # A baseline needs every frame, so record first and index the recording.
    indexer = Indexer(method)
    for picture in read_pictures(examination, "Reading the examination", progress):
        indexer.add(picture)
    return indexer.finish(examination.info, identity, progress)


def _loaded(baseline: Baseline | PathLike, host: Host) -> Baseline:
    return baseline if isinstance(baseline, Baseline) else Baseline.load(Path(baseline), host)


def _saved(baseline: Baseline, output: PathLike | None) -> Baseline:
    if output:
        save_keeping_marks(baseline, Path(output))
    return baseline


def prepare_output(output: PathLike | None, examination: Examination, identity: Identity) -> None:
    """Before any long work: refuse a baseline's path that must not be written, and record a live feed beside it."""
    if output:
        check_baseline_path(Path(output), identity)
        examination.record_into(Path(output).parent)


def _reopen(baseline: Baseline, source: SourceLike | None, host: Host) -> Examination:
    """The examination that a baseline was made from, and no other."""
    known = baseline.examination
    if source is None and "://" not in known.location and not os.path.exists(known.location):
        raise EvmError(f"Marking needs the examination, which is not at '{known.location}'. Give it with --source.")
    examination = open_examination(known.location if source is None else source, host, known.stills_fps)
    if (as_indexed := examination.as_read_for(known)) is None:
        raise EvmError(f"{examination.location} is not what this baseline was made from. Give that with --source.")
    return as_indexed
