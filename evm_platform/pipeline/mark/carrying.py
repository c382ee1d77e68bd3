"""Which of a baseline's sites a later examination's marks and accepted visits stand for."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from evm_platform.base.errors import EvmError, suggest
from evm_platform.baseline.model import Baseline
from evm_platform.baseline.sites import Site
from evm_platform.examination.clips import ExaminationInfo
from evm_platform.pipeline.mark.marks import Mark


def marks_of(baseline: Baseline) -> list[Mark]:
    return [
        Mark(site=site.name, tracking_uid=site.tracking_uid, frame=spot.frame, x=spot.x, y=spot.y)
        for site in baseline.sites
        for spot in site.marks
    ]


def with_known_uids(marks: Sequence[Mark], earlier: Baseline, closed: Collection[str]) -> list[Mark]:
    """A mark under the name of an earlier site is that site, unless it has been given another's UID."""
    known = {site.name: site.tracking_uid for site in earlier.sites}
    if marked := next((mark.site for mark in marks if mark.site in closed), None):
        raise EvmError(f"'{marked}' is both marked and closed. Leave out one of the two.")
    return [mark.model_copy(update={"tracking_uid": _uid(mark, known)}) for mark in marks]


def without_sites(baseline: Baseline, names: Collection[str]) -> Baseline:
    """Its fitted states are out of date afterwards."""
    known = [site.name for site in baseline.sites]
    if unknown := next((name for name in names if name not in known), None):
        raise EvmError(f"The baseline has no site '{unknown}'. {suggest(unknown, known)}")

    def still_open(sites: list[Site]) -> list[Site]:
        return [site for site in sites if site.name not in names]

    original = baseline.original and replace(baseline.original, sites=still_open(baseline.original.sites))
    return replace(baseline, sites=still_open(baseline.sites), original=original)


def check_new(later: Baseline, earlier: Baseline, searched: ExaminationInfo | None) -> None:
    """Refuse an examination that the baseline has, and visits that were found in another than this."""
    content = _content(later.examination)
    held = [_content(past.examination) for past in (*earlier.reported.examinations, *earlier.examinations)]
    if content in held and all(clip.sha256 for clip in later.examination.clips):
        raise EvmError(
            "The baseline holds this examination already. Give the one that came after it, "
            "or to change its marks, the baseline from before it."
        )
    if searched and _content(searched) != content:
        raise EvmError("The results are of another examination. Give those that `evm retarget` wrote for this one.")


def _content(examination: ExaminationInfo) -> list[tuple[str, int]]:
    return [(clip.sha256, clip.frames) for clip in examination.clips]


def _uid(mark: Mark, known: Mapping[str, str]) -> str | None:
    return mark.tracking_uid if mark.tracking_uid in known.values() else known.get(mark.site, mark.tracking_uid)
