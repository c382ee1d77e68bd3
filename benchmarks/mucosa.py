"""Sites at random points of real mucosa. Most biopsy sites are as plain, and have their like all over the picture."""

import argparse
import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

import evm_platform
from evm_platform.examination import open_examination
from evm_platform.reading import read_pictures
from evm_platform.sdk import Basis, Picture, Point, Sighting

VIDEOS = (
    "cases/real-polyp/diagnostic.mp4",
    "cases/real-video/diagnostic.mp4",
    "cases/real-video/surveillance.mp4",
    "clips/airway.mp4",
    "clips/stomach.mp4",
)
SITES_A_VIDEO, STILLS_MARKED = 8, 40
TAUGHT = 20
"""Frames on either side of a mark from which its site is learnt."""
MANY_VIEWS = ["views.most=40", "views.tries=60"]


def lit_point(picture: Picture, random: np.random.Generator) -> Point:
    """In the frame, and away from the edge of its field."""
    grey = picture.grey[70:-70, 70:-70]
    lit = picture.tissue[70:-70, 70:-70] & (grey >= 0.7 * np.median(picture.grey[picture.mask]))
    y, x = random.choice(np.argwhere(lit)) + 70
    return picture.placement.to_frame((float(x), float(y)))


def verdict(marker: Sighting, reference: Sighting | None) -> str:
    if reference is None or reference.basis is Basis.LOOK or reference.confidence < 0.9:
        return "unknown"
    return "right" if math.dist(marker.point, reference.point) <= marker.radius + reference.radius else "wrong"


def in_video(path: Path, random: np.random.Generator) -> Iterator[tuple[str, str]]:
    """Each marker's basis and verdict. The reference is a run that has learnt the site from the whole video."""
    with av.open(path) as container:
        frames = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    pictures = list(read_pictures(open_examination(frames, evm_platform.Host())))
    whole = evm_platform.index(frames, settings=MANY_VIEWS)
    clear = np.flatnonzero(whole.frames.informative[TAUGHT:-TAUGHT]) + TAUGHT
    marks = []
    for number, index in enumerate(random.choice(clear, SITES_A_VIDEO)):
        x, y = lit_point(pictures[index], random)
        marks.append({"site": f"site-{number}", "frame": int(index) + 1, "x": x, "y": y})
    references = evm_platform.retarget(evm_platform.mark(whole, marks, source=frames), frames).frames
    for mark in marks:
        taught = frames[mark["frame"] - 1 - TAUGHT : mark["frame"] + TAUGHT]
        retargeter = evm_platform.Retargeter(evm_platform.index(taught, [mark | {"frame": TAUGHT + 1}]))
        for picture, reference in zip(pictures, references, strict=True):
            markers = retargeter.step(picture).sightings
            if markers and abs(picture.moment.number - mark["frame"]) > TAUGHT:
                known = next((each for each in reference.sightings if each.site == mark["site"]), None)
                yield markers[0].basis, verdict(markers[0], known)


def in_other_stills(folder: Path, random: np.random.Generator) -> Iterator[str]:
    """The basis of each marker in any other still. A few stills show one place twice."""
    files = sorted(folder.rglob("*.jpg"))
    host = evm_platform.Host.installed()
    pictures = [next(read_pictures(open_examination(file, host))) for file in files]
    for index in random.choice(len(files), STILLS_MARKED, replace=False):
        x, y = lit_point(pictures[index], random)
        baseline = evm_platform.index(files[index], [{"site": "site", "frame": 1, "x": x, "y": y}])
        retargeter = evm_platform.Retargeter(baseline)
        for picture in pictures[:index] + pictures[index + 1 :]:
            yield from (each.basis for each in retargeter.step(picture).sightings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="The folder that holds cases/, clips/ and stills/.")
    if not (data := parser.parse_args().data):
        return
    random = np.random.default_rng(7)
    counts = Counter(marker for video in VIDEOS for marker in in_video(data / video, random))
    print("| Basis | Right | Wrong | Without a reference |\n|---|---|---|---|")
    for basis in Basis:
        print(f"| {basis} | {' | '.join(str(counts[basis, each]) for each in ('right', 'wrong', 'unknown'))} |")
    print(f"\nMarkers in other stills: {dict(Counter(in_other_stills(data / 'stills', np.random.default_rng(7))))}")


if __name__ == "__main__":
    main()
