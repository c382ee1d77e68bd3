"""A run in a few lines, for the terminal."""

from collections.abc import Iterator

from evm_adapters.reporters.common import verdicts
from evm_adapters.reporters.common.wording import when
from evm_platform.pipeline.retarget.results import NOT_SEEN_IS_NOT_GONE, Run, SiteResult


def summary(run: Run) -> Iterator[str]:
    by_site = [(site, verdicts.of_site(site, run)) for site in run.result.sites]
    for site, verdict in by_site:
        if verdict == verdicts.NOT_SOUGHT:
            yield f"{site.name}: not linked, so not looked for"
        elif verdict == verdicts.NOT_SEEN:
            yield from _not_seen(site, run)
        else:
            yield from _found(site, verdict, run)
    if any(verdict == verdicts.NOT_SEEN for _, verdict in by_site):
        yield NOT_SEEN_IS_NOT_GONE


def _found(site: SiteResult, verdict: verdicts.Verdict, run: Run) -> Iterator[str]:
    best = max(site.findings, key=lambda visit: visit.merit)
    details = [f"best in {_when(best.best_frame, run)}"]
    if best.x is not None:
        details.append(f"at {best.x:.0f}, {best.y:.0f}" + (f" within {best.radius:g} pixels" if best.radius else ""))
    details.append(f"confidence {verdicts.confidence(best)}")
    result = "seen" if verdict.confirmed else f"NOT CONFIRMED, {verdict.title.lower()},"
    yield f"{site.name}: {result} in {verdicts.found_in(site, run)}; {'; '.join(details)}"
    if not verdict.confirmed:
        yield f"  {verdict.meaning}"


def _not_seen(site: SiteResult, run: Run) -> Iterator[str]:
    yield f"{site.name}: not seen. {site.why_not_seen}"
    if site.likeliest:
        yield f"  Likeliest: {'; '.join(_when(each.frame, run) for each in site.likeliest)}"


def _when(frame: int, run: Run) -> str:
    return when(run.best_frames[frame].moment, run.result.examination)
