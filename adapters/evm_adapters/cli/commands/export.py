"""`evm export`."""

from pathlib import Path
from typing import Annotated

import typer

from evm_adapters.cli.common import PatientOption, SourceArgument, installed_host, showing_progress
from evm_platform import EvmError


def register(app: typer.Typer) -> None:
    app.command()(export)


def export(
    source: SourceArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write into.")],
    deidentify: Annotated[bool, typer.Option("--deidentify", help="Required: the only kind of export.")] = False,
    key: Annotated[
        Path | None,
        typer.Option(help="The secret behind the pseudonyms, created if missing. By default, one for this user."),
    ] = None,
    patient_id: PatientOption = None,
) -> None:
    """Write an examination for a study, as DICOM with pseudonyms and only the field."""
    if not deidentify:
        raise EvmError("`evm export` writes de-identified copies only. Add --deidentify.")
    key = key or Path(typer.get_app_dir("evm")) / "export.key"
    if key.resolve().is_relative_to(output.resolve()):
        raise EvmError(f"The key {key} would be handed on with the export. Choose another --key or another folder.")

    from evm_adapters.dicom.export import export_deidentified
    from evm_adapters.dicom.pseudonyms import Pseudonyms
    from evm_platform.examination import open_examination

    examination = open_examination(source, installed_host())
    which = "the key" if key.exists() else "a new key"
    with showing_progress() as progress:
        patient = export_deidentified(examination, output, Pseudonyms.from_file(key), patient_id, progress)
    typer.echo(f"Wrote {examination.info.frames} frames to {output} as patient {patient.id}.")
    typer.echo(f"Pseudonyms come from {which} in {key}. Keep it secret, and use it for the whole study.")
