"""What the six representations of the thesis cost in one study, against one of them alone."""

import tempfile
import time
from pathlib import Path

from evm_adapters.phantom import Phantom
from evm_platform import compare

SIX = ["evm", "image-space", "pca", "evm-ed", "vtevm-ed", "vtevm"]
WITHOUT_MATCHING = {"locator.detector.most": 1}
"""Regions are still looked for, but a single one leaves the matcher next to nothing to do."""


def seconds(case: Path, methods: list[str], output: Path) -> float:
    entries = [{"method": name, "set": WITHOUT_MATCHING} for name in methods]
    started = time.process_time()
    compare({"cases": [str(case)], "methods": entries, "matchers": []}, output)
    return time.process_time() - started


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        seconds(Phantom(frames=40, sites=1).write(folder / "small"), SIX[:1], folder / "imports")
        case = Phantom(frames=500, sites=4).write(folder / "case")
        one, six = seconds(case, SIX[:1], folder / "one"), seconds(case, SIX, folder / "six")
        again = seconds(case, SIX, folder / "six")
    method = "processor time; two examinations of 500 frames, 640 x 480"
    print("| Figure | Measured | Goal | Method |\n|---|---|---|---|")
    print(f"| Six representations over one | {six / one:.2f} ({six:.1f} s, {one:.1f} s) | under 2 | {method} |")
    print(f"| The six again, from the cache | {again:.1f} s | | {method} |")


if __name__ == "__main__":
    main()
