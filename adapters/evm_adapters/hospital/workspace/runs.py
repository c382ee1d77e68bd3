"""Each examination's latest run of re-targeting, with the reviewer's verdicts on its visits."""

import hashlib
import json
import shutil
import uuid
from dataclasses import asdict, dataclass
from pathlib import Path

from pydantic import TypeAdapter

from evm_adapters.hospital.workspace.part import Part
from evm_platform.base.archive import read_archive, write_archive
from evm_platform.base.errors import EvmError
from evm_platform.base.files import flush
from evm_platform.base.records import Record
from evm_platform.baseline.key_frames import KeyFrame
from evm_platform.baseline.model import Baseline
from evm_platform.examination.clips import Examination
from evm_platform.examination.frames import Moment
from evm_platform.examination.identity import same_patient
from evm_platform.examination.picture import Placement
from evm_platform.pipeline.retarget.results import FrameResult, Result, Run, SiteResult, Visit

KIND, FORMAT = "run", 1


@dataclass(frozen=True)
class StoredRun:
    examination: int
    earlier: int
    inputs: str
    """Equal for two runs that looked for the same sites in the same objects."""
    folder: Path
    result: Result


class _BestFrames(Record):
    places: list[tuple[Moment, Placement]]


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def run_inputs(earlier: int, baseline: Baseline, clips: int) -> str:
    return digest(earlier, [site.model_dump_json(exclude={"found"}) for site in baseline.sites], clips)


class Runs(Part):
    def get(self, examination: int) -> StoredRun | None:
        if (row := self._database.row("SELECT * FROM runs WHERE examination = ?", examination)) is None:
            return None
        folder = self._workspace.examinations.folder(examination) / row["folder"]
        return StoredRun(examination, row["earlier"], row["inputs"], folder, Result.model_validate_json(row["result"]))

    def request(self, examination: int, by: str, earlier: int | None = None) -> None:
        """Queue re-targeting against a chosen examination or, without one, against the latest that fits."""
        examinations = self._workspace.examinations
        if earlier == examination:
            raise EvmError("An examination cannot be its own baseline. Choose an earlier one.")
        with self._database.transaction():
            self._database.rows("UPDATE examinations SET chosen_earlier = ? WHERE id = ?", earlier, examination)
            if (baseline := examinations.earlier(examination)) is None:
                raise EvmError("This patient has no earlier examination with sites. Mark one first.")
            same_patient(baseline.identity, examinations.get(examination).identity)
            self._audit.record(by, "asked to retarget", examination, earlier=baseline.id)
            self._jobs.request(examination, "retarget")

    def bring_up_to_date(self, examination: int) -> None:
        """Queue re-targeting if it is due. A live run stays, since its report must hold what was shown."""
        stored = self._workspace.examinations.get(examination)
        shown_live = stored.origin == "live" and self.get(examination)
        if stored.indexed and not shown_live and not self._workspace.objects.expired(examination):
            self._jobs.request(examination, "retarget")

    def add(self, examination: int, earlier: int, run: Run, by: str) -> None:
        """Keep a run in place of the last one, whose verdicts carry over where they still apply."""
        folder = self._workspace.examinations.folder(examination) / "runs" / uuid.uuid4().hex
        try:
            _write(run, folder)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        inputs = run_inputs(earlier, run.baseline, len(run.examination.clips))
        with self._database.transaction():
            last = self.get(examination)
            result = _with_verdicts(run.result, last.result) if last else run.result
            values = examination, earlier, inputs, f"runs/{folder.name}", result.model_dump_json()
            self._database.rows("REPLACE INTO runs VALUES (?, ?, ?, ?, ?)", *values)
            used = result.model_dump(mode="json", include={"evm_version", "method", "plugins", "baseline_sha256"})
            self._audit.record(by, "retargeted", examination, earlier=earlier, **used)
            self._jobs.request(examination, "report")
            if any(visit.accepted for site in (last.result.sites if last else []) for visit in site.visits):
                self._jobs.request(examination, "mark")
            for later in self._workspace.examinations.later(examination):
                self.bring_up_to_date(later)

    def review(self, examination: int, tracking_uid: str, first_frame: int, accepted: bool | None, by: str) -> None:
        """Accept or reject the visit that starts at a frame; None takes the verdict back."""
        with self._database.transaction():
            run = self.get(examination)
            sites = run.result.sites if run else []
            visits = next((site.visits for site in sites if site.tracking_uid == tracking_uid), [])
            position = next((at for at, visit in enumerate(visits) if visit.first_frame == first_frame), None)
            if run is None or position is None:
                raise EvmError(f"Examination {examination} has no such visit any more. Reload it.")
            visits[position] = visits[position].model_copy(update={"accepted": accepted})
            self._database.rows(
                "UPDATE runs SET result = ? WHERE examination = ?", run.result.model_dump_json(), examination
            )
            self._audit.record(by, "reviewed", examination, site=tracking_uid, frame=first_frame, accepted=accepted)
            self._jobs.request(examination, "report")
            self._jobs.request(examination, "mark")

    def load(self, stored: StoredRun) -> Run:
        """The whole run, as reporters take it."""
        whole, info = self._workspace.examinations.open(stored.examination), stored.result.examination
        examination = Examination(whole.clips[: len(info.clips)], whole.location)
        examination.info = info
        reader = TypeAdapter(list[FrameResult], config={"arbitrary_types_allowed": True})
        frames = reader.validate_json((stored.folder / "frames.json").read_bytes())
        baseline = Baseline.load(stored.folder / "baseline.evm", self._workspace.host)
        patient = examination.identity.patient
        result = stored.result.model_copy(update={"patient_id": patient and patient.id})
        return Run(result, examination.identity, baseline, examination, frames, self.best_frames(stored))

    def best_frames(self, stored: StoredRun) -> dict[int, KeyFrame]:
        """The field of each visit's best frame, by frame number."""
        with read_archive(stored.folder / "best-frames.zip", KIND, FORMAT) as archive:
            return {
                at.number: KeyFrame(at, placement, archive.blobs[f"{at.number}.jpg"], archive.blobs[f"{at.number}.png"])
                for at, placement in _BestFrames.model_validate(archive.manifest).places
            }


