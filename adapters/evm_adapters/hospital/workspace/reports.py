"""Reports. The next replaces a draft. One that is signed, or that a PACS may hold, stands, and the next names it."""

import time
from dataclasses import dataclass
from pathlib import Path

from evm_adapters.hospital.workspace.entered.clips import DatedClip
from evm_adapters.hospital.workspace.history import digest
from evm_adapters.hospital.workspace.part import Part
from evm_adapters.hospital.workspace.runs import StoredRun
from evm_adapters.reporters.common.missing_fonts import dismiss_note, has_new_font, packages_to_install
from evm_platform.pipeline.retarget.results import Signature


@dataclass(frozen=True)
class StoredReport:
    id: int
    examination: int
    run: int
    uid: str
    predecessor_uid: str | None
    inputs: str
    folder: Path
    """Holds the DICOM objects, report.pdf, report.html, result.json and the tables."""
    created: float
    deliveries: dict[str, float | None]
    """For each PACS that has been offered it: when that confirmed it, if it has."""
    signature: Signature | None

    @property
    def stands(self) -> bool:
        """If not, it is a draft."""
        return bool(self.signature or self.deliveries)


class Reports(Part):
    def all(self, examination: int) -> list[StoredReport]:
        """Oldest first. The last is up to date when the examination has no retarget or report job."""
        folder, reports = self._workspace.examinations.folder(examination), []
        for row in self._database.rows("SELECT * FROM reports WHERE examination = ? ORDER BY id", examination):
            deliveries = self._database.rows("SELECT pacs, stored FROM deliveries WHERE report = ?", row["id"])
            parsed = {
                "folder": folder / row["folder"],
                "deliveries": dict(map(tuple, deliveries)),
                "signature": row["signature"] and Signature.model_validate_json(row["signature"]),
            }
            reports.append(StoredReport(**{**row, **parsed}))
        return reports

    def current(self, examination: int) -> StoredReport | None:
        """The one that holds the latest run, verdicts and identity, and that names the right predecessor.

        A draft that lacks a font is not current once that font has been installed.
        """
        run, reports = self._workspace.runs.get(examination), self.all(examination)
        if not (run and reports and reports[-1].inputs == self.inputs(run)):
            return None
        last, predecessor = reports[-1], self.last_standing(examination)
        if last.stands:
            return last
        follows = last.predecessor_uid == (predecessor and predecessor.uid)
        return last if follows and not has_new_font(last.folder) else None

    def missing_fonts(self, condition: str = "TRUE", *values: object) -> dict[int, list[str]]:
        """The packages to install, for each examination that meets the SQL condition and whose last PDF lacks fonts."""
        latest = self._database.rows(
            f"""SELECT examination, folder, max(id) FROM reports
            WHERE examination IN (SELECT id FROM examinations WHERE {condition}) GROUP BY examination""",
            *values,
        )
        folders = {number: self._workspace.examinations.folder(number) / folder for number, folder, _ in latest}
        return {number: packages for number, folder in folders.items() if (packages := packages_to_install(folder))}

    def dismiss_missing_fonts(self, examination: int) -> None:
        for report in self.all(examination):
            dismiss_note(report.folder)

    def refresh(self, patient: int) -> None:
        """A report holds the details of all examinations up to its own. One that would say the same is left alone."""
        searched = "SELECT id FROM examinations WHERE patient = ? AND id IN (SELECT examination FROM runs)"
        for (number,) in self._database.rows(searched, patient):
            if self.current(number) is None:
                self._jobs.request(number, "report")

    def awaits_pictures(self, run: StoredRun) -> bool:
        """Whether a job will still give it the picture of a mark, and so change it."""
        jobs, marked = self._jobs.unfinished(run.examination), run.result.marked_frames
        coming = any(job.kind in ("index", "mark") and job.state != "failed" for job in jobs)
        return coming and self._workspace.baselines.frames_held(run.examination, marked) != marked

    def predecessors(self, examination: int) -> list[StoredReport]:
        """What the next report replaces: the last that stands, and the last that a PACS may hold, if that is older."""
        replaced = self.last_standing(examination), self.last_offered(examination)
        return list({each.id: each for each in replaced if each}.values())

    def last_standing(self, examination: int) -> StoredReport | None:
        return next((each for each in reversed(self.all(examination)) if each.stands), None)

    def last_offered(self, examination: int) -> StoredReport | None:
        return next((each for each in reversed(self.all(examination)) if each.deliveries), None)

    def inputs(self, run: StoredRun) -> str:
        """Equal for two reports that would say the same."""
        stored = self._workspace.examinations.get(run.examination)
        return digest(
            run.id,
            stored.edition,
            self._workspace.runs.earlier_dates(run),
            sorted(self._workspace.baselines.frames_held(stored.id, run.result.marked_frames)),
            [(uid, clip.path.name, clip.date) for uid, clip in self.clips_in(run).items()],
            *(
                each.model_dump_json()
                for each in (stored.identity, *run.result.sites, *run.result.new_sites, *run.result.extents)
            ),
        )

    def clips_in(self, run: StoredRun) -> dict[str, DatedClip]:
        """The endomicroscopy clips that its report shows, by tracking UID."""
        kept = self._workspace.clips.latest(self._workspace.examinations.get(run.examination))
        shown = [site.tracking_uid for site in run.result.sites] + [site.tracking_uid for site in run.result.new_sites]
        return {uid: kept[uid] for uid in shown if uid in kept}

    def add(
        self,
        run: StoredRun,
        uid: str,
        predecessor_uid: str | None,
        inputs: str,
        folder: Path,
        signature: Signature | None,
    ) -> None:
        with self._database.transaction():
            self.drop_drafts(run.examination)
            self._database.insert(
                "reports",
                examination=run.examination,
                run=run.id,
                uid=uid,
                predecessor_uid=predecessor_uid,
                inputs=inputs,
                folder=folder.relative_to(self._workspace.examinations.folder(run.examination)).as_posix(),
                created=time.time(),
                signature=signature and signature.model_dump_json(),
            )

    def drop_drafts(self, examination: int) -> None:
        self._database.rows(
            """DELETE FROM reports WHERE examination = ? AND signature ISNULL
            AND NOT EXISTS (SELECT 1 FROM deliveries WHERE report = id)""",
            examination,
        )
