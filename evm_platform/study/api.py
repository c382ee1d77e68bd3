"""`evm compare` as a function."""

import logging
import os
import shutil
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from evm_platform.base.errors import EvmError
from evm_platform.base.files import check_writable
from evm_platform.base.progress import Progress, silent
from evm_platform.pipeline.ledger import Owner, check_results_folder
from evm_platform.pipeline.reporting import write_reports
from evm_platform.registry.host import Host
from evm_platform.registry.models import models_relative_to
from evm_platform.registry.plugin import blaming_plugins, create
from evm_platform.study.analysis import Analysis
from evm_platform.study.arms import Arms, load_arms
from evm_platform.study.cache import Cache
from evm_platform.study.cases import Case, load_cases, strangers_of
from evm_platform.study.cluster_curves import measure_clusters
from evm_platform.study.comparison import Comparison
from evm_platform.study.design import read_design
from evm_platform.study.gallery import gather_gallery
from evm_platform.study.learning import learn
from evm_platform.study.matcher_curves import measure_matchers
from evm_platform.study.plan import Failures, Plan, baseline_key
from evm_platform.study.protocols import GalleryReporter, StudyReporter
from evm_platform.study.provenance import provenance
from evm_platform.study.searching import search
from evm_platform.study.workers import run_tasks, workers

REPORTERS = ("study-tables", "study-html", "study-latex")
OWNER = Owner(command="compare")

log = logging.getLogger("evm")


@blaming_plugins()
def compare(
    study: str | os.PathLike[str] | Mapping[str, Any],
    output: str | os.PathLike[str],
    *,
    cache: str | os.PathLike[str] | None = None,
    jobs: int | None = 1,
    dask: str | None = None,
    gallery: bool = False,
    host: Host | None = None,
    progress: Progress = silent,
) -> Comparison:
    """Run a study, given as a file or as its content, and write the results into `output`.

    Finished work is kept in `cache`, by default a folder beside `output` whose name adds "-cache": it holds pictures
    of tissue, and `output` is meant for sharing. So does the `gallery` of missed and wrong markers, in a folder that
    adds "-gallery". `jobs=None` uses every core.
    """
    host, folder = host or Host.installed(), Path(output)
    source, base = (study, Path()) if isinstance(study, Mapping) else (Path(study), Path(study).parent)
    design, reporters = read_design(source), [create(host, StudyReporter, name) for name in REPORTERS]
    store = Cache(Path(cache).absolute() if cache else _beside(folder, "cache"))
    with models_relative_to(base):
        arms = load_arms(design, base, host)
        plan = Plan.of(design, arms, host, store)
    cases = load_cases(design, base, host, progress)
    _check(plan, cases, arms, folder)
    if gallery:
        check_results_folder(gallery_folder(folder), OWNER)
    for reason in plan.not_reused:
        log.warning("%s So the work that uses it is computed again, and not taken from the cache.", reason)

    with workers(1 if jobs is None and len(cases) == 1 else jobs, dask):
        if cache is None:
            _move_out(folder / "cache", plan.cache.folder)
        plan.cache.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        failures = _work(plan, cases, progress)
    progress("Scoring", 0, None)
    record = provenance(design, cases, arms) | {"not_reused": plan.not_reused}
    comparison = Analysis(plan, cases, failures).comparison(arms, record)
    write_reports(comparison, folder, reporters, progress, owner=OWNER)
    if gallery:
        examples = gather_gallery(design.title, comparison.attempts, host, progress)
        reporter = create(host, GalleryReporter, "study-gallery")
        write_reports(examples, gallery_folder(folder), [reporter], progress, owner=OWNER)
    return comparison


def gallery_folder(output: Path) -> Path:
    return _beside(output, "gallery")


def _beside(output: Path, what: str) -> Path:
    return Path(f"{output.resolve()}-{what}")


def _move_out(old_cache: Path, cache: Path) -> None:
    """Version 0.1 kept its cache inside the output."""
    if (old_cache / "descriptions").is_dir():
        shutil.move(old_cache, cache)


def _check(plan: Plan, cases: list[Case], arms: Arms, folder: Path) -> None:
    """Raise now what would otherwise show after hours of work."""
    check_results_folder(folder, OWNER)
    check_writable(plan.cache.folder, folder=True)
    if any(len(variants) > 1 for variants in arms.values()) and len({case.patient for case in cases}) < 2:
        raise EvmError("A sweep chooses on other patients than it scores, so it needs at least two. Add cases.")


def _work(plan: Plan, cases: list[Case], progress: Progress) -> Failures:
    failures = run_tasks("Indexing the cases", [partial(learn, plan, case) for case in cases], progress)
    visitors: dict[str, list[str]] = {case.name: [] for case in cases}
    for case in cases:
        met = [case, *strangers_of(case, cases, plan.design.strangers)]
        for variant in plan.variants:
            if (key := baseline_key(variant, case)) not in failures:
                for other in met:
                    visitors[other.name].append(key)
                if case.first_run:
                    visitors[case.name].append(baseline_key(variant, case, direct=True))
    searches = [partial(search, plan, case, visitors[case.name]) for case in cases if case.surveillance]
    failures.update(run_tasks("Looking for the sites", searches, progress))
    protocols = [partial(measure, plan, case) for measure in (measure_clusters, measure_matchers) for case in cases]
    failures.update(run_tasks("Following the thesis's protocols", protocols, progress))
    return failures
