"""`evm match`."""

from pathlib import Path
from typing import Annotated

import typer

from evm_adapters.cli.common import SetOption, installed_host

ImageArgument = Annotated[Path, typer.Argument(metavar="IMAGE", help="A still: PNG, JPEG, TIFF or DICOM.")]


def register(app: typer.Typer) -> None:
    app.command()(match)


def match(
    first: ImageArgument,
    second: ImageArgument,
    detector: Annotated[str, typer.Option(metavar="NAME", help="Finds and describes regions.")] = "hessian-affine",
    matcher: Annotated[str, typer.Option(metavar="NAME", help="Pairs them.")] = "mrf",
    settings: SetOption = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The PNG to draw them in.")] = Path("matches.png"),
) -> None:
    """Match the regions of two images, and draw the matches."""
    from evm_platform import matching

    host = installed_host()
    found = matching.match(
        first, second, output, detector=detector, matcher=matcher, settings=settings or (), host=host
    )
    typer.echo(f"{len(found)} matches between {found.regions[0]} and {found.regions[1]} regions, drawn in {output}")
