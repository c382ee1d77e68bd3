"""What a run keeps beside its result: its baseline, its frames and its best pictures."""

import json
from dataclasses import asdict
from pathlib import Path

from pydantic import TypeAdapter

from evm_platform.base.archive import read_archive, write_archive
from evm_platform.base.files import flush
from evm_platform.base.records import Record
from evm_platform.baseline.file import read_baseline
from evm_platform.baseline.key_frames import KeyFrame
from evm_platform.baseline.model import Baseline
from evm_platform.examination.frames import Moment
from evm_platform.examination.picture import Placement
from evm_platform.pipeline.retarget.results import FrameResult, Run
from evm_platform.registry.host import Host

KIND, FORMAT = "run", 1
BASELINE = "baseline.evm"

_FRAMES = TypeAdapter(list[FrameResult], config={"arbitrary_types_allowed": True})


class _BestFrames(Record):
    places: list[tuple[Moment, Placement]]


def write_run(run: Run, folder: Path) -> None:
    """The baseline is copied, since its marks may change before this run is reviewed."""
    run.baseline.save(folder / BASELINE)
    (folder / "frames.json").write_text(frames_as_json(run.frames))
    blobs: dict[str, bytes] = {}
    for number, frame in run.best_frames.items():
        blobs |= {f"{number}.jpg": frame.jpeg, f"{number}.png": frame.mask_png}
    places = _BestFrames(places=[(frame.moment, frame.placement) for frame in run.best_frames.values()])
    write_archive(folder / "best-frames.zip", KIND, FORMAT, places, {}, blobs)
    flush(*folder.iterdir(), folder, *folder.parents[:2])


def read_run_baseline(folder: Path, host: Host) -> Baseline:
    """It is only shown, so it is never fitted again, and its file stays as the run left it."""
    return read_baseline(Baseline, folder / BASELINE, host).contents


def frames_as_json(frames: list[FrameResult]) -> str:
    return json.dumps([asdict(frame) for frame in frames], default=lambda number: number.item())


def frames_from_json(text: bytes) -> list[FrameResult]:
    return _FRAMES.validate_json(text)


def read_frames(folder: Path) -> list[FrameResult]:
    return frames_from_json((folder / "frames.json").read_bytes())


def read_best_frames(folder: Path) -> dict[int, KeyFrame]:
    with read_archive(folder / "best-frames.zip", KIND, FORMAT) as archive:
        return {
            at.number: KeyFrame(at, placement, archive.blobs[f"{at.number}.jpg"], archive.blobs[f"{at.number}.png"])
            for at, placement in _BestFrames.model_validate(archive.manifest).places
        }
