"""sightings.csv and frames.csv: what was seen in each frame."""

from pathlib import Path

from evm_platform.base.tables import write_table
from evm_platform.pipeline.retarget.reporter import Reporter
from evm_platform.pipeline.retarget.results import Run, stored_values
from evm_platform.stages.sightings import Sighting


class Tables(Reporter):
    def write(self, run: Run, folder: Path) -> None:
        write_table(
            folder / "sightings.csv",
            ["frame", "site", "x", "y", "confidence", "radius", "basis"],
            ((frame.moment.number, *_cells(sighting)) for frame in run.frames for sighting in frame.sightings),
        )
        write_table(
            folder / "frames.csv",
            ["frame", "informative", "segment"],
            ((frame.moment.number, int(frame.informative), frame.segment) for frame in run.frames),
        )


def _cells(sighting: Sighting) -> tuple[object, ...]:
    values = stored_values(sighting)
    return sighting.site, values["x"], values["y"], round(sighting.confidence, 4), values["radius"], sighting.basis
