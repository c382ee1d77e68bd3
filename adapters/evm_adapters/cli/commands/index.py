"""`evm index` and `evm mark`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evm_adapters.cli.common import (
    AccessionOption,
    FpsOption,
    PatientOption,
    SetOption,
    SourceArgument,
    installed_host,
    marks_in,
    naming_kept_copies,
    showing_progress,
)
from evm_platform import EvmError
from evm_platform.base.memory import reuse_freed_memory

if TYPE_CHECKING:
    from evm_platform import Baseline
    from evm_platform.baseline.sites import Site


def register(app: typer.Typer) -> None:
    app.command()(index)
    app.command()(mark)


def index(
    source: SourceArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="The baseline to write, such as baseline.evm.")],
    sites: Annotated[Path | None, typer.Option(help="A CSV file (site, frame, x, y), or marks as DICOM.")] = None,
    method: Annotated[str, typer.Option(metavar="NAME|FILE", help="A method's name, or a TOML recipe.")] = "default",
    settings: SetOption = None,
    fps: FpsOption = None,
    patient_id: PatientOption = None,
    accession: AccessionOption = None,
    sites_report: Annotated[Path | None, typer.Option(help="Also write the marks as a structured report.")] = None,
) -> None:
    """Learn the earlier examination and its sites."""
    from evm_adapters.reporters.common.wording import counted
    from evm_platform import api

    if sites_report and not sites:
        raise EvmError("--sites-report needs marks to write. Give them with --sites.")
    host = installed_host()
    with naming_kept_copies(output), showing_progress() as progress:
        baseline = api.index(
            source,
            sites and marks_in(sites),
            output,
            method=method,
            settings=settings or (),
            fps=fps,
            patient_id=patient_id,
            accession=accession,
            host=host,
            progress=progress,
        )
    if sites_report:
        from evm_adapters.dicom.marks import write_marks_report

        write_marks_report(baseline, sites_report, host)
    table = baseline.frames
    frames, segments = counted(len(table.time), "frame"), counted(table.segment.max(), "segment")
    typer.echo(f"{frames}, {table.informative.sum()} informative, in {segments}.")
    print_sites(baseline)
    typer.echo(f"Wrote {output}." + ("" if baseline.sites else " Add its sites with `evm mark`."))


def mark(
    baseline: Annotated[Path, typer.Argument(help="The baseline to change.")],
    sites: Annotated[
        Path | None, typer.Option(help="All the sites that it is to have: any other is removed. By default, its own.")
    ] = None,
    source: Annotated[str | None, typer.Option(help="Where the examination is, if it has moved.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write here and leave it unchanged.")] = None,
) -> None:
    """Add, move or remove a baseline's sites, or store it as this release fits it."""
    from evm_platform import Baseline, api

    reuse_freed_memory()
    host = installed_host()
    before = Baseline.load(baseline, host)
    marks = marks_in(sites) if sites else None
    with naming_kept_copies(output or baseline), showing_progress() as progress:
        after = api.mark(before, marks, output or baseline, source=source, host=host, progress=progress)
    print_sites(after)
    for site in before.sites:
        if site.name not in {each.name for each in after.sites}:
            places = "; ".join(f"frame {s.frame}" + (f" at {s.x:g}, {s.y:g}" if s.point else "") for s in site.marks)
            typer.echo(f"{site.name}: removed (it was in {places})")
    typer.echo(f"Wrote {output or baseline}.")


def print_sites(baseline: "Baseline") -> None:
    from evm_adapters.reporters.common.wording import counted, when
    from evm_platform.details.wording import caption

    for site in baseline.sites:
        if site.marks:
            frames = " and ".join(
                when(baseline.key_frames[spot.frame].moment, baseline.examination) for spot in site.marks
            )
            typer.echo(f"{site.name}: marked in {frames}; {counted(len(site.found), 'more view')}")
            if words := caption(baseline.details_of(site)):
                typer.echo(f"  {words}")
            print_findability(site)
        else:
            typer.echo(f"{site.name}: NOT LINKED, so it will not be looked for")


def print_findability(site: "Site") -> None:
    typer.echo(f"  Findability: {site.findability or 'untested'}")
