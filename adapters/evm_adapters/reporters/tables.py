"""sightings.csv and frames.csv: what was seen in each frame."""

from pathlib import Path

from evm_platform.base.tables import write_table
from evm_platform.pipeline.retarget.reporter import Reporter
from evm_platform.pipeline.retarget.results import Run
from evm_platform.stages.sightings import Sighting


class Tables(Reporter):
    def write(self, run: Run, folder: Path) -> None:
        write_table(
            folder / "sightings.csv",
            ["frame", "site", "x", "y", "confidence"],
            ((frame.moment.number, *_cells(sighting)) for frame in run.frames for sighting in frame.sightings),
        )
        write_table(
            folder / "frames.csv",
            ["frame", "informative", "segment"],
            ((frame.moment.number, int(frame.informative), frame.segment) for frame in run.frames),
        )


def _cells(sighting: Sighting) -> tuple[object, ...]:
    x, y = (round(float(value), 1) for value in sighting.point) if sighting.point else (None, None)
    return sighting.site, x, y, round(float(sighting.confidence), 4)
