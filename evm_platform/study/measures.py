"""The figures that a study reports, each a function of the evidence of one case or one patient."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean, median

from evm_platform.study.scoring import Score


@dataclass(frozen=True)
class Evidence:
    markers: Score
    scenes: Score
    delays: list[float | None]
    """For each true visit; None where it was missed."""
    quality: list[tuple[bool, bool]]
    """For each labelled frame of the surveillance: whether it is informative, and whether the method said so."""
    indexed_quality: list[tuple[bool, bool]]
    """The same for the diagnostic examination."""
    strangers: list[tuple[float, int, int]]
    """For each video of another patient: its scored minutes, the sightings in them, and how many had a marker."""
    seconds_a_frame: list[float]

    @classmethod
    def pooled(cls, parts: Sequence["Evidence"]) -> "Evidence":
        return cls(
            markers=Score.pooled([part.markers for part in parts]),
            scenes=Score.pooled([part.scenes for part in parts]),
            delays=[each for part in parts for each in part.delays],
            quality=[each for part in parts for each in part.quality],
            indexed_quality=[each for part in parts for each in part.indexed_quality],
            strangers=[each for part in parts for each in part.strangers],
            seconds_a_frame=[each for part in parts for each in part.seconds_a_frame],
        )


@dataclass(frozen=True)
class Measure:
    title: str
    compute: Callable[[Evidence, float], float | None]
    """Also given the precision at which recalls are compared. None where the figure is undefined."""
    share: bool = True
    """From 0 to 1, and larger is better. For any other measure, smaller is better."""
    of_strangers: bool = False


def _median(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return median(known) if known else None


def _found(delays: Sequence[float | None]) -> float | None:
    return fmean(delay is not None for delay in delays) if delays else None


def _uninformative_f(labels: Sequence[tuple[bool, bool]]) -> float | None:
    named = sum((not true) + (not said) for true, said in labels)
    return 2 * sum(not true and not said for true, said in labels) / named if named else None


def _a_minute(strangers: Sequence[tuple[float, int, int]], column: int) -> float | None:
    minutes = sum(each[0] for each in strangers)
    return sum(each[column] for each in strangers) / minutes if minutes else None


def _milliseconds(seconds: Sequence[float]) -> float | None:
    return 1000 * fmean(seconds) if seconds else None


MEASURES = {
    "marker_f": Measure("Marker F", lambda e, _: e.markers.f_measure),
    "marker_precision": Measure("Marker precision", lambda e, _: e.markers.precision),
    "marker_recall": Measure("Marker recall", lambda e, _: e.markers.recall),
    "recall_at_precision": Measure("Recall at equal precision", lambda e, precision: e.markers.recall_at(precision)),
    "position_error_px": Measure("Position error, px", lambda e, _: _median(e.markers.errors), share=False),
    "scene_f": Measure("Scene F", lambda e, _: e.scenes.f_measure),
    "scene_precision": Measure("Scene precision", lambda e, _: e.scenes.precision),
    "scene_recall": Measure("Scene recall", lambda e, _: e.scenes.recall),
    "visits_found": Measure("Visits found", lambda e, _: _found(e.delays)),
    "delay_s": Measure("Delay, s", lambda e, _: _median(e.delays), share=False),
    "false_alarms_a_minute": Measure("False alarms a minute", lambda e, _: _a_minute(e.strangers, 1), False, True),
    "false_markers_a_minute": Measure("False markers a minute", lambda e, _: _a_minute(e.strangers, 2), False, True),
    "uninformative_f": Measure("Uninformative F", lambda e, _: _uninformative_f(e.quality)),
    "indexed_uninformative_f": Measure("Uninformative F, indexing", lambda e, _: _uninformative_f(e.indexed_quality)),
    "frame_ms": Measure("Time a frame, ms", lambda e, _: _milliseconds(e.seconds_a_frame), share=False),
}
