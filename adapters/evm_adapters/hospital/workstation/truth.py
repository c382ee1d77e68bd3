"""Marks as the files of a study's case."""

import io
import tempfile
import zipfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from evm_adapters.hospital.workstation.pictures import nearest_key_frame
from evm_platform.base.tables import write_table
from evm_platform.baseline.model import Baseline
from evm_platform.examination.picture import SIDE
from evm_platform.pipeline.mark.marks import Mark

RADIUS = 0.05
"""How far a marker may miss, as a share of the field's width."""


def truth_archive(
    baseline: Baseline, marks: Sequence[Mark], empty_frames: Iterable[int], earlier: Mapping[int, Collection[str]]
) -> bytes:
    """A zip of sites.csv, for an earlier examination, and of truth.csv and labelled-frames.csv, for a later one.

    `earlier` has the sites marked in each earlier examination, oldest first. A case has only one of them, so each gets
    a truth with its own sites: no method could have looked for the others.
    """
    placed = [
        (mark.site, mark.frame or 0, mark.x, mark.y)
        for mark in marks
        if 0 < (mark.frame or 0) <= baseline.examination.frames
    ]
    truth = [(n, site, x, y, None if x is None else _radius(baseline, n), 1) for site, n, x, y in placed]
    truths = {"truth.csv": next(iter(earlier.values()), {mark.site for mark in marks})}
    truths |= {f"truth-after-examination-{number}.csv": earlier[number] for number in list(earlier)[1:]}
    labelled = sorted({*empty_frames, *(frame for _, frame, _, _ in placed)})
    with tempfile.TemporaryDirectory() as scratch, zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        write_table(Path(scratch, "sites.csv"), ["site", "frame", "x", "y"], placed)
        for name, sites in truths.items():
            rows = [row for row in truth if row[1] in sites]
            write_table(Path(scratch, name), ["frame", "site", "x", "y", "radius", "required"], rows)
        write_table(Path(scratch, "labelled-frames.csv"), ["frame"], ([frame] for frame in labelled))
        for table in sorted(Path(scratch).iterdir()):
            archive.write(table, table.name)
    return content.getvalue()


def _radius(baseline: Baseline, frame: int) -> float:
    return round(RADIUS * SIDE * nearest_key_frame(baseline, frame).placement.scale_x, 1)
