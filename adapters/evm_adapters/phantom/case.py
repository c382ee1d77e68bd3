"""A simulated patient: two examinations of one oesophagus, and the case folder that holds them."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
from pydantic import Field

from evm_adapters.phantom.camera import LEAD_IN, plan_path
from evm_adapters.phantom.film import FPS, Film, Truth
from evm_adapters.phantom.render import Renderer
from evm_adapters.phantom.screen import Screen, Shape
from evm_adapters.phantom.spoiling import plan_labels
from evm_adapters.phantom.tissue import Light, Tissue
from evm_adapters.phantom.tube import Tube
from evm_adapters.video.encoding import write_video
from evm_platform.base.progress import Progress, silent
from evm_platform.base.records import Record
from evm_platform.base.tables import write_table

SITE_SPACING = 2.2
WALL_BEYOND_SITES = 6.0
# Each part draws from its own stream of random numbers, so that one option changes one thing.
PLACES, TISSUE, CHANGE, DIAGNOSTIC, FIRST_RUN, SURVEILLANCE = range(6)


class Phantom(Record):
    seed: int = Field(default=1, ge=0, description="The patient: another seed is another oesophagus.")
    frames: int = Field(default=300, ge=2, description="In each examination, at 25 a second. Allow 40 for a site.")
    sites: int = Field(default=3, ge=1, le=20)
    size: tuple[int, int] = Field(default=(640, 480), description="Width and height; even numbers.")
    shape: Shape = "octagon"
    panel: bool = Field(default=True, description="Device text on the left, with the field off centre.")
    spoilt: float = Field(default=0.2, ge=0, le=1, description="The share of frames that are spoilt.")
    probes: int = Field(default=0, ge=0, description="A probe covers the marked points of this many sites.")
    light: Light = "white"
    later_light: Light | None = Field(default=None, description="The light of the later examination, if another.")
    balance: tuple[float, float, float] = Field(default=(1, 1, 1), description="Later gains of red, green and blue.")
    turn: float = Field(default=0, description="Degrees by which the scope is turned in the later examination.")
    change: float = Field(default=0.1, ge=0, le=1, description="The share of the detail that is new by then.")
    resected: bool = Field(default=False, description="The sites are scars by then, and the case has a first run.")

    @cached_property
    def diagnostic(self) -> Film:
        return self._film(DIAGNOSTIC, self._tissue)

    @cached_property
    def first_run(self) -> Film:
        """An earlier pass of the later examination."""
        return self._film(FIRST_RUN, self._later_tissue)

    @cached_property
    def surveillance(self) -> Film:
        return self._film(SURVEILLANCE, self._later_tissue)

    def write(self, folder: Path, progress: Progress = silent) -> Path:
        """Write the videos with their marks, truth and quality labels, and return the folder."""
        folder.mkdir(parents=True, exist_ok=True)
        films = [
            (self.diagnostic, "diagnostic", "diagnostic-truth.csv", "sites.csv"),
            (self.surveillance, "surveillance", "truth.csv", None),
        ]
        if self.resected:
            films.append((self.first_run, "first-run", "first-run-truth.csv", "first-run-sites.csv"))
        for film, name, truth, sites in films:
            write_video(folder / f"{name}.mp4", _timed(film, progress), FPS)
            write_table(folder / f"{name}-quality.csv", ["frame", "label"], enumerate(film.labels, 1))
            write_table(folder / truth, Truth._fields, film.truth)
            if sites:
                marks = [(mark.site, mark.frame, mark.x, mark.y) for mark in film.marks]
                write_table(folder / sites, ["site", "frame", "x", "y"], marks)
        return folder

    def _random(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, stream])

    @cached_property
    def _places(self) -> np.ndarray:
        depths = LEAD_IN + 1.5 + SITE_SPACING * np.arange(self.sites)
        return np.column_stack([self._random(PLACES).uniform(0, 2 * np.pi, self.sites), depths])

    @cached_property
    def _tissue(self) -> Tissue:
        return Tissue.grow(self._random(TISSUE), self._places[-1, 1] + WALL_BEYOND_SITES)

    @cached_property
    def _later_tissue(self) -> Tissue:
        random = self._random(CHANGE)
        tissue = self._tissue.changed(random, self.change)
        return tissue.resected(random, self._places) if self.resected else tissue

    def _film(self, stream: int, tissue: Tissue) -> Film:
        random = self._random(stream)
        later = stream != DIAGNOSTIC
        light, balance, turn = (self.later_light, self.balance, self.turn) if later else (None, (1, 1, 1), 0)
        cameras, marked = plan_path(random, self._places, self.frames, FPS, turn, withdrawing=not later)
        start = random.uniform(0, 100)
        names = [f"site-{number}" for number in range(1, self.sites + 1)]
        screen = Screen(self.size, self.shape, self.panel)
        return Film(
            seed=int(random.integers(2**31)),
            caption=f"PHANTOM {self.seed}",
            screen=screen,
            renderer=Renderer(tissue.texture(random, light or self.light, balance), screen.field_size),
            tubes=[Tube(self.seed % 100, start + index / FPS) for index in range(self.frames)],
            cameras=cameras,
            labels=plan_labels(random, self.frames, self.spoilt, marked),
            places=dict(zip(names, map(tuple, self._places.tolist()), strict=True)),
            marked=dict(zip(names, marked, strict=True)),
            probed=[] if stream == SURVEILLANCE else names[: self.probes],
        )


def _timed(film: Film, progress: Progress) -> Iterator[tuple[float, np.ndarray]]:
    for index, frame in enumerate(film):
        progress("Simulating an examination", index + 1, len(film))
        yield index / FPS, frame
