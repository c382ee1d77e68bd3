"""Retrieval of MPEG-7 silhouettes by the interference descriptor. Needs --data FOLDER, with shapes/CLASS-N.png."""

import argparse
from pathlib import Path

import cv2
import numpy as np

from evm_platform import Host
from evm_platform.registry.plugin import create
from evm_platform.sdk import Kernel, Picture, Space, stack

SIDE = 256
RADIUS = 0.2
"""A shape's radius of gyration on the medium, over the medium's side."""


def centred(path: Path) -> Picture:
    """The silhouette with its centroid in the middle, at one size."""
    shape = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    moments = cv2.moments(shape, binaryImage=True)
    centroid = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    scale = RADIUS * SIDE / np.sqrt((moments["mu20"] + moments["mu02"]) / moments["m00"])
    motion = np.column_stack([scale * np.eye(2), (SIDE - 1) / 2 - scale * centroid])
    return Picture.from_array(cv2.warpAffine(shape, motion, (SIDE, SIDE)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    data = parser.parse_args().data
    paths = sorted((data / "shapes").glob("*.png")) if data else []
    if not paths:
        print("Skipped: it needs --data FOLDER, with the silhouettes in FOLDER/shapes.")
        return
    classes = np.array([path.stem.rpartition("-")[0].lower() for path in paths])
    members = (classes[:, None] == classes).sum(axis=1)
    print(f"{len(paths)} silhouettes in {len(set(classes))} classes, each centred and scaled to one size.\n")
    kernel = create(Host.installed(), Kernel, "interference")
    others, _ = Space(kernel, stack([centred(path).describe(kernel) for path in paths])).neighbours(39)
    right = classes[others] == classes[:, None]
    print("| Figure | Measured |\n|---|---|")
    print(f"| The nearest other shape is of the same class | {right[:, 0].mean():.3f} |")
    for count, title in ((20, "Recall in the first 20"), (40, "Bull's eye: recall in the first 40")):
        # By the benchmark's custom, a query counts as its own first answer.
        print(f"| {title} | {np.mean((1 + right[:, : count - 1].sum(axis=1)) / members):.3f} |")


if __name__ == "__main__":
    main()
