"""`evm serve`."""

from typing import Annotated

import typer

from evm_adapters.cli.commands.pacs import ConfigOption
from evm_adapters.cli.common import installed_host


def register(app: typer.Typer) -> None:
    app.command()(serve)


def serve(
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="8750 by default; 0 takes any free one.")] = None,
    config: ConfigOption = None,
) -> None:
    """Open the workstation: mark, review and re-target live, in a browser."""
    from evm_adapters.configuration import load_configuration
    from evm_adapters.hospital.workspace import Workspace
    from evm_adapters.hospital.workstation import server

    server.serve(Workspace(load_configuration(config), installed_host()), port)
