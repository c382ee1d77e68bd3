"""One simulated examination: its frames, drawn on demand, and the truth about them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from evm_adapters.phantom.camera import Camera
from evm_adapters.phantom.polyps import Polyp
from evm_adapters.phantom.render import Renderer
from evm_adapters.phantom.scope import Scope
from evm_adapters.phantom.screen import Screen
from evm_adapters.phantom.spoiling import EPISODE_FRAMES, INFORMATIVE, SPOILERS, draw_probe
from evm_adapters.phantom.tube import Tube
from evm_platform.pipeline.mark.marks import Mark

FPS = 25
VISIBLE_DISTANCE = 7.0
REQUIRED_DISTANCE = 3.0
FRAMES_TO_NOTICE = 2
PROBE_FRAMES = 10
"""The probe comes out for this many frames before a mark, and goes back for as many."""


class Truth(NamedTuple):
    """A site that is in view: one row of truth.csv."""

    frame: int
    site: str
    x: float
    y: float
    radius: float
    """A marker within this many pixels is right. On a polyp, it is the polyp's radius."""
    required: int
    """0 in a spoilt frame, far away, behind a polyp or a fold, or just after the site has appeared."""


@dataclass(frozen=True)
class Film(Sequence[np.ndarray]):
    """RGB frames: film[0] is frame 1. Reading one draws it, always the same."""

    seed: int
    caption: str
    screen: Screen
    scope: Scope
    renderer: Renderer
    tubes: list[Tube]
    cameras: list[Camera]
    labels: list[str]
    """For each frame, "informative" or the way in which it is spoilt."""
    places: dict[str, tuple[float, float]]
    """Each site's angle and depth on the wall."""
    polyps: dict[str, Polyp]
    """By the name of their site; one that is no site has another name."""
    stops: dict[str, int]
    """The index of the frame in which the scope stops at each site."""
    probed: list[str]

    def __len__(self) -> int:
        return len(self.cameras)

    def __iter__(self) -> Iterator[np.ndarray]:
        return map(self._draw, range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        chosen = range(len(self))[index]
        return [self._draw(each) for each in chosen] if isinstance(chosen, range) else self._draw(chosen)

    @cached_property
    def marked(self) -> dict[str, int]:
        """The index of the frame in which each site is marked: its stop, or the nearest that shows it clearly."""
        marked = {}
        for site, stop in self.stops.items():
            nearest_first = np.argsort(np.abs(np.arange(len(self)) - stop), kind="stable").tolist()
            marked[site] = next((index for index in nearest_first if self._is_clear(site, index)), stop)
        return marked

    @cached_property
    def marks(self) -> list[Mark]:
        points = {site: self._locate(site, index)[0].round() for site, index in self.marked.items()}
        return [Mark(site=site, frame=self.marked[site] + 1, x=x, y=y) for site, (x, y) in points.items()]

    @cached_property
    def truth(self) -> list[Truth]:
        rows = []
        clear_for = dict.fromkeys(self.places, 0)
        for index in range(len(self)):
            for site in self.places:
                point, distance = self._locate(site, index)
                x, y = point.round(1).tolist()
                in_view = self._in_view(point, distance)
                clear_for[site] = clear_for[site] + 1 if in_view and self._is_clear(site, index) else 0
                if in_view:
                    required = clear_for[site] > FRAMES_TO_NOTICE and distance < REQUIRED_DISTANCE
                    radius = round(self._radius(site, index, distance), 1)
                    rows.append(Truth(index + 1, site, x, y, radius, int(required)))
        return rows

    def _in_view(self, pixel: np.ndarray, distance: float) -> bool:
        return distance < VISIBLE_DISTANCE and self.screen.shows(*pixel.round(1).tolist())

    def _is_clear(self, site: str, index: int) -> bool:
        if self.labels[index] != INFORMATIVE or not self._in_view(*self._locate(site, index)):
            return False
        tube, lens, point = self.tubes[index], self.cameras[index].position, self._point(site, index)
        if tube.hides(lens, point):
            return False
        return not any(polyp.hides(tube, lens, point) for name, polyp in self.polyps.items() if name != site)

    def _radius(self, site: str, index: int, distance: float) -> float:
        side = max(self.screen.field_size)
        if site not in self.polyps:
            return side * max(0.025, 0.06 / distance)
        _, radius = self.cameras[index].outline(self._point(site, index), self.polyps[site].radius)
        return side * float(np.clip(radius / 2, 0.025, 0.5))

    def _point(self, site: str, index: int) -> np.ndarray:
        tube = self.tubes[index]
        return self.polyps[site].middle(tube) if site in self.polyps else tube.point(*self.places[site])

    def _locate(self, site: str, index: int) -> tuple[np.ndarray, float]:
        """A site's pixel in the full frame, and its distance from the lens."""
        offset, distance = self.cameras[index].project(self._point(site, index))
        size = np.array(self.screen.field_size)
        return self.screen.corner + (size - 1) / 2 + offset * size.max() / 2, distance

    def _draw(self, index: int) -> np.ndarray:
        field = self.renderer.draw(self.tubes[index], self.cameras[index])
        for site in self.probed:
            if (away := abs(index - self.marked[site]) / PROBE_FRAMES) < 1:
                field = draw_probe(field, self._locate(site, index)[0] - self.screen.corner, 1 - away**2)
        if self.labels[index] != INFORMATIVE:
            episode, step = divmod(index, EPISODE_FRAMES)
            field = SPOILERS[self.labels[index]](field, np.random.default_rng([self.seed, episode]), step)
        field = self.scope.develop(field, np.random.default_rng([self.seed, index, 1]))
        minutes, seconds = divmod(index // FPS, 60)
        return self.screen.compose(field, ["SIMULATED", self.caption, f"{minutes:02}:{seconds:02}"])
