"""`evm devices`."""

import typer


def register(app: typer.Typer) -> None:
    app.command()(devices)


def devices() -> None:
    """List capture cards and cameras. Give one as SOURCE, as in '/dev/video0?size=1280x720&rate=25'."""
    from evm_adapters.sources.live.devices import list_devices

    found = list_devices()
    for device in found:
        typer.echo(f"{device.location}\t{device.name}")
    if not found:
        typer.echo("No capture device was found. Check the cable, and that you may use it (group 'video').", err=True)
