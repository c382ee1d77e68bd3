"""report.html: each site then and now, a timeline and the manifold, on one self-contained page."""

import json
from pathlib import Path

from evm_adapters.reporters.common.findings import findings
from evm_adapters.reporters.common.manifold import plot_manifold
from evm_adapters.reporters.common.pages import render_page
from evm_adapters.reporters.run.timeline import Timeline
from evm_platform.pipeline.retarget.reporter import Reporter
from evm_platform.pipeline.retarget.results import Run


class Html(Reporter):
    def write(self, run: Run, folder: Path) -> None:
        timeline = Timeline([frame.moment for frame in run.frames])
        page = render_page(
            Path(__file__).parent / "run" / "report.html",
            run=run,
            findings=findings(run),
            ticks=timeline.ticks,
            timed=timeline.timed,
            unusable=timeline.bars([not frame.informative for frame in run.frames]),
            in_view=[
                timeline.spanning([(visit.first_frame, visit.last_frame) for visit in site.findings])
                for site in run.result.sites
            ],
            usable_frames=sum(frame.informative for frame in run.frames),
            manifold=plot_manifold(run.baseline),
            recognised={frame.segment for frame in run.frames},
            recipe=json.dumps(run.result.parameters, indent=2, ensure_ascii=False),
        )
        (folder / "report.html").write_text(page, encoding="utf-8")
