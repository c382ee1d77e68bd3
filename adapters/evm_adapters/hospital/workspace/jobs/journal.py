"""What a live examination has shown, written as it goes, so that a crash loses none of it."""

import shutil
from contextlib import suppress
from pathlib import Path

from evm_adapters.hospital.workspace import Workspace
from evm_adapters.hospital.workspace.computed.history import Inputs, SoughtBaseline
from evm_adapters.hospital.workspace.computed.run_files import BASELINE, frames_as_json, frames_from_json
from evm_adapters.hospital.workspace.record.stored import StoredExamination
from evm_adapters.hospital.workspace.store.queue import WORKER
from evm_platform.base.files import atomic_file
from evm_platform.base.progress import Progress
from evm_platform.baseline.model import Baseline
from evm_platform.pipeline.retarget.results import FrameResult
from evm_platform.pipeline.retarget.visits import VisitGatherer
from evm_platform.reading import read_pictures

INPUTS, FRAMES = "inputs.json", "frames.jsonl"


class Journal:
    def __init__(self, workspace: Workspace, examination: int, sought_baseline: SoughtBaseline) -> None:
        self._folder = _folder(workspace, examination)
        sought_baseline.baseline.save(self._folder / BASELINE)
        self._frames = (self._folder / FRAMES).open("wb", buffering=0)
        with atomic_file(self._folder / INPUTS) as file:
            file.write(sought_baseline.inputs.model_dump_json().encode())

    def add(self, frame: FrameResult) -> None:
        # It is only a safeguard, so a full disk must not stop the markers.
        with suppress(OSError):
            self._frames.write(frames_as_json([frame]).encode() + b"\n")

    def close(self) -> None:
        self._frames.close()

    def discard(self) -> None:
        self.close()
        shutil.rmtree(self._folder, ignore_errors=True)


def recover_live_run(workspace: Workspace, stored: StoredExamination, progress: Progress) -> None:
    """Make the run of a live examination that never ended, from its journal and as far as its recording goes."""
    folder = _folder(workspace, stored.id)
    if (folder / INPUTS).exists() and workspace.runs.get(stored.id) is None:
        # The last line may have been cut off.
        lines = (folder / FRAMES).read_bytes().split(b"\n")[:-1]
        shown: dict[int, FrameResult] = {}
        with suppress(ValueError):
            for line in lines:
                shown |= {frame.moment.number: frame for frame in frames_from_json(line)}
        examination = workspace.examinations.open(stored.id)
        visits = VisitGatherer(Baseline.load(folder / BASELINE, workspace.host))
        for picture in read_pictures(examination, "Recovering the live examination", progress):
            if frame := shown.get(picture.moment.number):
                visits.add(frame, picture)
        inputs = Inputs.model_validate_json((folder / INPUTS).read_bytes())
        workspace.runs.add(stored.id, visits.finish(examination, stored.identity), inputs, WORKER, live=True)
    shutil.rmtree(folder, ignore_errors=True)


def _folder(workspace: Workspace, examination: int) -> Path:
    return workspace.files.of(examination) / "journal"
