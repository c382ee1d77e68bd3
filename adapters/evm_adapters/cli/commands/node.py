"""`evm node`."""

import getpass
import json
import logging
import signal
import threading
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evm_adapters.cli.commands.pacs import ConfigOption, JsonOption, show_rows
from evm_adapters.cli.common import installed_host
from evm_platform import EvmError

if TYPE_CHECKING:
    from evm_adapters.hospital.workspace import Workspace
    from evm_adapters.hospital.workspace.examinations import StoredExamination

ExaminationArgument = Annotated[int | None, typer.Argument(help="Only this one, by its number in `evm node status`.")]


def register(app: typer.Typer) -> None:
    group = typer.Typer()
    group.callback(invoke_without_command=True)(node)
    for command in (status, health, retry, dismiss, audit):
        group.command()(command)
    app.add_typer(group, name="node")


def node(context: typer.Context, config: ConfigOption = None) -> None:
    """Receive examinations from a PACS, and send reports back."""
    if context.invoked_subcommand:
        return
    from evm_adapters.configuration import load_configuration
    from evm_adapters.hospital.node.service import run_node
    from evm_adapters.hospital.workspace import Workspace

    # The libraries' warnings and logs quote attributes, and those may be names.
    warnings.simplefilter("ignore")
    handler, log = logging.StreamHandler(), logging.getLogger("evm")
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    run_node(Workspace(load_configuration(config), installed_host()), stop)


def status(as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """List the examinations, with their state and any problem."""
    from evm_adapters.hospital.node.health import check_health

    workspace = _existing(config)
    rows = [_row(workspace, each) for each in workspace.examinations.all()]
    if not as_json:
        typer.echo(check_health(workspace)[1])
    show_rows(rows, as_json, "No examination has arrived.")


def health(config: ConfigOption = None) -> None:
    """Check the node, for a monitoring system.

    Exits with 0 if all is well, 1 if an examination has a problem, and 2 if the node cannot receive.
    """
    from evm_adapters.hospital.node.health import DOWN, check_health

    try:
        code, words = check_health(_existing(config))
    except EvmError as error:
        code, words = DOWN, str(error)
    typer.echo(words)
    raise typer.Exit(code)


def retry(examination: ExaminationArgument = None, config: ConfigOption = None) -> None:
    """Queue again the jobs that have a problem, once its cause is cured."""
    workspace = _existing(config, examination)
    count = workspace.jobs.retry(examination)
    workspace.audit.record(getpass.getuser(), "asked to retry", examination, jobs=count)
    typer.echo(f"Jobs queued again: {count}")


def dismiss(
    examination: Annotated[int, typer.Argument(help="Its number in `evm node status`.")], config: ConfigOption = None
) -> None:
    """Give up on an examination's problems. No file is deleted."""
    workspace = _existing(config)
    workspace.examinations.dismiss(examination, getpass.getuser())
    if left := workspace.examinations.get(examination).problems:
        raise EvmError(f"This problem stays until it is cured: {left[0]}")
    typer.echo(f"Examination {examination} shows no problem now.")


def audit(examination: ExaminationArgument = None, config: ConfigOption = None) -> None:
    """Print the audit record, one JSON object a line."""
    for entry in _existing(config, examination).audit.entries(examination):
        typer.echo(json.dumps(vars(entry)))


def _existing(config: Path | None, examination: int | None = None) -> "Workspace":
    from evm_adapters.configuration import load_configuration
    from evm_adapters.hospital.workspace import Workspace

    configuration = load_configuration(config)
    if not Workspace.exists(configuration):
        raise EvmError(f"There is no workspace at {configuration.workspace}. Give the node's file with --config.")
    workspace = Workspace(configuration)
    if examination is not None:
        workspace.examinations.get(examination)
    return workspace


def _row(workspace: "Workspace", examination: "StoredExamination") -> dict[str, str]:
    patient, reports = examination.identity.patient, workspace.reports.all(examination.id)
    jobs = [
        job.kind + (f" {job.done}/{job.total}" if job.state == "running" and job.total else "")
        for job in examination.jobs
    ]
    return {
        "number": str(examination.id),
        "patient_id": patient.id if patient else "",
        "date": examination.when[:8],
        "state": examination.state,
        "jobs": ", ".join(jobs),
        "sites": str(len({mark.tracking_uid for mark in workspace.marks.with_visits(examination.id)})),
        "report": "" if not reports else f"sent to {reports[-1].destination}" if reports[-1].sent else "not sent",
        "problems": " ".join(examination.problems),
    }
