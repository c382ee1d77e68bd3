"""`evm models`."""

from pathlib import Path
from typing import Annotated

import typer

from evm_adapters.cli.common import installed_host


def register(app: typer.Typer) -> None:
    models = typer.Typer(help="Download the model weights that plugins need.", no_args_is_help=True)
    models.command()(fetch)
    app.add_typer(models, name="models")


def fetch(
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A folder to copy to a machine with no network.")
    ] = None,
) -> None:
    """Download every model, and check it by its hash."""
    from evm_platform.registry.models import FOLDER_VARIABLE, model_folder
    from evm_platform.registry.plugin import load_class
    from evm_platform.stages.protocols import Kernel

    kernels = [load_class(registration, Kernel) for registration in installed_host().registrations("kernel")]
    for model in dict.fromkeys(model for kernel in kernels for model in kernel.models):
        typer.echo(f"{model.repository}: {model.fetch(output or model_folder())}")
    if output:
        typer.echo(f"Copy {output} to the other machine, and set {FOLDER_VARIABLE} to its path there.")
