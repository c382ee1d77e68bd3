"""What goes to each PACS, what each may hold, and the rejection notes that take it back."""

import io
import json
import time
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from evm_adapters.audit import Audit
from evm_adapters.configuration import Configuration
from evm_adapters.dicom.header import identity_of, object_of
from evm_adapters.dicom.objects import REPORT_FILE, dicom_files, write
from evm_adapters.dicom.rejection import rejection_note
from evm_adapters.hospital.workspace.computed.reports import Reports, StoredReport
from evm_adapters.hospital.workspace.computed.standings import Standings
from evm_adapters.hospital.workspace.record.errors import ConflictError
from evm_adapters.hospital.workspace.record.examinations import Examinations
from evm_adapters.hospital.workspace.record.stored import StoredExamination, StoredObject
from evm_adapters.hospital.workspace.store.database import Database, among
from evm_adapters.hospital.workspace.store.queue import Jobs
from evm_adapters.pacs.files import is_document, read_header
from evm_platform.base.errors import EvmError
from evm_platform.examination.clips import DicomObject
from evm_platform.examination.identity import Code, Identity


@dataclass(frozen=True)
class Withdrawal:
    id: int
    examination: int
    patient_id: str
    """Under which the objects had gone out."""
    pacs: str
    objects: int
    created: float
    sent: float | None


