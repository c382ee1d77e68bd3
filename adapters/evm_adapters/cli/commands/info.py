"""`evm info`."""

import json
from typing import Annotated

import typer

from evm_adapters.cli.common import SourceArgument, installed_host, showing_progress


def register(app: typer.Typer) -> None:
    app.command()(info)


def info(source: SourceArgument, as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False) -> None:
    """Count a source's frames, and show its size and patient ID."""
    from evm_platform import api

    with showing_progress() as progress:
        facts = api.info(source, host=installed_host(), progress=progress)
    if as_json:
        typer.echo(json.dumps(facts, indent=2, ensure_ascii=False))
        return
    rate = f" at {facts['fps']:.4g} frames/s" if facts["fps"] else ""
    typer.echo(f"{facts['frames']} frames of {facts['width']} x {facts['height']}{rate}")
    typer.echo(f"Patient ID: {facts['patient_id'] or 'none'}")
    if len(facts["clips"]) > 1:
        first = 1
        for clip in facts["clips"]:
            span = f"{first}" if clip["frames"] == 1 else f"{first}-{first + clip['frames'] - 1}"
            typer.echo(f"{span:>13}  {clip['name']}")
            first += clip["frames"]
