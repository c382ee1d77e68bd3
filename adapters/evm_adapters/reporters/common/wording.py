"""Values as a reader expects them. Each is a filter in the templates."""

import re
from datetime import datetime

from evm_platform.examination.clips import ExaminationInfo
from evm_platform.examination.frames import Moment

DISCLAIMER = "Research software, not a certified medical device."
UNVERIFIED = "Nobody has signed this report. Compare each pair of pictures before acting on a marker."


def clock(seconds: float) -> str:
    """Minutes and seconds, to a tenth."""
    minutes, tenths = divmod(round(10 * seconds), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def when(moment: Moment, examination: ExaminationInfo) -> str:
    """A frame of a video by its number and time, and a still by its file."""
    if not moment.still:
        return f"frame {moment.number}, {clock(moment.time)}"
    clip, _ = examination.find(moment.number)
    name = examination.clips[clip].name
    return f"{name} (frame {moment.number})" if name else f"frame {moment.number}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def date(dicom_date: str) -> str:
    return re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", dicom_date)


def minute(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M %z}"


def person(dicom_name: str) -> str:
    """Family name first, in each script that the name is given in."""
    forms = []
    for form in dicom_name.split("="):
        family, *others = form.split("^")
        forms.append(", ".join(filter(None, [family, " ".join(filter(None, others))])))
    return " / ".join(filter(None, forms))


def percent(share: float) -> str:
    """A near miss is never rounded up to 100 %."""
    return f"{100 if share == 1 else min(round(100 * share), 99)}\N{NO-BREAK SPACE}%"
