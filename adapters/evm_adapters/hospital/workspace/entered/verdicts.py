"""Verdicts on visits. A visit that has been decided stands as it was seen, whatever a further run finds."""

import sqlite3
from dataclasses import dataclass, replace

from evm_adapters.hospital.workspace.part import Part
from evm_platform.base.errors import EvmError
from evm_platform.base.records import Record
from evm_platform.baseline.key_frames import KeyFrame
from evm_platform.examination.clips import ExaminationInfo
from evm_platform.examination.frames import Moment
from evm_platform.examination.picture import Placement, Point
from evm_platform.pipeline.retarget.results import CandidateFrame, Result, SiteResult, Visit
from evm_platform.stages.basis import Basis

_SELECT = """
    SELECT verdicts.id, frame, accepted, run, seen, actor, reviewer, sites.uid AS own_uid, kept.uid
    FROM verdicts JOIN examinations ON examinations.id = verdicts.examination
    JOIN sites ON sites.id = verdicts.site AND sites.patient = examinations.patient
    JOIN sites kept ON kept.id = coalesce(sites.joined_to, sites.id)
    WHERE verdicts.examination = ? ORDER BY verdicts.id
"""


class _Seen(Record):
    visit: Visit
    moment: Moment
    placement: Placement


@dataclass(frozen=True)
class Verdict:
    id: int
    uid: str
    own_uid: str
    """That of the site for which it was given, which may since have been joined to another."""
    run: int
    visit: Visit
    moment: Moment
    placement: Placement
    actor: str
    """Who gave it, as the audit record names them."""

    def is_for(self, site: SiteResult, result: Result) -> bool:
        in_run = any(each.tracking_uid == self.own_uid for each in result.sites)
        return site.tracking_uid == (self.own_uid if in_run else self.uid)


