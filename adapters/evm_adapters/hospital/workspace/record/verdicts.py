"""Verdicts on visits. A visit that has been decided stands as it was seen, whatever a further run finds."""

import sqlite3
import time
from dataclasses import dataclass, replace

from evm_adapters.hospital.workspace.record.entries import Entries
from evm_adapters.hospital.workspace.record.examinations import Examinations
from evm_adapters.hospital.workspace.store.database import Database
from evm_platform.base.records import Record
from evm_platform.baseline.key_frames import KeyFrame
from evm_platform.examination.clips import ExaminationInfo
from evm_platform.examination.frames import Moment
from evm_platform.examination.picture import Placement
from evm_platform.pipeline.retarget.results import Visit

_SELECT = """
    SELECT verdicts.id, examination, frame, accepted, run, seen, actor, reviewer, site, kept.uid
    FROM verdicts JOIN sites ON sites.id = verdicts.site
    JOIN sites kept ON kept.id = coalesce(sites.joined_to, sites.id)
    WHERE {} = ? AND superseded ISNULL ORDER BY verdicts.id
"""
_POINTS = """(SELECT examination, site, x, y, superseded FROM marks WHERE site = own.site
    UNION ALL SELECT examination, site, x, y, superseded FROM verdicts WHERE site = own.site AND accepted)"""
_TO_CHECK = f"""
    SELECT own.id FROM verdicts own JOIN examinations later ON later.id = own.examination
    WHERE own.examination = ? AND own.accepted AND own.superseded ISNULL AND EXISTS (
        SELECT 1 FROM {_POINTS} JOIN examinations earlier ON earlier.id = examination
        WHERE (earlier.ordered_at, earlier.id) < (later.ordered_at, later.id)
        GROUP BY examination, x, y HAVING max(superseded) > own.given AND count(superseded) = count(*)
    )
"""


class _Seen(Record):
    visit: Visit
    moment: Moment
    placement: Placement


@dataclass(frozen=True)
class Verdict:
    id: int
    examination: int
    uid: str
    site: int
    """The one for which it was given, which may since have been joined to the one with that UID."""
    run: int
    visit: Visit
    moment: Moment
    placement: Placement
    actor: str
    """Who gave it, as the audit record names them."""


@dataclass(frozen=True)
class Verdicts:
    database: Database
    examinations: Examinations
    entries: Entries

    def get(self, examination: int) -> list[Verdict]:
        return [self._verdict(row) for row in self.database.rows(_SELECT.format("examination"), examination)]

    def of_patient(self, patient: int) -> list[Verdict]:
        return [self._verdict(row) for row in self.database.rows(_SELECT.format("sites.patient"), patient)]

    def to_check(self, examination: int) -> set[int]:
        """Accepted visits whose site has since been moved or deleted at a point of an earlier examination."""
        return {verdict for (verdict,) in self.database.rows(_TO_CHECK, examination)}

    def picture(self, verdict: Verdict) -> KeyFrame:
        ((jpeg, mask_png),) = self.database.rows("SELECT jpeg, mask_png FROM verdicts WHERE id = ?", verdict.id)
        return KeyFrame(verdict.moment, verdict.placement, jpeg, mask_png)

    def store(self, examination: int, site: int, run: int, visit: Visit, picture: KeyFrame, by: str = "") -> None:
        self.database.insert(
            "verdicts",
            examination=examination,
            site=site,
            frame=visit.best_frame,
            x=visit.x,
            y=visit.y,
            accepted=visit.accepted,
            run=run,
            seen=_Seen(visit=visit, moment=picture.moment, placement=picture.placement).model_dump_json(),
            jpeg=picture.jpeg,
            mask_png=picture.mask_png,
            actor=by,
            given=time.time(),
            reviewer=visit.reviewer,
        )

    def change(self, verdict: Verdict, visit: Visit, by: str) -> None:
        self.take_back(verdict, by)
        self.store(verdict.examination, verdict.site, verdict.run, visit, self.picture(verdict), by)

    def take_back(self, verdict: Verdict, by: str) -> None:
        self.entries.supersede("verdicts", [verdict.id], by)

    def _verdict(self, row: sqlite3.Row) -> Verdict:
        seen = _Seen.model_validate_json(row["seen"])
        if row["frame"] != seen.visit.best_frame:
            seen = _renumbered(seen, row["frame"], self.examinations.info(row["examination"]))
        visit = seen.visit.model_copy(update={"accepted": bool(row["accepted"]), "reviewer": row["reviewer"]})
        stored = {column: row[column] for column in ("id", "examination", "uid", "site", "run", "actor")}
        return Verdict(**stored, visit=visit, moment=seen.moment, placement=seen.placement)


def _renumbered(seen: _Seen, frame: int, info: ExaminationInfo | None) -> _Seen:
    """Its clip has moved within the examination. Its new time is known once that has been indexed again."""
    visit, moment = seen.visit, replace(seen.moment, number=frame)
    if info and frame <= info.frames:
        clip, within = info.find(frame)
        before = sum(1 if each.still else each.frames / each.fps for each in info.clips[:clip])
        moment = replace(moment, clip=clip, time=before + (within - 1) / info.clips[clip].fps)
    frames, seconds = frame - visit.best_frame, moment.time - seen.moment.time
    moved = {name: getattr(visit, name) + frames for name in ("first_frame", "last_frame", "best_frame")}
    moved |= {name: max(0, getattr(visit, name) + seconds) for name in ("start_time", "end_time")}
    return _Seen(visit=visit.model_copy(update=moved), moment=moment, placement=seen.placement)