def _write(run: Run, folder: Path) -> None:
    """The baseline is copied, since its marks may change before this run is reviewed."""
    run.baseline.save(folder / "baseline.evm")
    frames = json.dumps([asdict(frame) for frame in run.frames], default=lambda number: number.item())
    (folder / "frames.json").write_text(frames)
    blobs: dict[str, bytes] = {}
    for number, frame in run.best_frames.items():
        blobs |= {f"{number}.jpg": frame.jpeg, f"{number}.png": frame.mask_png}
    places = _BestFrames(places=[(frame.moment, frame.placement) for frame in run.best_frames.values()])
    write_archive(folder / "best-frames.zip", KIND, FORMAT, places, {}, blobs)
    flush(*folder.iterdir(), folder, *folder.parents[:2])


def _with_verdicts(new: Result, old: Result) -> Result:
    reviewed = {site.tracking_uid: site.visits for site in old.sites}

    def carried(site: SiteResult) -> SiteResult:
        earlier = reviewed.get(site.tracking_uid, [])
        visits = [visit.model_copy(update={"accepted": _verdict(visit, earlier)}) for visit in site.visits]
        return site.model_copy(update={"visits": visits})

    return new.model_copy(update={"sites": [carried(site) for site in new.sites]})


def _verdict(visit: Visit, reviewed: list[Visit]) -> bool | None:
    """An acceptance holds for the very point that was seen; a rejection, for any visit that overlaps it."""
    if any(old.accepted and (old.best_frame, old.x, old.y) == (visit.best_frame, visit.x, visit.y) for old in reviewed):
        return True
    overlapping = [
        old for old in reviewed if old.first_frame <= visit.last_frame and visit.first_frame <= old.last_frame
    ]
    return False if any(old.accepted is False for old in overlapping) else None
