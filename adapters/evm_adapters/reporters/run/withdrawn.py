"""A copy of a report that says on every page that it no longer holds. The signed file itself never changes."""

import re
from pathlib import Path

import typst

TEMPLATE = Path(__file__).with_name("withdrawn.typ")
PAGE = re.compile(rb"/Type\s*/Page\b")


def stamped_as_withdrawn(report: Path) -> bytes:
    """It takes one of our own PDFs, whose pages are plain objects."""
    inputs = {"file": report.resolve().as_posix(), "pages": str(len(PAGE.findall(report.read_bytes())))}
    return typst.compile(TEMPLATE, root=Path(TEMPLATE.anchor), sys_inputs=inputs, ignore_system_fonts=True)