@dataclass(frozen=True)
class Outbox:
    configuration: Configuration
    database: Database
    audit: Audit
    jobs: Jobs
    examinations: Examinations
    reports: Reports
    standings: Standings

    def send(self, examination: int, pacs: str, by: str, shown: int | None = None) -> None:
        """Queue the sending of the report that is up to date, for when a PACS of the configuration can be reached.

        That very report goes, whatever changes meanwhile. `shown` is the one that the sender has seen.
        Only a draft that awaits the picture of a new mark gives way to the one that has it.
        """
        if pacs not in self.configuration.pacs:
            raise EvmError(f"The configuration has no [pacs.{pacs}] table. Add one.")
        with self.database.transaction():
            if not self.examinations.get(examination).sendable:
                raise EvmError("A report needs a real patient and study. Give the patient and the accession number.")
            report = self.reports.current(examination)
            if shown is not None and (report is None or report.id != shown):
                raise ConflictError("The report has changed since it was shown. Close this, and read the new one.")
            self.audit.record(by, "asked to send", examination, pacs=pacs)
            if report and not report.stands and self.standings.of([examination])[examination].lacks_pictures:
                report = None
            self.jobs.request_sending(examination, pacs, report.id if report else None)

    def cancel(self, examination: int, by: str, pacs: str | None = None) -> list[str]:
        """Drop the sending that waits for one PACS, or for any. Returns their names."""
        with self.database.transaction():
            waiting = [job for job in self.jobs.unfinished(examination) if job.kind == "send"]
            cancelled = [job for job in waiting if pacs in (None, job.destination)]
            for job in cancelled:
                self.jobs.drop(job)
                self.audit.record(by, "cancelled the sending", examination, pacs=job.destination)
        return [job.destination for job in cancelled]

    def is_automatic(self, stored: StoredExamination) -> bool:
        """Whether its reports go out unasked."""
        return bool(self.configuration.node.send_to) and stored.origin == "received" and not stored.refiled

    def citable(self, stored: StoredExamination) -> dict[str, StoredObject]:
        """By UID, the DICOM pictures that its reports may refer to: the patient's, and filed under the same ID."""

        def filed_under(examination: StoredExamination) -> str | None:
            return examination.identity.patient.id if examination.identity.patient else None

        return {
            picture.uid: picture
            for other in self.examinations.of_patient(stored.patient)
            if not other.refiled and filed_under(other) == filed_under(stored)
            for picture in other.pictures
            if picture.uid
        }

    def offer(self, report: StoredReport, pacs: str) -> None:
        """From here on the PACS may hold the report, whether or not its answer reaches us."""
        self.database.change("INSERT OR IGNORE INTO deliveries VALUES (?, ?, NULL)", report.id, pacs)
        identity = identity_of(read_header(report.folder / REPORT_FILE))
        settings = self.configuration.pacs.get(pacs)
        for header in map(read_header, dicom_files(report.folder, pdf=settings is None or settings.pdf)):
            uids, of_report = object_of(header), report.id if is_document(header) else None
            assert uids
            self._note_own(uids.sop_instance_uid)
            self.database.change(
                "INSERT OR IGNORE INTO offered VALUES (?, ?, ?, ?, ?, ?)",
                *(report.examination, pacs, uids.sop_instance_uid, of_report),
                *(uids.model_dump_json(), identity.model_dump_json()),
            )

    def note_stored(self, report: StoredReport, pacs: str, when: float | None) -> None:
        self.database.change("UPDATE deliveries SET stored = ? WHERE report = ? AND pacs = ?", when, report.id, pacs)

    def note_absent(self, report: int, pacs: str) -> None:
        """The PACS says that it does not hold the report."""
        with self.database.transaction():
            for table in ("deliveries", "offered"):
                self.database.change(f"DELETE FROM {table} WHERE report = ? AND pacs = ?", report, pacs)

    def origin_of(self, uid: str) -> tuple[int, int | None] | None:
        """For an object that went out: its examination, and its report unless it is a picture."""
        row = self.database.row("SELECT examination, report FROM offered WHERE uid = ?", uid)
        return (row["examination"], row["report"]) if row else None

    def is_own(self, uid: str) -> bool:
        """Whether this workspace made the object and sent it out."""
        return self.database.row("SELECT 1 FROM own_objects WHERE uid = ?", uid) is not None

    def withdraw(
        self, examination: int, reports: Collection[int], reason: Code, by: str, *, pictures: bool
    ) -> list[str]:
        """Queue a rejection note for each PACS that may hold these reports. Returns those PACSs' names.

        With `pictures`, the notes also name the video that we wrapped for them.
        """
        filed: dict[tuple[str, str], list[DicomObject]] = defaultdict(list)
        for row in self.database.rows("SELECT * FROM offered WHERE examination = ?", examination):
            if pictures if row["report"] is None else row["report"] in reports:
                filed[row["pacs"], row["identity"]].append(DicomObject.model_validate_json(row["uids"]))
                self.database.change("DELETE FROM offered WHERE uid = ? AND pacs = ?", row["uid"], row["pacs"])
                if row["report"] is None:
                    # An archive never takes a rejected UID again.
                    self.database.change("UPDATE examinations SET edition = edition + 1 WHERE id = ?", examination)
        for (pacs, identity), objects in filed.items():
            self._queue_note(examination, pacs, Identity.model_validate_json(identity), objects, reason, by)
        for report in reports:
            self.database.change("DELETE FROM deliveries WHERE report = ?", report)
        return sorted({pacs for pacs, _ in filed})

    def withdrawals(self, *examinations: int) -> list[Withdrawal]:
        return self._withdrawals(among("examination"), json.dumps(examinations))

    def orphaned_withdrawals(self) -> list[Withdrawal]:
        """Those that still wait, and whose examination is gone."""
        return self._withdrawals("sent ISNULL AND examination NOT IN (SELECT id FROM examinations)")

    def note_of(self, withdrawal: Withdrawal) -> bytes:
        return bytes(self.database.rows("SELECT note FROM withdrawals WHERE id = ?", withdrawal.id)[0][0])

    def note_withdrawn(self, withdrawal: Withdrawal) -> None:
        self.database.change("UPDATE withdrawals SET note = NULL, sent = ? WHERE id = ?", time.time(), withdrawal.id)

    def give_up(self, examination: int, pacs: str, by: str) -> None:
        """For a PACS that takes no rejection notes: someone has removed the objects there by hand."""
        with self.database.transaction():
            waiting = [each for each in self.withdrawals(examination) if each.pacs == pacs and not each.sent]
            if not waiting:
                raise EvmError(f"No rejection note of examination {examination} waits for a PACS '{pacs}'.")
            for withdrawal in waiting:
                self.database.change("DELETE FROM withdrawals WHERE id = ?", withdrawal.id)
            for job in self.jobs.unfinished(examination):
                if (job.kind, job.destination) == ("withdraw", pacs):
                    self.jobs.drop(job)
            self.audit.record(by, "gave up a rejection note", examination, pacs=pacs)

    def _withdrawals(self, condition: str, *values: object) -> list[Withdrawal]:
        columns = "id, examination, patient_id, pacs, objects, created, sent"
        rows = self.database.rows(f"SELECT {columns} FROM withdrawals WHERE {condition} ORDER BY id", *values)
        return [Withdrawal(**row) for row in rows]

    def _queue_note(
        self, examination: int, pacs: str, identity: Identity, objects: list[DicomObject], reason: Code, by: str
    ) -> None:
        assert identity.patient and identity.study
        note = rejection_note(identity.patient, identity.study, objects, reason)
        write(note, content := io.BytesIO())
        self._note_own(note.SOPInstanceUID)
        self.database.insert(
            "withdrawals",
            examination=examination,
            patient_id=identity.patient.id,
            pacs=pacs,
            objects=len(objects),
            note=content.getvalue(),
            created=time.time(),
        )
        uids = [each.sop_instance_uid for each in objects]
        self.audit.record(by, "withdrew", examination, pacs=pacs, note=note.SOPInstanceUID, uids=uids)
        self.jobs.request(examination, "withdraw", destination=pacs)

    def _note_own(self, uid: str) -> None:
        self.database.change("INSERT OR IGNORE INTO own_objects VALUES (?)", uid)
