"""Turns a reviewer's decision on what a run proposed into a verdict."""

from dataclasses import dataclass

from evm_adapters.audit import Audit
from evm_adapters.hospital.workspace.computed.runs import Runs
from evm_adapters.hospital.workspace.record.errors import ConflictError
from evm_adapters.hospital.workspace.record.sites import Sites
from evm_adapters.hospital.workspace.record.verdicts import Verdict, Verdicts
from evm_adapters.hospital.workspace.store.database import Database
from evm_platform.base.errors import EvmError
from evm_platform.baseline.key_frames import KeyFrame
from evm_platform.examination.picture import Point
from evm_platform.pipeline.retarget.results import CandidateFrame, SiteResult, Visit
from evm_platform.stages.basis import Basis


@dataclass(frozen=True)
class Reviews:
    database: Database
    audit: Audit
    sites: Sites
    verdicts: Verdicts
    runs: Runs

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
        decision: dict[str, object] = {"accepted": accepted, "reviewer": reviewer}
        with self.database.transaction():
            given = self._given(examination, uid, frame)
            placed: dict[str, float] = {}
            if not given and accepted is not None:
                placed = self._add(examination, uid, frame, decision, point, by)
            for verdict in given:
                if accepted is None or (verdict.visit.chosen and not accepted):
                    self.verdicts.take_back(verdict, by)
                elif point or accepted != verdict.visit.accepted:
                    placed = _in_frame(point, verdict.visit, self.verdicts.picture(verdict)) if point else {}
                    self.verdicts.change(verdict, verdict.visit.model_copy(update=decision | placed), by)
            self.audit.record(by, "reviewed", examination, site=uid, frame=frame, accepted=accepted, **placed)

    def check_unchanged(self, examination: int, uid: str, frame: int, before: bool | None, wanted: bool | None) -> None:
        """`before` is the verdict that the reviewer saw."""
        present = next((each.visit.accepted for each in self._given(examination, uid, frame)), None)
        if present not in (before, wanted):
            done = {True: "accepted it", False: "rejected it", None: "taken its verdict back"}[present]
            raise ConflictError(f"Someone has meanwhile {done}. Look at the visit, and decide again.")

    def _given(self, examination: int, uid: str, frame: int) -> list[Verdict]:
        return [each for each in self.verdicts.get(examination) if (each.uid, each.visit.best_frame) == (uid, frame)]

    def _add(
        self, examination: int, uid: str, frame: int, decision: dict[str, object], point: Point | None, by: str
    ) -> dict[str, float]:
        """Gives the reviewer's x and y, if any."""
        run = self.runs.get(examination)
        shown = [
            visit for site in (run.result.sites if run else []) if site.tracking_uid == uid for visit in _offers(site)
        ]
        visit = next((each for each in shown if each.best_frame == frame), None)
        if run is None or visit is None:
            raise EvmError(f"Examination {examination} has no such visit any more. Reload it.")
        if visit.chosen and not decision["accepted"]:
            return {}
        patient = run.record.patient
        if visit.chosen and point is None and uid in self.sites.with_a_point(patient):
            raise EvmError("This site is a point, so choosing a frame is not enough. Click the site in that frame.")
        # Of two joined sites it goes to the one for which it was proposed, in case they are separated again.
        joined = [site for site in run.found.sites if run.record.kept[site.tracking_uid].uid == uid]
        proposed_for = next((site.tracking_uid for site in joined if visit in _offers(site)), uid)
        picture = self.runs.best_frames(run)[visit.best_frame]
        placed = _in_frame(point, visit, picture) if point else {}
        site = self.sites.get(patient, proposed_for)
        self.verdicts.store(examination, site.id, run.id, visit.model_copy(update=decision | placed), picture, by)
        return placed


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
