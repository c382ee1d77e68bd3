"""Makes the fixed projection of the `dino-patches` kernel, from generated pictures alone.

Each picture is paired with turned, scaled, blurred and recoloured copies of itself. The projection keeps the
directions in which spots differ most from each other, relative to how one spot differs from its copies (Fisher's
discriminant). Baselines store projected patches, so raise the kernel's `revision` with every new projection.

It sees every picture twice. As it is, it shows what changes of light do. Evenly lit, as the kernel's pictures are, its
copies get what evening leaves behind: small shadows and faint highlights.
"""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np
from scipy.linalg import eigh

from evm_adapters.phantom import Phantom
from evm_platform.base.threads import one_blas_thread
from evm_platform.sdk import Picture
from evm_plugins.kernels._dino import GRID, Layers, in_field
from evm_plugins.kernels._even_light import evenly_lit
from evm_plugins.kernels.dino_patches import PROJECTION

SIDE = 448
MIDDLE = (SIDE - 1) / 2
DOWN, ACROSS = np.abs(np.indices((SIDE, SIDE)) - MIDDLE)
FIELDS = [
    np.hypot(DOWN, ACROSS) < 222,
    (DOWN + ACROSS < 315) & (np.maximum(DOWN, ACROSS) < 220),
    (DOWN + ACROSS < 340) & (DOWN < 190),
    DOWN < 168,
]
"""A disc, two octagons and a rectangle."""
PATIENTS = range(1000, 1028)
TEXTURES = 120
COPIES = 2
SHRINKAGE = 0.003
POSITION_WEIGHT = 10
DIMENSIONS = 128


def random_texture(random: np.random.Generator) -> np.ndarray:
    image = np.zeros((448, 448, 3))
    for cells in (3, 6, 12, 24, 48, 96):
        octave = random.normal(size=(cells, cells, 1)) + 0.3 * random.normal(size=(cells, cells, 3))
        image += cv2.resize(octave, (448, 448), interpolation=cv2.INTER_CUBIC) * cells ** -random.uniform(0.4, 1.1)
    return (random.uniform(60, 170, 3) + image / image.std() * random.uniform(15, 50)).clip(0, 255).astype(np.uint8)


def pictures(random: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """A picture, and the same view of it later."""
    for seed in PATIENTS:
        lights = [("white", "white"), ("white", "narrow"), ("narrow", "narrow"), ("white", "white")][seed % 4]
        screen = {"size": (SIDE, SIDE), "shape": "rectangle", "panel": False, "spoilt": 0}
        tissue = {"varied": True, "change": 0.25, "soft": 0.7 * (seed % 5 == 0), "polyps": seed % 3 == 0}
        patient = Phantom(seed=seed, frames=120, light=lights[0], later_light=lights[1], **screen, **tissue)
        later = replace(patient.diagnostic, renderer=patient.surveillance.renderer)
        yield from zip(patient.diagnostic[::8], later[::8], strict=True)
    for _ in range(TEXTURES):
        yield (random_texture(random),) * 2


def another_view(image: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The copy, and the affine map into it."""
    turned = cv2.getRotationMatrix2D((0, 0), random.uniform(-180, 180), np.exp(random.uniform(-0.2, 0.6)))[:, :2]
    linear = turned @ random.normal(np.eye(2), 0.08)
    affine = np.column_stack([linear, random.normal(MIDDLE, 50, 2) - linear @ (MIDDLE, MIDDLE)])
    copy = cv2.warpAffine(image, affine, (SIDE, SIDE), borderMode=cv2.BORDER_REFLECT).astype(np.float32)
    copy = cv2.GaussianBlur(copy, (0, 0), random.uniform(0.3, 2))
    shading = cv2.resize(random.normal(0, 0.25, (3, 3)), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
    gains = np.exp(shading[..., None] + random.normal(0, 0.12) + random.normal(0, 0.12, 3))
    return (copy * gains).clip(0, 255).astype(np.uint8), affine


def with_blemishes(image: np.ndarray, random: np.random.Generator) -> np.ndarray:
    shadows = cv2.resize(random.normal(0, 0.12, (9, 9)), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
    highlights = np.zeros((SIDE, SIDE), np.float32)
    for _ in range(random.integers(25)):
        centre, axes = random.integers(SIDE, size=2).tolist(), random.integers(1, 6, size=2).tolist()
        cv2.ellipse(highlights, centre, axes, random.uniform(0, 180), 0, 360, random.uniform(20, 90), cv2.FILLED)
    blemished = image * np.exp(shadows)[..., None] + cv2.GaussianBlur(highlights, (0, 0), 1)[..., None]
    return blemished.clip(0, 255).astype(np.uint8)


def evened(image: np.ndarray) -> np.ndarray:
    return cv2.resize(evenly_lit(Picture.from_array(image)), (SIDE, SIDE))


def centred_tokens(image: np.ndarray, field: np.ndarray, even: bool) -> tuple[np.ndarray, np.ndarray]:
    """Zero outside the field; and which patches lie inside."""
    picture = Picture.from_array(image * field[..., None], field)
    inside = in_field(picture)
    tokens = (Layers(image, np.flatnonzero(inside)) if even else Layers(picture.rgb)).early
    return (tokens - tokens[inside].mean(axis=0)) * inside[:, None], inside


def scatters(random: np.random.Generator, even: bool) -> np.ndarray:
    """The covariances of the tokens, of the differences between a spot's copies, and of what position alone gives."""
    cell = SIDE / GRID
    centres = (np.indices((GRID, GRID))[::-1].reshape(2, -1).T + 0.5) * cell - 0.5
    between, within, pairs = np.zeros((768, 768)), np.zeros((768, 768)), 0
    sums, copies = np.zeros((len(FIELDS), GRID * GRID, 768)), np.zeros(len(FIELDS))
    for pair in pictures(random):
        image, later = map(evened, pair) if even else pair
        tokens, inside = centred_tokens(image, FIELDS[random.integers(len(FIELDS))], even)
        for shape in random.integers(len(FIELDS), size=COPIES):
            copy, affine = another_view(later, random)
            copy = with_blemishes(copy, random) if even else copy
            copy_tokens, copy_inside = centred_tokens(copy, FIELDS[shape], even)
            sums[shape], copies[shape] = sums[shape] + copy_tokens, copies[shape] + 1
            cells = ((centres @ affine[:, :2].T + affine[:, 2]) // cell).astype(int)
            landed = cells.clip(0, GRID - 1) @ (1, GRID)
            seen = inside & copy_inside[landed] & ((cells >= 0) & (cells < GRID)).all(axis=1)
            first, second = tokens[seen], copy_tokens[landed[seen]]
            between += first.T @ first + second.T @ second
            within += (first - second).T @ (first - second)
            pairs += len(first)
    # Averaged over many pictures, a token holds nothing but its position and the edge of the field.
    positions = (sums / copies[:, None, None]).reshape(-1, 768)
    return np.stack([between / pairs, within / pairs, positions.T @ positions / len(positions)])


def projection(between: np.ndarray, within: np.ndarray, position: np.ndarray) -> np.ndarray:
    unwanted = within + POSITION_WEIGHT * position + SHRINKAGE * np.trace(within) / len(within) * np.eye(len(within))
    axes = eigh(between, unwanted)[1][:, ::-1][:, :DIMENSIONS]
    return (axes / np.abs(axes).max()).astype(np.float16)


def main() -> None:
    as_it_is, evenly = (scatters(np.random.default_rng(0), even) for even in (False, True))
    np.save(PROJECTION, projection(*(as_it_is + evenly)))


if __name__ == "__main__":
    with one_blas_thread():
        main()
