"""How well and how fast the judge `spoilage` finds uninformative frames."""

import argparse
import csv
import statistics
import time
from collections.abc import Mapping
from pathlib import Path

from evm_adapters.phantom import Phantom
from evm_platform import Host
from evm_platform.examination import SourceLike, open_examination
from evm_platform.reading import read_pictures
from evm_platform.registry.plugin import create
from evm_platform.stages.protocols import Judge

HOST = Host.installed()
JUDGE = create(HOST, Judge, "spoilage")
PHANTOMS = {
    "288 lines, narrow band": Phantom(seed=11, frames=150, spoilt=0.4, size=(384, 288), light="narrow"),
    "576 lines, probes": Phantom(seed=12, frames=150, spoilt=0.4, size=(720, 576), probes=3, shape="rectangle"),
    "1080 lines": Phantom(seed=13, frames=150, spoilt=0.4, size=(1920, 1080), shape="circle"),
}


def rejected(source: SourceLike, seconds: list[float]) -> dict[int, bool]:
    """Each frame's verdict. The judge's times are added to `seconds`."""
    verdicts, clarity = {}, JUDGE.start()
    for picture in read_pictures(open_examination(source, HOST)):
        _ = picture.grey, picture.tissue  # Other stages need these too.
        started = time.thread_time()
        verdicts[picture.moment.number] = clarity(picture) < 0.5
        seconds.append(time.thread_time() - started)
    return verdicts


def print_f_measure(name: str, verdicts: Mapping[int, bool], labels: Mapping[int, str], goal: float) -> None:
    said = {frame for frame in labels if verdicts[frame]}
    true = {frame for frame, label in labels.items() if label != "informative"}
    method = f"{len(labels)} frames: {len(true - said)} missed, {len(said - true)} wrongly rejected"
    print(f"| F, {name} | {2 * len(said & true) / (len(said) + len(true)):.3f} | {goal:.2f} | {method} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="A folder with cases/ and stills/.")
    data = parser.parse_args().data
    seconds: list[float] = []
    print("| Figure | Measured | Goal | Method |\n|---|---|---|---|")
    for name, phantom in PHANTOMS.items():
        film = phantom.diagnostic
        print_f_measure(f"phantom, {name}", rejected(film, seconds), dict(enumerate(film.labels, 1)), 0.95)
    if data:
        for path in sorted(data.glob("cases/*/*-quality.csv")):
            labels = {int(row["frame"]): row["label"] for row in csv.DictReader(path.read_text().splitlines())}
            video = path.with_name(path.name.replace("-quality.csv", ".mp4"))
            goal = 0.90 if video.parent.name.startswith("real") else 0.95
            print_f_measure(f"{video.parent.name}/{video.stem}", rejected(video, seconds), labels, goal)
        for folder in sorted(
            {path.parent for path in data.glob("cases/*/*/*.jpg")} | set(data.glob("stills/*/images"))
        ):
            verdicts = rejected(folder, seconds)
            count = f"{sum(verdicts.values())} of {len(verdicts)}"
            print(f"| Stills rejected, {folder.relative_to(data)} | {count} | few | nearly all are informative |")
    print(f"| CPU time a frame | {1000 * statistics.median(seconds):.2f} ms | 0.5 ms | median of {len(seconds)} |")


if __name__ == "__main__":
    main()
