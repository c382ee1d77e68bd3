"""What gets between the scope and the tissue: five kinds of spoilt frame, and a probe."""

from collections.abc import Callable, Collection
from itertools import cycle

import cv2
import numpy as np

INFORMATIVE = "informative"
EPISODE_FRAMES = 10
CLEAR_ROUND_A_MARK = 3


def plan_labels(random: np.random.Generator, frames: int, share: float, marked: Collection[int]) -> list[str]:
    """A label for each frame. Spoilt frames come in short episodes, which spare the start and the marked frames."""
    episodes = [range(start, min(start + EPISODE_FRAMES, frames)) for start in range(0, frames, EPISODE_FRAMES)]
    spared = {index + offset for index in marked for offset in range(-CLEAR_ROUND_A_MARK, CLEAR_ROUND_A_MARK + 1)}
    free = [episode for episode in episodes[1:] if spared.isdisjoint(episode)]
    labels = [INFORMATIVE] * frames
    chosen = random.permutation(len(free))[: round(share * len(episodes))]
    for position, kind in zip(chosen, cycle(random.permutation(list(SPOILERS)).tolist())):
        for index in free[position]:
            labels[index] = kind
    return labels


def draw_probe(image: np.ndarray, point: np.ndarray, reach: float) -> np.ndarray:
    """A probe from the working channel, at the lower right. At a reach of 1 its tip covers the point."""
    height, width = image.shape[:2]
    channel = np.array([0.8 * width, 1.15 * height])
    tip = channel + reach * (point - channel)
    for thickness, grey in ((1, 45), (0.8, 85), (0.55, 130), (0.2, 190)):
        for along in np.linspace(0, 1, 60):
            centre = (channel + along * (tip - channel)).round().astype(int).tolist()
            radius = round(thickness * height * (0.075 - 0.05 * along))
            cv2.circle(image, centre, radius, (grey, grey + 4, grey + 14), cv2.FILLED, cv2.LINE_AA)
    return image


def _blur(image: np.ndarray, share: float) -> np.ndarray:
    side = 1 + 2 * round(share * len(image))
    return cv2.blur(cv2.blur(image, (side, side)), (side, side))


def _defocus(image: np.ndarray, random: np.random.Generator, step: int) -> np.ndarray:
    return _blur(image, random.uniform(0.018, 0.035))


def _motion(image: np.ndarray, random: np.random.Generator, step: int) -> np.ndarray:
    """Each pass doubles the number of copies along the streak."""
    heading = random.uniform(0, np.pi) + 0.1 * step
    streak = random.uniform(0.1, 0.18) * len(image) * np.array([np.cos(heading), np.sin(heading)])
    for part in (-1 / 2, 1 / 4, 1 / 8, 1 / 16, 1 / 32):
        shift = np.column_stack([np.eye(2), part * streak])
        moved = cv2.warpAffine(image, shift, image.shape[1::-1], flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT)
        image = cv2.addWeighted(image, 0.5, moved, 0.5, 0)
    return _blur(image, 0.004)


def _glow(random: np.random.Generator, step: int) -> np.ndarray:
    """A coarse map that falls from 1, at a point that drifts near the middle."""
    x, y = random.uniform(-0.4, 0.4, 2) + 0.02 * step
    v, u = np.mgrid[-1:1:32j, -1:1:32j]
    return np.exp(-((u - x) ** 2 + (v - y) ** 2))[..., None]


def _enlarged(coarse: np.ndarray, image: np.ndarray) -> np.ndarray:
    return cv2.resize(np.clip(coarse, 0, 255).astype(np.uint8), image.shape[1::-1])


def _glare(image: np.ndarray, random: np.random.Generator, step: int) -> np.ndarray:
    return cv2.add(_blur(image, 0.008), _enlarged(_glow(random, step) * (330, 325, 310), image))


def _contact(image: np.ndarray, random: np.random.Generator, step: int) -> np.ndarray:
    colour = np.array(cv2.mean(image)[:3]) ** 1.6
    wall = _enlarged((0.5 + 0.5 * _glow(random, step)) * colour * 225 / colour.max(), image)
    return cv2.addWeighted(wall, 0.88, _blur(image, 0.05), 0.12, 0)


def _bubbles(image: np.ndarray, random: np.random.Generator, step: int) -> np.ndarray:
    image = cv2.convertScaleAbs(_blur(image, 0.03), alpha=0.8, beta=35)
    film = image.copy()
    centres = (random.uniform(0, 1, (70, 2)) + step * random.normal(0, 0.004, (70, 2))) * image.shape[1::-1]
    for (x, y), radius in zip(centres, (0.015 + 0.1 * random.random(70) ** 3) * len(image), strict=True):
        cv2.circle(film, (round(x), round(y)), round(radius), (235, 232, 222), 1 + len(image) // 300, cv2.LINE_AA)
        for layer in (image, film):
            glint = round(x - 0.35 * radius), round(y - 0.35 * radius)
            cv2.circle(layer, glint, round(0.14 * radius), (255, 255, 255), cv2.FILLED, cv2.LINE_AA)
    return _blur(cv2.addWeighted(image, 0.45, film, 0.55, 0), 0.002)


# Each takes the clear picture, its episode's random numbers, and how many frames of the episode have passed.
SPOILERS: dict[str, Callable[[np.ndarray, np.random.Generator, int], np.ndarray]] = {
    "defocus": _defocus,
    "motion": _motion,
    "glare": _glare,
    "bubbles": _bubbles,
    "contact": _contact,
}
