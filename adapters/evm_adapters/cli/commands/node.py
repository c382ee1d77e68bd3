"""`evm node`."""

import gc
import getpass
import json
import logging
import signal
import threading
import warnings
from collections import defaultdict
from typing import TYPE_CHECKING, Annotated

import typer

from evm_adapters.cli import corrections
from evm_adapters.cli.commands.pacs import ConfigOption, JsonOption, show_rows
from evm_adapters.cli.common import installed_host
from evm_adapters.cli.workspaces import ExaminationNumber, existing_workspace
from evm_platform import EvmError

if TYPE_CHECKING:
    from evm_adapters.hospital.workspace import Workspace
    from evm_adapters.hospital.workspace.computed.reports import StoredReport
    from evm_adapters.hospital.workspace.computed.standings import Standing
    from evm_adapters.hospital.workspace.record.stored import StoredExamination

ExaminationArgument = Annotated[int | None, typer.Argument(help="Only this one, by its number in `evm node status`.")]


def register(app: typer.Typer) -> None:
    group = typer.Typer()
    group.callback(invoke_without_command=True)(node)
    for command in (status, health, retry, dismiss, cancel, audit, *corrections.COMMANDS):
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

    workspace = existing_workspace(config)
    gc.disable()  # All that is read is kept, so looking for garbage in it only takes time.
    try:
        rows = _rows(workspace)
    finally:
        gc.enable()
    if not as_json:
        typer.echo(check_health(workspace)[1])
    show_rows(rows, as_json, "No examination has arrived.")


def health(config: ConfigOption = None) -> None:
    """Check the node, for a monitoring system.

    Exits with 0 if all is well, 1 if an examination has a problem, and 2 if the node cannot receive.
    """
    from evm_adapters.hospital.node.health import DOWN, check_health

    try:
        code, words = check_health(existing_workspace(config))
    except EvmError as error:
        code, words = DOWN, str(error)
    typer.echo(words)
    raise typer.Exit(code)


def retry(examination: ExaminationArgument = None, config: ConfigOption = None) -> None:
    """Queue again the jobs that have a problem, once its cause is cured."""
    workspace = existing_workspace(config, examination)
    count = workspace.jobs.retry(examination)
    workspace.audit.record(getpass.getuser(), "asked to retry", examination, jobs=count)
    typer.echo(f"Jobs queued again: {count}")


def dismiss(examination: ExaminationNumber, config: ConfigOption = None) -> None:
    """Give up on an examination's problems. No file is deleted."""
    workspace = existing_workspace(config)
    workspace.examinations.dismiss(examination, getpass.getuser())
    if left := workspace.examinations.get(examination).problems:
        raise EvmError(f"This problem stays until it is cured: {left[0]}")
    typer.echo(f"Examination {examination} shows no problem now.")


def cancel(
    examination: ExaminationNumber,
    pacs: Annotated[str, typer.Argument(help="Its name in the configuration.")],
    note: Annotated[bool, typer.Option("--rejection-note", help="Give up the rejection note instead.")] = False,
    config: ConfigOption = None,
) -> None:
    """Stop a report that waits for a PACS."""
    outbox = existing_workspace(config).outbox
    if note:
        outbox.give_up(examination, pacs, getpass.getuser())
    elif not outbox.cancel(examination, getpass.getuser(), pacs):
        raise EvmError(f"No report of examination {examination} waits for a PACS '{pacs}'.")
    typer.echo(f"It is not sent to {pacs}.")


def audit(examination: ExaminationArgument = None, config: ConfigOption = None) -> None:
    """Print the audit record, one JSON object a line."""
    for entry in existing_workspace(config, examination).audit.entries(examination):
        typer.echo(json.dumps(vars(entry)))


def _rows(workspace: "Workspace") -> list[dict[str, str]]:
    with workspace.database.snapshot():
        examinations = workspace.examinations.all()
        numbers = [each.id for each in examinations]
        standings, reports = workspace.standings.of(numbers), workspace.reports.kept_by_examination(numbers)
        withdrawals = defaultdict(list)
        for each in workspace.outbox.withdrawals(*numbers):
            withdrawals[each.examination].append(f"{'withdrawn' if each.sent else 'to be withdrawn'} from {each.pacs}")
    return [
        _row(each, standings[each.id], withdrawals[each.id] + _report_states(reports[each.id])) for each in examinations
    ]


def _row(examination: "StoredExamination", standing: "Standing", states: list[str]) -> dict[str, str]:
    patient, outdated = examination.identity.patient, standing.run and standing.run.outdated
    jobs = [
        job.kind + (f" {job.done}/{job.total}" if job.state == "running" and job.total else "")
        for job in examination.jobs
    ]
    return {
        "number": str(examination.id),
        "patient": str(examination.patient),
        "patient_id": patient.id if patient else "",
        "date": examination.took_place[:8],
        "state": examination.state,
        "jobs": ", ".join(jobs),
        "sites": str(standing.sites),
        "report": ", ".join(dict.fromkeys(states + ["out of date"] * bool(outdated))),
        "problems": " ".join(examination.problems),
    }


def _report_states(reports: list["StoredReport"]) -> list[str]:
    """Of the last that holds, and whether a signed one was withdrawn."""
    states = ["a signed one withdrawn" for report in reports if report.withdrawn]
    holding = [each for each in reports if not each.withdrawn]
    for report in holding[-1:]:
        if any(each.signature for each in holding):
            states.append("signed" if report.signature else "changed since signed")
        holders = {pacs: each for each in holding for pacs, stored in each.deliveries.items() if stored}
        sent = [f"{'' if held is report else 'an earlier one '}sent to {pacs}" for pacs, held in holders.items()]
        states += sent or ["not sent"]
    return states
