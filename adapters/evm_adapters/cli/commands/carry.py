"""`evm carry`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evm_adapters.cli.commands.index import print_findability
from evm_adapters.cli.common import (
    FpsOption,
    PatientOption,
    installed_host,
    marks_in,
    naming_kept_copies,
    showing_progress,
)
from evm_platform import EvmError

if TYPE_CHECKING:
    from evm_platform.pipeline.retarget.results import Result


def register(app: typer.Typer) -> None:
    app.command()(carry)


def carry(
    baseline: Annotated[Path, typer.Argument(help="What `evm index`, `evm link` or `evm carry` wrote.")],
    later: Annotated[str, typer.Argument(help="The next examination: a source, or a *.evm file made from it.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The baseline of them all.")],
    sites: Annotated[Path | None, typer.Option(help="Marks in it. A known name is that site; another is new.")] = None,
    results: Annotated[Path | None, typer.Option(help="What `evm retarget` wrote for it.")] = None,
    accept: Annotated[
        list[str] | None, typer.Option(metavar="SITE", help="Its best visit in --results is right; repeat it.")
    ] = None,
    close: Annotated[list[str] | None, typer.Option(metavar="SITE", help="Look for it no more; repeat it.")] = None,
    fps: FpsOption = None,
    patient_id: PatientOption = None,
) -> None:
    """Add a later examination to a baseline, so that the next one is searched for every site of both."""
    from evm_platform import Baseline, api

    host = installed_host()
    with naming_kept_copies(output), showing_progress() as progress:
        joined = api.carry(
            baseline,
            Baseline.load(later, host) if later.lower().endswith(".evm") else later,
            sites and marks_in(sites),
            output,
            result=_read_result(results) if results else None,
            accept=accept or [],
            close=close or [],
            fps=fps,
            patient_id=patient_id,
            host=host,
            progress=progress,
        )
    for site in joined.sites:
        holders = {joined.past_of(spot.frame).frames_before for spot in site.views}
        typer.echo(f"{site.name}: {len(site.views)} views, from {len(holders)} of the examinations")
        print_findability(site)
    typer.echo(f"Wrote {output}, which holds {len(joined.examinations)} examinations.")


def _read_result(folder: Path) -> "Result":
    from pydantic import ValidationError

    from evm_platform.pipeline.retarget.results import Result

    try:
        return Result.model_validate_json((folder / "result.json").read_bytes())
    except (OSError, ValidationError):
        raise EvmError(f"{folder} holds no result.json of `evm retarget`. Give the folder that it wrote.") from None
