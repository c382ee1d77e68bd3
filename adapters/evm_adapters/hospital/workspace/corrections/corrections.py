"""What a person can put right. Each correction returns what it did, in words; `preview` gives those beforehand."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from filelock import Timeout

from evm_adapters.dicom.rejection import PATIENT_SAFETY, WRONG_WORKLIST_ENTRY
from evm_adapters.hospital.workspace.corrections.consequences import OTHER_PICTURES, Consequences, Reason
from evm_adapters.hospital.workspace.corrections.filing import Filing
from evm_adapters.hospital.workspace.parts import Parts
from evm_adapters.hospital.workspace.record.errors import ConflictError
from evm_adapters.hospital.workspace.record.stored import StoredExamination, StoredObject, unnamed
from evm_adapters.hospital.workspace.store.database import digest
from evm_adapters.reporters.common.wording import counted
from evm_platform.base.errors import EvmError
from evm_platform.examination.clips import MAX_FRAMES
from evm_platform.examination.identity import Identity, Patient

EVERY_FRAME = range(1, MAX_FRAMES + 1)
ENTRIES = {
    "marks": "mark",
    "verdicts": "verdict",
    "links": "linked frame",
    "empty_frames": "labelled frame",
    "clips": "endomicroscopy clip",
    "findings": "finding",
}
REFILED = Reason(
    WRONG_WORKLIST_ENTRY, "The patient's details, or the examination's patient, order or date, were corrected."
)
REMOVED = Reason(PATIENT_SAFETY, "Its examination has been removed.")


class Corrections:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts

    def preview(self, correct: Callable[[], list[str]]) -> list[str]:
        """The correction is made and undone, so what is said beforehand cannot differ from what is done."""
        with self._parts.database.dry_run():
            return correct()

    def fingerprint(self, patients: Iterable[int]) -> str:
        """It changes with whatever is entered, signed or filed for these patients, but not with what is computed."""
        with self._parts.database.snapshot():
            return digest([self._entered(each) for each in sorted(set(patients))])

    def confirm(self, correct: Callable[[], list[str]], patients: Iterable[int], shown: str) -> list[str]:
        """`shown` is the fingerprint that the patients whom it concerns had before its preview."""
        with self._parts.database.transaction():
            if self.fingerprint(patients) != shown:
                raise ConflictError("The record has changed since this was shown, so nothing was done. Begin again.")
            said = correct()
        self._parts.files.empty_trash()
        self._parts.database.forget()
        return said

    def refile(self, filing: Filing, by: str) -> list[str]:
        """Give an examination another patient, accession number or date."""
        examinations, number = self._parts.examinations, filing.before.id
        with self.correcting(by) as work:
            old = examinations.get(number)
            if (old.patient, old.identity) != (filing.before.patient, filing.before.identity):
                raise EvmError(f"Examination {number} has been changed meanwhile. Look at it again.")
            patient = self._patient_of(filing)
            examinations.update(number, patient=patient)
            if filing.when:
                examinations.set_date(number, filing.when)
                work.said += self._dates_before(number)
            self._set_identity(work, old, filing.identity)
            self._drop_unused_identifiers(old, patient)
            if patient != old.patient and (entries := self._entries(old, EVERY_FRAME, whole=True)):
                work.said.append(f"Examination {number} takes along {entries}.")
            work.follow([old.patient, patient])
            new = filing.identity
            filed = {"patient_id": new.patient and new.patient.id, "accession": new.study and new.study.accession}
            self._parts.audit.record(by, "refiled", number, patients=[old.patient, patient], date=filing.when, **filed)
        return work.said

    def merge(self, patient: int, into: int | Patient, by: str) -> list[str]:
        """Two records are one person's. `into` is the one that stays, or who the person really is."""
        if isinstance(into, Patient):
            return self._correct_details(patient, into, by)
        parts = self._parts
        with self.correcting(by) as work:
            if parts.patients.get(into).id == parts.patients.get(patient).id:
                raise EvmError("That is one patient twice. Choose the other record of the same person.")
            moved = parts.examinations.of_patient(patient)
            parts.patients.take_identifiers(into, patient)
            for stored in moved:
                parts.examinations.update(stored.id, patient=into)
            for stored in parts.examinations.of_patient(into):
                self._set_identity(work, stored, self._identity_after_merge(stored))
            work.said += self._filed_otherwise(into)
            work.said.insert(0, f"The one record gains {counted(len(moved), 'examination')}, with their sites.")
            work.follow([patient, into], merging=True)
            parts.reports.note_merged(patient, into)
            parts.audit.record(by, "merged", patients=[patient, into], examinations=[each.id for each in moved])
        return work.said

    def remove(self, examination: int, by: str) -> list[str]:
        parts = self._parts
        with self.correcting(by) as work:
            stored = parts.examinations.get(examination)
            sites = parts.sites.of_patient(stored.patient)
            self._check_not_recording(stored)
            work.said.append(self._deletion(stored))
            self.delete(work, stored)
            left = parts.sites.of_patient(stored.patient)
            work.said += [f"The site '{site.name}' is known from no other." for site in sites if site not in left]
            work.follow([stored.patient])
        return work.said

    def remove_object(self, number: int, by: str) -> list[str]:
        """The examination goes with its last picture."""
        objects = self._parts.objects
        wanted = objects.get(number)
        frames = objects.frames_of(wanted)
        with self.correcting(by) as work:
            stored = self._parts.examinations.get(wanted.examination)
            if not any(each.kind == "pictures" and each.id != number for each in stored.objects):
                return self.remove(stored.id, by)
            entries = self._entries(stored, frames, whole=False)
            work.said.append(f"Object {number} is deleted{entries and f', with {entries}'}.")
            self.cut(work, wanted)
            work.follow([stored.patient])
        return work.said

    def erase(self, patient: int, by: str) -> list[str]:
        """All of a patient's data here. What a PACS holds is the hospital's record, and stays."""
        parts = self._parts
        with self.correcting(by) as work:
            parts.patients.get(patient)
            erased = parts.examinations.of_patient(patient)
            for stored in erased:
                self._check_not_recording(stored)
                work.said.append(self._deletion(stored))
                reports = parts.reports.all(stored.id)
                if any(report.signature and not report.deliveries for report in reports[-1:]):
                    work.said.append("Its signed report has gone to no PACS.")
                holders = {pacs for report in reports for pacs in report.deliveries}
                work.said += [f"Its report stays in {pacs}." for pacs in sorted(holders)]
                waiting = {each.pacs for each in parts.outbox.withdrawals(stored.id) if not each.sent}
                work.said += [f"Its rejection note still goes to {pacs}." for pacs in sorted(waiting)]
                parts.examinations.delete(stored.id)
            for number in sorted({report.examination for report in parts.reports.kept_elsewhere(patient)}):
                work.said.append(
                    f"A report signed under this patient stays with examination {number}, which is another's now."
                )
            parts.patients.drop_if_empty(patient)
            work.said.append("The audit record stays. It holds IDs and UIDs, but no name and no birth date.")
            parts.audit.record(by, "erased a patient", patient=patient, examinations=[each.id for each in erased])
        if not parts.database.in_transaction:
            parts.database.forget()
        return work.said

    @contextmanager
    def correcting(self, by: str) -> Iterator[Consequences]:
        work = Consequences(self._parts, by)
        with self._parts.database.transaction():
            yield work
        self._parts.files.empty_trash()

    def delete(self, work: Consequences, stored: StoredExamination) -> None:
        work.withdraw_all(stored.id, REMOVED, kept=False)
        self._parts.examinations.delete(stored.id)
        self._parts.audit.record(work.by, "removed", stored.id)

    def cut(self, work: Consequences, unwanted: StoredObject) -> None:
        """Take an object out. The frames after it move up, with all that was entered on them."""
        parts, stored = self._parts, self._parts.examinations.get(unwanted.examination)
        if frames := parts.objects.frames_of(unwanted):
            parts.entries.delete_frames(stored.id, frames)
            parts.entries.move_frames(stored.id, range(frames.stop, EVERY_FRAME.stop), stored.id, frames.start)
        if unwanted.id in {each.id for each in stored.pictures[: stored.indexed_clips]}:
            self.invalidate(work, stored)
        parts.objects.delete(unwanted.id)
        parts.audit.record(work.by, "removed an object", stored.id, uid=unwanted.uid)
        parts.jobs.request(stored.id, "index")

    def invalidate(self, work: Consequences, stored: StoredExamination) -> None:
        """Nothing that was computed from its pictures holds any more."""
        self._parts.examinations.update(stored.id, numbering=stored.numbering + 1)
        self._parts.baselines.forget(stored.id)
        work.withdraw_all(stored.id, OTHER_PICTURES)

    def _correct_details(self, patient: int, typed: Patient, by: str) -> list[str]:
        parts = self._parts
        with self.correcting(by) as work:
            parts.patients.correct(patient, typed)
            main = parts.patients.get(patient).identifiers[0]
            for stored in parts.examinations.of_patient(patient):
                identity = self._identity_after_merge(stored)
                if identity.patient and main.name:
                    named = identity.patient.model_copy(update={"name": main.name})
                    identity = identity.model_copy(update={"patient": named})
                self._set_identity(work, stored, identity)
                if stored.stated and identity.patient and not identity.patient.may_be(main):
                    work.said.append(
                        f"The reports of examination {stored.id} keep the ID and birth date of its DICOM objects, "
                        "so that a PACS can file them. Have the originals corrected there."
                    )
            work.follow([patient])
            parts.audit.record(by, "corrected a patient's details", patient=patient, patient_id=main.id)
        return work.said

    def _entered(self, patient: int) -> list[object]:
        parts, record = self._parts, self._parts.records.get(patient)
        entered: list[object] = [parts.patients.get(patient), record.every_site, record.extents]
        for stored in record.examinations:
            entered += [stored.id, stored.identity, stored.took_place, [each.id for each in stored.objects]]
            entered += [each[stored.id] for each in (record.attestations, record.findings, record.clips)]
            entered += [each.id for each in record.verdicts[stored.id]]
            entered += [each.uid for each in parts.reports.kept(stored.id) if each.signature]
        return entered

    def _filed_otherwise(self, patient: int) -> list[str]:
        main = self._parts.patients.get(patient).main
        return [
            f"The reports of examination {stored.id} stay under the ID {own.id}, as the hospital has filed it."
            for stored in self._parts.examinations.of_patient(patient)
            if main and (own := stored.identity.patient) and own.id != main.id
        ]

    def _dates_before(self, examination: int) -> list[str]:
        day = self._parts.examinations.get(examination).date
        dates = {each.details.next_surveillance for each in self._parts.findings.of_examination(examination)}
        return [
            f"The next surveillance that it gave, {due}, then lies before it. Correct that too."
            for due in sorted(filter(None, dates))
            if f"{due:%Y%m%d}" < day
        ]

    def _patient_of(self, filing: Filing) -> int:
        patients, named = self._parts.patients, filing.identity.patient
        if filing.patient is None:
            return patients.create(named)
        return filing.patient if filing.patient == filing.before.patient else patients.enter(named, filing.patient)

    def _set_identity(self, work: Consequences, stored: StoredExamination, identity: Identity) -> None:
        if identity == stored.identity:
            return
        self._parts.examinations.update(stored.id, identity=identity.model_dump_json())
        if stored.study.accession and not (identity.study and identity.study.accession):
            work.said.append(f"Examination {stored.id} loses its accession number. Give the right one to send it.")
        if stored.stated and unnamed(identity) != unnamed(stored.stated):
            work.said.append(
                f"The DICOM objects of examination {stored.id} name another patient or study, and are not changed. "
                "Its reports take copies along. Have the originals corrected in the PACS."
            )
        elif stored.stated and identity != stored.stated:
            work.said.append(
                f"The DICOM objects of examination {stored.id} keep the old name. Have it corrected in the PACS."
            )
        work.withdraw_all(stored.id, REFILED)

    def _identity_after_merge(self, stored: StoredExamination) -> Identity:
        """It stays filed as the hospital has it, and takes the record's identifier only in place of a typed one."""
        record, own = self._parts.patients.get(stored.patient), stored.identity
        if own.patient and record.may_be(own.patient):
            in_a_pacs = stored.study.uid or any(each.deliveries for each in self._parts.reports.all(stored.id))
            if in_a_pacs or not own.patient.typed:
                return own
        elif not record.main:
            return own
        study = stored.study.model_copy(update={"uid": "", "id": ""})
        return Identity(patient=record.main, study=study)

    def _drop_unused_identifiers(self, moved: StoredExamination, target: int) -> None:
        """An identifier that came with a mistaken merge leaves with the last examination that bears it."""
        leaving, patients = moved.identity.patient, self._parts.patients
        if leaving is None or target == moved.patient:
            return
        others = [each.identity.patient for each in self._parts.examinations.of_patient(moved.patient)]
        still_used = any(each and not each.conflict(leaving) for each in others)
        if not still_used and len(patients.get(moved.patient).identifiers) > 1:
            patients.drop_identifier(moved.patient, leaving)

    def _deletion(self, stored: StoredExamination) -> str:
        signed = sum(bool(report.signature) for report in self._parts.reports.kept(stored.id))
        lost = [self._entries(stored, EVERY_FRAME, whole=True), counted(signed, "signed report") if signed else ""]
        words = ", ".join(filter(None, lost))
        return f"Examination {stored.id} is deleted{words and f', with {words}'}."

    def _entries(self, stored: StoredExamination, frames: range, *, whole: bool) -> str:
        entries = self._parts.entries
        counts = entries.count_on(stored.id, frames) | (entries.count_without_frame(stored.id) if whole else {})
        return ", ".join(counted(counts[table], noun) for table, noun in ENTRIES.items() if counts.get(table))

    def _check_not_recording(self, stored: StoredExamination) -> None:
        if stored.origin == "live" and not stored.indexed:
            try:
                with self._parts.files.lock(stored.id, "index").acquire(timeout=0):
                    return
            except Timeout:
                raise EvmError(f"Examination {stored.id} is being recorded or indexed. Wait until it ends.") from None