class Verdicts(Part):
    def get(self, examination: int) -> list[Verdict]:
        return [self._verdict(examination, row) for row in self._database.rows(_SELECT, examination)]

    def picture(self, verdict: Verdict) -> KeyFrame:
        ((jpeg, mask_png),) = self._database.rows("SELECT jpeg, mask_png FROM verdicts WHERE id = ?", verdict.id)
        return KeyFrame(verdict.moment, verdict.placement, jpeg, mask_png)

    def laid_over(self, examination: int, run: int, result: Result) -> Result:
        """A run's result, in which each decided visit takes the place of those that overlap it."""
        verdicts, sites = self.get(examination), []
        for site in result.sites:
            decided = [_in_run(each, run) for each in verdicts if each.is_for(site, result)]
            others = [visit for visit in site.visits if not any(_overlap(visit, each) for each in decided)]
            visits = sorted(decided + others, key=lambda visit: visit.first_frame)
            sites.append(site.model_copy(update={"visits": visits, "not_seen": None if visits else site.not_seen}))
        return result.model_copy(update={"sites": sites})

    def decide(
        self,
        examination: int,
        uid: str,
        frame: int,
        accepted: bool | None,
        by: str,
        reviewer: str = "",
        point: Point | None = None,
    ) -> None:
        """Accept or reject the visit whose best frame this is; None takes the verdict back.

        One of the likeliest frames of a site that was not seen becomes a visit in the same way, at the `point` that
        the reviewer gives in its picture. A further point moves it. Nobody else proposed that visit, so rejecting it
        takes it back, and the site has its reason and its other frames again. `reviewer` is the name that reports show.
        """
        if point and not accepted:
            raise EvmError("A point goes only with a frame that is accepted. Accept it, or give no point.")
        with self._database.transaction():
            verdicts = self.get(examination)
            given = [each for each in verdicts if uid in (each.uid, each.own_uid) and each.visit.best_frame == frame]
            own = [each for each in given if each.own_uid == uid]
            placed: dict[str, float] = {}
            if not given and accepted is not None:
                placed = self._add(examination, uid, frame, {"accepted": accepted, "reviewer": reviewer}, point, by)
            for verdict in own or given:
                if accepted is None or (verdict.visit.chosen and not accepted):
                    self._database.rows("DELETE FROM verdicts WHERE id = ?", verdict.id)
                elif point:
                    placed = self._move(verdict, point, by, reviewer)
                elif accepted != verdict.visit.accepted:
                    self._database.rows(
                        "UPDATE verdicts SET accepted = ?, actor = ?, reviewer = ? WHERE id = ?",
                        *(accepted, by, reviewer, verdict.id),
                    )
            self._audit.record(by, "reviewed", examination, site=uid, frame=frame, accepted=accepted, **placed)
            self._jobs.request(examination, "report")
            self._jobs.request(examination, "mark")

    def store(self, examination: int, site: int, run: int, visit: Visit, picture: KeyFrame, by: str = "") -> None:
        self._database.insert(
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
            reviewer=visit.reviewer,
        )

    def _add(
        self, examination: int, uid: str, frame: int, decision: dict[str, object], point: Point | None, by: str
    ) -> dict[str, float]:
        """Gives the reviewer's x and y, if any."""
        run = self._workspace.runs.get(examination)
        proposed = [
            visit for site in (run.result.sites if run else []) if site.tracking_uid == uid for visit in _offers(site)
        ]
        visit = next((each for each in proposed if each.best_frame == frame), None)
        if run is None or visit is None:
            raise EvmError(f"Examination {examination} has no such visit any more. Reload it.")
        if visit.chosen and not decision["accepted"]:
            return {}
        site = self._workspace.sites.get(self._workspace.examinations.get(examination).patient, uid)
        if visit.chosen and point is None and uid in self._workspace.sites.with_a_point(site.patient):
            raise EvmError("This site is a point, so choosing a frame is not enough. Click the site in that frame.")
        picture = self._workspace.runs.best_frames(run)[visit.best_frame]
        placed = _in_frame(point, visit, picture) if point else {}
        self.store(examination, site.id, run.id, visit.model_copy(update=decision | placed), picture, by)
        return placed

    def _move(self, verdict: Verdict, point: Point, by: str, reviewer: str) -> dict[str, float]:
        placed = _in_frame(point, verdict.visit, self.picture(verdict))
        seen = _Seen(visit=verdict.visit.model_copy(update=placed), moment=verdict.moment, placement=verdict.placement)
        self._database.rows(
            "UPDATE verdicts SET x = ?, y = ?, seen = ?, actor = ?, reviewer = ? WHERE id = ?",
            *(placed["x"], placed["y"], seen.model_dump_json(), by, reviewer, verdict.id),
        )
        return placed

    def _verdict(self, examination: int, row: sqlite3.Row) -> Verdict:
        seen = _Seen.model_validate_json(row["seen"])
        if row["frame"] != seen.visit.best_frame:
            seen = _renumbered(seen, row["frame"], self._workspace.examinations.info(examination))
        visit = seen.visit.model_copy(update={"accepted": bool(row["accepted"]), "reviewer": row["reviewer"]})
        return Verdict(
            row["id"], row["uid"], row["own_uid"], row["run"], visit, seen.moment, seen.placement, row["actor"]
        )


def _offers(site: SiteResult) -> list[Visit]:
    return site.visits + [_as_visit(each) for each in (site.not_seen.likeliest if site.not_seen else [])]


def _as_visit(candidate: CandidateFrame) -> Visit:
    """It rests on the reviewer's eye, so it has no sighting, no radius, and not the software's point."""
    frames = dict.fromkeys(("first_frame", "last_frame", "best_frame"), candidate.frame)
    times = dict.fromkeys(("start_time", "end_time"), candidate.time)
    by_eye = {"sightings": 0, "basis": Basis.LOOK, "radius": None, "x": None, "y": None}
    return Visit.model_validate(candidate.model_dump(exclude={"frame", "time"}) | frames | times | by_eye)


def _in_frame(point: Point, visit: Visit, picture: KeyFrame) -> dict[str, float]:
    """A reviewer's point in the picture, as the visit's x and y."""
    if not visit.chosen:
        raise EvmError("The software placed this visit. If its ring is beside the site, reject it and mark the site.")
    if not picture.picture().contains(point):
        raise EvmError("That point is outside the field. Click on the tissue.")
    x, y = picture.placement.to_frame(point)
    return {"x": round(x, 1), "y": round(y, 1)}


def _in_run(verdict: Verdict, run: int) -> Visit:
    """Another run's baseline numbers its frames differently."""
    return verdict.visit if verdict.run == run else verdict.visit.model_copy(update={"view_frame": None})


def _overlap(first: Visit, second: Visit) -> bool:
    return first.first_frame <= second.last_frame and second.first_frame <= first.last_frame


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
