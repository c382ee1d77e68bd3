"""What follows the last migration, once the tables are those that today's classes read."""

from typing import TYPE_CHECKING

from evm_adapters.hospital.workspace.database import UP_TO_DATE

if TYPE_CHECKING:
    from evm_adapters.hospital.workspace import Workspace


def finish_migration(workspace: "Workspace", new_format: int) -> None:
    """Gives the runs and reports that are `UP_TO_DATE` their hashes. Sites that a run lacks are shown."""
    database, runs = workspace.database, workspace.runs
    for (patient,) in database.rows("SELECT id FROM patients"):
        for sought in workspace.history.of_patient(patient):
            if (run := runs.get(sought.examination.id)) is None:
                continue
            if run.inputs.digest == UP_TO_DATE:
                inputs = run.inputs.model_copy(update={"digest": sought.inputs.digest})
                database.rows("UPDATE runs SET inputs = ? WHERE id = ?", inputs.model_dump_json(), run.id)
            database.rows(
                "UPDATE reports SET inputs = ? WHERE run = ? AND inputs = ?",
                *(workspace.reports.inputs(run), run.id, UP_TO_DATE),
            )
            runs.is_due(sought)
    workspace.audit.record("workspace", "migrated", format=new_format)
