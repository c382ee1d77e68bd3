"""`evm pacs`."""

import json
from collections.abc import Sequence
from datetime import date as calendar
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evm_platform import EvmError

if TYPE_CHECKING:
    from evm_adapters.pacs.client import Client
    from evm_platform.examination.identity import Identity


def _for_sources_too(context: typer.Context, path: Path | None) -> Path | None:
    """A source in a PACS is opened by a plugin, which finds the configuration through the environment."""
    if path:
        from evm_adapters.configuration import in_environment

        context.with_resource(in_environment(path))
    return path


ConfigOption = Annotated[
    Path | None,
    typer.Option(callback=_for_sources_too, help="The configuration file; otherwise $EVM_CONFIG, or evm.toml here."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
PacsOption = Annotated[
    str | None,
    typer.Option(
        "--pacs", "--to", "--from", help="A name from the configuration, dicom://AET@HOST:PORT or https://..."
    ),
]
PatientKey = Annotated[str, typer.Option(help="The patient's ID; * and ? are wildcards.")]
AccessionKey = Annotated[str, typer.Option(help="The accession number.")]
DateKey = Annotated[str, typer.Option(help="YYYY-MM-DD, today, or a range as FIRST..LAST.")]


def register(app: typer.Typer) -> None:
    group = typer.Typer(help="Query a PACS, and fetch from it or send to it.", no_args_is_help=True)
    for command in (echo, find, get, send, worklist):
        group.command()(command)
    app.add_typer(group, name="pacs")


def echo(pacs: PacsOption = None, config: ConfigOption = None) -> None:
    """Check that a PACS answers."""
    client = _connect(pacs, config)
    client.echo()
    typer.echo(f"{client.name} answers.")


def find(
    pacs: PacsOption = None,
    patient_id: PatientKey = "",
    name: Annotated[str, typer.Option(help="The patient's name, as FAMILY^GIVEN; * and ? are wildcards.")] = "",
    accession: AccessionKey = "",
    date: DateKey = "",
    study: Annotated[str, typer.Option(help="List the series of the study with this UID instead.")] = "",
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """List studies, or the series of one."""
    from evm_adapters.pacs.queries import find_series, find_studies

    client = _connect(pacs, config)
    if study:
        rows = [vars(series) for series in find_series(client, study)]
    else:
        rows = _rows(find_studies(client, patient_id=patient_id, name=name, accession=accession, date=_dates(date)))
    client.audit("searched", matches=len(rows))
    show_rows(rows, as_json, "Nothing matches.")


def get(
    study: Annotated[str, typer.Argument(help="The study's UID.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the files.")],
    series: Annotated[str, typer.Option(help="Fetch only the series with this UID.")] = "",
    pacs: PacsOption = None,
    config: ConfigOption = None,
) -> None:
    """Fetch a study's pictures and reports."""
    from evm_platform.base.files import staged_folder

    client = _connect(pacs, config)
    with staged_folder(output) as scratch:
        if not (files := client.fetch(scratch, study, series)):
            raise EvmError(f"The PACS {client.name} has nothing under that UID. `evm pacs find` shows what it has.")
    client.audit("fetched", study=study, series=series)
    for file in files:
        typer.echo(output / file.name)


def send(
    paths: Annotated[list[Path], typer.Argument(metavar="FILE...", help="DICOM files, or folders that hold some.")],
    pacs: PacsOption = None,
    config: ConfigOption = None,
) -> None:
    """Store DICOM files in a PACS, pictures before the reports that refer to them."""
    from evm_adapters.dicom.objects import ENCAPSULATED_PDF_FILE, is_own, why_unsendable
    from evm_adapters.pacs.files import check_whole, dicom_files_in, is_document, read_header
    from evm_adapters.pacs.results import check_filing

    client, headers = _connect(pacs, config), {file: read_header(file) for file in dicom_files_in(paths)}
    if not client.pacs.pdf:
        headers = {file: header for file, header in headers.items() if file.name != ENCAPSULATED_PDF_FILE}
    if not headers:
        raise EvmError("There is no DICOM file to send. Check the path.")
    for file, header in headers.items():
        check_whole(file)
        if is_own(header) and (reason := why_unsendable(header)):
            raise EvmError(f"{file} cannot go to a PACS. {reason}")
    for header in {(each.PatientID, each.StudyInstanceUID): each for each in headers.values() if is_own(each)}.values():
        check_filing(client, header)
    client.send(sorted(headers, key=lambda file: is_document(headers[file])))
    client.audit("sent", uids=[header.SOPInstanceUID for header in headers.values()])
    typer.echo(f"{client.name} has stored {len(headers)} {'object' if len(headers) == 1 else 'objects'}.")


def worklist(
    pacs: PacsOption = None,
    patient_id: PatientKey = "",
    accession: AccessionKey = "",
    date: DateKey = "",
    modality: Annotated[str, typer.Option(help="Only this modality, such as ES for endoscopy.")] = "",
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """List scheduled procedures."""
    from evm_adapters.pacs.queries import find_scheduled

    client = _connect(pacs, config)
    scheduled = find_scheduled(client, patient_id=patient_id, accession=accession, date=_dates(date), modality=modality)
    client.audit("read the worklist", matches=len(scheduled))
    show_rows(_rows(scheduled), as_json, "Nothing is scheduled.")


def show_rows(rows: Sequence[dict[str, str]], as_json: bool, if_empty: str) -> None:
    if as_json or not rows:
        typer.echo(json.dumps(rows, indent=2) if as_json else if_empty)
        return
    lines = [[key.replace("_", " ").upper() for key in rows[0]], *([*map(_printable, row.values())] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    typer.echo("\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines))


def _printable(text: str) -> str:
    """Text from the network must not steer the terminal."""
    return text if text.isprintable() else "".join(character if character.isprintable() else " " for character in text)


def _connect(pacs: str | None, config: Path | None) -> "Client":
    from evm_adapters.configuration import load_configuration
    from evm_adapters.pacs import connect

    return connect(load_configuration(config), pacs)


def _rows(identities: "list[Identity]") -> list[dict[str, str]]:
    from evm_platform.examination.identity import Patient, Study

    return [
        {
            "patient_id": patient.id,
            "name": patient.name,
            "date": study.date,
            "accession": study.accession,
            "description": study.description,
            "study_uid": study.uid,
        }
        for patient, study in ((each.patient or Patient(id=""), each.study or Study()) for each in identities)
    ]


def _dates(text: str) -> str:
    """As DICOM writes a date or a range."""
    try:
        ends = [calendar.today().isoformat() if end.lower() == "today" else end for end in text.split("..", 1)]
        return "-".join(end and f"{calendar.fromisoformat(end):%Y%m%d}" for end in ends)
    except ValueError:
        raise EvmError(f"--date is '{text}'. Write YYYY-MM-DD, today, or a range as 2026-01-01..2026-06-30.") from None
