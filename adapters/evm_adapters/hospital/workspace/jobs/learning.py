"""The jobs that make an examination's baseline: index and mark."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import accumulate

from evm_adapters.dicom.marks import marked_instances, read_marks_report
from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.computed.baselines import marking_inputs, marks_digest
from evm_adapters.hospital.workspace.jobs.journal import recover_live_run
from evm_adapters.hospital.workspace.record.marks import in_use
from evm_adapters.hospital.workspace.record.stored import StoredExamination
from evm_adapters.hospital.workspace.store.queue import WORKER, Job
from evm_adapters.pacs.files import read_header
from evm_platform import __version__, api
from evm_platform.base.errors import EvmError, UnreadableError
from evm_platform.base.progress import Progress
from evm_platform.baseline.model import Baseline
from evm_platform.baseline.sites import MAX_MARKS, MAX_SITES
from evm_platform.pipeline.mark.marking import apply_marks
from evm_platform.pipeline.mark.marks import Mark
from evm_platform.stages.method import Method, load_method, plugins_of


def index(workspace: Workspace, job: Job, progress: Progress) -> None:
    number = job.examination
    workspace.objects.place_pictures(number)
    workspace.objects.note_contents(number)
    workspace.rejections.reunite(WORKER)
    stored = workspace.examinations.find(number)
    # What is set aside says why, so the job need not fail too.
    if stored is None or stored.held or (not stored.pictures and any(each.troubled for each in stored.objects)):
        return
    try:
        recover_live_run(workspace, stored, progress)
        _index(workspace, stored, progress)
    except EvmError:
        if not workspace.objects.set_aside_damaged(number):
            raise
        workspace.jobs.request(number, "index")


def mark(workspace: Workspace, job: Job, progress: Progress) -> None:
    number = job.examination
    stored = workspace.examinations.get(number)
    if not marking_inputs(stored, workspace.sites.attestations(number)):
        return
    old = workspace.baselines.load(number)
    _read_marks_reports(workspace, stored, old)
    attestations = workspace.sites.attestations(number)
    new, problems = _marked(workspace, stored, old, [each.mark for each in in_use(attestations)], progress)
    if (new.sites, new.identity) != (old.sites, old.identity):
        workspace.baselines.save(stored, new)
        workspace.audit.record(WORKER, "found the sites' views", number, sites=len(new.sites))
    else:
        workspace.baselines.note(stored, new)
    workspace.baselines.note_marked(number, marks_digest(stored, attestations), problems)


def _index(workspace: Workspace, stored: StoredExamination, progress: Progress) -> None:
    def indexed(recipe: str | Method, verdicts: dict[int, bool]) -> Baseline:
        settings = {
            "quality.accept": sorted(cluster for cluster, informative in verdicts.items() if informative),
            "quality.reject": sorted(cluster for cluster, informative in verdicts.items() if not informative),
        }
        method = load_method(workspace.host, recipe, settings)
        return api.index(workspace.examinations.open(stored.id), method=method, host=workspace.host, progress=progress)

    # The database says what is done: after a crash, the baseline's file may be ahead of it.
    old = None
    if stored.indexed and stored.indexed_clips >= len(stored.pictures):
        with suppress(UnreadableError):
            old = workspace.baselines.load(stored.id)
    baseline = old or indexed(workspace.configuration.method, {})
    if (verdicts := workspace.overrulings.get(stored.id, baseline)) != baseline.method.quality.overruled:
        baseline = indexed(baseline.method, verdicts)
    if baseline is not old:
        used = {"method": baseline.method.name, "plugins": [each.model_dump() for each in plugins_of(baseline.method)]}
        workspace.audit.record(WORKER, "indexed", stored.id, evm_version=__version__, **used)
        workspace.baselines.save(stored, baseline)
    else:
        workspace.baselines.note(stored, baseline)


def _marked(
    workspace: Workspace, stored: StoredExamination, old: Baseline, entered: list[Mark], progress: Progress
) -> tuple[Baseline, list[str]]:
    """With the reason for each mark that is left out. One that cannot be used holds no other site up."""
    baseline, last = replace(old, identity=stored.identity), old.examination.frames
    marks = [each for each in entered if (each.frame or 0) <= last]
    problems = [
        f"'{each.site}' is marked in frame {each.frame}, but the pictures end at frame {last}. Mark it again."
        for each in entered
        if (each.frame or 0) > last
    ]
    if surplus := _over_the_limit(marks):
        marks = [each for each in marks if each.site not in surplus]
        limit = f"one examination teaches up to {MAX_SITES} sites, with {MAX_MARKS} marks"
        problems += [f"'{site}' gives no views here, since {limit}." for site in surplus]
    if not (marks or old.sites):
        return baseline, problems
    apply = partial(apply_marks, open_source=lambda: workspace.examinations.open(stored.id), progress=progress)
    try:
        return apply(baseline, marks), problems
    except EvmError:
        usable: list[Mark] = []
    for site in dict.fromkeys(each.site for each in marks):
        own = [each for each in marks if each.site == site]
        try:
            apply(baseline, own)
        except EvmError as error:
            problems.append(f"'{site}' gives no views here: {workspace.files.without_paths(str(error))}")
        else:
            usable += own
    return apply(baseline, usable), problems


def _over_the_limit(marks: list[Mark]) -> list[str]:
    """Accepted visits add to the marks, so together they may be too many. Sites with a mark come first."""
    counts = Counter(each.site for each in marks)
    totals = zip(counts, accumulate(counts.values()), strict=True)
    return [site for rank, (site, total) in enumerate(totals) if rank >= MAX_SITES or total > MAX_MARKS]


def _read_marks_reports(workspace: Workspace, stored: StoredExamination, baseline: Baseline) -> None:
    present = {clip.dicom.sop_instance_uid for clip in baseline.examination.clips if clip.dicom}
    for report in stored.objects:
        if report.kind != "marks" or report.position is not None:
            continue
        path = workspace.objects.path(report)
        try:
            if not marked_instances(read_header(path)) & present:
                raise EvmError("It marks pictures that have not arrived. Send the whole study.")
            marks = read_marks_report(path, baseline.examination, stored.stated or stored.identity)
            with workspace.database.transaction():
                if workspace.examinations.get(stored.id).numbering == stored.numbering:
                    workspace.marks.take_from_report(stored.id, marks, workspace.objects.get(report.id).id, WORKER)
                    workspace.objects.take_into_use(report.id)
        except EvmError as error:
            workspace.objects.set_aside(report, error)
