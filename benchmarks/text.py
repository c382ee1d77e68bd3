"""How much burnt-in text the search finds, how often it blanks clean tissue, and what it costs."""

import argparse
import time
from itertools import islice
from pathlib import Path

import numpy as np
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont

from evm_adapters.phantom import Phantom
from evm_platform import Host
from evm_platform.examination import open_examination
from evm_platform.examination.field.text import find_text
from evm_platform.examination.picture import SIDE
from evm_platform.reading import read_pictures

LABELS = {
    "level": ("SMITH John", 16, 0),
    "upright": ("MUELLER", 18, 90),
    "slanted": ("Patient 4711", 18, 30),
    "two letters": ("GA", 22, 0),
    "large": ("AB", 90, 0),
    "Cyrillic": ("Жилин Юрий", 16, 0),
    "10 pixels high": ("Doe, Jane 1960", 10, 0),
}
"""Each with its size and its angle."""
INKS = (255, 255, 255), (0, 255, 0), (255, 255, 0), (0, 0, 0)
SOURCES = "cases/real-video/surveillance.mp4", "cases/real-stills/surveillance", "cases/real-soft/surveillance"
TRIALS = 30


def is_blanked(image: np.ndarray, words: str, size: int, degrees: float, chance: np.random.Generator) -> bool:
    centre, layer = tuple(SIDE / 2 + chance.uniform(-80, 80, 2)), Image.new("L", (SIDE, SIDE))
    ImageDraw.Draw(layer).text(centre, words, 255, ImageFont.truetype(findfont("DejaVu Sans"), size), anchor="mm")
    cover = np.asarray(layer.rotate(degrees, Image.Resampling.BILINEAR, center=centre))[..., None] / 255
    labelled = (image + cover * (chance.choice(INKS) - image)).astype(np.uint8)
    return bool(find_text(labelled)[cover[..., 0] > 0.4].mean() > 0.97)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="A folder with cases/, whose pictures replace the phantom's.")
    data, host, chance = parser.parse_args().data, Host.installed(), np.random.default_rng(0)
    sources = [data / name for name in SOURCES] if data else [Phantom().diagnostic]
    clean = [
        each.rgb for source in sources for each in islice(read_pictures(open_examination(source, host)), 0, None, 4)
    ]
    print("| Figure | Measured |\n|---|---|")
    for name, label in LABELS.items():
        found = sum(is_blanked(clean[index], *label, chance) for index in chance.integers(len(clean), size=TRIALS))
        print(f"| Labels blanked, {name} | {found} of {TRIALS} |")
    started = time.process_time()
    print(
        f"| Clean pictures with anything blanked | {sum(find_text(image).any() for image in clean)} of {len(clean)} |"
    )
    print(f"| CPU time a picture | {1000 * (time.process_time() - started) / len(clean):.0f} ms |")


if __name__ == "__main__":
    main()
