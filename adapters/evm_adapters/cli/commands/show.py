"""`evm show`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evm_adapters.cli.commands.index import print_sites
from evm_adapters.cli.common import installed_host
from evm_platform import EvmError

if TYPE_CHECKING:
    from evm_platform import Baseline


def register(app: typer.Typer) -> None:
    app.command()(show)


def show(
    baseline: Annotated[Path, typer.Argument(help="What `evm index` or `evm link` wrote.")],
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Also write a page with pictures.")] = None,
) -> None:
    """List a baseline's sites, segments and quality clusters."""
    from evm_adapters.reporters.baseline.contents import baseline_page, examinations_of
    from evm_platform import Baseline
    from evm_platform.base.files import atomic_file

    if output and output.suffix.lower() not in (".html", ".htm"):
        raise EvmError(f"{output} is not the name of a page. End it in .html.")
    loaded = Baseline.load(baseline, installed_host())
    typer.echo(f"Patient: {loaded.identity.patient.id if loaded.identity.patient else 'not identified'}")
    typer.echo(f"Method: {loaded.method.name}")
    for title, part in examinations_of(loaded).items():
        typer.echo(f"\n{title}: {part.examination.location} ({part.examination.frames} frames)")
        _print_contents(part)
    if output:
        with atomic_file(output) as file:
            file.write(baseline_page(loaded).encode())
        typer.echo(f"\nOpen {output}")


def _print_contents(baseline: "Baseline") -> None:
    from evm_adapters.reporters.baseline.contents import segments_of

    print_sites(baseline)
    if not baseline.sites:
        typer.echo("No sites yet. Add some with `evm mark`.")
    typer.echo("\nSegment  Frames  Where")
    for segment in segments_of(baseline):
        sites = f"  ({', '.join(segment.sites)})" if segment.sites else ""
        typer.echo(f"{segment.number:7}  {segment.frames:6}  {segment.ranges}{sites}")
    typer.echo("\nQuality cluster  Frames  Clarity  Verdict")
    for cluster in baseline.quality_clusters:
        verdict = "informative" if cluster.informative else "uninformative"
        overruled = "" if cluster.informative == cluster.proposed else " (overruled)"
        typer.echo(f"{cluster.number:15}  {cluster.frames:6}  {cluster.clarity:7.2f}  {verdict}{overruled}")
