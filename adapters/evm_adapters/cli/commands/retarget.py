"""`evm retarget`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evm_adapters.cli.common import FpsOption, PatientOption, SourceArgument, installed_host, showing_progress

if TYPE_CHECKING:
    from evm_platform.results import SiteResult


def register(app: typer.Typer) -> None:
    app.command()(retarget)


def retarget(
    baseline: Annotated[Path, typer.Argument(help="What `evm index` or `evm link` wrote.")],
    source: SourceArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the results.")],
    video: Annotated[bool, typer.Option("--video", help="Also write the examination with its markers.")] = False,
    reporter: Annotated[list[str] | None, typer.Option(help="Also run this reporter; may be repeated.")] = None,
    fps: FpsOption = None,
    patient_id: PatientOption = None,
    accession: Annotated[str | None, typer.Option(help="The order's number, for a source with no study.")] = None,
) -> None:
    """Find a baseline's sites in a later examination, and write the reports."""
    from evm_platform import api
    from evm_platform.reporting import STANDARD_REPORTERS

    reporters = dict.fromkeys([*STANDARD_REPORTERS, *(["video"] if video else []), *(reporter or [])])
    with showing_progress() as progress:
        run = api.retarget(
            baseline,
            source,
            output,
            reporters=list(reporters),
            fps=fps,
            patient_id=patient_id,
            accession=accession,
            host=installed_host(),
            progress=progress,
        )
    for site in run.result.sites:
        typer.echo(f"{site.name}: {_summary(site)}")
    if run.result.dropped_frames:
        typer.echo(f"{run.result.dropped_frames} frames came too fast to analyse.")
    typer.echo(f"Open {output / 'report.html'}")


def _summary(site: "SiteResult") -> str:
    if not site.visits:
        return "not seen"
    best = max(site.visits, key=lambda visit: (visit.x is not None, visit.confidence))
    where = "the scene only" if best.x is None else f"at {best.x:.0f}, {best.y:.0f}"
    count = "1 visit" if len(site.visits) == 1 else f"{len(site.visits)} visits"
    return f"{count}; best in frame {best.best_frame}, {where}, confidence {best.confidence:.2f}"
