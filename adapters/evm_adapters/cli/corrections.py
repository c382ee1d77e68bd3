"""The commands of `evm node` that put a record right. Each says first what it will do, and then asks."""

import getpass
import sys
from collections.abc import Callable
from enum import StrEnum
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from evm_adapters.cli.commands.pacs import ConfigOption, JsonOption, show_rows
from evm_adapters.cli.workspaces import ExaminationNumber, PatientNumber, existing_workspace
from evm_platform import EvmError

if TYPE_CHECKING:
    from evm_adapters.hospital.workspace import Workspace
    from evm_adapters.hospital.workspace.corrections.filing import Filing
    from evm_adapters.hospital.workspace.record.patients import StoredPatient

Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do it without asking.")]


class Answer(StrEnum):
    same = "same"
    different = "different"


def patients(
    search: Annotated[str, typer.Argument(help="Words of a name, an ID or an accession number.")] = "",
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """List the patients, with the numbers that corrections take."""
    from evm_adapters.hospital.workspace.listing import find_patients

    workspace = existing_workspace(config)
    workspace.audit.record(getpass.getuser(), "listed examinations")
    found = [workspace.patients.get(number) for number in find_patients(workspace, search)]
    show_rows([_row(workspace, each) for each in found], as_json, "No patient was found.")


def questions(as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """List the pairs of patients who may be one person."""
    workspace = existing_workspace(config)
    rows = [
        {"question": f"{each.first.id} {each.second.id}", **_row(workspace, patient), "why": each.reason}
        for each in workspace.patients.questions()
        for patient in (each.first, each.second)
    ]
    show_rows(rows, as_json, "There is no open question.")
    if rows and not as_json:
        typer.echo(f"Answer with `evm node answer {rows[0]['question']} same`, or with `different`.")


def answer(
    first: PatientNumber, second: PatientNumber, verdict: Answer, yes: Yes = False, config: ConfigOption = None
) -> None:
    """Say whether two patients are the same person."""
    if verdict == Answer.same:
        merge(second, first, yes, config)
    else:
        existing_workspace(config).patients.tell_apart(first, second, getpass.getuser())
        typer.echo(f"Patients {first} and {second} stay apart.")


def merge(patient: PatientNumber, into: PatientNumber, yes: Yes = False, config: ConfigOption = None) -> None:
    """Make one record of two that are the same person's."""
    workspace = existing_workspace(config)
    what = f"Merge {_named(workspace.patients.get(patient))} into {_named(workspace.patients.get(into))}."
    _correct(workspace, what, lambda by: workspace.corrections.merge(patient, into, by), [patient, into], yes)


def move(
    examination: ExaminationNumber,
    to: Annotated[int | None, typer.Option(min=1, max=2**31, help="A number in `evm node patients`.")] = None,
    patient_id: Annotated[str, typer.Option(help="Or the ID of a patient who is new here.")] = "",
    name: Annotated[str, typer.Option(help="The new patient's, as 'Family, Given'.")] = "",
    birth_date: Annotated[str, typer.Option(help="The new patient's, as 1950-12-31.")] = "",
    accession: Annotated[str | None, typer.Option(help="Its accession number under that patient.")] = None,
    yes: Yes = False,
    config: ConfigOption = None,
) -> None:
    """Move an examination to another patient, or identify one that names none."""
    from evm_adapters.hospital.workspace.corrections.filing import plan_filing, typed_patient

    workspace = existing_workspace(config)
    if bool(to) == bool(patient_id):
        raise EvmError("Give either --to, for a patient in `evm node patients`, or --patient-id for a new one.")
    if not (to or name or birth_date) and (known := workspace.patients.with_id(patient_id.strip())):
        raise EvmError(f"Patient {known[0].id} has this ID. Give --to {known[0].id}, or another person's --name.")
    target = to or typed_patient(patient_id, name, birth_date)
    whom = _named(workspace.patients.get(to)) if to else f"a new patient with the ID {patient_id}"
    filing = plan_filing(workspace, examination, target, accession)
    _refile(workspace, f"Move {_examination(workspace, examination)} to {whom}.", filing, yes)


def amend(
    examination: ExaminationNumber,
    date: Annotated[str, typer.Option(help="When it took place: 2025-03-31 or 2025-03-31T14:30.")] = "",
    accession: Annotated[str | None, typer.Option(help="Its accession number.")] = None,
    yes: Yes = False,
    config: ConfigOption = None,
) -> None:
    """Set an examination's date or accession number."""
    from evm_adapters.hospital.workspace.corrections.filing import plan_filing, typed_date

    workspace = existing_workspace(config)
    if not date and accession is None:
        raise EvmError("Give --date, --accession or both.")
    filing = plan_filing(workspace, examination, None, accession, typed_date(date) if date else None)
    changes = [f"the date {date}"] * bool(date) + [f"the accession number '{accession}'"] * (accession is not None)
    _refile(workspace, f"Give {_examination(workspace, examination)} {' and '.join(changes)}.", filing, yes)


def remove(
    examination: ExaminationNumber,
    only: Annotated[int | None, typer.Option("--object", min=1, max=2**31, help="Only this object of it.")] = None,
    yes: Yes = False,
    config: ConfigOption = None,
) -> None:
    """Delete an examination, or one damaged object of it."""
    workspace = existing_workspace(config)
    what, whose = _examination(workspace, examination), [workspace.examinations.patient_of(examination)]
    if only is None:
        _correct(workspace, f"Remove {what}.", lambda by: workspace.corrections.remove(examination, by), whose, yes)
    elif workspace.objects.get(only).examination != examination:
        raise EvmError(f"Object {only} is not part of examination {examination}. `evm node status` names both.")
    else:
        what = f"Remove object {only} of {what}."
        _correct(workspace, what, lambda by: workspace.corrections.remove_object(only, by), whose, yes)


def erase(patient: PatientNumber, yes: Yes = False, config: ConfigOption = None) -> None:
    """Delete all that the workspace holds of a patient."""
    workspace = existing_workspace(config)
    what = f"Erase {_named(workspace.patients.get(patient))}."
    _correct(workspace, what, lambda by: workspace.corrections.erase(patient, by), [patient], yes)


COMMANDS = patients, questions, answer, move, amend, merge, remove, erase


def _refile(workspace: "Workspace", what: str, filing: "Filing", yes: bool) -> None:
    _correct(workspace, what, lambda by: workspace.corrections.refile(filing, by), filing.patients, yes)


def _correct(
    workspace: "Workspace", what: str, correction: Callable[[str], list[str]], patients: list[int], yes: bool
) -> None:
    correct, shown = partial(correction, getpass.getuser()), workspace.corrections.fingerprint(patients)
    consequences = workspace.corrections.preview(correct)
    for line in (what, *(f"  - {each}" for each in consequences or ["Nothing else depends on this."])):
        typer.echo("".join(filter(str.isprintable, line)))
    if not yes and not (sys.stdin.isatty() and typer.confirm("Go ahead?")):
        raise EvmError("Nothing has been changed. To go ahead without being asked, add --yes.")
    workspace.corrections.confirm(correct, patients, shown)
    typer.echo("Done. The node or the workstation carries out what follows.")


def _examination(workspace: "Workspace", examination: int) -> str:
    stored = workspace.examinations.get(examination)
    return f"examination {examination} ({stored.took_place[:8]}) of {_named(workspace.patients.get(stored.patient))}"


def _named(patient: "StoredPatient") -> str:
    from evm_adapters.reporters.common.wording import date, person

    main = patient.main
    facts = [person(main.name), main.birth_date and f"born {date(main.birth_date)}", f"ID {main.id}"] if main else []
    return f"patient {patient.id} ({'; '.join(filter(None, facts)) or 'unidentified'})"


def _row(workspace: "Workspace", patient: "StoredPatient") -> dict[str, str]:
    from evm_adapters.reporters.common.wording import person

    main = patient.main
    return {
        "patient": str(patient.id),
        "patient_id": ", ".join(each.id + (each.issuer and f" ({each.issuer})") for each in patient.identifiers),
        "name": person(main.name) if main else "",
        "birth_date": main.birth_date if main else "",
        "examinations": " ".join(str(each.id) for each in workspace.examinations.of_patient(patient.id)),
    }
