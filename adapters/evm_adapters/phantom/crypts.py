"""Generated endomicroscopy: crypt patterns, and a round probe that moves over them."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from evm_platform.base.tables import write_table

FIELD = 224
"""The field's diameter in pixels, unless another is asked for."""
LABELS = {True: "regular", False: "irregular"}


def tissue(seed: int, regular: bool, side: int, field: int = FIELD) -> np.ndarray:
    """A square of dark crypts in bright stroma (float32): round and on a lattice, or of any size, shape and place."""
    random = np.random.default_rng(seed)
    pitch = field * random.uniform(0.27, 0.36)
    disorder = random.uniform(0.03, 0.08) if regular else random.uniform(0.15, 0.3)
    image = np.full((side, side), 170, np.float32)
    reach = int(side / pitch) + 2
    turn = np.exp(1j * random.uniform(0, np.pi))
    middle = complex(*(side / 2 + pitch * random.random(2)))
    for row, column in np.ndindex(2 * reach, 2 * reach):
        node = column - reach + (row - reach) * np.exp(1j * np.pi / 3) + disorder * complex(*random.normal(size=2))
        centre = middle + pitch * turn * node
        axes, angle = pitch * 0.76 * np.exp(1.3 * disorder * random.normal(size=2)), random.uniform(0, 180)
        for share, level in ((1, 90), (0.3, 35)):
            cv2.ellipse(image, ((centre.real, centre.imag), tuple(share * axes), angle), level, cv2.FILLED)
    cells = cv2.GaussianBlur(random.normal(size=image.shape).astype(np.float32), (0, 0), field / 100)
    return cv2.GaussianBlur(image, (0, 0), field / 150) * (1 + 0.15 * cells / cells.std())


def frame(image: np.ndarray, x: float, y: float, angle: float = 0, field: int = FIELD, seed: int = 0) -> np.ndarray:
    """What a probe centred on x, y sees: vignetted, noisy, and with the same fibre pattern in every frame."""
    middle = (field - 1) / 2
    to_tissue = cv2.getRotationMatrix2D((middle, middle), -np.degrees(angle), 1)
    to_tissue[:, 2] += np.array([x, y]) - middle
    view = cv2.warpAffine(image, to_tissue, (field, field), flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR)
    radius = np.hypot(*(np.indices(view.shape) - middle)) / (field / 2)
    fibres = np.random.default_rng(0).normal(1, 0.04, view.shape)
    seen = view * fibres * (1 - 0.3 * radius**2) + np.random.default_rng([1, seed]).normal(0, 6, view.shape)
    return (np.clip(seen, 8, 255) * (radius <= 1)).astype(np.uint8)


def still(seed: int, regular: bool = True, field: int = FIELD) -> np.ndarray:
    return frame(tissue(seed, regular, field, field), (field - 1) / 2, (field - 1) / 2, 0, field, seed)


def sweep(
    seed: int, count: int, regular: bool = True, field: int = FIELD, arc: float = 2 * np.pi
) -> tuple[list[np.ndarray], np.ndarray]:
    """The frames of a probe that twists a little on its way round an ellipse, and each frame's x, y and angle."""
    image = tissue(seed, regular, 3 * field, field)
    steps = np.linspace(0, arc, count)
    x, y, angles = field * (1.5 + 0.9 * np.cos(steps)), field * (1.5 + 0.7 * np.sin(steps)), 0.15 * np.sin(1.5 * steps)
    frames = [frame(image, x[n], y[n], angles[n], field, seed * count + n) for n in range(count)]
    return frames, np.column_stack([x, y, angles])


def write_example(folder: str | Path, patients: int = 6, stills_each: int = 4) -> Path:
    """Write stills and their manifest.csv, whose path is returned; and, to ask about, query.png and clip/."""
    root, count = Path(folder), patients * stills_each
    images = {f"stills/{number}.png": still(number, number % 2 == 0) for number in range(count)}
    rows = [(path, LABELS[n % 2 == 0], f"test patient {n // stills_each + 1}") for n, path in enumerate(images)]
    images["query.png"] = still(count, regular=False)
    images |= {f"clip/{n}.png": image for n, image in enumerate(sweep(count + 1, 24, arc=2)[0], 1)}
    for path, image in images.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(root / path)
    write_table(root / "manifest.csv", ("path", "label", "patient"), rows)
    return root / "manifest.csv"
