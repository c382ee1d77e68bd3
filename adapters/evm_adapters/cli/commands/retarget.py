"""`evm retarget`."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evm_adapters.cli.commands.pacs import ConfigOption
from evm_adapters.cli.common import (
    AccessionOption,
    FpsOption,
    PatientOption,
    SourceArgument,
    installed_host,
    showing_progress,
)

if TYPE_CHECKING:
    from evm_platform.pipeline.retarget.results import SiteResult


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
    accession: AccessionOption = None,
    send: Annotated[str | None, typer.Option(metavar="PACS", help="Send the report to this PACS.")] = None,
    config: ConfigOption = None,
) -> None:
    """Find a baseline's sites in a later examination, and write the reports."""
    from evm_platform import Baseline, api
    from evm_platform.examination import open_examination
    from evm_platform.pipeline.reporting import STANDARD_REPORTERS

    host = installed_host()
    earlier, examination = Baseline.load(baseline, host), open_examination(source, host, fps)
    reporters = dict.fromkeys([*STANDARD_REPORTERS, *(["video"] if video else []), *(reporter or [])])
    delivery: AbstractContextManager[list[str]] = nullcontext([])
    if send:
        from evm_adapters.configuration import load_configuration
        from evm_adapters.pacs import connect
        from evm_adapters.pacs.results import sending

        delivery = sending(connect(load_configuration(config), send), examination, output, patient_id, accession)
    with delivery as sent, showing_progress() as progress:
        run = api.retarget(
            earlier,
            examination,
            output,
            reporters=list(reporters),
            patient_id=patient_id,
            accession=accession,
            host=host,
            progress=progress,
        )
    unlinked = {site.name for site in earlier.sites if not site.marks}
    for site in run.result.sites:
        typer.echo(f"{site.name}: {'not linked, so not looked for' if site.name in unlinked else _summary(site)}")
    if run.result.dropped_frames:
        typer.echo(f"{run.result.dropped_frames} frames came too fast to analyse.")
    if send:
        typer.echo(f"Sent {len(sent)} objects to the PACS.")
    typer.echo(f"Open {output / 'report.html'}")


def _summary(site: "SiteResult") -> str:
    if not site.visits:
        return "not seen"
    best = max(site.visits, key=lambda visit: (visit.x is not None, visit.confidence))
    where = "the scene only" if best.x is None else f"at {best.x:.0f}, {best.y:.0f}"
    count = "1 visit" if len(site.visits) == 1 else f"{len(site.visits)} visits"
    return f"{count}; best in frame {best.best_frame}, {where}, confidence {best.confidence:.2f}"
