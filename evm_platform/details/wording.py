"""Details in words, the same on every screen and in every report."""

from collections.abc import Sequence
from datetime import date

from evm_platform.details.model import DatedDetails, Details, Extent, calendar_day, last_diagnosed, last_with, latest

MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
LABELS = {
    "organ": "Organ",
    "distance_cm": "Distance",
    "clock": "Clock position",
    "size_mm": "Size",
    "paris": "Paris class",
    "specimen": "Specimen",
    "histology": "Histology",
    "treatment": "Treatment",
    "note": "Note",
    "next_surveillance": "Next surveillance",
}


def caption(history: Sequence[DatedDetails], today: date | None = None) -> str:
    """Such as "37 cm, 4 o'clock, low-grade dysplasia last March"; empty if nothing of that is known.

    `history` goes from the oldest to the newest. A document outlives its day, so it gives no `today`, and gets years.
    """
    diagnosed, treated = last_with(history, "histology"), last_with(history, "treatment")
    parts = [place(latest(history))]
    for each in history:
        words = [
            histology_in_words(history) if each is diagnosed else None,
            each.treatment if each is treated else None,
        ]
        if any(words):
            parts.append(f"{' and '.join(filter(None, words))} {month_of(each.date, today)}".strip())
    return ", ".join(filter(None, parts))


def histology_in_words(history: Sequence[DatedDetails]) -> str:
    """Each result of the last examination that has any, the worst first."""
    return " and ".join(dict.fromkeys(each.histology or "" for each in last_diagnosed(history)))


def place(details: Details) -> str:
    """Such as "37 cm, 4 o'clock"."""
    words = in_words(details)
    return ", ".join(words[column] for column in ("distance_cm", "clock") if column in words)


def in_words(details: Details) -> dict[str, str]:
    """Each known detail with its unit, by column, in the order of LABELS. `Details` reads each back."""
    words = {column: str(value) for column, value in details.known.items()}
    if details.distance_cm is not None:
        words["distance_cm"] = f"{details.distance_cm:g} cm"
    if details.clock is not None:
        words["clock"] = f"{int(details.clock)}{':30' if details.clock % 1 else ''} o'clock"
    if details.size_mm is not None:
        words["size_mm"] = f"{details.size_mm:g} mm"
    return words


def side_by_side(history: Sequence[Details]) -> list[tuple[str, list[str]]]:
    """A table: each detail that is known at all, by its label, with a cell for each examination."""
    words = [in_words(each) for each in history]
    rows = [(label, [each.get(column, "") for each in words]) for column, label in LABELS.items()]
    return [(label, cells) for label, cells in rows if any(cells)]


def extent_in_words(extent: Extent) -> str:
    """Such as "Prague C2M5, junction at 40 cm"."""
    junction = None if extent.junction_cm is None else f"junction at {extent.junction_cm:g} cm"
    return ", ".join(filter(None, [extent.prague and f"Prague {extent.prague}", junction]))


def month_of(dicom_date: str, today: date | None = None) -> str:
    """Such as "last March", or "in March 2024" from a year on. Empty if there is no date."""
    if (then := calendar_day(dicom_date)) is None:
        return ""
    month = MONTHS[then.month - 1]
    if today is None or not 0 <= (months_ago := 12 * (today.year - then.year) + today.month - then.month) < 12:
        return f"in {month} {then.year}"
    if months_ago < 2:
        return "today" if then == today else ("this month", "last month")[months_ago]
    return f"this {month}" if then.year == today.year else f"last {month}"
