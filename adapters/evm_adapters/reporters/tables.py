"""sightings.csv, frames.csv and guidance.csv: what was seen in each frame, and which cues were given."""

from pathlib import Path

from evm_platform.base.tables import write_table
from evm_platform.pipeline.retarget.reporter import Reporter
from evm_platform.pipeline.retarget.results import Run, stored_values
from evm_platform.stages.guidance import Cue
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
        guided = [(frame.moment.number, frame.guidance) for frame in run.frames if frame.guidance]
        write_table(
            folder / "guidance.csv",
            ["frame", "site", "move", "arrow"],
            ((number, cue.site, cue.move, _degrees(cue)) for number, guidance in guided for cue in guidance.cues),
        )


def _degrees(cue: Cue) -> int | None:
    return None if cue.arrow is None else round(cue.arrow) % 360


def _cells(sighting: Sighting) -> tuple[object, ...]:
    values = stored_values(sighting)
    return sighting.site, values["x"], values["y"], round(sighting.confidence, 4), values["radius"], sighting.basis
