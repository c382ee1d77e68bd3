"""Marks as the files of a study's case."""

import io
import tempfile
import zipfile
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from evm_adapters.hospital.workstation.pictures import nearest_key_frame
from evm_platform.base.tables import write_table
from evm_platform.baseline.model import Baseline
from evm_platform.examination.picture import SIDE
from evm_platform.pipeline.mark.marks import Mark

RADIUS = 0.05
"""How far a marker may miss, as a share of the field's width."""


def truth_archive(
    baseline: Baseline, marks: Sequence[Mark], empty_frames: Iterable[int], earlier: Collection[str]
) -> bytes:
    """A zip of sites.csv, for an earlier examination, and of truth.csv and labelled-frames.csv, for a later one.

    Where there are `earlier` sites, a new one is no part of the truth: no method could have looked for it.
    """
    placed = [
        (mark.site, mark.frame or 0, mark.x, mark.y)
        for mark in marks
        if 0 < (mark.frame or 0) <= baseline.examination.frames
    ]
    sought = [row for row in placed if row[0] in earlier or not earlier]
    truth = [(n, site, x, y, None if x is None else _radius(baseline, n), 1) for site, n, x, y in sought]
    labelled = sorted({*empty_frames, *(frame for _, frame, _, _ in placed)})
    with tempfile.TemporaryDirectory() as scratch, zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        write_table(Path(scratch, "sites.csv"), ["site", "frame", "x", "y"], placed)
        write_table(Path(scratch, "truth.csv"), ["frame", "site", "x", "y", "radius", "required"], truth)
        write_table(Path(scratch, "labelled-frames.csv"), ["frame"], ([frame] for frame in labelled))
        for table in sorted(Path(scratch).iterdir()):
            archive.write(table, table.name)
    return content.getvalue()


def _radius(baseline: Baseline, frame: int) -> float:
    return round(RADIUS * SIDE * nearest_key_frame(baseline, frame).placement.scale_x, 1)
