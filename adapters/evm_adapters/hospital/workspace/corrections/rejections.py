"""Obeys the rejection notes of a PACS, and takes what people entered across to the corrected objects."""

from evm_adapters.dicom.rejection import RETENTION_EXPIRED, Rejection
from evm_adapters.hospital.workspace.corrections.consequences import Consequences, Reason
from evm_adapters.hospital.workspace.corrections.corrections import Corrections
from evm_adapters.hospital.workspace.parts import Parts
from evm_adapters.hospital.workspace.record.entries import BY_REJECTION
from evm_adapters.hospital.workspace.record.stored import StoredExamination, StoredObject
from evm_platform.examination.identity import Identity, Study

WAITING = "The PACS has withdrawn it ({reason}). What was entered on it waits for the corrected object."


class Rejections:
    def __init__(self, parts: Parts, corrections: Corrections) -> None:
        self._parts, self._corrections = parts, corrections

    def obey(self, rejection: Rejection, filed_under: Identity, by: str) -> None:
        """Only objects that are filed under the note's own patient ID: a corrected one may bear the same UID."""
        objects, examinations = self._parts.objects, self._parts.examinations
        for examination in {each.examination for each in self._named(rejection, filed_under)}:
            # These may read whole videos, so they come before the transaction.
            objects.place_pictures(examination)
            objects.note_contents(examination)
            for each in examinations.get(examination).pictures[-1:]:
                objects.frames_of(each)
        with self._corrections.correcting(by) as work:
            named = self._named(rejection, filed_under)
            self._parts.audit.record(by, "rejected", None, reason=rejection.reason.meaning, uids=rejection.uids)
            if rejection.reason == RETENTION_EXPIRED:
                self._expire(named)
                return
            for uid in rejection.uids:
                objects.bar(uid, _filing(filed_under))
                self._withdraw_own(work, uid, rejection)
            patients = {examinations.patient_of(each.examination) for each in named}
            for each in sorted(named, key=lambda each: each.kind != "marks"):
                self._take_out(work, each, rejection)
            for examination in {each.examination for each in named}:
                self._close_if_empty(work, examination)
            work.follow(patients)

    def has_rejected(self, uid: str, identity: Identity) -> bool:
        """Under another patient, study or accession number, an object with that UID is the corrected one."""
        return self._parts.objects.is_barred(uid, _filing(identity))

    def reunite(self, by: str) -> None:
        """Where a rejected object's pictures have come again, what was entered on them goes there."""
        objects = self._parts.objects
        for rejected in objects.rejected():
            if twin := self._twin_of(rejected):
                objects.frames_of(twin)
                with self._corrections.correcting(by) as work:
                    if rejected in objects.rejected() and (twin := self._twin_of(rejected)):
                        self._hand_over(work, rejected, twin)

    def _twin_of(self, rejected: StoredObject) -> StoredObject | None:
        """Equal pixels prove little, since a test card or a blank picture can be in anyone's study.

        The twin is of the same day, or else of the same patient. Where several examinations fit, none is chosen.
        """
        examination, old = self._parts.examinations.get, self._parts.examinations.find(rejected.examination)
        if not (old and rejected.content):
            return None
        twins = [each for each in self._parts.objects.with_content(rejected.content) if each.position]
        same_day = [each for each in twins if _stated_day(examination(each.examination)) == _stated_day(old)]
        fitting = same_day or [each for each in twins if examination(each.examination).patient == old.patient]
        if len({each.examination for each in fitting}) != 1:
            return None
        return max(fitting, key=lambda each: each.added)

    def _hand_over(self, work: Consequences, rejected: StoredObject, twin: StoredObject) -> None:
        parts = self._parts
        old, new = parts.examinations.get(rejected.examination), parts.examinations.get(twin.examination)
        frames, first_frame = parts.objects.frames_of(rejected), parts.objects.frames_of(twin).start
        parts.entries.move_frames(old.id, frames, new.id, first_frame)
        self._corrections.cut(work, rejected)
        if not _pictures(parts.examinations.get(old.id)):
            parts.entries.move_without_frame(old.id, new.id)
            parts.reports.hand_over(old.id, new.id)
        parts.audit.record(work.by, "refiled what was entered", new.id, withdrawn=old.id, uid=twin.uid)
        self._close_if_empty(work, old.id)
        parts.jobs.request(new.id, "index")
        work.follow([old.patient, new.patient])
        parts.entries.supersede_doubles(new.id, BY_REJECTION)

    def _named(self, rejection: Rejection, filed_under: Identity) -> list[StoredObject]:
        held = [each for each in map(self._parts.objects.with_uid, rejection.uids) if each]
        stated = {each.id: self._parts.examinations.get(each.examination).stated or Identity() for each in held}
        return [each for each in held if _same_filing(stated[each.id], filed_under)]

    def _take_out(self, work: Consequences, rejected: StoredObject, rejection: Rejection) -> None:
        parts, stored = self._parts, self._parts.examinations.get(rejected.examination)
        if rejected.kind == "marks":
            parts.entries.withdraw_report(stored.id, rejected.id)
        # Findings and signed reports hang on no frame, but would go with the examination's last picture.
        is_last = [each.id for each in _pictures(stored)] == [rejected.id]
        is_needed = is_last and self._has_more_than_frames(stored)
        if not (is_needed or parts.entries.any_on(stored.id, parts.objects.frames_of(rejected))):
            self._corrections.cut(work, rejected)
            return
        parts.objects.reject(rejected.id, WAITING.format(reason=rejection.reason.meaning))
        self._corrections.invalidate(work, stored)
        parts.jobs.request(stored.id, "index")

    def _has_more_than_frames(self, stored: StoredExamination) -> bool:
        signed = any(report.signature for report in self._parts.reports.kept(stored.id))
        return signed or any(self._parts.entries.count_without_frame(stored.id).values())

    def _close_if_empty(self, work: Consequences, examination: int) -> None:
        """Without pictures, its study's UID is free for the corrected objects. Without entries too, it goes."""
        parts, stored = self._parts, self._parts.examinations.get(examination)
        if not (pictures := _pictures(stored)):
            self._corrections.delete(work, stored)
        elif all(each.rejected for each in pictures):
            parts.examinations.update(examination, study_uid=None)
            for report in (each for each in stored.objects if each.kind == "marks"):
                parts.objects.delete(report.id)
            parts.files.discard(parts.baselines.path(examination))

    def _withdraw_own(self, work: Consequences, uid: str, rejection: Rejection) -> None:
        """Someone has rejected our report, or the video that went with it, in the PACS. The rest goes too."""
        if (origin := self._parts.outbox.origin_of(uid)) is None:
            return
        examination, number = origin
        reason = Reason(rejection.reason, f"A PACS has rejected it ({rejection.reason.meaning}).")
        if number is None:
            work.withdraw_all(examination, reason)
            return
        reports = [each for each in self._parts.reports.all(examination) if each.id == number]
        self._parts.examinations.update(examination, rejected_report=reports[0].inputs)
        work.withdraw(examination, reports, reason, pictures=False)

    def _expire(self, named: list[StoredObject]) -> None:
        """They were right, and may be sent again."""
        for each in named:
            if each.kind == "pictures" and not self._parts.jobs.unfinished(each.examination):
                self._parts.objects.delete_file(each.id)


def _pictures(stored: StoredExamination) -> list[StoredObject]:
    """Those too that are not in use."""
    return [each for each in stored.objects if each.kind == "pictures"]


def _stated_day(stored: StoredExamination) -> str:
    return ((stored.stated or Identity()).study or Study()).date


def _filing(identity: Identity) -> tuple[str, str, str]:
    study = identity.study or Study()
    return identity.patient.id if identity.patient else "", study.uid, study.accession


def _same_filing(first: Identity, second: Identity) -> bool:
    (*one, accession), (*other, other_accession) = _filing(first), _filing(second)
    return one == other and (accession == other_accession or not (accession and other_accession))
