"""What a notebook shows of a run."""

from typing import TYPE_CHECKING

from evm_platform.baseline.notebook import SiteSummary, Thumbnail, marked
from evm_platform.stages.basis import WORDS

if TYPE_CHECKING:
    from evm_platform.pipeline.retarget.results import Run, SiteResult


def run_summary(run: "Run") -> tuple[str, list[SiteSummary]]:
    counts = f"frames: {len(run.frames)}, informative: {sum(frame.informative for frame in run.frames)}"
    return f"Run of the method {run.result.method} ({counts})", [_site(run, site) for site in run.result.sites]


def _site(run: "Run", site: "SiteResult") -> SiteSummary:
    then = marked(run.baseline, site.name)
    if not site.findings:
        return SiteSummary(site.name, "not seen" if then else "not looked for", then)
    best = max(site.findings, key=lambda visit: visit.merit)
    point = None if best.x is None or best.y is None else (best.x, best.y)
    basis = "scene only" if point is None else WORDS[best.basis].title.lower()
    now = Thumbnail(f"now, in frame {best.best_frame}", run.best_frames[best.best_frame], point)
    words = f"{basis}, confidence {best.confidence:.2f}, visits: {len(site.findings)}"
    return SiteSummary(site.name, words, [*then, now])
