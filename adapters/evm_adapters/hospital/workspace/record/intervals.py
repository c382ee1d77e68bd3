"""A next surveillance that is given as an interval, and so follows its examination's date."""

import re
from calendar import monthrange
from datetime import date, timedelta
from functools import lru_cache

from evm_adapters.reporters.common.wording import counted
from evm_platform.details.model import calendar_day

INTERVAL = re.compile(r"(?:in\s+)?(\d{1,3})\s*(w|wks?|weeks?|m|mos?|months?|y|yrs?|years?)", re.IGNORECASE)
UNITS = {"w": "week", "m": "month", "y": "year"}


def as_interval(typed: str) -> str:
    """Such as "6 months" for "in 6 mo". Empty for any other text."""
    parts = INTERVAL.fullmatch(typed.strip())
    return counted(int(parts[1]), UNITS[parts[2][0].lower()]) if parts else ""


@lru_cache(1024)
def after_interval(took_place: str, interval: str) -> date | None:
    """None if that is no interval, or the examination's date does not exist."""
    parts, start = INTERVAL.fullmatch(interval.strip()), calendar_day(took_place)
    if not (parts and start):
        return None
    count, unit = int(parts[1]), parts[2][0].lower()
    try:
        if unit == "w":
            return start + timedelta(weeks=count)
        year, month = divmod(12 * start.year + start.month - 1 + count * (12 if unit == "y" else 1), 12)
        return date(year, month + 1, min(start.day, monthrange(year, month + 1)[1]))
    except (ValueError, OverflowError):
        return date.max
